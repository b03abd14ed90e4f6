"""One scheduled message about every monitor of a folder."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from psi_core.alerts.failures import pipeline_finding
from psi_core.alerts.history import AlertHistory, read_history
from psi_core.alerts.life import AlertState
from psi_core.config.monitor import Monitor
from psi_core.config.notify import Audience, Channel, DigestSettings
from psi_core.errors import InputError
from psi_core.notify.composing import add_to_outbox, as_of, section_of
from psi_core.notify.delivery.addressing import Addressed, drop_stranded, send_waiting, with_channels
from psi_core.notify.links import dashboard_links
from psi_core.notify.message import Message, MessageAlert, Section
from psi_core.notify.news import OVER, AlertNews, ChannelRecord, MessageReason, News, ending
from psi_core.notify.rendering.phrases import inert
from psi_core.notify.runtime import NotifyRuntime
from psi_core.notify.sender import Sender
from psi_core.periods import Period, Schedule
from psi_core.reports.links import Links
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.rules.runs import FILE_BROKEN, OVERDUE
from psi_core.store import codec
from psi_core.store.outbox import channel_records, get_message

DIGEST = "(digest)"
"""What stands for the monitor in the outbox."""


def deliver_digest(
    runtime: NotifyRuntime,
    settings: DigestSettings,
    monitors: Mapping[Path, Monitor | InputError],
    overdue: Mapping[str, Period | None],
) -> int:
    """Sends the digest, and says how many messages went. A second call that day, with nothing changed, sends none."""
    now = runtime.clock().astimezone(ZoneInfo(settings.timezone))
    with runtime.store.reading() as connection:
        messages = [
            (channel, _digest(connection, settings, channel, monitors, overdue, now)) for channel in settings.notify
        ]
    with runtime.store.writing(DIGEST) as connection:
        for channel, message in messages:
            if not get_message(connection, message.id):
                add_to_outbox(connection, DIGEST, channel, message, ChannelRecord(None))
    return send_waiting(runtime, waiting_digests(runtime, settings))


def waiting_digests(runtime: NotifyRuntime, settings: DigestSettings | None) -> list[Addressed]:
    audience = settings or Audience()
    with runtime.store.writing(DIGEST) as connection:
        drop_stranded(connection, DIGEST, {channel.name for channel in audience.notify})
        return with_channels(connection, DIGEST, audience)


def _digest(
    connection: sa.Connection,
    settings: DigestSettings,
    channel: Channel,
    monitors: Mapping[Path, Monitor | InputError],
    overdue: Mapping[str, Period | None],
    now: datetime,
) -> Message:
    links = dashboard_links(settings)
    previous = max((at for at, _ in channel_records(connection, DIGEST, channel.name)), default=None)
    sections = [
        _section(connection, loaded, overdue[loaded.name], channel, links, previous, now)
        if isinstance(loaded, Monitor)
        else _broken(path, loaded, now)
        for path, loaded in monitors.items()
    ]
    sections.sort(key=lambda section: (-section.severity.rank if section.severity else 0, section.monitor))
    standing = [
        [section.monitor, section.period_start, section.outcome, _not_over(section)]
        for section in sorted(sections, key=lambda section: section.monitor)
    ]
    message_id = codec.digest([now.date(), channel.name, standing])[:16]
    return Message(message_id, MessageReason.DIGEST, settings.language_of(channel), now, tuple(sections), links.to())


def _not_over(section: Section) -> list[int | None]:
    return [item.alert_id for item in section.items if item.news not in OVER]


def _section(
    connection: sa.Connection,
    monitor: Monitor,
    overdue: Period | None,
    channel: Channel,
    links: Links,
    previous: datetime | None,
    now: datetime,
) -> Section:
    history = read_history(connection, monitor.name, now)
    section = section_of(
        connection, Sender.of(monitor), history, _one_per_key(_items(history, channel, previous)), links
    )
    section = as_of(connection, section, history.periods[-1] if history.periods else None, links)
    if overdue is None:
        return section
    section = section.without_result(overdue.start, links.of(monitor.name).overview(None))
    has_failed = any(alert.is_live and alert.key.run == overdue.start for alert in history.alerts)
    if has_failed or not channel.is_about(AlertKind.PIPELINE, None):
        return section
    item = MessageAlert(News.NEW, None, pipeline_finding(OVERDUE()), overdue.start, overdue.start)
    return replace(section, items=(item, *section.items))


def _one_per_key(items: Iterable[AlertNews]) -> list[AlertNews]:
    """One alert for each key: the live one, or else the last that was not withdrawn."""
    by_claim = sorted(items, key=lambda item: (item.alert.is_live, item.news is not News.WITHDRAWN, item.alert.since))
    return sorted({item.alert.key: item for item in by_claim}.values(), key=lambda item: item.alert.order)


def _items(history: AlertHistory, channel: Channel, previous: datetime | None) -> Iterator[AlertNews]:
    """What is live, and what has ended since the previous digest."""
    for alert in history.alerts:
        row = alert.latest
        worst = max((finding.severity for finding in alert.findings), key=lambda severity: severity.rank)
        if row.echo or not channel.takes(row.key.kind, row.role, worst) or history.is_silenced(row.key):
            continue
        if alert.state is AlertState.ACKNOWLEDGED:
            yield AlertNews(alert, News.ACKNOWLEDGED)
        elif alert.is_live:
            was_there = previous and alert.raised_at <= previous
            yield AlertNews(alert, News.ONGOING if was_there else News.NEW)
        elif previous and alert.ended_at and alert.ended_at > previous:
            yield AlertNews(alert, ending(alert))


def _broken(path: Path, error: InputError, now: datetime) -> Section:
    item = MessageAlert(News.NEW, None, pipeline_finding(FILE_BROKEN(cause=str(error))), now.date(), now.date())
    return Section(inert(path.name), Schedule.DAILY, now.date(), (item,))
