"""A message as data. The outbox keeps it in this form, and each kind of channel words it in its own way."""

from dataclasses import dataclass, replace
from datetime import date, datetime

from psi_core.config.notify import LanguageCode
from psi_core.notify.news import OVER, RAISED, MessageReason, News
from psi_core.periods import Schedule
from psi_core.stats.alert_kinds import Severity
from psi_core.stats.reasons import Reason
from psi_core.stats.results import Finding

UNHANDLED = (*RAISED, News.ONGOING)


@dataclass(frozen=True)
class Bar:
    """A bin's share of the rows, in the baseline and in the period."""

    label: str
    before: float
    now: float


@dataclass(frozen=True)
class Effect:
    """By how many points a feature moved the mean score. 0 stands for too few to matter."""

    points: float
    is_estimate: bool


@dataclass(frozen=True)
class MessageAlert:
    """An alert, and what is new about it."""

    news: News
    alert_id: int | None
    """None if the store does not have it."""
    finding: Finding
    period_start: date
    """The latest period in which it was found."""
    since: date
    periods: int = 1
    acknowledged_by: str = ""
    link: str = ""
    bars: tuple[Bar, ...] = ()
    keeps_returning: bool = False
    told_value: float | None = None
    """Its value when the channel last heard of it, if it has become worse."""
    resolved_in: date | None = None
    effect: Effect | None = None

    @property
    def news_period(self) -> date:
        """The period that its news is about."""
        return self.resolved_in or self.period_start

    @property
    def has_no_effect(self) -> bool:
        return self.effect is not None and not self.effect.points


@dataclass(frozen=True)
class LatestOutcomes:
    """What the latest matured period shows of the first score."""

    score: str
    period_start: date
    reasons: tuple[Reason, ...]


@dataclass(frozen=True)
class Section:
    """One monitor's part of a message."""

    monitor: str
    schedule: Schedule
    period_start: date | None
    items: tuple[MessageAlert, ...] = ()
    outcome: str | None = None
    """None if the period has no result."""
    rows: int = 0
    columns: int = 0
    """How many columns got a verdict."""
    inconclusive: tuple[tuple[str, float | None], ...] = ()
    """Columns without a verdict. One with a number has a PSI over its threshold, which noise could explain."""
    silenced: int = 0
    elsewhere: int = 0
    """Live alerts that this channel does not take."""
    link: str = ""
    latest_outcomes: LatestOutcomes | None = None

    @property
    def severity(self) -> Severity | None:
        return self._worst(UNHANDLED)

    @property
    def severity_of_news(self) -> Severity | None:
        """An old critical alert does not make a new warning, or a recovery, look critical."""
        return self._worst(RAISED if any(alert.news in (*RAISED, *OVER) for alert in self.items) else UNHANDLED)

    def _worst(self, news: tuple[News, ...]) -> Severity | None:
        found = [alert.finding.severity for alert in self.items if alert.news in news]
        return max(found, key=lambda severity: severity.rank, default=None)

    def without_result(self, period_start: date, link: str) -> Section:
        """The same alerts, under a period that failed or is overdue."""
        return replace(self, period_start=period_start, outcome=None, rows=0, columns=0, inconclusive=(), link=link)


@dataclass(frozen=True)
class Refusal:
    """A message that a channel would not take."""

    channel: str
    title: str
    problem: str


@dataclass(frozen=True)
class Message:
    id: str
    why: MessageReason
    """The outbox stores it under this key. The JSON webhook calls it `reason`."""
    language: LanguageCode
    created_at: datetime
    sections: tuple[Section, ...]
    """One, unless it is a digest."""
    link: str = ""
    """Where to acknowledge its alerts, or for a digest the list of monitors."""
    refusal: Refusal | None = None

    @property
    def items(self) -> list[MessageAlert]:
        return [item for section in self.sections for item in section.items]

    @property
    def severity(self) -> Severity | None:
        found = filter(None, (section.severity for section in self.sections))
        return max(found, key=lambda severity: severity.rank, default=None)
