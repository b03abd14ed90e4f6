"""What judging a period's outcomes produces."""

from dataclasses import dataclass
from datetime import date

from psi_core.stats.results import Status


@dataclass(frozen=True)
class Band:
    """One of a score's bins. Its event rates are None where it has very few rows."""

    label: str
    rows: int
    rate: float | None
    baseline_rate: float | None


@dataclass(frozen=True)
class InformationValue:
    feature: str
    baseline: float | None
    current: float


@dataclass(frozen=True)
class Performance:
    """How well one score works in one segment. What there are too few rows or events for is None."""

    score: str
    segment: str
    status: Status
    """The worse of `ranking` and `level`."""
    ranking: Status
    """Whether its Gini has fallen, which calls for retraining."""
    level: Status
    """Whether its event rate is other than its scores imply, which calls for recalibration."""
    rows: int
    """The rows that have an outcome and a score."""
    rows_without_outcome: int
    events: int | None = None
    gini: float | None = None
    """Positive if the score ranks in the same direction as in the baseline. The intervals are of 95%."""
    gini_low: float | None = None
    gini_high: float | None = None
    ks: float | None = None
    ks_low: float | None = None
    ks_high: float | None = None
    actual_rate: float | None = None
    predicted_rate: float | None = None
    """The mean of a score that is a probability."""
    expected_rate: float | None = None
    """What the scores imply, by the baseline's event rates or by `predicted_rate`: the nearer to `actual_rate`."""
    baseline_gini: float | None = None
    baseline_ks: float | None = None
    baseline_rate: float | None = None
    baseline_predicted_rate: float | None = None
    stand_in: date | None = None
    """The first day of the period that the baseline's figures are of, if the baseline has no Gini of its own."""
    gini_fall: float | None = None
    """The share of the baseline's Gini that is lost."""
    gini_threshold: float | None = None
    ranking_p_value: float | None = None
    odds_factor: float | None = None
    """How many times the higher of the actual and the expected odds are the lower."""
    odds_threshold: float | None = None
    level_p_value: float | None = None
    bands: tuple[Band, ...] = ()
