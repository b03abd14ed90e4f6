"""Alerts that came in one period and belong together, in the order in which a reader needs them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from psi_core.notify.message import MessageAlert
from psi_core.notify.news import OVER, RAISED, News
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.rules.columns import OUT_OF_RANGE
from psi_core.stats.rules.shares import RARE_VALUE
from psi_core.stats.settings import Role

DATA_FAULTS = (AlertKind.PIPELINE, AlertKind.NO_DATA, AlertKind.QUALITY, AlertKind.MISSING_RATE)


class Topic(IntEnum):
    """What an event is about. What could cause the others comes first."""

    RUN = auto()
    LOAD = auto()
    """The period's rows as a whole."""
    BROKEN_COLUMN = auto()
    MISSING = auto()
    DRIFT = auto()
    PERFORMANCE = auto()
    OTHER = auto()
    RETURNING = auto()

    @property
    def is_of_model(self) -> bool:
        """Whether it says how the model is doing. A message keeps room for that, however many faults there are."""
        return self in (Topic.DRIFT, Topic.PERFORMANCE)


@dataclass(frozen=True)
class Event:
    topic: Topic
    alerts: tuple[MessageAlert, ...]
    """The one that matters most is first."""

    @property
    def lead(self) -> MessageAlert:
        return self.alerts[0]

    def may_follow_from(self, other: Event) -> bool:
        """Whether this is drift that began or grew during a fault in the data. Counts cannot show more than that."""
        began = self.lead.period_start if self.lead.news is News.WORSE else self.lead.since
        is_same_time = other.lead.since <= began <= other.lead.period_start
        return self.topic is Topic.DRIFT and Topic.RUN < other.topic < Topic.DRIFT and is_same_time


def events_of(alerts: Iterable[MessageAlert]) -> list[Event]:
    """The events among a monitor's alerts that are new, worse or found late. The latest period's are first."""
    raised = sorted((alert for alert in alerts if alert.news in RAISED), key=importance)
    drifting = {(alert.finding.subject, alert.period_start) for alert in raised if _topic(alert) is Topic.DRIFT}
    groups: dict[tuple[bool, int, Topic, str], list[MessageAlert]] = defaultdict(list)
    for alert in sorted(raised, key=_topic):
        topic = _topic(alert)
        if topic is Topic.OTHER and (alert.finding.subject, alert.period_start) in drifting:
            topic = Topic.DRIFT
        rule = alert.finding.reasons[0].code if topic in (Topic.BROKEN_COLUMN, Topic.OTHER) else ""
        groups[alert.news is News.LATE, -alert.period_start.toordinal(), topic, rule].append(alert)
    return [Event(key[2], tuple(groups[key])) for key in sorted(groups, key=lambda key: key[:3])]


def importance(alert: MessageAlert) -> tuple[bool, bool, bool, bool, float]:
    """A sort key: cut-offs, then scores, then features by their effect on the score."""
    is_cutoff, size = alert.finding.kind is AlertKind.CUTOFF, abs(alert.effect.points) if alert.effect else 0.0
    is_feature = not is_cutoff and alert.finding.role is not Role.SCORE
    return is_feature, alert.has_no_effect, bool(alert.finding.segment), not is_cutoff, -size


def _topic(alert: MessageAlert) -> Topic:
    finding = alert.finding
    if alert.keeps_returning:
        return Topic.RETURNING
    if finding.kind is AlertKind.PIPELINE:
        return Topic.RUN
    if finding.kind is AlertKind.PERFORMANCE:
        return Topic.PERFORMANCE
    if not finding.subject:
        return Topic.LOAD
    if finding.kind is AlertKind.QUALITY:
        comes_with_drift = not finding.column or finding.reasons[0].sentence in (OUT_OF_RANGE, RARE_VALUE)
        return Topic.OTHER if comes_with_drift else Topic.BROKEN_COLUMN
    return {AlertKind.MISSING_RATE: Topic.MISSING, AlertKind.NEW_CATEGORY: Topic.OTHER}.get(finding.kind, Topic.DRIFT)


def lead_of(alerts: Iterable[MessageAlert]) -> MessageAlert | None:
    """The alert that a message is about: of the first event, or else one that is over, or else the worst still open."""
    alerts = sorted(alerts, key=importance)
    if events := events_of(alerts):
        return events[0].lead
    over = [alert for alert in alerts if alert.news in OVER]
    return min(over or [alert for alert in alerts if alert.news is News.ONGOING], key=urgency, default=None)


def urgency(alert: MessageAlert) -> tuple[bool, int, int, Topic]:
    """A sort key for alerts that are not new: unacknowledged, critical and lately seen ones first, then by topic."""
    topic = _topic(replace(alert, keeps_returning=False))
    return alert.news is News.ACKNOWLEDGED, -alert.finding.severity.rank, -alert.period_start.toordinal(), topic
