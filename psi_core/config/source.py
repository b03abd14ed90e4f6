"""The `source:` block."""

from typing import Self

from pydantic import model_validator

from psi_core.config.base import Block


class ReadingSettings(Block):
    """How a file is read. `psi compare` takes these too."""

    encoding: str = "utf-8"
    """The encoding of a text file."""


class SourceSettings(ReadingSettings):
    path: str | None = None
    """A file, glob, folder or object-store URL, relative to this file. It may hold the period: {start:%Y%m%d}."""
    url: str | None = None
    """A SQLAlchemy URL, usually as ${VARIABLE} or airflow://connection_id."""
    table: str | None = None
    query: str | None = None
    """A SELECT statement. It may use :start and :end."""
    time_column: str | None = None
    """The column that puts a row in a period. Not needed where the path or query selects the period."""
    time_format: str | None = None
    """A strptime format such as %m/%d/%y, needed only where the dates are ambiguous."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path` or `url`")
        if self.url and (self.table is None) == (self.query is None):
            raise ValueError("with `url`, give either `table` or `query`")
        if self.path and (self.table or self.query):
            raise ValueError("`table` and `query` go with `url`, not with `path`")
        return self
