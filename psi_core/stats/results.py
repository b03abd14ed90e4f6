"""What judging produces: a result per column, and findings that become alerts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.constants import EXPLAINED_MOVE
from psi_core.stats.profile import ALL_ROWS, in_segment
from psi_core.stats.reasons import Reason, Sentence, in_english
from psi_core.stats.settings import Kind, MissingMode, Role, Smoothing, Thresholds


class Status(StrEnum):
    STABLE = "stable"
    WARNING = "warning"
    CRITICAL = "critical"
    INCONCLUSIVE = "inconclusive"
    NO_DATA = "no_data"
    ERROR = "error"

    @property
    def severity(self) -> Severity | None:
        return Severity(self) if self in (Status.WARNING, Status.CRITICAL) else None


WORST_FIRST = (Status.CRITICAL, Status.ERROR, Status.WARNING, Status.NO_DATA, Status.INCONCLUSIVE, Status.STABLE)
RANK: dict[str, int] = {status: index for index, status in enumerate(WORST_FIRST)}
COLUMN_KINDS = (AlertKind.NEW_CATEGORY, AlertKind.QUALITY, AlertKind.CUTOFF, AlertKind.MISSING_RATE, AlertKind.DRIFT)
"""The kinds of finding that count towards a column's status."""


def worst(statuses: Iterable[str]) -> Status:
    return WORST_FIRST[min(map(RANK.__getitem__, statuses), default=RANK[Status.NO_DATA])]


def overall_status(
    status: str, missing_status: str, severities: Mapping[AlertKind, str]
) -> tuple[Status, tuple[AlertKind, ...]]:
    """A column's status in any table, from its PSI and its findings; and the kinds of those that PSI does not show."""
    marks = {kind: severity for kind, severity in severities.items() if kind in COLUMN_KINDS}
    if Status(missing_status).severity:
        marks = {AlertKind.MISSING_RATE: missing_status, **marks}
    if Status(status).severity:
        marks.pop(AlertKind.DRIFT, None)
    # That a column could not be measured says more than the severity of the alert about it.
    return worst([status, *(() if status == Status.ERROR else marks.values())]), tuple(marks)


@dataclass(frozen=True)
class CutoffResult:
    """One cut-off in one segment. Its rates are shares of the rows whose score is neither missing nor special."""

    name: str
    score: str
    segment: str
    condition: str
    """As in `risk_score < 593`."""
    status: Status
    thresholds: Thresholds
    baseline_rate: float | None = None
    current_rate: float | None = None
    current_rows: int = 0
    """The rows that have a score."""
    rows_change: int | None = None
    """How many more rows got the decision than would have at the baseline's rate. Negative for fewer."""
    odds_factor: float | None = None
    """How many times the odds have at least grown or shrunk: 1 or more. This is what meets the thresholds.

    With an approximate rate, it may be that at the exact cuts on both sides.
    """
    p_value: float | None = None
    baseline_is_approximate: bool = False
    current_is_approximate: bool = False


@dataclass(frozen=True)
class ScoreMove:
    """How far a score's mean is from a baseline's in one segment, and what moved it."""

    score: str
    segment: str
    baseline_mean: float | None
    current_mean: float | None
    change: float | None
    effects: dict[str, float]
    """Points of the score by feature, the largest first. Empty if none are given and the fit explains little."""
    rest: float | None
    """What the effects leave of the change."""
    explained: float | None
    """The share of the score's variance that learnt points explain. None if there was no fit."""
    is_estimate: bool
    """Whether any effect comes from learnt points, and not from a scorecard's given ones."""
    negligible: float
    """An effect up to this size counts as none."""
    model_may_have_changed: bool
    """Whether the score moved while its features did not."""

    @property
    def notable(self) -> dict[str, float]:
        return {name: effect for name, effect in self.effects.items() if abs(effect) > self.negligible}

    @property
    def is_poorly_explained(self) -> bool:
        """Whether the rest counts, and is large beside both the change and the largest effect."""
        largest = max(map(abs, (self.change or 0.0, *self.effects.values())))
        allowed = max((1 - EXPLAINED_MOVE) * largest, self.negligible)
        return abs(self.rest or 0.0) > allowed and not self.model_may_have_changed

    def has_no_effect(self, feature: str) -> bool:
        """False too where the effect is not known."""
        return feature in self.effects and abs(self.effects[feature]) <= self.negligible


# A wide table makes these two by the ten thousand, and a frozen dataclass takes five times as long to make.
@dataclass
class BinResult:
    label: str
    lower: float | None
    upper: float | None
    baseline_count: int
    current_count: int
    baseline_share: float | None
    """The shares that PSI used: an empty side's is its stand-in. None in a missing bin that PSI leaves out."""
    current_share: float | None
    contribution: float
    points: float | None = None
    is_missing: bool = False


@dataclass
class ColumnResult:
    name: str
    segment: str
    baseline: BaselineKind
    role: Role
    kind: Kind
    status: Status
    baseline_rows: int
    current_rows: int
    psi_limits: Thresholds
    missing_limits: Thresholds
    smoothing: Smoothing
    missing: MissingMode
    psi: float | None = None
    p_value: float | None = None
    noise_level: float | None = None
    """The PSI that sampling noise alone could reach, at this column's share of the false-alarm budget."""
    missing_rate_baseline: float | None = None
    missing_rate_current: float | None = None
    missing_status: Status = Status.NO_DATA
    missing_p_value: float | None = None
    missing_share: float | None = None
    """The missing bin's share of PSI."""
    missing_driven: bool = False
    """Whether PSI is high only because of the missing bin, which is a data fault and not drift."""
    empty_bin: bool = False
    """Whether PSI rests on a bin that is empty on one side."""
    points_shift: float | None = None
    note: Reason | None = None
    """Why the status is inconclusive, no_data or error."""
    bins: tuple[BinResult, ...] = ()
    """Bins that are empty on both sides are left out."""
    measures: dict[str, float] = field(default_factory=dict)
    """The value of each measure that applies, by its name. Empty where nothing was compared."""
    score_effect: float | None = None
    """By how many points this feature moved the first score's mean. Only against the development baseline."""
    score_move: ScoreMove | None = None
    """How a numeric score's mean moved. Against the rolling baseline, only if alerts follow that."""
    cutoffs: tuple[CutoffResult, ...] = ()
    """Those on this column, in the order of their names."""

    @property
    def psi_bins(self) -> list[BinResult]:
        """The bins that PSI is the sum of: all, unless the column drops its missing values."""
        return [bin_ for bin_ in self.bins if bin_.baseline_share is not None]

    @property
    def drift_severity(self) -> Severity | None:
        return None if self.missing_driven else self.status.severity

    def as_dict(self) -> dict[str, Any]:
        """The shape of a column in `psi compare --json`."""
        return {key: value for key, value in vars(self).items() if key not in LISTED_APART} | {
            "psi_limits": vars(self.psi_limits),
            "missing_limits": vars(self.missing_limits),
            "note": self.note and in_english([self.note]),
            "bins": [vars(bin_) for bin_ in self.bins],
        }


LISTED_APART = ("score_move", "cutoffs")
"""The fields of a column's result that JSON and data frames give in lists of their own."""


@dataclass(frozen=True)
class Finding:
    kind: AlertKind
    severity: Severity
    reasons: tuple[Reason, ...]
    column: str = ""
    segment: str = ALL_ROWS
    role: Role | None = None
    value: float | None = None
    threshold: float | None = None
    echo: bool = False
    """A segment's finding that only repeats one about all rows. It is stored, and left out of messages."""
    blocking: bool = False
    """Whether it stops the period from being judged."""

    def has(self, sentence: Sentence) -> bool:
        return any(reason.sentence is sentence for reason in self.reasons)

    @property
    def baseline(self) -> BaselineKind:
        return BaselineKind.ROLLING if self.is_of_rolling else BaselineKind.DEVELOPMENT

    @property
    def is_of_rolling(self) -> bool:
        """Whether it was found against the rolling baseline."""
        return any(reason.sentence.of_rolling for reason in self.reasons)

    @property
    def message(self) -> str:
        return in_english(self.reasons)

    @property
    def subject(self) -> str:
        return in_segment(self.column, self.segment)

    @property
    def line(self) -> str:
        return f"{self.severity.upper()} {self.kind}{f', {self.subject}' if self.subject else ''}: {self.message}"

    @property
    def order(self) -> tuple[bool, int, bool, float, str, str, str]:
        """The one order of findings and alerts: scores first, then by severity, all rows, and the size of a drift."""
        size = (self.value or 0.0) if self.kind is AlertKind.DRIFT else 0.0
        names = self.kind, self.column, self.segment
        return self.role is not Role.SCORE, -self.severity.rank, bool(self.segment), -size, *names


@dataclass(frozen=True)
class Verdict:
    results: tuple[ColumnResult, ...]
    findings: tuple[Finding, ...]

    @property
    def alerts(self) -> list[Finding]:
        """The findings that are not echoes."""
        return [finding for finding in self.findings if not finding.echo]

    @property
    def cutoffs(self) -> list[CutoffResult]:
        """Against the first baseline, for all rows and then by segment."""
        first = (result for result in self.results if result.baseline == self.results[0].baseline)
        return [cutoff for result in first for cutoff in result.cutoffs]

    def status_shown(self, result: ColumnResult) -> Status:
        place = result.name, result.segment
        found = {
            finding.kind: finding.severity for finding in self.findings if (finding.column, finding.segment) == place
        }
        return overall_status(result.status, result.missing_status, found)[0]

    @property
    def score_moves(self) -> list[ScoreMove]:
        """From the development baseline, for all rows and then by segment, the first score first."""
        moved = (result for result in self.results if result.baseline is BaselineKind.DEVELOPMENT)
        return [result.score_move for result in moved if result.score_move]


def merged(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding per column, segment and kind: the worst, with the others' reasons added."""
    kept: dict[tuple[str, str, AlertKind], Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.severity.rank):
        key = finding.column, finding.segment, finding.kind
        first = kept.setdefault(key, finding)
        new = tuple(reason for reason in finding.reasons if reason not in first.reasons)
        kept[key] = replace(first, reasons=first.reasons + new, blocking=first.blocking or finding.blocking)
    return tuple(sorted(kept.values(), key=lambda finding: finding.order))


def with_echoes(findings: Sequence[Finding]) -> list[Finding]:
    """Marks the segments' findings that repeat one about all rows. The worst stays if it is more severe than that."""
    overall = {
        (finding.column, finding.kind): finding
        for finding in findings
        if finding.segment == ALL_ROWS and finding.column
    }
    worst: dict[tuple[str, AlertKind], Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.severity.rank, finding.value or 0.0)):
        if (whole := overall.get((finding.column, finding.kind))) and finding.severity.rank > whole.severity.rank:
            worst[finding.column, finding.kind] = finding
    return [
        replace(finding, echo=True)
        if finding.segment != ALL_ROWS
        and (finding.column, finding.kind) in overall
        and worst.get((finding.column, finding.kind)) is not finding
        else finding
        for finding in findings
    ]


ResultsByPlace = Mapping[tuple[str, str], ColumnResult]
"""One baseline's results by segment and column."""
