"""A period's revisions. Each is written whole, with its results and alerts, and is never changed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from psi_core.method_version import METHOD_VERSION
from psi_core.periods import Period
from psi_core.stats.baseline import BaselineKind
from psi_core.store.tables import matching, revisions


class PeriodState(StrEnum):
    """What a revision could do with its period. The store, JSON and webhooks call it `outcome`."""

    MEASURED = "measured"
    NO_DATA = "no_data"
    QUIET = "quiet"
    """It has no rows, as was expected of a weekend or a holiday. Nothing was checked, and nothing is wrong."""
    BLOCKED = "blocked"


class Cause(StrEnum):
    FIRST = "first run"
    BASELINE = "baseline changed"
    SETTINGS = "settings changed"
    DATA = "data changed"
    METHOD = "method changed"
    EARLIER = "earlier period changed"


@dataclass(frozen=True)
class BaseRevision:
    """What the revisions of drift and those of outcomes have in common."""

    monitor: str
    period_start: date
    period_end: date
    run: str
    """What started it, such as `psi backfill` or an Airflow run id."""
    development_version: str
    pulled_at: datetime
    created_at: datetime
    rows: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings in force that bear on its results, as a monitor file would give them."""
    fingerprint: str = ""
    id: int = 0
    number: int = 1
    is_current: bool = True
    cause: Cause = Cause.FIRST
    method_version: int = METHOD_VERSION

    @property
    def period(self) -> Period:
        return Period(self.period_start, self.period_end)

    def gives_way_to(self, earlier: BaseRevision) -> bool:
        """Whether its rows have been purged since `earlier`, or a slow or repeated task's pull has been overtaken."""
        return bool(earlier.rows and not self.rows) or self.pulled_at < earlier.pulled_at


@dataclass(frozen=True, kw_only=True)
class Revision(BaseRevision):
    outcome: PeriodState
    profile_id: str
    rolling_version: str | None
    gate: list[dict[str, Any]]
    """The quality gate's findings."""
    monitor_file: str
    product_version: str
    earlier_profiles: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the profiles that it rests on: the rolling baseline's `window`, and the `history` that rules see."""

    @property
    def versions(self) -> dict[BaselineKind, str]:
        rolling = {BaselineKind.ROLLING: self.rolling_version} if self.rolling_version else {}
        return {BaselineKind.DEVELOPMENT: self.development_version, **rolling}

    def cause_after(self, earlier: Revision) -> Cause | None:
        """Why this should supersede `earlier`, or None if it should not."""
        if self.gives_way_to(earlier):
            return None
        if (self.development_version, self.rolling_version) != (earlier.development_version, earlier.rolling_version):
            return Cause.BASELINE
        if self.settings != earlier.settings:
            return Cause.SETTINGS
        if self.method_version != earlier.method_version:  # Another method may count the same rows otherwise.
            return Cause.METHOD if self.rows == earlier.rows else Cause.DATA
        if self.profile_id == earlier.profile_id and self.earlier_profiles != earlier.earlier_profiles:
            return Cause.EARLIER
        return Cause.DATA if (self.profile_id, self.gate) != (earlier.profile_id, earlier.gate) else None


def find_revisions(connection: sa.Connection, monitor: str | None, **fields: Any) -> list[Revision]:
    """The revisions whose fields have these values, in order of period and number. A list allows any of its values."""
    query = revisions.select().where(*matching(revisions, monitor=monitor, **fields))
    rows = connection.execute(query.order_by(revisions.c.period_start, revisions.c.number))
    return [
        Revision(**{**row._mapping, "outcome": PeriodState(row.outcome), "cause": Cause(row.cause)}) for row in rows
    ]


def get_revision(connection: sa.Connection, revision_id: int) -> Revision:
    return find_revisions(connection, None, id=revision_id)[0]


def current_revision(connection: sa.Connection, monitor: str, period_start: date) -> Revision | None:
    return next(iter(find_revisions(connection, monitor, period_start=period_start, is_current=True)), None)


def revisions_after(connection: sa.Connection, monitor: str, start: date, but: Collection[date]) -> list[Revision]:
    """The current revisions of the periods after one, `but` for those that start on these days."""
    query = sa.select(revisions.c.period_start).filter_by(monitor=monitor, is_current=True)
    starts = [day for day in connection.scalars(query.where(revisions.c.period_start > start)) if day not in but]
    return find_revisions(connection, monitor, period_start=starts, is_current=True) if starts else []


def has_later_period(connection: sa.Connection, monitor: str, start: date) -> bool:
    query = sa.select(revisions.c.id).filter_by(monitor=monitor).where(revisions.c.period_start > start)
    return connection.scalar(query.limit(1)) is not None


def latest_monitor_file(connection: sa.Connection, monitor: str) -> str:
    """The copy of its file that a monitor's latest period keeps. Empty if it has no period."""
    query = sa.select(revisions.c.monitor_file).filter_by(monitor=monitor, is_current=True)
    return connection.scalar(query.order_by(revisions.c.period_start.desc()).limit(1)) or ""


def add_revision(connection: sa.Connection, revision: BaseRevision, table: sa.Table = revisions, **more: Any) -> int:
    """Adds it as its period's current revision, with the values of any `more` columns, and returns its id."""
    same_period = table.update().filter_by(monitor=revision.monitor, period_start=revision.period_start)
    connection.execute(same_period.values(is_current=False))
    row = {key: value for key, value in vars(revision).items() if key != "id"}
    revision_id: int = connection.execute(table.insert().returning(table.c.id), row | more).scalar_one()
    return revision_id
