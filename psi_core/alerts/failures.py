"""Pipeline alerts: a run that failed, or that never came."""

from datetime import date, datetime

import sqlalchemy as sa

from psi_core.alerts.composing import fill_outbox, new_id
from psi_core.alerts.history import History, read_history, restate
from psi_core.alerts.life import Alert
from psi_core.alerts.links import Dashboard
from psi_core.alerts.message import Item, Message, Section
from psi_core.alerts.news import News, Why
from psi_core.config.monitor import Monitor
from psi_core.config.notify import Channel
from psi_core.periods import Period
from psi_core.pipeline.timing import known, why_not_judged
from psi_core.stats.results import AlertKind, Finding, Severity
from psi_core.stats.wording import Reason
from psi_core.store.monitors import register_monitor
from psi_core.store.results import add_alerts
from psi_core.store.revisions import current_revision
from psi_core.store.trail import Action, Entry, add_entries


def pipeline_finding(why: Reason) -> Finding:
    return Finding(AlertKind.PIPELINE, Severity.CRITICAL, (why,))


def record_failure(
    connection: sa.Connection, monitor: Monitor, period: Period, why: Reason, *, notify: bool, now: datetime
) -> None:
    """The same failure again adds nothing, and a period that is known to have failed is not also overdue."""
    register_monitor(connection, known(monitor))
    live = _live_failure(read_history(connection, monitor.name, now, live_only=True), period.start)
    if not live or (why.code != "overdue" and live.finding.reasons != (why,)):
        add_alerts(connection, None, monitor.name, period.start, [pipeline_finding(why)], now)
    history = restate(connection, monitor.name, now)
    if notify:
        fill_outbox(connection, monitor, history, _takers(monitor), period.start)


def record_recovery(connection: sa.Connection, history: History, period_start: date) -> bool:
    """Says whether the period had a pipeline alert, which this resolves."""
    if live := _live_failure(history, period_start):
        entry = Entry(history.monitor, Action.RECOVERED, "psi", "", history.now, None, *live.key[:3], live.id)
        add_entries(connection, [entry])
    return live is not None


def unstored_messages(monitor: Monitor, period: Period, why: Reason, now: datetime) -> list[tuple[Channel, Message]]:
    """For when the store itself is what failed."""
    item = Item(News.NEW, None, pipeline_finding(why), period.start, period.start)
    link = Dashboard.of(monitor.settings).monitor(monitor.name, None)
    section = Section(monitor.name, monitor.settings.schedule, period.start, (item,), link=link)
    return [
        (channel, Message(new_id(), Why.CHANGE, monitor.settings.language_of(channel), now, (section,)))
        for channel in _takers(monitor)
    ]


def overdue_period(connection: sa.Connection, monitor: Monitor, now: datetime) -> Period | None:
    """The latest period that should have a result by now, if it has none."""
    period = known(monitor).last_due(now)
    window = monitor.era(period).settings.baseline.window
    if why_not_judged(monitor, period, now) or (window and now < monitor.calendar.midnight(window.end)):
        return None
    return None if current_revision(connection, monitor.name, period.start) else period


def _live_failure(history: History, period_start: date) -> Alert | None:
    return next((one for one in history.alerts if one.key.run == period_start and one.is_live), None)


def _takers(monitor: Monitor) -> list[Channel]:
    return [one for one in monitor.settings.notify if one.is_about(AlertKind.PIPELINE, None)]
