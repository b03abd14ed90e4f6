"""The outbox: every message that was sent, or is still to be."""

from dataclasses import dataclass, fields
from datetime import date, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from psi_core.store.alert_tables import outbox


class Delivery(StrEnum):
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
    state: Delivery = Delivery.WAITING
    attempts: int = 0
    error: str = ""
    claim: str | None = None
    claimed_until: datetime | None = None
    sent_at: datetime | None = None


def add_message(connection: sa.Connection, envelope: Envelope, content: str, told: dict[str, Any]) -> None:
    connection.execute(outbox.insert(), vars(envelope) | {"content": content, "told": told})


def find_messages(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Envelope]:
    """Oldest first."""
    query = sa.select(*(outbox.c[one.name] for one in fields(Envelope))).where(*conditions).order_by(outbox.c.id)
    return [Envelope(**{**row._mapping, "state": Delivery(row.state)}) for row in connection.execute(query)]


def sent_messages(connection: sa.Connection, monitor: str, as_of: datetime | None = None) -> list[Envelope]:
    by_then = outbox.c.sent_at <= as_of if as_of else sa.true()
    return find_messages(connection, outbox.c.monitor == monitor, outbox.c.state == Delivery.SENT, by_then)


def waiting_messages(connection: sa.Connection, monitor: str | None = None) -> list[Envelope]:
    of_monitor = outbox.c.monitor == monitor if monitor else sa.true()
    return find_messages(connection, of_monitor, outbox.c.state == Delivery.WAITING)


def get_message(connection: sa.Connection, message_id: str) -> Envelope | None:
    return next(iter(find_messages(connection, outbox.c.message_id == message_id)), None)


def get_content(connection: sa.Connection, message_id: str) -> str:
    content: str = connection.execute(sa.select(outbox.c.content).filter_by(message_id=message_id)).scalar_one()
    return content


def update_message(connection: sa.Connection, message_id: str, **values: Any) -> None:
    """A message that has been sent stays as it is."""
    unsent = outbox.update().filter_by(message_id=message_id).where(outbox.c.state != Delivery.SENT)
    connection.execute(unsent.values(values))


def what_was_told(connection: sa.Connection, monitor: str, channel: str) -> list[tuple[datetime, dict[str, Any]]]:
    """The time and `told` of each of a channel's messages, oldest first. One that waits counts, as it will arrive."""
    query = sa.select(outbox.c.created_at, outbox.c.told).filter_by(monitor=monitor, channel=channel)
    rows = connection.execute(query.where(outbox.c.state != Delivery.DROPPED).order_by(outbox.c.id))
    return [(created_at, told) for created_at, told in rows]


def told_by_message(connection: sa.Connection, monitor: str) -> list[tuple[Envelope, dict[str, Any]]]:
    told = connection.scalars(sa.select(outbox.c.told).filter_by(monitor=monitor).order_by(outbox.c.id)).all()
    return list(zip(find_messages(connection, outbox.c.monitor == monitor), told, strict=True))
