"""What a channel has not been told, and so whether it gets a message.

It is a pure function of the monitor's history, the channel's earlier messages and the rows that it is owed. Which
period has just run plays no part, so a run that changes none of those sends nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise

from psi_core.alerts.history import AlertHistory
from psi_core.alerts.life import Alert, AlertKey, AlertState, StoredFinding
from psi_core.config.notify import Channel
from psi_core.notify.events import DATA_FAULTS
from psi_core.notify.news import (
    OVER,
    STANDING,
    AlertNews,
    ChannelRecord,
    Heard,
    Mention,
    MessageReason,
    News,
    ending,
    heard_by_key,
)
from psi_core.periods import Schedule
from psi_core.stats.alert_kinds import Severity
from psi_core.store.trail import Action

LATELY = 12
"""Periods. An alert that is back within so many keeps returning, and one that stays away for so many is over."""
STAYS = 3
"""The periods in a row after which an alert that keeps returning is reminded of like any other."""
LONGEST_WAIT = 16
"""The most periods between reminders. The wait starts at one, and doubles."""

_MEAN_DAYS = {Schedule.DAILY: 1, Schedule.WEEKLY: 7, Schedule.MONTHLY: 30.44, Schedule.QUARTERLY: 91.31}


@dataclass(frozen=True)
class Update:
    """What a channel's next message says, and what to remember of it."""

    reason: MessageReason
    items: list[AlertNews]
    record: ChannelRecord


@dataclass(frozen=True)
class _Situation:
    """All that the decision rests on."""

    channel: Channel
    schedule: Schedule
    history: AlertHistory
    earlier: Sequence[tuple[datetime, ChannelRecord]]
    owed: Collection[int]

    @cached_property
    def heard(self) -> dict[AlertKey, Heard]:
        return heard_by_key((record for _, record in self.earlier), self.history.findings)

    @property
    def through(self) -> date | None:
        """The latest period that has been judged."""
        return self.history.periods[-1].period_start if self.history.periods else None

    @cached_property
    def told_through(self) -> date:
        """The latest period that had been judged at the last message."""
        return max((record.through for _, record in self.earlier if record.through), default=date.min)

    @cached_property
    def knows_of_wandering(self) -> bool:
        """Whether a message has lately said that an alert keeps returning."""
        mentions = (mention for heard in self.heard.values() for mention in heard.mentions)
        said_in = [mention.record.through for mention in mentions if mention.is_of_return]
        return any(day and self.through and self.periods_between(day, self.through) <= LATELY for day in said_in)

    @cached_property
    def _new_baselines(self) -> list[date]:
        return [now.period_start for before, now in pairwise(self.history.periods) if now.has_new_baseline(before)]

    def periods_between(self, earlier: date, later: date) -> int:
        return round((later - earlier).days / _MEAN_DAYS[self.schedule])

    def is_recent(self, row: StoredFinding, seen_from: date) -> bool:
        """Whether a row was found lately, and against the same development baseline."""
        is_comparable = not any(row.period_start < start <= seen_from for start in self._new_baselines)
        return is_comparable and self.periods_between(row.period_start, seen_from) <= LATELY


def update_for(
    channel: Channel,
    schedule: Schedule,
    history: AlertHistory,
    earlier: Sequence[tuple[datetime, ChannelRecord]],
    owed: Collection[int],
) -> Update | None:
    """What to tell the channel now, or None if it gets no message.

    `earlier` are its messages so far, with their times. A finding that is already over is news only if it is `owed`.
    """
    situation = _Situation(channel, schedule, history, earlier, owed)
    items = sorted(_items(situation), key=lambda item: item.alert.order)
    if not (reason := _reason_to_send(situation, items)):
        return None
    changed = [item for item in items if item.news not in STANDING or not situation.heard[item.alert.key].unended]
    record = ChannelRecord(
        situation.through,
        tuple((item.alert.id, item.news) for item in changed),
        max(history.findings, default=0),
        tuple(item.alert.id for item in changed if item.keeps_returning),
    )
    return Update(reason, items, record)


def _reason_to_send(situation: _Situation, items: Sequence[AlertNews]) -> MessageReason | None:
    if any(item.news not in STANDING and not _can_wait(situation, item, items) for item in items):
        return MessageReason.CHANGE
    ongoing = [item for item in items if item.news is News.ONGOING]
    if any(item.alert.lapsed_at and item.alert.lapsed_at > situation.earlier[-1][0] for item in ongoing):
        return MessageReason.REMINDER
    if situation.through is None or situation.through <= situation.told_through:
        return None
    critical = [item for item in ongoing if item.alert.latest.severity is Severity.CRITICAL]
    if situation.channel.all_clear:
        return MessageReason.REMINDER if critical else MessageReason.ALL_CLEAR
    is_due = any(_is_reminder_due(situation, item, situation.through) for item in critical)
    return MessageReason.REMINDER if is_due else None


def _can_wait(situation: _Situation, item: AlertNews, items: Sequence[AlertNews]) -> bool:
    """Related columns wander together, so the ends and returns of warnings wait for a message once one is known to.

    So does the end of a warning while another that began with it goes on: their event is not over.
    """
    if not _is_mild(situation, item):
        return False
    if item.news is not News.RESOLVED:
        return item.keeps_returning and situation.knows_of_wandering
    fellows = (other for other in items if other.news is News.ONGOING and other.alert.since == item.alert.since)
    return situation.knows_of_wandering or any(_is_mild(situation, other) for other in fellows)


def _is_mild(situation: _Situation, item: AlertNews) -> bool:
    row = item.alert.latest
    rows = [row, *situation.heard[row.key].open_rows] if item.news is News.RESOLVED else [row]
    return row.key.kind not in DATA_FAULTS and all(told.severity is Severity.WARNING for told in rows)


def _is_reminder_due(situation: _Situation, item: AlertNews, through: date) -> bool:
    """Every message lists what is open. The next is due after one period more than the alert's age at the last."""
    alert = item.alert
    if alert.key.segment and alert.latest.period_start != through:  # The segment may never get a verdict again.
        return False
    if item.keeps_returning and alert.periods < STAYS:
        return False
    told_in = situation.heard[alert.key].unended[-1].record.through or situation.told_through
    wait = min(situation.periods_between(told_in, situation.told_through) + 1, LONGEST_WAIT)
    return situation.periods_between(situation.told_through, through) >= wait


def _items(situation: _Situation) -> Iterator[AlertNews]:
    history = situation.history
    alerts_of: dict[AlertKey, list[Alert]] = defaultdict(list)
    rows_of: dict[tuple[AlertKey, date], list[StoredFinding]] = defaultdict(list)
    for row in history.findings.values():
        rows_of[row.key, row.period_start].append(row)
    for alert in history.alerts:
        if situation.channel.is_about(alert.key.kind, alert.latest.role) and not history.is_silenced(alert.key):
            alerts_of[alert.key].append(alert)
    for key, alerts in alerts_of.items():
        heard, live = situation.heard[key], next((alert for alert in alerts if alert.is_live), None)
        over = _what_ended(situation, heard, alerts, live) if heard.unended else None
        known = [] if over else heard.open_rows
        item = _news_of_live(situation, live, known, alerts) if live else None
        if item:
            yield item
        elif over:
            yield AlertNews(over, ending(over))
        for alert in alerts:
            if alert.state is AlertState.WITHDRAWN or key.run:
                continue
            # A live alert that the channel follows stands for its earlier rows, unless they were worse.
            standing = [alert.latest, *known] if alert is live and item else []
            past = [
                (row, same[0].id)
                for row in alert.findings
                if (same := as_bad_as(row, rows_of[key, row.period_start]))
                if any(twin.id in situation.owed for twin in same)
                if is_routed(situation.channel, row) and (not standing or row.is_worse_than(standing))
            ]
            for row in _late(past, [mention for mention in heard.mentions if past and alert.holds(mention.row)]):
                yield AlertNews(replace(alert, findings=alert.findings[: alert.findings.index(row) + 1]), News.LATE)


def as_bad_as(row: StoredFinding, others: Iterable[StoredFinding]) -> list[StoredFinding]:
    """Those of `others` that have the row's key and period, in any revision, and are at least as bad."""
    same = (other for other in others if (other.key, other.period_start) == (row.key, row.period_start))
    return [other for other in same if other.id == row.id or not row.is_worse_than([other])]


def is_routed(channel: Channel, row: StoredFinding) -> bool:
    return not row.echo and channel.takes(row.key.kind, row.role, row.severity)


def _is_outage(row: StoredFinding) -> bool:
    """Whether a feed or a run is broken. Someone must mend that each time, so each start and end of it is told."""
    is_of_period = not (row.key.column or row.key.segment)
    return row.key.kind in DATA_FAULTS and (is_of_period or row.severity is Severity.CRITICAL)


def _what_ended(situation: _Situation, heard: Heard, alerts: Sequence[Alert], live: Alert | None) -> Alert | None:
    """The ended alert to report to a channel that heard of this key as open. None if, to the channel, it goes on."""
    known = heard.open_rows[-1]
    ended = next((alert for alert in alerts if not alert.is_live and alert.holds(known)), None)
    if ended and ended.state is AlertState.RESOLVED:
        if not heard.keeps_returning or any(map(_is_outage, heard.open_rows)):
            return ended
        resolved = (alert for alert in alerts if alert.state is AlertState.RESOLVED)
        last = max(resolved, key=lambda alert: alert.since)
        seen_from = live.since if live else situation.through or last.since
        return last if last.by_change or not situation.is_recent(last.latest, seen_from) else None
    if not live:
        return max(alerts, key=lambda alert: (alert.latest.period_start >= known.period_start, alert.id))
    # Where only its first period was withdrawn, it goes on.
    return ended if ended and ended.ended_at and ended.ended_at <= live.raised_at else None


def _news_of_live(
    situation: _Situation, alert: Alert, known: Sequence[StoredFinding], alerts: Sequence[Alert]
) -> AlertNews | None:
    """What is new about a live alert. A channel follows one that it knows of, even below its `min_severity`."""
    row, heard = alert.latest, situation.heard[alert.key]
    if row.echo or not (known or is_routed(situation.channel, row)):
        return None
    if alert.state is AlertState.ACKNOWLEDGED:
        return AlertNews(alert, News.ACKNOWLEDGED)
    rows = [old for other in alerts if other.state is not AlertState.WITHDRAWN for old in other.findings]
    if known:
        if _is_worse(situation, alert, known, rows):
            return AlertNews(alert, News.WORSE, told_value=known[-1].value if row.has_same_rule(known[-1]) else None)
        return AlertNews(alert, News.ONGOING, heard.keeps_returning)
    lately = [old for old in rows if old.period_start < alert.since and situation.is_recent(old, alert.since)]
    told = heard.open_rows or [
        mention.row for mention in heard.mentions if situation.is_recent(mention.row, alert.since)
    ]
    keeps_returning = bool(lately and told) and not (_is_outage(row) or row.outgrows(lately) or row.is_worse_than(told))
    return AlertNews(alert, News.NEW, keeps_returning)


def _is_worse(
    situation: _Situation, alert: Alert, known: Sequence[StoredFinding], rows: Sequence[StoredFinding]
) -> bool:
    """Whether it is worse than the channel was told, than someone acknowledged, or than its key's `rows` of late."""
    latest, history = alert.latest, situation.history
    if latest.is_worse_than(known):
        return True
    if latest.id <= situation.earlier[-1][1].last_row:  # The last message was written with this row in view.
        return False
    lately = [row for row in (*known, *rows) if row.id != latest.id and situation.is_recent(row, latest.period_start)]
    acknowledged = [entry.alert_id or 0 for entry in history.trail_of(alert) if entry.action is Action.ACKNOWLEDGED]
    if acknowledged:
        known = [history.findings[acknowledged[-1]], *(row for row in known if row.id > acknowledged[-1])]
    return latest.outgrows(known) or (bool(lately) and latest.outgrows(lately))


def _late(past: Sequence[tuple[StoredFinding, int]], mentions: Sequence[Mention]) -> list[StoredFinding]:
    """Picks the fewest of an alert's past rows that cover all that the channel has not heard.

    `past` pairs each row with the id it was first found under.
    A row is news if it is worse than any in `mentions`, or was found after the channel heard that the alert was past.
    """
    is_closed = bool(mentions) and mentions[-1].news in (*OVER, News.LATE)
    late: list[StoredFinding] = []
    for row, first_id in sorted(past, key=lambda pair: (pair[0].severity.rank, pair[0].period_start), reverse=True):
        # A replaced model's outcomes go on maturing, and only repeat what was told.
        is_new = is_closed and first_id > mentions[-1].record.last_row and not row.outcome_revision_id
        is_unheard = not mentions or is_new
        told = late if is_unheard else [*late, *(mention.row for mention in mentions)]
        if not told or row.is_worse_than(told):
            late.append(row)
    return late
