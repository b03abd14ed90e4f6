"""Decisions at a cut-off: their rate in the baseline and in the period, and whether it has moved."""

import math
from dataclasses import dataclass, replace

import numpy as np

from psi_core.errors import ColumnError, did_you_mean
from psi_core.stats.binning.bins import Binning, Bins, NumericBins, value_cuts
from psi_core.stats.binning.rounding import show
from psi_core.stats.cells import Cells, is_single_value, round_within
from psi_core.stats.constants import DIGITS
from psi_core.stats.noise import Alpha, change_p_value
from psi_core.stats.profile import Counts
from psi_core.stats.results import ColumnResult, CutoffResult, Status
from psi_core.stats.settings import Cutoff, Method, Side

_SIGNS = {Side.BELOW: "<", Side.AT_MOST: "<=", Side.AT_LEAST: ">=", Side.ABOVE: ">"}


def cut_of(cutoff: Cutoff) -> float:
    """The cut that parts the rows as the cut-off does, with every spelling of its value on the right side."""
    return value_cuts(cutoff.value)[cutoff.side in (Side.AT_MOST, Side.ABOVE)]


def with_cutoffs(binning: Binning, method: Method) -> Binning:
    """The same bins, with a cut for each cut-off. Rows that are counted on these give exact rates."""
    columns = dict(binning.columns)
    for name, cutoff in method.cutoffs.items():
        bins = columns.get(cutoff.score)
        if not isinstance(bins, NumericBins):
            why = "holds categories." if bins else f"is not monitored.{did_you_mean(cutoff.score, columns)}"
            raise ColumnError(cutoff.score, f'cut-off "{name}" needs a numeric column, and "{cutoff.score}" {why}')
        columns[cutoff.score] = with_cuts(bins, cutoff.score, method)
    return replace(binning, columns=columns)


def with_cuts(bins: Bins, column: str, method: Method) -> Bins:
    """What `with_cutoffs` gives for one column."""
    cuts = {cut_of(cutoff) for cutoff in method.cutoffs.values() if cutoff.score == column}
    if cuts and isinstance(bins, NumericBins):
        return replace(bins, fine_cuts=tuple(sorted(cuts.union(bins.fine_cuts))))
    return bins


@dataclass(frozen=True)
class _Rate:
    """A share of the rows that have a score. It is known to lie from `least` to `most`."""

    rows: int
    likely: float
    least: float
    most: float

    def opposite(self) -> _Rate:
        return _Rate(self.rows, 1 - self.likely, 1 - self.most, 1 - self.least)


def unmeasured(name: str, cutoff: Cutoff, column: ColumnResult) -> CutoffResult:
    """A cut-off's result without rates, as for a segment that is too small to keep its counts."""
    status = column.status if column.status in (Status.ERROR, Status.INCONCLUSIVE) else Status.NO_DATA
    condition = f"{cutoff.score} {_SIGNS[cutoff.side]} {show(cutoff.value)}"
    return CutoffResult(name, cutoff.score, column.segment, condition, status, cutoff.thresholds)


def measure_cutoff(
    result: CutoffResult, cutoff: Cutoff, bins: NumericBins, baseline: Counts, current: Counts, alpha: Alpha, unit: int
) -> CutoffResult:
    """Fills in the rates and the status. In `baseline`, a row counts as `unit`."""
    sides = _cells(bins, baseline), _cells(bins, current)
    if not all(cells.rows.any() for cells in sides):
        return replace(result, status=Status.NO_DATA)
    before, now = (_rate_below(cutoff, cells, other) for cells, other in (sides, sides[::-1]))
    before = replace(before, rows=max(round(before.rows / unit), 1))
    if cutoff.side in (Side.AT_LEAST, Side.ABOVE):
        before, now = before.opposite(), now.opposite()
    # Where a rate is approximate, an alert needs the nearest rates to differ, and `stable` the farthest to agree.
    nearest_before = min(max(now.least, before.least), before.most)
    nearest_now = min(max(nearest_before, now.least), now.most)
    p_value = change_p_value(round(nearest_before * before.rows), before.rows, round(nearest_now * now.rows), now.rows)
    ends = [(nearest_before, nearest_now), (before.least, now.most), (before.most, now.least)]
    factor, *farthest = (_odds_factor(first, before.rows, second, now.rows) for first, second in ends)
    if before.least < before.most or now.least < now.most:
        factor, p_value = max((factor, p_value), _move_around(cut_of(cutoff), *sides, before.rows))
    if factor >= cutoff.thresholds.warning and alpha.passes_psi(p_value):
        status = Status.CRITICAL if factor >= cutoff.thresholds.critical else Status.WARNING
    elif max(farthest) >= cutoff.thresholds.warning or alpha.too_few(before.rows, now.rows):
        status = Status.INCONCLUSIVE
    else:
        status = Status.STABLE
    return replace(
        result,
        status=status,
        baseline_rate=before.likely,
        current_rate=now.likely,
        current_rows=now.rows,
        rows_change=round((now.likely - before.likely) * now.rows),
        odds_factor=factor,
        p_value=p_value,
        baseline_is_approximate=before.least < before.most,
        current_is_approximate=now.least < now.most,
    )


def _move_around(cut: float, baseline: Cells, current: Cells, baseline_rows: int) -> tuple[float, float]:
    """The odds factor and p-value at the nearest shared cut on either side, whichever shows less.

    Those rates are exact. It is no move unless the rate went the same way at both.
    """
    baseline, current = baseline.beside(current)
    above, rows = int(baseline.cuts.searchsorted(cut)), int(current.rows.sum())
    around = slice(max(above - 1, 0), above + 1)
    rates = list(zip(baseline.shares_below()[around].tolist(), current.shares_below()[around].tolist(), strict=True))
    if len(rates) < 2 or math.prod(now - before for before, now in rates) <= 0:
        return 1.0, 0.0
    return (
        min(_odds_factor(before, baseline_rows, now, rows) for before, now in rates),
        max(
            change_p_value(round(before * baseline_rows), baseline_rows, round(now * rows), rows)
            for before, now in rates
        ),
    )


def _cells(bins: NumericBins, counts: Counts) -> Cells:
    """The finest counts that there are. Documented tables, live counts and what 0.1.0 stored have only their bins."""
    return counts.cells or Cells.of(bins.cuts, counts.bins[: len(bins.range_labels)])


def _rate_below(cutoff: Cutoff, cells: Cells, other: Cells) -> _Rate:
    """Exact if the rows were counted on the cut, or if the cell that it falls in is empty or holds a single value."""
    cut = cut_of(cutoff)
    cell = int(cells.cuts.searchsorted(cut))
    low, high = np.r_[-math.inf, cells.cuts, math.inf][cell : cell + 2].tolist()
    rows = int(cells.rows.sum())
    least, most = (int(cells.rows[:stop].sum()) / rows for stop in (cell, cell + 1))
    if high == cut:
        least = most
    elif math.isfinite(high - low) and is_single_value(low, high):
        middle, width = low / 2 + high / 2, high - low
        held = cutoff.value if abs(cutoff.value - middle) <= width / 10 else round_within(middle, width / 2)
        least = most = most if held < cut else least
    return _Rate(rows, least + (most - least) * _part_below(cut, low, high, other), least, most)


def _part_below(cut: float, low: float, high: float, other: Cells) -> float:
    """How much of a cell is likely below the cut: as much as on the other side, if that was counted more finely."""
    if other.has_cuts([cut]) or np.count_nonzero((low < other.cuts) & (other.cuts < high)):
        start, middle, end = np.interp([low, cut, high], other.cuts, other.shares_below(), 0, 1).tolist()
        if end > start:
            return float((middle - start) / (end - start))
    return (cut - low) / (high - low) if math.isfinite(high - low) else 0.5


def _odds_factor(before: float, baseline_rows: int, now: float, current_rows: int) -> float:
    """How many times the higher odds are the lower. A rate of 0 or 1 is moved by half a row, but not past the other."""

    def odds(rate: float, rows: int, other: float) -> float:
        rate = min(0.5 / rows, other) if rate == 0 else max(1 - 0.5 / rows, other) if rate == 1 else rate
        return rate / (1 - rate)

    if before == now:
        return 1.0
    middle = min(max(now, 1e-12), 1 - 1e-12), min(max(before, 1e-12), 1 - 1e-12)
    ratio = odds(before, baseline_rows, middle[0]) / odds(now, current_rows, middle[1])
    return round(max(ratio, 1 / ratio), DIGITS)
