"""What a user can choose about the method, after defaults and overrides are merged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, Literal

from psi_core.stats.constants import AUTO_BINS, AUTO_BINS_ROWS, MISSING_RATE_THRESHOLDS, PSI_THRESHOLDS
from psi_core.stats.names import column_key

MAX_BINS = 200
MAX_COLUMNS = 5_000
MAX_SEGMENT_COLUMNS = 5
MAX_SEGMENT_VALUES = 50
MAX_SEGMENTS_BY_COLUMNS = 20_000
"""Each column in each segment has its own counts and results, which is what a period's memory and store grow by."""


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"


class Role(StrEnum):
    SCORE = "score"
    FEATURE = "feature"


class Strategy(StrEnum):
    EQUAL_FREQUENCY = "equal_frequency"
    EQUAL_WIDTH = "equal_width"
    WOE = "woe"


class MissingMode(StrEnum):
    SEPARATE = "separate"
    DROP = "drop"
    RAISE = "raise"


class AlertOn(StrEnum):
    DEVELOPMENT = "development"
    ROLLING = "rolling"
    BOTH = "both"


class Side(StrEnum):
    """Which scores a cut-off's decision applies to."""

    BELOW = "below"
    AT_MOST = "at_most"
    AT_LEAST = "at_least"
    ABOVE = "above"


Closed = Literal["left", "right"]
Smoothing = Literal["half_row", "by_size"] | float


@dataclass(frozen=True)
class Thresholds:
    warning: float
    critical: float


@cache
def _default_psi_thresholds(bins: int) -> Thresholds:
    (few, lowest), (many, highest) = PSI_THRESHOLDS.items()
    part = (min(max(bins, few), many) - few) / (many - few)
    return Thresholds(*(round(low + part * (high - low), 6) for low, high in zip(lowest, highest, strict=True)))


@dataclass(frozen=True)
class ChosenThresholds:
    """The user's thresholds. One left out takes its default, moved if need be to stay on its own side of the other."""

    warning: float | None = None
    critical: float | None = None

    def over(self, default: Thresholds) -> Thresholds:
        if self.warning is None and self.critical is None:
            return default
        warning = min(default.warning, self.critical or default.warning) if self.warning is None else self.warning
        if self.critical is None and warning >= default.critical:
            return Thresholds(warning, round(warning * default.critical / default.warning, 4))
        return Thresholds(warning, max(default.critical if self.critical is None else self.critical, warning))


@dataclass(frozen=True)
class BinSettings:
    """The settings that shape a column's bins. Changing one makes a new baseline version."""

    kind: Kind | None = None
    binning: Strategy = Strategy.EQUAL_FREQUENCY
    bins: int | Literal["auto"] = 10
    clip: tuple[float, float] = (0.01, 0.99)
    quantiles: tuple[float, ...] | None = None
    edges: tuple[float, ...] | None = None
    closed: Closed = "left"
    special_values: tuple[float, ...] = ()
    missing_values: tuple[str, ...] = ()
    groups: Mapping[str, tuple[str, ...]] | None = None

    @property
    def implied_kind(self) -> Kind | None:
        """The kind of a column that was given these settings itself. As defaults, they only apply to that kind."""
        if self.kind:
            return self.kind
        if self.groups or self.binning is Strategy.WOE:
            return Kind.CATEGORICAL
        return Kind.NUMERIC if self.edges or self.quantiles else None

    def bin_count(self, baseline_rows: int) -> int:
        if self.bins == "auto":
            return AUTO_BINS if baseline_rows > AUTO_BINS_ROWS else 10
        return self.bins


@dataclass(frozen=True)
class ColumnSettings:
    fit: BinSettings = BinSettings()
    missing: MissingMode = MissingMode.SEPARATE
    smoothing: Smoothing = "half_row"
    psi: ChosenThresholds = ChosenThresholds()
    missing_rate: ChosenThresholds = ChosenThresholds()
    points: tuple[float, ...] | Mapping[str, float] | None = None
    alert: bool = True

    def psi_thresholds(self, bins: int) -> Thresholds:
        return self.psi.over(_default_psi_thresholds(bins))

    def missing_thresholds(self) -> Thresholds:
        return self.missing_rate.over(Thresholds(*MISSING_RATE_THRESHOLDS))


@dataclass(frozen=True)
class Cutoff:
    score: str
    side: Side
    value: float
    thresholds: Thresholds


@dataclass(frozen=True)
class OutcomeMethod:
    column: str
    probability: bool
    gini: Thresholds
    odds: Thresholds


@dataclass(frozen=True)
class Method:
    scores: tuple[str, ...] = ()
    features: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    segments: tuple[str, ...] = ()
    target: str | None = None
    noise_check: bool = True
    defaults: ColumnSettings = ColumnSettings()
    columns: Mapping[str, ColumnSettings] = field(default_factory=dict)
    cutoffs: Mapping[str, Cutoff] = field(default_factory=dict)
    weight: str | None = None
    """The development baseline's column of sample weights."""
    outcome: OutcomeMethod | None = None
    """No part of `binning`, so that naming it makes no new baseline version."""

    def is_outcome(self, name: str) -> bool:
        return self.outcome is not None and column_key(name) == column_key(self.outcome.column)

    def column(self, name: str) -> ColumnSettings:
        return self.columns.get(name, self.defaults)

    def is_named(self, name: str) -> bool:
        """Whether the user asked for the column by its name."""
        return name in self.columns or name in self.scores or name in (self.features or ())

    def role(self, name: str) -> Role:
        return Role.SCORE if name in self.scores else Role.FEATURE

    def binning(self) -> dict[str, Any]:
        """All that a fit depends on. Values at their default are left out, so a new option renames no version."""
        default = _chosen(self.defaults.fit)
        return {
            "scores": sorted(self.scores),
            "features": self.features and sorted(self.features),
            "exclude": sorted(self.exclude),
            "segments": sorted(self.segments),
            "target": self.target,
            **({"weight": self.weight} if self.weight else {}),
            "defaults": default,
            "columns": {
                name: own
                for name, column_settings in self.columns.items()
                if (own := _chosen(column_settings.fit)) != default
            },
        }


def _chosen(settings: BinSettings) -> dict[str, Any]:
    chosen = {key: value for key, value in vars(settings).items() if value != getattr(BinSettings, key)}
    # Groups are a list, because their order is the bins' order.
    return chosen | ({"groups": list(settings.groups.items())} if settings.groups else {})
