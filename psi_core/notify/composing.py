"""Filling the outbox: from a monitor's history to a message for each channel that needs one."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache

import sqlalchemy as sa

from psi_core.alerts.failures import pipeline_finding
from psi_core.alerts.history import AlertHistory
from psi_core.alerts.life import Alert, AlertKey, StoredFinding
from psi_core.config.notify import Channel
from psi_core.notify.deciding import as_bad_as, is_routed, update_for
from psi_core.notify.events import events_of, lead_of
from psi_core.notify.links import dashboard_links
from psi_core.notify.message import UNHANDLED, Bar, Effect, LatestOutcomes, Message, MessageAlert, Section
from psi_core.notify.news import AlertNews, ChannelRecord, MessageReason, News
from psi_core.notify.rendering import text
from psi_core.notify.sender import Sender
from psi_core.reports.links import Links
from psi_core.reports.views.outcomes import latest_outcomes
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.reasons import Reason
from psi_core.stats.results import ScoreMove, Status
from psi_core.stats.rules.notes import WITHIN_NOISE
from psi_core.stats.rules.outcomes import in_words
from psi_core.stats.settings import Role
from psi_core.store import codec
from psi_core.store.history import JudgedPeriod
from psi_core.store.outbox import (
    Envelope,
    add_message,
    add_recipient,
    channel_records,
    get_recipients,
    mark_told,
    remove_recipient,
)
from psi_core.store.results import get_results, get_score_moves, get_statuses
from psi_core.store.revisions import PeriodState

_CHARTS = 3
_BARS = 12
_NO_VERDICT = {Status.INCONCLUSIVE, Status.NO_DATA, Status.ERROR}


def mark_owed(
    connection: sa.Connection, history: AlertHistory, channels: Iterable[Channel], findings: Sequence[StoredFinding]
) -> None:
    """Records that the channels must hear of these findings, even if they are over by their next messages.

    A silent run records nothing, so a backfill of history floods no channel later.
    """
    for channel in channels:
        if routed := [row for row in findings if is_routed(channel, row) and not history.is_silenced(row.key)]:
            noted: dict[AlertKey, list[StoredFinding]] = defaultdict(list)
            for row_id in get_recipients(connection, history.monitor, channel.name):
                noted[history.findings[row_id].key].append(history.findings[row_id])
            add_recipient(connection, channel.name, {row.id for row in routed if not as_bad_as(row, noted[row.key])})


def fill_outbox(
    connection: sa.Connection, sender: Sender, history: AlertHistory, only: Iterable[Channel] | None = None
) -> None:
    """Writes a message for each channel that has news or is due a reminder. The caller holds the monitor's lock."""
    links = dashboard_links(sender.audience)
    latest = {(alert.key, alert.latest.period_start) for alert in history.alerts if alert.is_live}
    for channel in sender.audience.notify if only is None else only:
        earlier = [
            (at, codec.load(ChannelRecord, told)) for at, told in channel_records(connection, sender.name, channel.name)
        ]
        recipient_of = get_recipients(connection, sender.name, channel.name)
        owed = {row_id: history.findings[row_id] for row_id, is_owed in recipient_of.items() if is_owed}
        if update := update_for(channel, sender.schedule, history, earlier, owed):
            section = section_of(connection, sender, history, update.items, links)
            section = _with_charts(connection, history, _about_its_news(connection, history, section, links))
            section = replace(section, latest_outcomes=_latest_outcomes(connection, section, channel))
            language, link = sender.audience.language_of(channel), links.of(sender.name).alerts()
            message = Message(new_id(), update.reason, language, history.now, (section,), link)
            revision_id = max(period.id for period in history.periods) if section.outcome else None
            add_to_outbox(connection, sender.name, channel, message, update.record, section.period_start, revision_id)
            # Should a withdrawn finding come back, it is owed afresh.
            withdrawn = [item.alert for item in update.items if item.news is News.WITHDRAWN]
            remove_recipient(
                connection, channel.name, [row for alert in withdrawn for row in (alert.id, *alert.superseded)]
            )
        mark_told(connection, channel.name, [row.id for row in owed.values() if (row.key, row.period_start) in latest])


def _about_its_news(connection: sa.Connection, history: AlertHistory, section: Section, links: Links) -> Section:
    """The section under the period that its main news is about. A reminder is about the latest."""
    lead, links = lead_of(section.items), links.of(section.monitor)
    if lead and lead.news is News.NEW and lead.finding.kind is AlertKind.PIPELINE:
        return section.without_result(lead.period_start, links.overview(None))
    start = lead.news_period if lead and lead.news is not News.ONGOING else None
    period = next((period for period in history.periods if period.period_start == start), None)
    return as_of(connection, section, period or (history.periods[-1] if history.periods else None), links)


def _latest_outcomes(connection: sa.Connection, section: Section, channel: Channel) -> LatestOutcomes | None:
    latest = latest_outcomes(connection, section.monitor, section.period_start)
    if not (latest and latest.period and channel.is_about(AlertKind.PERFORMANCE, Role.SCORE)):
        return None
    return LatestOutcomes(latest.results[0].score, latest.period.start, tuple(in_words(latest.results[0])))


def unstored_messages(
    sender: Sender, period_start: date, failure: Reason, now: datetime
) -> list[tuple[Channel, Message]]:
    """A failure's message for each channel that takes pipeline alerts, for when the store itself is what failed."""
    audience = sender.audience
    item = MessageAlert(News.NEW, None, pipeline_finding(failure), period_start, period_start)
    link = dashboard_links(audience).of(sender.name).overview(None)
    section = Section(sender.name, sender.schedule, period_start, (item,), link=link)
    return [
        (channel, Message(new_id(), MessageReason.CHANGE, audience.language_of(channel), now, (section,)))
        for channel in audience.notify
        if channel.is_about(AlertKind.PIPELINE, None)
    ]


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def add_to_outbox(
    connection: sa.Connection,
    sender: str,
    channel: Channel,
    message: Message,
    record: ChannelRecord | None,
    period_start: date | None = None,
    revision_id: int | None = None,
) -> None:
    """A message without a `record` is about no alert, and plays no part in deciding what its channel is told next."""
    title, body = text.title(message), text.body(message)
    envelope = Envelope(message.id, sender, channel.name, period_start, revision_id, title, body, message.created_at)
    add_message(connection, envelope, codec.dump(Message, message), codec.plain(record or {}))


def section_of(
    connection: sa.Connection, sender: Sender, history: AlertHistory, items: Sequence[AlertNews], links: Links
) -> Section:
    """The monitor's part of a message, still without a period."""
    listed = {item.alert.id for item in items}
    others = [alert for alert in history.alerts if alert.is_live and not alert.latest.echo and alert.id not in listed]
    silenced = sum(1 for alert in others if alert.silence)
    moves_in = cache(lambda revision_id, *place: get_score_moves(connection, [revision_id], *place)[revision_id])
    alerts = tuple(_message_alert(item, links, _effect(item.alert, moves_in)) for item in items)
    link = links.of(sender.name).overview(None)
    return Section(
        sender.name, sender.schedule, None, alerts, silenced=silenced, elsewhere=len(others) - silenced, link=link
    )


def _effect(alert: Alert, moves_in: Callable[[int, str, BaselineKind], Sequence[ScoreMove]]) -> Effect | None:
    """A drifting feature's effect on the first score, where that is known."""
    if alert.key.kind is not AlertKind.DRIFT:
        return None
    move = next(iter(moves_in(alert.latest.revision_id or 0, alert.key.segment, alert.finding.baseline)), None)
    if move and alert.key.column in move.effects:
        return Effect(move.notable.get(alert.key.column, 0.0), move.is_estimate)
    return None


def _message_alert(item: AlertNews, links: Links, effect: Effect | None) -> MessageAlert:
    alert = item.alert
    return MessageAlert(
        *(item.news, alert.id, alert.finding, alert.latest.period_start, alert.since, alert.periods),
        acknowledged_by=alert.acknowledgement.author if alert.acknowledgement else "",
        link=links.of(alert.monitor).finding(alert.finding, None if alert.key.run else alert.latest.period_start),
        keeps_returning=item.keeps_returning,
        told_value=item.told_value,
        resolved_in=None if item.news is News.LATE else alert.resolved_in,
        effect=effect,
    )


def as_of(connection: sa.Connection, section: Section, period: JudgedPeriod | None, links: Links) -> Section:
    """Adds a period and what was checked in it, so that no message says all is well about a column with no verdict."""
    if period is None:
        return section
    found = get_statuses(connection, period.id, period.alerting[:1], "")
    unsure = [row for row in found if _NO_VERDICT & {row.status, row.missing_status}]
    unsure = unsure if period.outcome == PeriodState.MEASURED else []
    without_verdict = [
        (row.column_name, row.psi if row.note and row.note.sentence is WITHIN_NOISE else None) for row in unsure
    ]
    return replace(
        section,
        period_start=period.period_start,
        link=links.of(section.monitor).overview(period.period_start),
        outcome=period.outcome,
        rows=period.rows,
        columns=sum(row.status in (Status.STABLE, Status.WARNING, Status.CRITICAL) for row in found),
        inconclusive=tuple(sorted(without_verdict, key=lambda pair: pair[1] is None)),
    )


def _with_charts(connection: sa.Connection, history: AlertHistory, section: Section) -> Section:
    """Adds the bins of the alerts that the message may explain."""
    drawn = (AlertKind.DRIFT, AlertKind.CUTOFF, AlertKind.MISSING_RATE, AlertKind.NEW_CATEGORY)
    leads = [event.lead for event in events_of(section.items)] or list(filter(None, [lead_of(section.items)]))
    chosen = [alert for alert in leads if alert.finding.kind in drawn and alert.news in UNHANDLED][:_CHARTS]
    bars = {
        alert.alert_id: _bars(connection, history.findings[alert.alert_id or 0].revision_id or 0, alert)
        for alert in chosen
    }
    return replace(section, items=tuple(replace(alert, bars=bars.get(alert.alert_id, ())) for alert in section.items))


def _bars(connection: sa.Connection, revision_id: int, item: MessageAlert) -> tuple[Bar, ...]:
    """The bins in their order. Of many, those that add most to the PSI, and then the rest as one."""
    finding = item.finding
    found = get_results(
        connection, revision_id, baseline=finding.baseline, segment=finding.segment, column=finding.column
    )
    if not found:
        return ()
    (result,) = found
    kept = sorted(result.bins, key=lambda bin_: (not bin_.is_missing, -bin_.contribution))[:_BARS]
    groups = [(bin_.label, [bin_]) for bin_ in result.bins if bin_ in kept]
    if rest := [bin_ for bin_ in result.bins if bin_ not in kept]:
        groups.append((f"… ({len(rest)})" if rest[1:] else rest[0].label, rest))
    return tuple(
        Bar(
            label,
            sum(bin_.baseline_count for bin_ in bins) / result.baseline_rows,
            sum(bin_.current_count for bin_ in bins) / result.current_rows,
        )
        for label, bins in groups
    )
