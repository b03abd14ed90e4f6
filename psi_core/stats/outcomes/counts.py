"""A snapshot's counts by outcome: all that is kept of a matured period, or of a baseline's outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from psi_core.stats.profile import ALL_ROWS


class RowOutcome(StrEnum):
    EVENT = "event"
    NON_EVENT = "non-event"
    UNKNOWN = "unknown"

    def within(self, segment: str) -> str:
        """What a profile calls a segment's rows that have this outcome."""
        return f"{self}\0{segment}"

    @staticmethod
    def segment_of(name: str) -> str:
        return name.partition("\0")[2]


@dataclass(frozen=True)
class Group:
    """The events, or the non-events, of one column in one segment."""

    weight: float = 0
    """The number of rows, unless the baseline is weighted."""
    rows: float = 0
    """The sample size for tests of noise, which with weights is the effective one."""
    bins: tuple[float, ...] = ()
    """The weight in each bin, and then that of missing values. Empty where that could show single customers."""
    cells: tuple[float, ...] = ()
    """Likewise in each cell of a score."""


@dataclass(frozen=True)
class ScoreCounts:
    """One score in one segment. Rows whose score is missing or special are in neither group."""

    events: Group
    non_events: Group
    mean: float | None = None
    """The score's mean, in both groups together."""

    @property
    def rows(self) -> float:
        return self.events.rows + self.non_events.rows

    @property
    def rate(self) -> float | None:
        weight = self.events.weight + self.non_events.weight
        return self.events.weight / weight if weight else None


@dataclass(frozen=True)
class Scale:
    """What a score was counted on."""

    cuts: tuple[float, ...]
    bands: tuple[str, ...]
    """The labels of its bins."""
    is_within_one: bool
    """Whether the baseline's scores lie from 0 to 1, as a probability's do."""


@dataclass(frozen=True)
class OutcomeCounts:
    column: str
    scales: Mapping[str, Scale]
    """By score, the first score first."""
    scores: Mapping[str, Mapping[str, ScoreCounts]]
    """By segment, then by score. A segment in which very few rows have an outcome is left out."""
    features: Mapping[str, tuple[Group, Group]]
    """Each feature's events and non-events, in all rows."""
    with_outcome: Mapping[str, int]
    without_outcome: Mapping[str, int]
    """This and `with_outcome` are numbers of rows, by segment."""
    stands_in_from: date | None = None
    """The first day of their period, if they stand in for a baseline that has no Gini."""

    @property
    def total_rows(self) -> int:
        return self.with_outcome[ALL_ROWS] + self.without_outcome[ALL_ROWS]

    def score(self, name: str, segment: str = ALL_ROWS) -> ScoreCounts | None:
        return self.scores.get(segment, {}).get(name)
