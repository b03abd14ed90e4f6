"""Emptying the outbox: each channel in order, and all channels at once."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from psi_core.config.notify import Channel
from psi_core.errors import PsiError
from psi_core.notify.channels.attempts import Attempt, Pace, refusal
from psi_core.notify.channels.destination import Attachment, Destination
from psi_core.notify.channels.services import open_channel
from psi_core.notify.delivery import claims
from psi_core.notify.delivery.addressing import Addressed
from psi_core.notify.delivery.pacing import SharedPace
from psi_core.notify.delivery.refusals import add_notices
from psi_core.notify.message import Message
from psi_core.notify.news import MessageReason, News
from psi_core.notify.runtime import NotifyRuntime
from psi_core.store import codec
from psi_core.store.database import StoreError
from psi_core.store.outbox import Envelope, MessageState, get_content, get_message, update_message

log = logging.getLogger(__name__)

PATIENCE = 90.0
"""Seconds to wait for another worker to finish with a message, or for the store to come back and record one."""
_POLL = 0.1
_THREADS = 16

type Sending = Callable[[Message, Attachment | None], Attempt]
"""Sends a message to one channel."""


@dataclass
class Tally:
    sent: int = 0
    undelivered: int = 0
    problems: list[str] = field(default_factory=list)
    refused: list[Addressed] = field(default_factory=list)


def deliver_messages(runtime: NotifyRuntime, waiting: Sequence[Addressed]) -> int:
    """Sends the messages and says how many went. Raises PsiError, after trying every channel, if any did not."""
    tallies = latest = _deliver_queues(runtime, waiting)
    while audiences := {item.envelope.monitor: item.audience for tally in latest for item in tally.refused}:
        notices = [
            notice for sender, audience in audiences.items() for notice in add_notices(runtime, sender, audience)
        ]
        latest = _deliver_queues(runtime, notices)
    sent, undelivered = sum(tally.sent for tally in tallies), sum(tally.undelivered for tally in tallies)
    if undelivered:
        problems = " ".join(dict.fromkeys(problem for tally in tallies for problem in tally.problems))
        raise PsiError(
            f"{undelivered} of {len(waiting)} messages undelivered. {problems} "
            "What is undelivered stays in the outbox, and `psi notify` tries again."
        )
    return sent


def _deliver_queues(runtime: NotifyRuntime, waiting: Sequence[Addressed]) -> list[Tally]:
    queues: dict[tuple[str, str], list[Addressed]] = defaultdict(list)
    for item in waiting:
        queues[item.channel.name, item.channel.url].append(item)
    # URLs are resolved here, because Airflow's connections can be read only from a task's own thread.
    jobs = [(queue, _opened(runtime, queue[0].channel)) for queue in queues.values()]
    return _at_once(lambda job: _deliver_queue(runtime, *job), jobs)


def send_directly(runtime: NotifyRuntime, messages: Sequence[tuple[Channel, Message]]) -> None:
    """Sends messages without the outbox. Raises PsiError, after trying every channel, if any did not take its own."""
    pairs = [(_opened(runtime, channel), message) for channel, message in messages]
    attempts = zip(messages, _at_once(lambda pair: pair[0](pair[1], None), pairs), strict=True)
    if problems := [_problem_with(channel, attempt) for (channel, _), attempt in attempts if attempt.problem]:
        raise PsiError(" ".join(problems))


def _at_once[Result](work: Callable[[Any], Result], jobs: Sequence[Any]) -> list[Result]:
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, jobs))


def _opened(runtime: NotifyRuntime, channel: Channel) -> Sending:
    try:
        destination = open_channel(channel, runtime.secrets)
    except PsiError as error:
        unusable = refusal(runtime.secrets.scrub(str(error)).rstrip("."))
        return lambda message, report: unusable
    return partial(_send, destination, SharedPace(runtime, destination))


def _send(destination: Destination, pace: Pace, message: Message, report: Attachment | None) -> Attempt:
    try:
        return destination.send(message, report, pace)
    except Exception as error:  # A fault in a library, whose text may quote the URL.
        return refusal(f"sending raised {type(error).__name__}")


def _problem_with(channel: Channel, attempt: Attempt) -> str:
    return f'Channel "{channel.name}": {attempt.problem.rstrip(".")}.'


def _deliver_queue(runtime: NotifyRuntime, queue: Sequence[Addressed], send: Sending) -> Tally:
    """A channel that is down keeps its order. What it refuses holds back nothing."""
    tally, left = Tally(), list(queue)
    while left:
        item = left.pop(0)
        if (attempt := _deliver(runtime, item.envelope, item.channel, send)) is None:
            continue
        if attempt.sent:
            tally.sent += 1
            if attempt.problem:
                log.warning(_problem_with(item.channel, attempt))
            continue
        tally.problems.append(_problem_with(item.channel, attempt))
        tally.undelivered += 1 if attempt.is_refusal else 1 + len(left)
        if not attempt.is_refusal:
            break
        tally.refused.append(item)
        # Messages that it has refused before would use up the turns that its rate limit allows.
        left.sort(key=lambda later: later.envelope.is_refused)
    return tally


def _deliver(runtime: NotifyRuntime, envelope: Envelope, channel: Channel, send: Sending) -> Attempt | None:
    """Claims a message, sends it and records the attempt. None if another worker has already dealt with it."""
    deadline = time.monotonic() + PATIENCE
    with claims.new_claim() as claim:
        while (found := _claim(runtime, envelope, claim)) is None:
            if time.monotonic() > deadline:
                return Attempt(False, "another worker is still sending to it")
            time.sleep(_POLL)
        current, content = found
        if current.state is not MessageState.WAITING:
            return None
        message = codec.load(Message, content)
        attempt = send(message, _report(runtime, message) if channel.attach_report else None)
        _record(runtime, current, attempt)
    return attempt


def _claim(runtime: NotifyRuntime, envelope: Envelope, claim: str) -> tuple[Envelope, str] | None:
    """The message as it now is, claimed if it still waits. None while another worker has it."""
    now = runtime.clock()
    with runtime.store.writing(envelope.monitor) as connection:
        current = get_message(connection, envelope.message_id) or envelope
        if current.state is not MessageState.WAITING:
            return current, ""
        if claims.is_claimed(current, now):
            return None
        update_message(connection, current.message_id, claim=claim, claimed_until=now + claims.LEASE)
        content = get_content(connection, current.message_id)
    if current.claim:
        claims.forget(current.claim)
    return current, content


def _report(runtime: NotifyRuntime, message: Message) -> Attachment | None:
    """The report to attach, or None if it cannot be made: the alerts matter more than the report."""
    section = message.sections[0] if message.why is not MessageReason.DIGEST else None
    if not (section and section.outcome and section.period_start):
        return None
    start = next((alert.period_start for alert in section.items if alert.news is News.LATE), section.period_start)
    try:
        from psi_core.reports.writers.writing import period_report

        html = period_report(runtime.store, section.monitor, start, message.language)
    except Exception:
        log.exception("The report of %s could not be made, and is not attached.", section.monitor)
        return None
    return Attachment(f"{section.monitor}-{start}.html", html)


def _record(runtime: NotifyRuntime, envelope: Envelope, attempt: Attempt) -> None:
    """Stores the attempt. It waits for a store that is down, as a sent message that is not recorded would go again."""
    values: dict[str, Any] = {"attempts": envelope.attempts + attempt.number, "error": attempt.problem}
    if attempt.sent or attempt.is_refusal:
        values["is_refused"] = attempt.is_refusal
    if attempt.sent:
        values |= {"state": MessageState.SENT, "sent_at": runtime.clock()}
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            with runtime.store.writing(envelope.monitor) as connection:
                return update_message(connection, envelope.message_id, claim=None, claimed_until=None, **values)
        except StoreError:
            if not attempt.sent or time.monotonic() > deadline:
                raise
            time.sleep(_POLL)
