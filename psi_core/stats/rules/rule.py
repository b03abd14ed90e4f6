"""What a rule is, and what its tests are given."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, NamedTuple, Protocol

from psi_core.periods import Period
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import Binning, Bins
from psi_core.stats.constants import CLEARING_PART, MIN_ROWS
from psi_core.stats.days import Habits
from psi_core.stats.noise import Alpha
from psi_core.stats.profile import ALL_ROWS, Counts, Profile
from psi_core.stats.reasons import Figure, Reason, Sentence, all_sentences
from psi_core.stats.results import ColumnResult, CutoffResult, Finding, ResultsByPlace, Status
from psi_core.stats.rules import notes
from psi_core.stats.settings import Method, Role

History = Sequence[tuple[Period, Profile]]
"""The recent periods before the one that is judged, oldest first, each counted on the development baseline's bins."""


class ColumnFacts(NamedTuple):
    """One column in one segment, against one baseline. Both sides have rows."""

    result: ColumnResult
    bins: Bins
    before: Counts
    now: Counts
    alpha: Alpha
    baseline: Baseline
    profile: Profile
    results: ResultsByPlace
    """The results of every column and segment, against the same baseline."""
    past: Mapping[date, Counts]
    """This column on the same bins in each recent period, by its start, oldest first. A segment has none."""
    start: date | None = None
    """The start of the period that is judged."""

    @property
    def recent(self) -> list[Counts]:
        return list(self.past.values())


class SegmentFacts(NamedTuple):
    """One segment column, in a baseline and in the period."""

    column: str
    before: Profile
    now: Profile
    alpha: Alpha


@dataclass(frozen=True)
class PeriodFacts:
    """A period before it is judged. A rule finds nothing if what it needs is left out."""

    profile: Profile
    binning: Binning
    method: Method
    min_rows: int = 0
    period: Period | None = None
    history: History = ()
    habits: Habits | None = None
    check_row_count: bool = True
    is_overwritten: bool = False
    """Whether the source holds only the latest period."""
    left_out: Collection[str] = ()
    """The columns that the baseline saw and did not pick."""


class StoredResult(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def missing_status(self) -> str: ...
    @property
    def note(self) -> Reason | None: ...
    @property
    def baseline_rows(self) -> int: ...
    @property
    def current_rows(self) -> int: ...


class Evidence(Protocol):
    """What is stored about a revision. Results and counts are those against each baseline that alerts follow."""

    rows: int

    def results(self, segment: str, column: str | None) -> Sequence[StoredResult]: ...
    def counts(self, column: str) -> Sequence[Counts]: ...
    def cutoffs(self, segment: str, column: str) -> Sequence[CutoffResult]: ...
    def gate_findings(self) -> Sequence[Finding]: ...
    def quality_settings(self) -> Mapping[str, Any]: ...
    def is_watched(self, column: str, segment: str) -> bool: ...


class Recheck(NamedTuple):
    """One reason of an earlier finding, and a later revision that does not have it."""

    finding: Finding
    reason: Reason
    earlier_rows: int
    later: Evidence

    @property
    def results(self) -> Sequence[StoredResult]:
        """The later results for the finding's column and segment."""
        return self.later.results(self.finding.segment, self.finding.column)

    @property
    def rows_needed(self) -> float:
        """A few rows say little about many. But a monitor that never has more must be able to clear its alerts."""
        return min(MIN_ROWS, CLEARING_PART * self.earlier_rows)

    @property
    def has_enough_rows(self) -> bool:
        return self.later.rows >= self.rows_needed

    def is_watched(self) -> bool:
        return self.later.is_watched(self.finding.column, self.finding.segment)

    def is_compared(self) -> bool:
        return self.is_watched() and bool(self.later.results(ALL_ROWS, self.finding.column))

    def is_stable(self) -> bool:
        """A column whose bins could hide a shift is never `stable`. Were that no verdict, its alert could never end."""
        blind = notes.MOSTLY_OTHER, notes.ONE_BIN
        return bool(self.results) and all(
            result.status == Status.STABLE or (result.note and result.note.sentence in blind) for result in self.results
        )

    def could_be_checked(self) -> bool:
        return self.has_enough_rows and all(result.status != Status.ERROR for result in self.results)


@dataclass(frozen=True)
class Found:
    """What a rule's test found. The rule makes a `Finding` of it."""

    figures: Mapping[str, Figure] = field(default_factory=dict)
    value: float | None = None
    threshold: float | None = None
    severity: Severity | None = None
    """In place of the rule's own."""
    details: Sequence[Reason] = ()
    column: str = ""
    segment: str = ALL_ROWS
    role: Role | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule(Sentence):
    """A reason to raise a finding. One that is tested outside `stats` is a plain `Rule`; the others have a `test`."""

    kind: AlertKind
    severity: Severity = Severity.WARNING
    blocking: bool = False
    is_clear: Callable[[Recheck], bool] = Recheck.could_be_checked
    """Whether a later revision without the finding shows that it is gone. If not, that revision gives no verdict."""
    is_watched: Callable[[Recheck], bool] = Recheck.is_watched
    """Whether a later revision's settings still ask for the test. If not, the alert ends without a verdict."""
    needs_results: bool = True
    """Whether an empty or blocked period gives no verdict."""
    is_cause: bool = True
    """Whether an open alert of its kind has become worse when this rule joins it."""
    named_by: str = ""
    """The figure that tells its findings apart, if one column can have several."""

    def finding(self, found: Found) -> Finding:
        reasons, severity = (self(**found.figures), *found.details), found.severity or self.severity
        place = found.column, found.segment, found.role
        return Finding(self.kind, severity, reasons, *place, found.value, found.threshold, blocking=self.blocking)


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnRule(Rule):
    test: Callable[[ColumnFacts], Iterable[Found]]
    in_segments: bool = False
    """Whether it is tested in each segment, as well as on all rows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentRule(Rule):
    test: Callable[[SegmentFacts], Iterable[Found]]


@dataclass(frozen=True, eq=False, kw_only=True)
class PeriodRule(Rule):
    test: Callable[[PeriodFacts], Iterable[Found]]


def all_rules[SomeRule: Rule](of_type: type[SomeRule]) -> list[SomeRule]:
    return [sentence for sentence in all_sentences().values() if isinstance(sentence, of_type)]


def rules_behind(finding: Finding) -> list[tuple[Rule, Reason]]:
    """The rules that raised a finding. Its other reasons only explain it."""
    said = [(reason.sentence, reason) for reason in finding.reasons]
    return [(rule, reason) for rule, reason in said if isinstance(rule, Rule) and rule.kind is finding.kind]


def causes_of(finding: Finding) -> set[tuple[Rule, Figure | None]]:
    """The checks that failed, or the categories that are new. One alert can have several."""
    return {(rule, reason.figures.get(rule.named_by)) for rule, reason in rules_behind(finding) if rule.is_cause}


@cache
def has_causes(kind: AlertKind) -> bool:
    """Whether `causes_of` can find any in a finding of this kind, so that its reasons are worth loading."""
    return any(rule.is_cause and rule.kind is kind for rule in all_rules(Rule))
