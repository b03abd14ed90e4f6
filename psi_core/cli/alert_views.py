"""Alerts as a terminal shows them."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from psi_core.alerts.history import AlertHistory, alert_holding, read_history
from psi_core.alerts.life import Alert
from psi_core.cli.terminal import STYLES, print_table, say
from psi_core.notify.news import ChannelRecord
from psi_core.notify.rendering.payload import finding_fields
from psi_core.stats.alert_kinds import AlertKind
from psi_core.store import codec
from psi_core.store.alerts import monitor_of
from psi_core.store.outbox import records_by_message
from psi_core.store.trail import Entry


def print_list(alerts: Sequence[Alert], has_run: bool = True) -> None:
    if not alerts:
        return say("No alerts." if has_run else "No monitor has run on this store. PSI_DATABASE_URL names another.")
    headers = [">id", "monitor", "column", "kind", "severity", ">value", "since", ">periods", "state"]
    rows = [
        [
            *(alert.id, alert.monitor, alert.finding.subject, alert.key.kind, alert.latest.severity),
            *(_figure(alert.key.kind, alert.latest.value), alert.since, alert.periods, _state(alert)),
        ]
        for alert in alerts
    ]
    return print_table(headers, rows)


def print_done(verb: str, alerts: Sequence[Alert], later: bool = False) -> None:
    count = f"{len(alerts)} alert{'' if len(alerts) == 1 else 's'}"
    say(f"{verb} {count}{', and any later ones that match' if later else ''}.")
    if alerts:
        print_list(alerts)


def print_json(alerts: Sequence[Alert]) -> None:
    print(json.dumps([codec.plain(_fields(alert)) for alert in alerts], indent=2))


def print_alert(connection: sa.Connection, alert_id: int, now: datetime) -> None:
    history = read_history(connection, monitor_of(connection, alert_id), now)
    alert = alert_holding(history, alert_id)
    say(f"Alert {alert.id} of {alert.monitor}: {_state(alert)}", "bold")
    say(alert.finding.line, STYLES[alert.latest.severity])
    kind = alert.key.kind
    periods = [
        [row.period_start, row.id, row.severity, _figure(kind, row.value), _figure(kind, row.threshold)]
        for row in alert.findings
    ]
    trail = [
        [_time(entry.created_at), entry.action, entry.author, _time(entry.expires_at), entry.reason]
        for entry in history.trail_of(alert)
    ]
    for headers, rows in (
        (["period", ">id", "severity", ">value", ">limit"], periods),
        (["when (UTC)", "action", "by", "until", "reason"], trail),
        (["sent (UTC)", "channel", "told as", "message"], _messages(connection, history, alert)),
    ):
        if rows:
            say()
            print_table(headers, rows)


def _messages(connection: sa.Connection, history: AlertHistory, alert: Alert) -> list[Any]:
    return [
        [_time(envelope.sent_at) or envelope.state, envelope.channel, news, envelope.message_id]
        for envelope, record in records_by_message(connection, alert.monitor)
        for alert_id, news in codec.load(ChannelRecord, record).alerts
        if alert.holds(history.findings[alert_id])
    ]


def _state(alert: Alert) -> str:
    if alert.resolved_in and not alert.key.run:
        return f"{alert.label} in {alert.resolved_in}"
    entry = alert.acknowledgement or alert.silence
    until = f" until {entry.expires_at:%Y-%m-%d %H:%M} UTC" if entry and entry.expires_at else ""
    return f"{alert.label} by {entry.author}{until}" if entry else alert.label


def _figure(kind: AlertKind, value: float | None) -> str:
    if value is None:
        return ""
    if kind in (AlertKind.DRIFT, AlertKind.PERFORMANCE):
        return f"{value:.3f}"
    if kind is AlertKind.CUTOFF:
        return f"x{value:.2f}"
    is_count = kind in (AlertKind.QUALITY, AlertKind.NO_DATA) and value == int(value)
    return f"{value:,.0f}" if is_count else f"{value:.1%}"


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def _fields(alert: Alert) -> dict[str, Any]:
    def entry(found: Entry | None) -> dict[str, Any] | None:
        return {key: vars(found)[key] for key in ("author", "reason", "created_at", "expires_at")} if found else None

    return {
        "id": alert.id,
        "monitor": alert.monitor,
        "state": alert.state,
        "period_start": alert.latest.period_start,
        "since": alert.since,
        "periods_in_a_row": alert.periods,
        "resolved_in": alert.resolved_in,
        "label": alert.label,
        "raised_at": alert.raised_at,
        "ended_at": alert.ended_at,
        **finding_fields(alert.finding),
        "acknowledgement": entry(alert.acknowledgement),
        "silence": entry(alert.silence),
    }
