"""A monitor's alerts, read from the store alone."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from psi_core.alerts.life import Absence, Alert, Fact, Judged, Key, State, WhyAbsent, alerts_of, silence_of
from psi_core.errors import InputError
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import AlertKind, Severity, Status
from psi_core.stats.settings import AlertOn, Role
from psi_core.store.revisions import Outcome
from psi_core.store.tables import alerts, baselines, results, revisions
from psi_core.store.trail import Action, Entry, read_trail

_UNMEASURED = (Status.NO_DATA, Status.ERROR)
_UNSURE = (Status.INCONCLUSIVE, *_UNMEASURED)
_IDS_AT_ONCE = 5_000


@dataclass(frozen=True)
class History:
    monitor: str
    periods: list[Judged]
    facts: Mapping[int, Fact]
    trail: list[Entry]
    alerts: list[Alert]
    now: datetime

    def is_silenced(self, key: Key) -> bool:
        return silence_of(key, self.trail, self.now) is not None

    def trail_of(self, alert: Alert) -> list[Entry]:
        return [entry for entry in self.trail if self._bears_on(entry, alert)]

    def _bears_on(self, entry: Entry, alert: Alert) -> bool:
        if entry.action in (Action.ACKNOWLEDGED, Action.RECOVERED):
            return entry.alert_id in self.facts and alert.holds(self.facts[entry.alert_id or 0])
        in_its_time = entry.created_at <= (alert.ended_at or entry.created_at)
        start = min(one.created_at for one in alert.facts)
        return entry.matches(*alert.key[:3]) and in_its_time and (entry.expires_at or entry.created_at) >= start


def list_alerts(
    connection: sa.Connection,
    monitor: str,
    now: datetime,
    *,
    ended: bool = False,
    echoes: bool = False,
    as_of: datetime | None = None,
) -> list[Alert]:
    """Live alerts first, then scores, then by severity. `ended` adds the resolved and withdrawn, newest first.

    With `as_of`, only what had been stored by then counts, and it stands in for `now`.
    """
    history = read_history(connection, monitor, now, as_of=as_of, live_only=not ended and not as_of)
    chosen = [one for one in history.alerts if (ended or one.is_live) and (echoes or not one.latest.echo)]
    return sorted(
        chosen,
        key=lambda one: (not one.is_live, 0 if one.is_live else -one.latest.period_start.toordinal(), order(one)),
    )


def order(alert: Alert) -> tuple[bool, int, float, Key]:
    fact = alert.latest
    size = fact.value or 0.0 if fact.key.kind is AlertKind.DRIFT else 0.0
    return fact.role is not Role.SCORE, -fact.severity.rank, -size, fact.key


def monitor_of(connection: sa.Connection, alert_id: int) -> str:
    name: str | None = None
    if 0 < alert_id < 2**63:
        name = connection.scalar(sa.select(alerts.c.monitor).filter_by(id=alert_id))
    if name is None:
        raise InputError(f"there is no alert {alert_id}. `psi alerts list` shows their ids.")
    return name


def alert_holding(history: History, alert_id: int) -> Alert:
    """The alert that has a row of this id, or had one before its period was revised."""
    fact = history.facts.get(alert_id)
    if alert := next((one for one in history.alerts if fact and one.holds(fact)), None):
        return alert
    raise InputError(f"{history.monitor} has no alert {alert_id}. `psi alerts list` shows their ids.")


def read_history(
    connection: sa.Connection, monitor: str, now: datetime, *, as_of: datetime | None = None, live_only: bool = False
) -> History:
    """`live_only` saves reading the rows of resolved alerts. Only the live ones are then right."""
    periods, trail = read_periods(connection, monitor, as_of), read_trail(connection, monitor, as_of)
    query = _FACTS.filter_by(monitor=monitor).where(alerts.c.created_at <= as_of if as_of else sa.true())
    if live_only:
        query = query.where(sa.or_(alerts.c.state != State.RESOLVED, alerts.c.revision_id.is_(None)))
    facts = {row.id: _fact(*row) for row in connection.execute(query)}
    found = alerts_of(monitor, periods, facts, trail, _absences(connection), as_of or now)
    return History(monitor, periods, facts, trail, found, as_of or now)


def restate(connection: sa.Connection, monitor: str, now: datetime) -> History:
    """Brings the rows' `state` up to date. The caller holds the monitor's lock."""
    history = read_history(connection, monitor, now)
    states = {fact.id: alert.state for alert in history.alerts for fact in alert.facts}
    changed: dict[State, list[int]] = defaultdict(list)
    for fact in history.facts.values():
        if (state := states.get(fact.id, State.SUPERSEDED)) != fact.stored_state:
            changed[state].append(fact.id)
    for state, ids in changed.items():
        for start in range(0, len(ids), _IDS_AT_ONCE):
            some = alerts.c.id.in_(ids[start : start + _IDS_AT_ONCE])
            connection.execute(alerts.update().where(some).values(state=state))
    return history


def alerting_baselines(period: Judged) -> list[BaselineKind]:
    return [kind for kind in BaselineKind if period.alert_on in (AlertOn.BOTH, kind)]


_FACTS = sa.select(
    *alerts.c["id", "revision_id", "period_start", "kind", "column_name", "segment", "severity", "role"],
    *alerts.c["value", "threshold", "echo"],
    sa.cast(alerts.c.reasons, sa.Text),
    *alerts.c["state", "created_at"],
).order_by(alerts.c.id)


def _fact(id_: int, revision_id: int | None, period_start: date, *fields: Any) -> Fact:
    kind, column, segment, severity, role, *rest = fields
    key = Key(AlertKind(kind), column, segment, None if revision_id else period_start)
    return Fact(id_, revision_id, period_start, key, Severity(severity), role and Role(role), *rest)


def read_periods(connection: sa.Connection, monitor: str, as_of: datetime | None = None) -> list[Judged]:
    same = sa.and_(baselines.c.monitor == monitor, baselines.c.version == revisions.c.development_version)
    alert_on = sa.case(
        (revisions.c.rolling_version.is_(None), AlertOn.DEVELOPMENT.value),
        else_=revisions.c.settings["alert_on"].as_string(),
    )
    fields: list[Any] = [
        *revisions.c["id", "period_start", "outcome"],
        baselines.c.origin,
        sa.case((baselines.c.reason != "", baselines.c.version)),
        alert_on,
        revisions.c.created_at,
    ]
    query = (
        sa.select(*fields)
        .outerjoin_from(revisions, baselines, same)
        .where(revisions.c.monitor == monitor, revisions.c.created_at <= as_of if as_of else revisions.c.is_current)
        .order_by(revisions.c.period_start, revisions.c.number)
    )
    return list({row.period_start: Judged(*row) for row in connection.execute(query)}.values())


def _absences(connection: sa.Connection) -> WhyAbsent:
    """A period's results are read only if an alert might end in it."""

    @cache
    def not_cleared(period: Judged) -> dict[Key, Absence]:
        query = sa.select(
            *results.c["column_name", "segment", "status", "missing_status", "missing_driven", "note"]
        ).where(
            results.c.revision_id == period.revision_id,
            results.c.baseline.in_(alerting_baselines(period)),
            sa.or_(results.c.status != Status.STABLE, results.c.missing_status != Status.STABLE),
        )
        return {
            Key(kind, row.column_name, row.segment): absence
            for row in connection.execute(query)
            for absence, kinds in ((Absence.NO_VERDICT, _unsure(row)), (Absence.UNWATCHED, _breached(row)))
            for kind in kinds
        }

    @cache
    def measured(period: Judged) -> set[str]:
        query = sa.select(results.c.column_name).filter_by(
            revision_id=period.revision_id, baseline=BaselineKind.DEVELOPMENT, segment=ALL_ROWS
        )
        return set(connection.scalars(query).all())

    def skipped_expectations(period: Judged) -> bool:
        gate = connection.execute(sa.select(revisions.c.gate).filter_by(id=period.revision_id)).scalar_one()
        return any(why["code"] == "expectations_over_limit" for finding in gate for why in finding["reasons"])

    def why_absent(period: Judged, last: Fact) -> Absence:
        kind = last.key.kind
        if kind is AlertKind.NO_DATA:
            return Absence.CLEARED
        is_expectation = kind is AlertKind.QUALITY and any(name for _, name in last.causes)
        if period.outcome != Outcome.MEASURED or (is_expectation and skipped_expectations(period)):
            return Absence.NO_VERDICT
        if kind is not AlertKind.QUALITY and last.key.column not in measured(period):
            return Absence.UNWATCHED
        return not_cleared(period).get(last.key, Absence.CLEARED)

    return why_absent


def _breached(result: sa.Row[Any]) -> list[AlertKind]:
    """The kinds of alert that a result raises, unless its column is only watched."""
    statuses = {AlertKind.MISSING_RATE: result.missing_status}
    statuses |= {} if result.missing_driven else {AlertKind.DRIFT: result.status}
    return [kind for kind, status in statuses.items() if Status(status).severity]


def _unsure(result: sa.Row[Any]) -> list[AlertKind]:
    """The kinds of alert that a result cannot clear."""
    # A column whose bins could hide a shift is never `stable`. Were that no verdict, its alert could never end.
    is_under_limit = bool(result.note) and result.note["code"] in ("mostly_other", "one_bin")
    unsure = {
        AlertKind.DRIFT: result.missing_driven or (result.status in _UNSURE and not is_under_limit),
        # A drift alert takes over the naming of a new category, which is then still there.
        AlertKind.NEW_CATEGORY: result.status != Status.STABLE and not is_under_limit,
        AlertKind.MISSING_RATE: result.missing_status in _UNSURE,
        AlertKind.QUALITY: result.status in _UNMEASURED,
    }
    return [kind for kind, holds in unsure.items() if holds]
