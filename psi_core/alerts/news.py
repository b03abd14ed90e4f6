"""What a channel has not been told, and so whether it gets a message. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from psi_core.alerts.history import History, order
from psi_core.alerts.life import Alert, Fact, Key, State
from psi_core.config.notify import Channel
from psi_core.stats.results import Severity


class News(StrEnum):
    NEW = "new"
    WORSE = "worse"
    ONGOING = "ongoing"
    ACKNOWLEDGED = "acknowledged"
    LATE = "late"
    """Found in an earlier period, after a later one had already cleared it."""
    RESOLVED = "resolved"
    ENDED = "ended"
    """By a new development baseline."""
    WITHDRAWN = "withdrawn"


OVER = (News.RESOLVED, News.ENDED, News.WITHDRAWN)


class Why(StrEnum):
    CHANGE = "change"
    REMINDER = "reminder"
    ALL_CLEAR = "all_clear"
    DIGEST = "digest"
    TEST = "test"


@dataclass(frozen=True)
class Told:
    """What one message told its channel."""

    through: date | None
    """The latest period that had been judged."""
    alerts: tuple[tuple[int, News], ...] = ()
    """Row ids of the alerts that changed, and how."""


@dataclass(frozen=True)
class Update:
    why: Why
    items: list[tuple[Alert, News]]
    told: Told


@dataclass(frozen=True)
class _Memory:
    """The rows that a channel has heard of."""

    ever: dict[Key, list[Fact]]
    as_live: dict[Key, list[Fact]]


def update_for(
    channel: Channel, history: History, earlier: Sequence[tuple[datetime, Told]], just_run: date | None
) -> Update | None:
    """`earlier` are the channel's messages so far, with their times. None means that it gets no message."""
    memory = _memory(history, [told for _, told in earlier])
    items = sorted(_items(channel, history, memory, just_run), key=lambda item: order(item[0]))
    through = history.periods[-1].period_start if history.periods else None
    is_first_of_period = through is not None and all((told.through or date.min) < through for _, told in earlier)
    ongoing = [alert for alert, news in items if news is News.ONGOING]
    is_critical = any(one.latest.severity is Severity.CRITICAL for one in ongoing)
    has_lapsed = any(one.lapsed_at and one.lapsed_at > earlier[-1][0] for one in ongoing)
    if any(news not in (News.ONGOING, News.ACKNOWLEDGED) for _, news in items):
        why = Why.CHANGE
    elif has_lapsed or (is_first_of_period and is_critical):
        why = Why.REMINDER
    elif is_first_of_period and channel.all_clear:
        why = Why.ALL_CLEAR
    else:
        return None
    changed = [
        (alert.id, news)
        for alert, news in items
        if news is not News.ONGOING and not (news is News.ACKNOWLEDGED and alert.key in memory.as_live)
    ]
    # An ending goes first, because the same key may also have begun again.
    return Update(why, items, Told(through, tuple(sorted(changed, key=lambda pair: pair[1] not in OVER))))


def ending(alert: Alert) -> News:
    return News.ENDED if alert.by_new_baseline else News(alert.state)


def _memory(history: History, messages: Sequence[Told]) -> _Memory:
    memory = _Memory(defaultdict(list), {})
    for alert_id, news in (pair for told in messages for pair in told.alerts):
        fact = history.facts[alert_id]
        memory.ever[fact.key].append(fact)
        if news in OVER:
            memory.as_live.pop(fact.key, None)
        elif news is News.WORSE:
            memory.as_live[fact.key].append(fact)
        elif news is not News.LATE:
            memory.as_live[fact.key] = [fact]
    return memory


def _items(channel: Channel, history: History, memory: _Memory, just_run: date | None) -> Iterator[tuple[Alert, News]]:
    by_key: dict[Key, list[Alert]] = defaultdict(list)
    for alert in history.alerts:
        if channel.is_about(alert.key.kind, alert.latest.role) and not history.is_silenced(alert.key):
            by_key[alert.key].append(alert)
    for key, alerts in by_key.items():
        known, live = memory.as_live.get(key, []), next((one for one in alerts if one.is_live), None)
        resolved = [one for one in alerts if one.state is State.RESOLVED]
        over = next((one for one in resolved if known and one.holds(known[-1])), None)
        if known and not live:
            over = over or max(alerts, key=lambda one: (one.latest.period_start >= known[-1].period_start, one.id))
            yield over, ending(over)
        if live and (news := _news_of_live(channel, live, [] if over else known)):
            yield live, news
        for alert in resolved:
            if alert is not over and _is_late(channel, alert, memory, just_run):
                yield alert, News.LATE


def _news_of_live(channel: Channel, alert: Alert, known: Sequence[Fact]) -> News | None:
    """Once told of an alert, a channel follows it to its end, even if it eases to below `min_severity`."""
    if alert.latest.echo or not (known or alert.latest.severity.rank >= channel.min_severity.rank):
        return None
    if alert.state is State.ACKNOWLEDGED:
        return News.ACKNOWLEDGED
    if not known:
        return News.NEW
    return News.WORSE if alert.latest.is_worse_than(known) else News.ONGOING


def _is_late(channel: Channel, alert: Alert, memory: _Memory, just_run: date | None) -> bool:
    fact = next((one for one in alert.facts if one.period_start == just_run), None)
    if not fact or fact.echo or fact.key.run or fact.severity.rank < channel.min_severity.rank:
        return False
    return not any(alert.holds(one) for one in memory.ever[alert.key])
