"""From a monitor's `source:` settings, or a bare path, to a source."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psi_core.periods import Calendar
from psi_core.secrets import Secrets, expand_variables
from psi_core.sources import template
from psi_core.sources.base import Origin, Snapshot, Source
from psi_core.sources.files import FileOrigin, path_snapshot
from psi_core.sources.reading import Reading
from psi_core.sources.times import TimeColumn

if TYPE_CHECKING:
    from psi_core.config.source import SourceSettings


def open_source(settings: "SourceSettings", calendar: Calendar, folder: Path, secrets: Secrets) -> Source:
    """Relative paths start at `folder`. Opening reads nothing."""
    from psi_core.sources.archive import Archive
    from psi_core.sources.pulling import PulledSource

    reading = Reading(**{one.name: getattr(settings, one.name) for one in fields(Reading)})
    time = TimeColumn(settings.time_column, settings.time_format, calendar) if settings.time_column else None
    origin: Origin
    if settings.path:
        path = expand_variables(settings.path)
        origin = FileOrigin(path, folder, reading, calendar, time, settings.ready_marker, settings.engine == "spark")
        selects_period = bool(template.fields(path))
    else:
        from psi_core.sources.database import Database
        from psi_core.sources.sql import SqlOrigin, binds_period

        database = Database(str(settings.url), folder, secrets, calendar.zone)
        origin = SqlOrigin(database, settings, reading, calendar, time)
        selects_period = binds_period(settings.query or "")
    archive = Archive(expand_variables(settings.archive), folder) if settings.archive else None
    return PulledSource(origin, calendar, archive, overwritten=not (time or selects_period))


def open_path(path: str, reading: Mapping[str, Any] | None = None) -> Snapshot:
    """Every row of a file, glob, folder or URL. `reading` holds keys of `ReadingSettings`.

    This is the path of `psi compare`, so for Parquet it imports neither pandas nor pydantic.
    """
    return path_snapshot(path, Reading(**reading or {}))
