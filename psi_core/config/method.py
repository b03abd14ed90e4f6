"""The keys about the method, which monitor files, `psi compare` and `psi_core.compare` share."""

from collections.abc import Mapping
from dataclasses import fields
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from psi_core.config.base import Many, SettingsBlock
from psi_core.config.cutoffs import CutoffOptions
from psi_core.config.outcomes import OutcomeOptions
from psi_core.config.thresholds import ThresholdPair
from psi_core.stats import settings
from psi_core.stats.binning.categories import canonical
from psi_core.stats.names import column_key
from psi_core.stats.settings import MAX_BINS, MAX_SEGMENT_COLUMNS, Closed, Kind, MissingMode, Strategy


def _category(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("expected a single value")
    return canonical(value if isinstance(value, int | float | None) else str(value))


Category = Annotated[str, BeforeValidator(_category)]
Share = Annotated[float, Field(gt=0, lt=1)]

_WAYS_TO_BIN = ("binning", "quantiles", "edges", "groups")


class ThresholdOptions(SettingsBlock):
    psi: ThresholdPair = ThresholdPair()
    """Reached at or above. Default: 0.1 and 0.25, rising with more than 10 bins."""
    missing_rate: ThresholdPair = ThresholdPair()
    """The absolute change, either way, as a share. Passed above. Default: 0.03 and 0.05."""

    @field_validator("missing_rate")
    @classmethod
    def _shares(cls, thresholds: ThresholdPair) -> ThresholdPair:
        if max(thresholds.warning or 0, thresholds.critical or 0) > 1:
            raise ValueError("these are shares, so write 5% as 0.05")
        return thresholds


class ColumnOptions(SettingsBlock):
    kind: Kind | None = None
    """Default: by the column's type in the development baseline."""
    binning: Strategy | None = None
    """Default: equal_frequency. woe groups categories by weight of evidence, and needs `target`."""
    bins: Annotated[int, Field(ge=2, le=MAX_BINS)] | Literal["auto"] | None = None
    """Default: 10. auto is 20 above 100,000 baseline rows."""
    clip: tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(le=1)]] | None = None
    """The quantiles between which equal_width bins lie. Default: [0.01, 0.99]."""
    quantiles: Many[Share] | None = Field(None, min_length=1, max_length=MAX_BINS - 1)
    """Edges at these quantiles of the baseline."""
    edges: Many[float] | None = Field(None, min_length=1, max_length=MAX_BINS - 1)
    """Given inner edges. The outer two bins are open."""
    closed: Closed | None = None
    """Which side of a bin holds a given edge. Default: left."""
    special_values: Many[float] | None = Field(None, max_length=MAX_BINS)
    """Codes such as -999. Each gets a bin and takes no part in fitting."""
    missing_values: Many[Category] | None = None
    """Values that mean missing, besides null and NaN."""
    groups: dict[str, Many[Category]] | None = Field(None, min_length=1, max_length=MAX_BINS)
    """Given groups of categories, by name."""
    missing: MissingMode | None = None
    """Default: separate, a bin of their own. drop leaves them out of PSI, and raise makes the column an error."""
    smoothing: Literal["half_row", "by_size"] | Share | None = None
    """The share that stands in for an empty bin. Default: half_row."""
    thresholds: ThresholdOptions = ThresholdOptions()
    points: tuple[float, ...] | dict[str, float] | None = None
    """A scorecard's points: a list in the bins' order, or by bin label."""
    alert: bool | None = None
    """With false, the column is measured and raises no alert."""

    @field_validator("groups", mode="before")
    @classmethod
    def _named_groups(cls, groups: Any) -> Any:
        if isinstance(groups, list | tuple):
            lists = [group if isinstance(group, list | tuple) else [group] for group in groups]
            return {", ".join(map(_category, group)): group for group in lists}
        return groups

    @field_validator("clip", "quantiles", "edges")
    @classmethod
    def _rising(cls, points: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if any(low >= high for low, high in pairwise(points or ())):
            raise ValueError("the values must rise, with none repeated")
        return points

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ways = [way for way in _WAYS_TO_BIN if getattr(self, way)]
        if len(ways) > 1:
            raise ValueError(f"`{ways[0]}` and `{ways[1]}` are two ways to bin: give one")
        if self.kind is Kind.CATEGORICAL and (self.edges or self.quantiles):
            raise ValueError(f"`{ways[0]}` is for numeric columns")
        if self.kind is Kind.NUMERIC and (self.groups or self.binning is Strategy.WOE):
            raise ValueError("`groups` and `binning: woe` are for categorical columns")
        grouped = [value for group in (self.groups or {}).values() for value in group]
        if repeated := [value for value in grouped if grouped.count(value) > 1]:
            raise ValueError(f'"{repeated[0]}" is in more than one group')
        if self.edges and isinstance(self.points, tuple) and len(self.points) <= len(self.edges):
            raise ValueError(f"{len(self.edges)} edges make {len(self.edges) + 1} bins, and each needs its points")
        return self


class MethodOptions(SettingsBlock):
    scores: Many[str] = ()
    """The model's outputs. They come first in messages and have a false-alarm budget of their own."""
    features: Many[str] | None = None
    """Default: every other usable column."""
    exclude: Many[str] = ()
    segments: Many[str] = Field((), max_length=MAX_SEGMENT_COLUMNS)
    """Columns whose values are each compared with the same value in the baseline."""
    target: str | None = None
    """A 0/1 column of the development baseline, for binning: woe."""
    defaults: ColumnOptions = ColumnOptions()
    """Settings for every column."""
    score_defaults: ColumnOptions = ColumnOptions()
    """Settings for every score, over `defaults`."""
    columns: dict[str, ColumnOptions] = {}
    """Settings for single columns, over both kinds of defaults."""
    cutoffs: dict[str, CutoffOptions] = Field({}, max_length=MAX_BINS)
    """Decisions that are made on a score, by name, as in declined: {score: risk_score, below: 593}."""
    outcome: OutcomeOptions | None = None
    """What the scores predict. It is never a feature."""
    thresholds: ThresholdOptions = ThresholdOptions()
    noise_check: bool = True
    """With false, a breach alerts even where sampling noise can explain it."""

    @model_validator(mode="after")
    def _outcome_has_one_role(self) -> Self:
        if self.outcome and not self.scores:
            raise ValueError("`outcome` needs `scores`, the columns that predict it")
        others = set(map(column_key, (*self.scores, *self.segments)))
        if self.outcome and column_key(self.outcome.column) in others:
            raise ValueError(f'the outcome "{self.outcome.column}" cannot also be a score or a segment column')
        return self

    def method(self) -> settings.Method:
        general = [ColumnOptions(thresholds=self.thresholds), self.defaults]
        columns = {}
        for name in (*self.scores, *self.columns):
            by_role = [self.score_defaults] if name in self.scores else []
            columns[name] = _merge([*general, *by_role, self.columns.get(name, ColumnOptions())])
        return settings.Method(
            self.scores,
            self.features,
            self.exclude,
            self.segments,
            self.target,
            self.noise_check,
            _merge(general),
            columns,
            {name: options.cutoff() for name, options in sorted(self.cutoffs.items())},
            outcome=self.outcome.outcome() if self.outcome else None,
        )


def _merge(layers: list[ColumnOptions]) -> settings.ColumnSettings:
    """Later layers win. One that names a way to bin replaces the earlier way."""
    chosen: dict[str, Any] = {}
    thresholds: dict[str, dict[str, float]] = {"psi": {}, "missing_rate": {}}
    for layer in layers:
        given = {key: value for key, value in layer if value is not None and key != "thresholds"}
        if given.keys() & set(_WAYS_TO_BIN):
            chosen = {key: value for key, value in chosen.items() if key not in _WAYS_TO_BIN}
        chosen |= given
        for name, levels in layer.thresholds:
            thresholds[name] = _over(thresholds[name], levels)
    fit = {field.name: chosen.pop(field.name) for field in fields(settings.BinSettings) if field.name in chosen}
    chosen |= {name: settings.ChosenThresholds(**levels) for name, levels in thresholds.items()}
    return settings.ColumnSettings(fit=settings.BinSettings(**fit), **chosen)


def _over(earlier: Mapping[str, float], thresholds: ThresholdPair) -> dict[str, float]:
    merged = {**earlier, **thresholds.model_dump(exclude_none=True)}
    if thresholds.critical and merged.get("warning", 0) > thresholds.critical:
        merged["warning"] = thresholds.critical
    return merged
