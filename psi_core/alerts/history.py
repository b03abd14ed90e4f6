"""A monitor's alerts, read from the store alone. Every page, report, command and answer has their states from here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_core.alerts import order
from psi_core.alerts.life import (
    EVERY_RUN,
    LIVE,
    Alert,
    AlertKey,
    AlertState,
    StoredFinding,
)
from psi_core.alerts.states import alerts_of, is_about, silence_of
from psi_core.alerts.verdicts import absences
from psi_core.errors import InputError
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.results import ScoreMove
from psi_core.stats.rules.runs import FILE_BROKEN
from psi_core.stats.settings import Role
from psi_core.store.alerts import alert_rows, set_state
from psi_core.store.history import JudgedPeriod, revisions_by_period
from psi_core.store.outcomes import next_model, outcome_revisions_by_period
from psi_core.store.results import get_score_moves
from psi_core.store.revisions import PeriodState
from psi_core.store.trail import Action, Entry, read_trail


class AlertRow(NamedTuple):
    """One period's finding, with the alert that it is part of."""

    stored: StoredFinding
    alert: Alert | None
    """None if a later row for the same period stands in its place."""

    @property
    def state(self) -> AlertState:
        return self.alert.state if self.alert else AlertState.SUPERSEDED

    @property
    def label(self) -> str:
        return self.alert.label if self.alert else self.state

    @property
    def stands(self) -> bool:
        """Whether no later revision has taken it back or replaced it."""
        return self.state not in (AlertState.WITHDRAWN, AlertState.SUPERSEDED)


@dataclass(frozen=True)
class AlertHistory:
    monitor: str
    periods: list[JudgedPeriod]
    """The current revision of each that is not quiet."""
    findings: Mapping[int, StoredFinding]
    trail: list[Entry]
    alerts: list[Alert]
    now: datetime
    moves: Mapping[int, Sequence[ScoreMove]] = field(default_factory=dict)
    """By revision, what moved the scores. It orders the features' alerts."""

    @cached_property
    def rows(self) -> list[AlertRow]:
        """Every finding of every revision, oldest first."""
        by_row = {row.id: alert for alert in self.alerts for row in alert.findings}
        return [AlertRow(row, by_row.get(row.id)) for row in self.findings.values()]

    def listed(self, *, ended: bool = False, echoes: bool = False) -> list[Alert]:
        """The live alerts in order. `ended` adds the resolved and withdrawn, newest first."""
        chosen = [alert for alert in self.alerts if (ended or alert.is_live) and (echoes or not alert.latest.echo)]
        return sorted(chosen, key=self._place_in_list)

    def of_revision(self, judged: JudgedPeriod) -> list[AlertRow]:
        """A revision's findings in order. The current one also has all others of its period that still stand."""
        is_current = judged in self.periods
        found = [
            row
            for row in self.rows
            if row.stored.period_start == judged.period_start
            and (row.stored.revision_id == judged.id or (is_current and not row.stored.key.run and row.stands))
        ]
        return sorted(found, key=lambda row: self.place_of(row.stored))

    def place_of(self, row: StoredFinding) -> tuple[Any, ...]:
        """A sort key. The failures of several runs go by period."""
        return *order.place_of(row.finding, self.moves.get(row.revision_id or 0, ())), row.key.run or date.min

    def has_no_effect(self, row: StoredFinding) -> bool:
        return not row.key.segment and order.has_no_effect(row.key.column, self.moves.get(row.revision_id or 0, ()))

    def _place_in_list(self, alert: Alert) -> tuple[Any, ...]:
        age = 0 if alert.is_live else -alert.latest.period_start.toordinal()
        return not alert.is_live, age, self.place_of(alert.latest)

    def is_silenced(self, key: AlertKey) -> bool:
        return silence_of(key, self.findings, self.trail, self.now) is not None

    def trail_of(self, alert: Alert) -> list[Entry]:
        return [entry for entry in self.trail if self._bears_on(entry, alert)]

    def _bears_on(self, entry: Entry, alert: Alert) -> bool:
        if entry.action in (Action.ACKNOWLEDGED, Action.RECOVERED):
            return entry.alert_id in self.findings and alert.holds(self.findings[entry.alert_id or 0])
        in_its_time = entry.created_at <= (alert.ended_at or entry.created_at)
        is_in_force = (entry.expires_at or entry.created_at) >= alert.raised_at
        return is_about(entry, alert.key, self.findings) and in_its_time and is_in_force


def list_alerts(
    connection: sa.Connection,
    monitor: str,
    now: datetime,
    *,
    ended: bool = False,
    echoes: bool = False,
    as_of: datetime | None = None,
) -> list[Alert]:
    """Reads what `AlertHistory.listed` gives. With `as_of`, only what had been stored by then counts."""
    history = read_history(connection, monitor, now, as_of=as_of, live_only=not ended and not as_of)
    return history.listed(ended=ended, echoes=echoes)


def alert_holding(history: AlertHistory, alert_id: int) -> Alert:
    """The alert that has a row of this id, or had one before its period was revised."""
    row = history.findings.get(alert_id)
    if alert := next((alert for alert in history.alerts if row and alert.holds(row)), None):
        return alert
    raise InputError(f"{history.monitor} has no alert {alert_id}. `psi alerts list` shows their ids.")


def read_history(
    connection: sa.Connection, monitor: str, now: datetime, *, as_of: datetime | None = None, live_only: bool = False
) -> AlertHistory:
    """Reads a monitor's alerts. `live_only` skips the rows of ended alerts, so that only the live ones are right."""
    history = _read_states(connection, monitor, now, as_of, live_only)
    shown = (alert.latest for alert in history.alerts) if live_only else history.findings.values()
    return replace(history, moves=get_score_moves(connection, {row.revision_id or 0 for row in shown}))


def _read_states(
    connection: sa.Connection, monitor: str, now: datetime, as_of: datetime | None = None, live_only: bool = False
) -> AlertHistory:
    periods, trail = revisions_by_period(connection, monitor, as_of), read_trail(connection, monitor, as_of)
    # A quiet period is no news, unless it takes back what an earlier revision found.
    periods = [of_period for of_period in periods if any(judged.outcome != PeriodState.QUIET for judged in of_period)]
    rows = alert_rows(connection, monitor, as_of, [*LIVE, AlertState.SUPERSEDED] if live_only else None)
    findings = {row[0]: _stored_finding(*row) for row in rows}
    if live_only:  # A superseded row counts only under a live one, as the row that someone acknowledged.
        live = {(row.key, row.period_start) for row in findings.values() if row.stored_state in LIVE}
        findings = {row.id: row for row in findings.values() if row.key.run or (row.key, row.period_start) in live}
    has_performance = any(row.outcome_revision_id for row in findings.values())
    matured = outcome_revisions_by_period(connection, monitor, as_of) if has_performance else []
    if matured and (successor := next_model(matured[-1][-1], (of_period[-1] for of_period in periods))):
        matured.append([successor])  # It ends the former model's alerts, long before its own outcomes are known.
    found = alerts_of(monitor, periods, findings, trail, absences(connection), as_of or now, matured)
    current = [of_period[-1] for of_period in periods if of_period[-1].outcome != PeriodState.QUIET]
    return AlertHistory(monitor, current, findings, trail, found, as_of or now)


def update_states(connection: sa.Connection, monitor: str, now: datetime) -> AlertHistory:
    """Brings the rows' `state` up to date. The caller holds the monitor's lock."""
    history = _read_states(connection, monitor, now)
    changed: dict[AlertState, list[int]] = defaultdict(list)
    for row in history.rows:
        if row.state != row.stored.stored_state:
            changed[row.state].append(row.stored.id)
    for state, ids in changed.items():
        set_state(connection, ids, state)
    return history


def _stored_finding(id_: int, revision_id: int | None, period_start: date, *fields: Any) -> StoredFinding:
    kind, column, segment, severity, role, *rest = fields
    key = AlertKey(AlertKind(kind), column, segment)
    row = StoredFinding(id_, revision_id, period_start, key, Severity(severity), role and Role(role), *rest)
    if key.kind is not AlertKind.PIPELINE:
        return row
    run = EVERY_RUN if row.finding.has(FILE_BROKEN) else period_start
    return row._replace(key=key._replace(run=run))
