"""Opening a source, and looking at what it gives."""

from datetime import date
from zoneinfo import ZoneInfo

from psi_core.config.source import SourceSettings
from psi_core.periods import Calendar, Period, Schedule
from psi_core.secrets import Secrets
from psi_core.sources.opening import open_source


def source_at(folder, schedule="weekly", zone="UTC", **settings):
    return open_source(SourceSettings(**settings), Calendar(Schedule(schedule), ZoneInfo(zone)), folder, Secrets())


def span(start, end):
    return Period(date.fromisoformat(start), date.fromisoformat(end))


WEEK = span("2026-03-02", "2026-03-09")
NEXT_WEEK = span("2026-03-09", "2026-03-16")


def values(snapshot, name):
    parts = [part for part in snapshot.parts([name]) if part.rows]
    return [value for part in parts for batch in part.read([name]) for value in batch.column(0).to_pylist()]


def table(snapshot):
    return {name: values(snapshot, name) for name in snapshot.columns()}


def undated(snapshot):
    return sum(part.undated for part in snapshot.parts([]))
