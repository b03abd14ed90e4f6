"""Updating alerts and messages at each point of a run: when it has judged, reported, ended well or failed."""

import logging
from datetime import datetime

import sqlalchemy as sa

from psi_core.alerts.failures import add_failure, record_recovery
from psi_core.alerts.history import AlertHistory, update_states
from psi_core.alerts.life import EVERY_RUN, AlertState, StoredFinding
from psi_core.config.monitor import Monitor
from psi_core.errors import PsiError
from psi_core.notify.composing import fill_outbox, mark_owed, unstored_messages
from psi_core.notify.sender import Sender
from psi_core.periods import Period
from psi_core.pipeline.delivering import deliver
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.timing import as_stored, keeps_calendar
from psi_core.stats.reasons import Reason
from psi_core.stats.rules.runs import FILE_BROKEN, OUTCOMES_FAILED, RUN_FAILED
from psi_core.store.monitors import known_monitors, register_monitor
from psi_core.store.results import get_findings
from psi_core.store.revisions import Revision, find_revisions

log = logging.getLogger(__name__)


def after_evaluation(
    connection: sa.Connection, monitor: Monitor, revision: Revision, *, notify: bool, now: datetime
) -> None:
    """Updates the alerts, in the period's transaction. It writes the messages too, unless a report comes first."""
    has_ended = not monitor.settings.report
    if has_ended:
        record_recovery(connection, monitor.name, [revision.period_start, EVERY_RUN], now)
    history = update_states(connection, monitor.name, now)
    if not notify:
        return
    found = _standing(history, revision.period)
    mark_owed(connection, history, monitor.settings.notify, found)
    if has_ended:
        fill_outbox(connection, Sender.of(monitor), history)


def after_judging_again(
    connection: sa.Connection, monitor: Monitor, revision: Revision, *, notify: bool, now: datetime
) -> None:
    """Updates the alerts of a period whose earlier periods changed. The run that changed them writes the messages.

    Only what the period did not have before is owed to anyone, so that a silent backfill stays silent.
    """
    history = update_states(connection, monitor.name, now)
    if not notify:
        return
    (former,) = find_revisions(connection, monitor.name, period_start=revision.period_start, number=revision.number - 1)
    known_before = {(found.kind, found.subject, found.severity) for found in get_findings(connection, former.id)}
    new = [
        row
        for row in _standing(history, revision.period)
        if (row.finding.kind, row.finding.subject, row.finding.severity) not in known_before
    ]
    mark_owed(connection, history, monitor.settings.notify, new)


def after_outcomes(connection: sa.Connection, monitor: Monitor, period: Period, *, notify: bool, now: datetime) -> None:
    """Updates the alerts of a period whose outcomes were judged. `write_messages`, or a drift run, then tells them."""
    record_recovery(connection, monitor.name, [period.start], now, of_outcomes=True)
    history = update_states(connection, monitor.name, now)
    if notify:
        mark_owed(connection, history, monitor.settings.notify, _standing(history, period, of_outcomes=True))


def write_messages(runtime: Runtime, monitor: Monitor) -> None:
    with runtime.store.writing(monitor.name) as connection:
        history = update_states(connection, monitor.name, runtime.clock())
        fill_outbox(connection, Sender.of(monitor), history)


def _standing(history: AlertHistory, period: Period, *, of_outcomes: bool = False) -> list[StoredFinding]:
    """The findings of a period's drift result, or of its outcomes, that belong to an alert."""
    standing = [alert for alert in history.alerts if alert.state is not AlertState.WITHDRAWN and not alert.key.run]
    rows = (row for alert in standing for row in alert.findings if row.period_start == period.start)
    return [row for row in rows if bool(row.outcome_revision_id) == of_outcomes]


def after_report(runtime: Runtime, monitor: Monitor, period: Period, *, notify: bool) -> None:
    """Ends a run that has a report. Only now is it known to be good, so only now are its messages written."""
    with runtime.store.writing(monitor.name) as connection:
        now = runtime.clock()
        record_recovery(connection, monitor.name, [period.start, EVERY_RUN], now)
        history = update_states(connection, monitor.name, now)
        if notify:
            fill_outbox(connection, Sender.of(monitor), history)


def after_failure(
    runtime: Runtime, monitor: Monitor, period: Period, cause: str, *, notify: bool, of_outcomes: bool = False
) -> None:
    """Raises a pipeline alert and sends it, directly if the store is what failed. It never raises itself."""
    try:
        cause, outcome = runtime.secrets.scrub(cause), monitor.era(period).settings.outcome if of_outcomes else None
        failure = OUTCOMES_FAILED(cause=cause, outcome=outcome.column) if outcome else RUN_FAILED(cause=cause)
        raise_alarm(runtime, monitor, period, failure, notify=notify)
    except Exception as error:  # The caller is about to report the failure itself, which matters more.
        problem = str(error) if isinstance(error, PsiError) else type(error).__name__
        log.warning("The pipeline alert of %s did not reach every channel: %s", monitor.name, problem)


def raise_alarm(runtime: Runtime, monitor: Monitor, period: Period, failure: Reason, *, notify: bool) -> None:
    """Stores a pipeline alert and sends it. Raises PsiError if a message is undelivered."""
    try:
        with runtime.store.writing(monitor.name) as connection:
            history = _record_failure(connection, monitor, period, failure, runtime.clock())
            if notify:  # Every channel is told, because the run may have stored its alerts before it failed.
                fill_outbox(connection, Sender.of(monitor), history)
    except PsiError:
        if notify:
            from psi_core.notify.delivery.sending import send_directly

            send_directly(runtime, unstored_messages(Sender.of(monitor), period.start, failure, runtime.clock()))
        return
    if notify:
        deliver(runtime, [monitor])


def _record_failure(
    connection: sa.Connection, monitor: Monitor, period: Period, failure: Reason, now: datetime
) -> AlertHistory:
    register_monitor(connection, as_stored(monitor))
    if keeps_calendar(monitor, known_monitors(connection)[monitor.name], now):
        record_recovery(connection, monitor.name, [EVERY_RUN], now)  # It ran, so its file is mended.
    elif failure.sentence is RUN_FAILED:  # No run of the true calendar might ever resolve an alert about this period.
        failure = FILE_BROKEN(**failure.figures)
    add_failure(connection, monitor.name, period.start, failure, now)
    return update_states(connection, monitor.name, now)
