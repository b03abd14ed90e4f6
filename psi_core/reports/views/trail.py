"""The audit trail as tables: revisions, alerts, what people did about them, and the messages sent."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date

import sqlalchemy as sa

from psi_core.alerts.history import AlertHistory
from psi_core.alerts.life import Alert
from psi_core.reports.views.evidence import TextTable
from psi_core.stats.results import worst
from psi_core.store.outbox import Envelope, sent_messages
from psi_core.store.revisions import Revision, find_revisions
from psi_core.store.trail import Entry
from psi_core.wording.language import Language
from psi_core.wording.stored import source_in_words


def tables(
    connection: sa.Connection, revision: Revision, history: AlertHistory, since: date, language: Language
) -> list[TextTable]:
    """The period's revisions, and what was raised, done and sent about the periods from `since` to that one."""

    def is_covered(start: date | None) -> bool:
        return start is not None and since <= start <= revision.period_start

    same_period = find_revisions(connection, revision.monitor, period_start=revision.period_start)
    alerts = [
        alert
        for alert in history.alerts
        if any(is_covered(finding.period_start) and not finding.echo for finding in alert.findings)
    ]
    entries = {entry.id: entry for alert in alerts for entry in history.trail_of(alert)}
    messages = [
        envelope
        for envelope in sent_messages(connection, revision.monitor, history.now)
        if is_covered(envelope.period_start)
    ]
    return [
        _revisions([earlier for earlier in same_period if earlier.number <= revision.number], language),
        _alerts(alerts, since, language),
        actions([entries[key] for key in sorted(entries)], language),
        _messages(messages, language),
    ]


def _revisions(revisions: Sequence[Revision], language: Language) -> TextTable:
    columns: dict[str, Callable[[Revision], str]] = {
        language("Revision"): lambda revision: f"{revision.number}",
        language("Stored"): lambda revision: language.time(revision.created_at),
        language("Cause"): lambda revision: language.name(revision.cause),
        language("Method version"): lambda revision: f"{revision.method_version}",
        language("Run"): lambda revision: revision.run,
        language("Rows"): lambda revision: language.count(revision.rows),
        language("Source fingerprint"): lambda revision: source_in_words(revision.fingerprint, language),
    }
    return TextTable.of(language("Revisions of this period"), revisions, columns)


def _alerts(alerts: Sequence[Alert], since: date, language: Language) -> TextTable:
    def state(alert: Alert) -> str:
        return language.name(alert.label) + (f", {language.time(alert.ended_at)}" if alert.ended_at else "")

    columns: dict[str, Callable[[Alert], str]] = {
        language("Raised"): lambda alert: language.time(alert.raised_at),
        language("Alert"): lambda alert: _about(alert.key.kind, alert.key.column, alert.key.segment, language),
        language("Severity"): lambda alert: language.name(worst(finding.severity for finding in alert.findings)),
        language("First period"): lambda alert: f"{alert.since}",
        language("Periods in a row"): lambda alert: f"{alert.periods}",
        language("State"): state,
    }
    oldest_first = sorted(alerts, key=lambda alert: (alert.since, alert.id))
    return TextTable.of(language("Alerts of the periods since {day}", day=since), oldest_first, columns)


def actions(entries: Iterable[Entry], language: Language) -> TextTable:
    every = language("all alerts")
    columns: dict[str, Callable[[Entry], str]] = {
        language("When"): lambda entry: language.time(entry.created_at),
        language("Alert"): lambda entry: _about(entry.kind, entry.column_name, entry.segment, language) or every,
        language("Action"): lambda entry: language.name(entry.action),
        language("By"): lambda entry: entry.author,
        language("Until"): lambda entry: language.time(entry.expires_at),
        language("Reason"): lambda entry: entry.reason,
    }
    return TextTable.of(language("Acknowledgements and silences"), entries, columns)


def _messages(messages: Iterable[Envelope], language: Language) -> TextTable:
    rows = [[language.time(sent.sent_at), sent.channel, f"{sent.period_start}", sent.title] for sent in messages]
    headers = [language("When"), language("Channel"), language("Period"), language("Title")]
    return TextTable(language("Messages sent"), headers, rows)


def _about(kind: str | None, column: str | None, segment: str | None, language: Language) -> str:
    return " · ".join(filter(None, (kind and language.name(kind), column, segment and language.label(segment))))
