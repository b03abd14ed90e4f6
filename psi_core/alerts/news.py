"""What a channel has not been told, and so whether it gets a message. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
    """Found in an earlier period, after a later one had already cleared or eased it."""
    RESOLVED = "resolved"
    ENDED = "ended"
    """By a new development baseline, or because its column no longer raises alerts."""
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
    last_row: int = 0
    """The id of the monitor's newest row."""


@dataclass(frozen=True)
class Update:
    why: Why
    items: list[tuple[Alert, News]]
    told: Told


@dataclass(frozen=True)
class _Memory:
    """The rows that a channel has heard of."""

    ever: dict[Key, list[tuple[Fact, int]]]
    """Each with its message's `last_row`."""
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
    # A segment may shrink and never get a verdict again, so its alert reminds only when it is found.
    current = [one.latest for one in ongoing if not one.key.segment or one.latest.period_start == through]
    is_critical = any(one.severity is Severity.CRITICAL for one in current)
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
    return Update(why, items, Told(through, tuple(changed), max(history.facts, default=0)))


def ending(alert: Alert) -> News:
    return News.ENDED if alert.by_change else News(alert.state)


def _memory(history: History, messages: Sequence[Told]) -> _Memory:
    memory = _Memory(defaultdict(list), {})
    for alert_id, news, last_row in ((*pair, told.last_row) for told in messages for pair in told.alerts):
        fact = history.facts[alert_id]
        memory.ever[fact.key].append((fact, last_row))
        if news in OVER:
            memory.as_live.pop(fact.key, None)
        elif news is News.WORSE:
            memory.as_live.setdefault(fact.key, []).append(fact)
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
        over = _what_ended(known[-1], alerts, live) if known else None
        if over and not live:
            yield over, ending(over)
        if live and (news := _news_of_live(channel, live, [] if over else known)):
            yield live, news
        for alert in alerts:
            fact = next((one for one in alert.facts if one.period_start == just_run), None)
            has_eased = fact and alert is live and fact.is_worse_than([alert.latest, *known])
            is_past = has_eased or (alert.state is State.RESOLVED and alert is not over)
            if fact and is_past and _is_routed(channel, fact) and _is_late(fact, alert, history, memory):
                yield replace(alert, facts=alert.facts[: alert.facts.index(fact) + 1]), News.LATE


def _what_ended(known: Fact, alerts: Sequence[Alert], live: Alert | None) -> Alert | None:
    """The alert that a channel takes to be live, if it is not."""
    ended = next((one for one in alerts if not one.is_live and one.holds(known)), None)
    if ended and ended.state is State.RESOLVED:
        return ended
    if not live:
        return max(alerts, key=lambda one: (one.latest.period_start >= known.period_start, one.id))
    # Where only its first period was withdrawn, it goes on.
    return ended if ended and ended.ended_at and ended.ended_at <= live.facts[0].created_at else None


def _is_routed(channel: Channel, fact: Fact) -> bool:
    return not fact.echo and channel.takes(fact.key.kind, fact.role, fact.severity)


def _news_of_live(channel: Channel, alert: Alert, known: Sequence[Fact]) -> News | None:
    """Once told of an alert, a channel follows it to its end, even if it eases to below `min_severity`."""
    if alert.latest.echo or not (known or _is_routed(channel, alert.latest)):
        return None
    if alert.state is State.ACKNOWLEDGED:
        return News.ACKNOWLEDGED
    if not known:
        return News.NEW
    return News.WORSE if alert.latest.is_worse_than(known) else News.ONGOING


def _is_late(fact: Fact, alert: Alert, history: History, memory: _Memory) -> bool:
    """Whether an earlier row of an alert was found only after the channel last heard of that alert."""
    heard = max((last_row for told, last_row in memory.ever[fact.key] if alert.holds(told)), default=0)
    same = (one for one in history.facts.values() if (one.key, one.period_start) == (fact.key, fact.period_start))
    return not fact.key.run and not any(one.id <= heard and not fact.is_worse_than([one]) for one in same)
