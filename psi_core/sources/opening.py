"""From a monitor's `source:` settings, or a bare path, to a source."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psi_core.periods import Calendar
from psi_core.secrets import Secrets
from psi_core.sources.base import Snapshot, Source
from psi_core.sources.parquet import ParquetSnapshot

if TYPE_CHECKING:
    from psi_core.config.source import SourceSettings


def open_source(settings: "SourceSettings", calendar: Calendar, folder: Path, secrets: Secrets) -> Source:
    """Relative paths start at `folder`. Opening reads nothing."""
    raise NotImplementedError


def open_path(path: str, reading: Mapping[str, Any] | None = None) -> Snapshot:
    """Every row of a file, glob, folder or URL. `reading` holds keys of `ReadingSettings`.

    This is the path of `psi compare`, so for Parquet it imports neither pandas nor pydantic.
    """
    return ParquetSnapshot(path)
