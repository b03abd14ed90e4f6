"""Telling the other channels that one refuses its messages."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import sqlalchemy as sa

from psi_core.config.notify import Audience
from psi_core.notify.composing import add_to_outbox
from psi_core.notify.delivery.addressing import Addressed, with_channels
from psi_core.notify.links import dashboard_links
from psi_core.notify.message import Message, Refusal, Section
from psi_core.notify.news import MessageReason
from psi_core.notify.runtime import NotifyRuntime
from psi_core.periods import Schedule
from psi_core.stats.alert_kinds import AlertKind
from psi_core.store import codec
from psi_core.store.outbox import Envelope, get_message


def add_notices(runtime: NotifyRuntime, sender: str, audience: Audience) -> list[Addressed]:
    """Puts the notices that are due in the outbox. They follow from it alone, so a killed worker loses none."""
    with runtime.store.writing(sender) as connection:
        added = set(_add_notices(connection, sender, audience, runtime.clock()))
        return [item for item in with_channels(connection, sender, audience) if item.envelope.message_id in added]


def _add_notices(connection: sa.Connection, sender: str, audience: Audience, now: datetime) -> Iterator[str]:
    """A channel gets one notice about another, and no more while the refused message that it tells of waits."""
    refused: dict[str, list[Envelope]] = defaultdict(list)
    for envelope, _, _ in with_channels(connection, sender, audience):
        if envelope.is_refused:
            refused[envelope.channel].append(envelope)
    others = [other for other in audience.notify if other.name not in refused]
    section = Section(sender, Schedule.DAILY, None, link=dashboard_links(audience).to())
    for other in [other for other in others if other.is_about(AlertKind.PIPELINE, None)] or others:
        for channel, envelopes in refused.items():
            ids = [codec.digest([envelope.message_id, other.name])[:16] for envelope in envelopes]
            if not any(get_message(connection, message_id) for message_id in ids):
                refusal, language = (
                    Refusal(channel, envelopes[0].title, envelopes[0].error),
                    audience.language_of(other),
                )
                notice = Message(ids[0], MessageReason.REFUSAL, language, now, (section,), refusal=refusal)
                add_to_outbox(connection, sender, other, notice, None)
                yield notice.id
