"""Raising and resolving pipeline alerts: a run that failed or never came, or a monitor file that is broken."""

from collections.abc import Collection
from datetime import date, datetime

import sqlalchemy as sa

from psi_core.alerts.history import read_history
from psi_core.alerts.life import EVERY_RUN, Alert
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.reasons import Reason
from psi_core.stats.results import Finding
from psi_core.stats.rules.runs import FILE_BROKEN, OUTCOMES_FAILED, OVERDUE
from psi_core.store.results import add_alerts
from psi_core.store.trail import Action, Entry, add_entries


def pipeline_finding(failure: Reason) -> Finding:
    """A failure to count outcomes is about their column, and so is another alert than that of the period's run."""
    return Finding(AlertKind.PIPELINE, Severity.CRITICAL, (failure,), str(failure.figures.get("outcome", "")))


def add_failure(connection: sa.Connection, monitor: str, period_start: date, failure: Reason, now: datetime) -> None:
    """Stores a pipeline alert, unless it repeats the live one or calls a failed period overdue."""
    run = EVERY_RUN if failure.sentence is FILE_BROKEN else period_start
    live = _live_failures(connection, monitor, [run], now, of_outcomes=failure.sentence is OUTCOMES_FAILED)
    if not live or (failure.sentence is not OVERDUE and live[0].finding.reasons != (failure,)):
        add_alerts(connection, None, monitor, period_start, [pipeline_finding(failure)], now)


def record_recovery(
    connection: sa.Connection, monitor: str, runs: Collection[date], now: datetime, *, of_outcomes: bool = False
) -> bool:
    """Resolves the pipeline alerts of these runs, and says whether there were any."""
    live = _live_failures(connection, monitor, runs, now, of_outcomes=of_outcomes)
    entries = [Entry(monitor, Action.RECOVERED, "psi", "", now, None, *alert.key[:3], alert.id) for alert in live]
    add_entries(connection, entries)
    return bool(live)


def _live_failures(
    connection: sa.Connection, monitor: str, runs: Collection[date], now: datetime, *, of_outcomes: bool
) -> list[Alert]:
    alerts = read_history(connection, monitor, now, live_only=True).alerts
    return [
        alert for alert in alerts if alert.key.run in runs and alert.is_live and bool(alert.key.column) == of_outcomes
    ]
