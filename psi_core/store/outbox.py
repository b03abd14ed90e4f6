"""The outbox: every message that was sent or is still to be, and the alerts that each channel is owed."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import date, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from psi_core.store.alert_tables import outbox, recipients
from psi_core.store.tables import alerts


class MessageState(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    DROPPED = "dropped"
    """Its channel was removed, or someone discarded it. What it held counts as untold."""


@dataclass(frozen=True)
class Envelope:
    """A message for one channel, without its content."""

    message_id: str
    monitor: str
    channel: str
    """The channel's name, never its URL."""
    period_start: date | None
    revision_id: int | None
    """The revision of the monitor's latest judged period when it was written."""
    title: str
    text: str
    created_at: datetime
    state: MessageState = MessageState.WAITING
    attempts: int = 0
    error: str = ""
    claim: str | None = None
    claimed_until: datetime | None = None
    sent_at: datetime | None = None
    is_refused: bool = False
    """Whether its channel has refused it, and not taken it since."""


def add_message(connection: sa.Connection, envelope: Envelope, content: str, told: dict[str, Any]) -> None:
    connection.execute(outbox.insert(), vars(envelope) | {"content": content, "told": told})


def _find_messages(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Envelope]:
    """Oldest first."""
    query = sa.select(*(outbox.c[field.name] for field in fields(Envelope))).where(*conditions).order_by(outbox.c.id)
    return [Envelope(**{**row._mapping, "state": MessageState(row.state)}) for row in connection.execute(query)]


def sent_messages(connection: sa.Connection, monitor: str, as_of: datetime | None = None) -> list[Envelope]:
    by_then = outbox.c.sent_at <= as_of if as_of else sa.true()
    return _find_messages(connection, outbox.c.monitor == monitor, outbox.c.state == MessageState.SENT, by_then)


def waiting_messages(connection: sa.Connection, monitor: str | None = None) -> list[Envelope]:
    of_monitor = outbox.c.monitor == monitor if monitor else sa.true()
    return _find_messages(connection, of_monitor, outbox.c.state == MessageState.WAITING)


def get_message(connection: sa.Connection, message_id: str) -> Envelope | None:
    return next(iter(_find_messages(connection, outbox.c.message_id == message_id)), None)


def get_content(connection: sa.Connection, message_id: str) -> str:
    content: str = connection.execute(sa.select(outbox.c.content).filter_by(message_id=message_id)).scalar_one()
    return content


def update_message(connection: sa.Connection, message_id: str, **values: Any) -> None:
    """Sets fields of a message, unless it has been sent."""
    unsent = outbox.update().filter_by(message_id=message_id).where(outbox.c.state != MessageState.SENT)
    connection.execute(unsent.values(values))


def channel_records(connection: sa.Connection, monitor: str, channel: str) -> list[tuple[datetime, dict[str, Any]]]:
    """The time and `told` of each of a channel's messages, oldest first. One that waits counts, as it will arrive."""
    query = sa.select(outbox.c.created_at, outbox.c.told).filter_by(monitor=monitor, channel=channel)
    rows = connection.execute(query.where(outbox.c.state != MessageState.DROPPED).order_by(outbox.c.id))
    return [(created_at, told) for created_at, told in rows if told]


def records_by_message(connection: sa.Connection, monitor: str) -> list[tuple[Envelope, dict[str, Any]]]:
    """Each of a monitor's messages with what it told its channel, oldest first."""
    told = connection.scalars(sa.select(outbox.c.told).filter_by(monitor=monitor).order_by(outbox.c.id)).all()
    messages = _find_messages(connection, outbox.c.monitor == monitor)
    return [(envelope, record) for envelope, record in zip(messages, told, strict=True) if record]


def get_recipients(connection: sa.Connection, monitor: str, channel: str) -> dict[int, bool]:
    """The ids of the alert rows that a channel is a recipient of, each with whether it is still owed to it."""
    query = sa.select(*recipients.c["alert_id", "is_owed"]).join(alerts)
    rows = connection.execute(query.where(alerts.c.monitor == monitor, recipients.c.channel == channel))
    return {row.alert_id: row.is_owed for row in rows}


def add_recipient(connection: sa.Connection, channel: str, alert_ids: Collection[int]) -> None:
    if alert_ids:
        rows = [{"alert_id": alert_id, "channel": channel, "is_owed": True} for alert_id in alert_ids]
        connection.execute(recipients.insert(), rows)


def remove_recipient(connection: sa.Connection, channel: str, alert_ids: Collection[int]) -> None:
    if alert_ids:
        delete = recipients.delete().filter_by(channel=channel, alert_id=sa.bindparam("row"))
        connection.execute(delete, [{"row": alert_id} for alert_id in alert_ids])


def mark_told(connection: sa.Connection, channel: str, alert_ids: Collection[int]) -> None:
    """Records that these alert rows are no longer owed to the channel."""
    if alert_ids:
        update = recipients.update().filter_by(channel=channel, alert_id=sa.bindparam("row")).values(is_owed=False)
        connection.execute(update, [{"row": alert_id} for alert_id in alert_ids])
