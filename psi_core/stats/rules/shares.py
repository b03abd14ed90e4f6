"""Rules about faults that ten bins hide. `stats.unusual_shares` has the one test behind them all."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.binning.bins import CategoricalBins, NumericBins
from psi_core.stats.binning.rounding import plain
from psi_core.stats.cells import is_single_value, round_within
from psi_core.stats.constants import (
    CLEARING_ROWS,
    MISSING_RATE_THRESHOLDS,
    NEW_CATEGORY_SHARE,
    PSI_THRESHOLDS,
    SHARE_PART,
    TOLD_AS_DRIFT,
)
from psi_core.stats.measures.psi import psi
from psi_core.stats.profile import common_rows
from psi_core.stats.reasons import Figure, Reason
from psi_core.stats.rules.rule import ColumnFacts, ColumnRule, Found, Recheck
from psi_core.stats.settings import Role
from psi_core.stats.unusual_shares import (
    Series,
    Share,
    ShareChange,
    missing_change,
    pile_change,
    range_share,
    tail_change,
    value_changes,
    value_share,
)
from psi_core.wording import translatable

_MOST_NAMED = 3


def _series(facts: ColumnFacts) -> Series:
    return Series(facts.before, facts.recent, facts.now, facts.alpha.rate * SHARE_PART)


def _found(change: ShareChange, **figures: Figure) -> Found:
    return Found({**figures, "before": change.usual, "now": change.now}, change.now, change.usual)


def _shows_in_bins(facts: ColumnFacts, change: ShareChange, threshold: float) -> bool:
    """Whether PSI against the usual periods reaches the threshold. Older drift must not hide a new fault."""
    usual = np.sum([counts.bins for counts in change.usual_counts], axis=0).tolist()
    return psi(usual, facts.now.bins) >= threshold


def _is_told_as_drift(facts: ColumnFacts, change: ShareChange) -> bool:
    result = facts.result
    return bool(result.drift_severity) and _shows_in_bins(facts, change, TOLD_AS_DRIFT * result.psi_limits.warning)


def _is_back(recheck: Recheck, shares: list[Share]) -> bool:
    """Whether the share is nearer to what was usual than to what was found, on enough rows to have seen it."""
    before, found = (float(recheck.reason.figures[name]) for name in ("before", "now"))
    return recheck.could_be_checked() and all(
        rows * abs(found - before) >= CLEARING_ROWS and abs(hits / rows - before) < abs(hits / rows - found)
        for hits, rows in shares
        if rows
    )


def _range_is_back(recheck: Recheck) -> bool:
    figures = recheck.reason.figures
    ends = float(figures.get("lower_cut", -math.inf)), float(figures.get("upper_cut", math.inf))
    return _is_back(recheck, [range_share(*ends, counts) for counts in recheck.later.counts(recheck.finding.column)])


def _value_is_back(recheck: Recheck) -> bool:
    """The bins give a value's rows, unless it shares one."""
    figures, counted = recheck.reason.figures, recheck.later.counts(recheck.finding.column)
    at = int(figures.get("bin", -1))
    rows = [counts.others.get(str(figures["value"]), 0) for counts in counted]
    if at >= 0:
        rows = [sum(counts.bins[at : at + 1]) for counts in counted]
    return _is_back(recheck, list(zip(rows, (sum(counts.bins) for counts in counted), strict=True)))


def _tail(is_upper: bool, facts: ColumnFacts) -> Iterator[Found]:
    """Where the whole score has moved, its PSI thresholds decide."""
    if facts.result.role is Role.SCORE and (found := tail_change(_series(facts))):
        low, high, change = found
        if math.isinf(high) is is_upper and not (
            _is_told_as_drift(facts, change) or _shows_in_bins(facts, change, PSI_THRESHOLDS[10][0])
        ):
            cut = {"lower_cut": low} if is_upper else {"upper_cut": high}
            yield _found(change, edge=plain(low if is_upper else high, 3), **cut)


_tail_rule = partial(ColumnRule, kind=AlertKind.DRIFT, is_clear=_range_is_back, is_cause=False)
UPPER_TAIL = _tail_rule(
    "upper_tail", translatable("Scores above {edge} went from {before:.1%} to {now:.1%}."), test=partial(_tail, True)
)
LOWER_TAIL = _tail_rule(
    "lower_tail", translatable("Scores below {edge} went from {before:.1%} to {now:.1%}."), test=partial(_tail, False)
)


def _pile(facts: ColumnFacts) -> Iterator[Found]:
    bins = facts.bins
    if not isinstance(bins, NumericBins):
        return
    if (found := pile_change(_series(facts))) and not _is_told_as_drift(facts, found[2]):
        low, high, change = found
        middle = round_within(low / 2 + high / 2, high / 2 - low / 2)
        start, end = bins.extent or (low, high)
        has_own_bin = is_single_value(low, high) and middle in map(float, bins.single_values.values())
        if (start <= high and low <= end) and not (has_own_bin and _changed_values(facts)):
            yield _found(change, value=plain(middle, 12), lower_cut=low, upper_cut=high)


PILE = ColumnRule(
    "pile",
    translatable("Rows pile up at or near {value}: {now:.1%} of values, where {before:.1%} is usual."),
    kind=AlertKind.QUALITY,
    test=_pile,
    is_clear=_range_is_back,
)


def _value_changes(facts: ColumnFacts, *, new: bool) -> Iterator[tuple[str, ShareChange]]:
    bins, before = facts.bins, facts.before

    def is_wanted(value: str) -> bool:
        if facts.baseline.is_only_a_table and isinstance(bins, CategoricalBins) and bins.is_shared(value):
            # A table does not say which values make up a bin that they share, so any of them could have.
            return new and before.bins[bins.index.get(value, -1)] < common_rows(before.rows)
        return _is_new(facts, value) is new

    return value_changes(_series(facts), bins, is_wanted)


def _is_new(facts: ColumnFacts, value: str) -> bool:
    """Whether a category was too rare in the baseline to be common."""
    if not isinstance(bins := facts.bins, CategoricalBins):
        return False
    common = common_rows(facts.before.rows) if bins.is_shared(value) else FEWEST_ROWS
    return value_share(bins, value, facts.before)[0] < common


def _named(facts: ColumnFacts, value: str) -> dict[str, Figure]:
    """A value's label, which may be masked, and its bin if it has one to itself."""
    bins = facts.bins
    if not isinstance(bins, CategoricalBins):
        return {"value": bins.single_values[value], "bin": bins.labels.index(value)}
    at = bins.index.get(value, len(bins.groups))
    return {"value": value} if bins.shared[at] else {"value": bins.labels[at], "bin": at}


def _changed_values(facts: ColumnFacts) -> list[Found]:
    return [
        _found(change, **_named(facts, value))
        for value, change in _value_changes(facts, new=False)
        if not _is_told_as_drift(facts, change)
    ][:_MOST_NAMED]


RARE_VALUE = ColumnRule(
    "rare_value",
    translatable('"{value}" went from {before:.1%} to {now:.1%}.'),
    kind=AlertKind.QUALITY,
    test=_changed_values,
    is_clear=_value_is_back,
    named_by="value",
)


def new_categories(facts: ColumnFacts) -> list[tuple[Reason, ShareChange]]:
    if facts.result.segment or not isinstance(facts.bins, CategoricalBins):
        return []
    return [
        (NEW_CATEGORY(value=_named(facts, value)["value"], share=change.now, rows=facts.now.rows), change)
        for value, change in _value_changes(facts, new=True)
        if change.now >= NEW_CATEGORY_SHARE
    ][:5]


def _new_category(facts: ColumnFacts) -> Iterator[Found]:
    """A column that drifts names its new categories in the drift finding instead."""
    if not facts.result.drift_severity:
        for reason, change in new_categories(facts):
            yield Found(reason.figures, change.now, NEW_CATEGORY_SHARE)


def _category_is_gone(recheck: Recheck) -> bool:
    """It may still be there under a drift finding, or in too few rows to rule out chance."""
    value, threshold = str(recheck.reason.figures["value"]), recheck.finding.threshold or 0.0
    counted = recheck.later.counts(recheck.finding.column)
    return recheck.is_stable() and all(counts.others.get(value, 0) < threshold * counts.rows for counts in counted)


NEW_CATEGORY = ColumnRule(
    "new_category",
    translatable('"{value}" is all but absent from the baseline and now holds {share:.1%}.'),
    kind=AlertKind.NEW_CATEGORY,
    test=_new_category,
    is_clear=_category_is_gone,
    is_watched=Recheck.is_compared,
    named_by="value",
)


def _missing_multiplied(facts: ColumnFacts) -> Iterator[Found]:
    """It gives way to the thresholds where they are passed, or where the user has raised them."""
    result = facts.result
    applies = not result.missing_status.severity and result.missing_limits.warning <= MISSING_RATE_THRESHOLDS[0]
    if applies and (change := missing_change(_series(facts))):
        yield _found(change)


MISSING_MULTIPLIED = ColumnRule(
    "missing_multiplied",
    translatable("Missing in {now:.1%} of rows, where {before:.1%} is usual."),
    kind=AlertKind.MISSING_RATE,
    test=_missing_multiplied,
    is_clear=lambda recheck: _is_back(
        recheck, [(counts.missing, counts.rows) for counts in recheck.later.counts(recheck.finding.column)]
    ),
    is_cause=False,
)
