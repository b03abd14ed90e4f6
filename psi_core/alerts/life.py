"""What an alert is: its key, its findings, and the states of its life."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.constants import WORSE_FACTOR
from psi_core.stats.reasons import Figure, Reason
from psi_core.stats.results import Finding
from psi_core.stats.rules.rule import Rule, causes_of, has_causes
from psi_core.stats.settings import Role
from psi_core.store import codec
from psi_core.store.history import JudgedPeriod
from psi_core.store.trail import Entry


class AlertState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    WITHDRAWN = "withdrawn"
    """A later revision of its period has a verdict on it, and does not have it."""
    SUPERSEDED = "superseded"
    """Only of a row: a later one for the same period stands in its place."""


LIVE = (AlertState.OPEN, AlertState.ACKNOWLEDGED)


class EndedBy(StrEnum):
    """What ended an alert that no verdict cleared, in the words of its label."""

    BASELINE = "ended by a change of baseline"
    SETTINGS = "ended by a change of settings"


class AlertKey(NamedTuple):
    """What an alert is about. Each period's run fails on its own, so a pipeline alert's key has the period."""

    kind: AlertKind
    column: str
    segment: str
    run: date | None = None


EVERY_RUN = date.min
"""The `run` of the pipeline alert about a broken monitor file, which stops the runs of all periods."""


class StoredFinding(NamedTuple):
    """A row of the alerts table."""

    id: int
    revision_id: int | None
    period_start: date
    key: AlertKey
    severity: Severity
    role: Role | None
    value: float | None
    threshold: float | None
    echo: bool
    reasons: str
    """Left as JSON until asked for, since those of most rows never are."""
    stored_state: str
    created_at: datetime
    period_rows: int
    """How many rows its revision judged."""
    outcome_revision_id: int | None = None
    """A performance alert's row has this in place of `revision_id`."""

    @property
    def finding(self) -> Finding:
        kind, column, segment, _ = self.key
        reasons = codec.load(tuple[Reason, ...], self.reasons)
        return Finding(kind, self.severity, reasons, column, segment, self.role, self.value, self.threshold, self.echo)

    @property
    def causes(self) -> set[tuple[Rule, Figure | None]]:
        """The checks that failed, or the categories that are new. Several can share one key."""
        return causes_of(self.finding) if has_causes(self.key.kind) else set()

    def is_worse_than(self, known: Sequence[StoredFinding]) -> bool:
        if self.severity.rank > max(finding.severity.rank for finding in known):
            return True
        return bool(self.causes.difference(*(finding.causes for finding in known)))

    def outgrows(self, known: Sequence[StoredFinding]) -> bool:
        """Whether it is worse than these, or twice the size of those of them that measure the same."""
        if self.is_worse_than(known):
            return True
        doubled = [row for row in known if self._is_twice(row)]
        return any(map(self.has_same_rule, doubled)) and not any(
            self.has_same_rule(row) for row in known if row not in doubled
        )

    def has_same_rule(self, other: StoredFinding) -> bool:
        """Whether their values measure the same thing."""
        return self.finding.reasons[0].code == other.finding.reasons[0].code

    def _is_twice(self, other: StoredFinding) -> bool:
        """Or half, of a value that is too low, such as a row count. A missing rate's value is a change, never low."""
        if self.value is None or self.threshold is None or not other.value:
            return False
        is_too_low = self.value < self.threshold and self.key.kind is not AlertKind.MISSING_RATE
        return WORSE_FACTOR * self.value <= other.value if is_too_low else self.value >= WORSE_FACTOR * other.value


@dataclass(frozen=True)
class Alert:
    """The same finding over periods in a row, from the first to the period that ends it."""

    monitor: str
    findings: tuple[StoredFinding, ...]
    """A row per period, oldest first."""
    state: AlertState = AlertState.OPEN
    resolved_in: date | None = None
    ended_at: datetime | None = None
    by_change: EndedBy | None = None
    superseded: tuple[int, ...] = ()
    """The ids of the rows that its own row replaced, if it is a withdrawn or pipeline alert."""
    acknowledgement: Entry | None = None
    silence: Entry | None = None
    lapsed_at: datetime | None = None
    """When an acknowledgement or silence of it last expired."""
    first_found_at: datetime | None = None
    """When its first row was stored, which a later revision may have replaced."""

    @property
    def latest(self) -> StoredFinding:
        return self.findings[-1]

    @property
    def id(self) -> int:
        return self.latest.id

    @property
    def key(self) -> AlertKey:
        return self.latest.key

    @property
    def since(self) -> date:
        return self.findings[0].period_start

    @property
    def raised_at(self) -> datetime:
        return self.first_found_at or self.findings[0].created_at

    @property
    def periods(self) -> int:
        """Periods in a row. One with no verdict neither counts nor breaks the run."""
        return len(self.findings)

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def label(self) -> str:
        """Its state as lists show it."""
        return "silenced" if self.silence and self.state is AlertState.OPEN else self.by_change or self.state

    @cached_property
    def finding(self) -> Finding:
        return self.latest.finding

    @property
    def order(self) -> tuple[object, ...]:
        """Its finding's sort key. The failures of several runs go by period."""
        return *self.finding.order, self.key.run or date.min

    def holds(self, row: StoredFinding) -> bool:
        """Whether a row, perhaps of an earlier revision, was about this alert."""
        if row.key != self.key:
            return False
        if self.key.run or self.state is AlertState.WITHDRAWN:
            return row.id in (self.id, *self.superseded)
        return self.since <= row.period_start < (self.resolved_in or date.max)


class Absence(Enum):
    """Why a revision has no row for an alert."""

    CLEARED = auto()
    NO_VERDICT = auto()
    UNWATCHED = auto()
    """Its column, segment or check was left out, or set to raise no alert."""


WhyAbsent = Callable[[JudgedPeriod, StoredFinding], Absence]
