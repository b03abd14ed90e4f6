"""Parameters that several routes take."""

from typing import Annotated

from fastapi import Path, Request
from pydantic import BaseModel, ConfigDict

from psi_core.service.catalog import Catalog

Name = Annotated[str, Path(description="The `name` in a monitor's file.", max_length=100)]


class Options(BaseModel):
    """A misspelt parameter is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def catalog_of(request: Request) -> Catalog:
    catalog: Catalog = request.app.state.catalog
    return catalog
