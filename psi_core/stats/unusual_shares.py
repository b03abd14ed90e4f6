"""Finding a part of a column whose share has changed severalfold: a tail, a pile, a rare value or the missing rows.

The baseline picks the candidates, all at once. The recent periods are looked at only for those.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from psi_core.stats import constants
from psi_core.stats.binning.bins import Bins, CategoricalBins, NumericBins
from psi_core.stats.cells import Cells, Floats
from psi_core.stats.measures.psi import psi
from psi_core.stats.noise import change_p_value
from psi_core.stats.profile import Counts, common_rows

Share = tuple[int, int]
"""The rows in a part, and the rows that it is a part of."""


class Series(NamedTuple):
    """One column in the baseline, in each recent period from the oldest, and in the period that is judged."""

    before: Counts
    recent: Sequence[Counts]
    now: Counts
    alpha: float
    """The chance of a false alarm that all parts of one kind may take together."""


class ShareChange(NamedTuple):
    usual: float
    now: float
    usual_counts: Sequence[Counts]
    """The baseline and those recent periods that `usual` is from."""


def _change(
    series: Series, share_in: Callable[[Counts], Share], size: constants.Size, parts: int
) -> ShareChange | None:
    """The part's change, if it is large enough, and beyond both sampling noise and the part's own wander."""
    known = [(counts, share) for counts in (series.before, *series.recent) if (share := share_in(counts))[1]]
    hits, rows = share_in(series.now)
    if not known or rows < constants.MIN_ROWS:
        return None
    shares = [share for _, share in known]
    is_changed = _at_new_level([part / whole for part, whole in shares], hits / rows)
    usual = [share for share, changed in zip(shares, is_changed, strict=True) if not changed]
    usual_hits, usual_rows = map(sum, zip(*usual, strict=True))
    if not _is_large(usual_hits / usual_rows, hits / rows, size):
        return None
    changed = [share for share, changed in zip(shares, is_changed, strict=True) if changed]
    wander = (
        _wander(usual, [*changed, (hits, rows)]) if len(known) > constants.FEW_PERIODS else constants.FIRST_WANDER**2
    )
    # A share that wanders tells as much as a steady one of fewer rows.
    usual_worth, worth = (1 / (1 + wander * held) for held in (usual_hits / len(usual), rows * usual_hits / usual_rows))
    table = usual_hits * usual_worth, usual_rows * usual_worth, hits * worth, rows * worth
    if change_p_value(*map(round, table)) > series.alpha / parts:
        return None
    usual_counts = [counts for (counts, _), changed in zip(known, is_changed, strict=True) if not changed]
    return ShareChange(usual_hits / usual_rows, hits / rows, usual_counts)


def _is_large(usual: Floats | float, now: Floats | float, size: constants.Size) -> np.typing.NDArray[np.bool_]:
    is_severalfold = (now >= size.rise * usual) | (now * size.fall <= usual if size.fall else False)
    return np.asarray(is_severalfold & (np.round(np.abs(np.subtract(now, usual)), constants.DIGITS) >= size.least))


def _at_new_level(shares: Sequence[float], now: float) -> list[bool]:
    """Which periods already had the change, so that a fault that lasts does not become what is usual.

    The first share is the baseline's. A part that came to this level and left it again and again has a habit.
    """
    start = math.sqrt(shares[0])
    is_near = [abs(math.sqrt(share) - math.sqrt(now)) < abs(math.sqrt(share) - start) for share in shares]
    left_at = [at for at in range(1, len(shares)) if is_near[at - 1] and not is_near[at]]
    if len(left_at) < constants.HABIT_TIMES:
        return is_near
    return [near and at > left_at[-1] for at, near in enumerate(is_near)]


def _wander(*levels: Sequence[Share]) -> float:
    """The relative variance of shares about their own level, beyond what sampling gives, with a margin."""
    scatter = freedom = weight = 0.0
    for level in levels:
        hits, rows = np.array(level, np.float64).T
        if len(level) > 1 and 0 < (share := hits.sum() / rows.sum()) < 1:
            scatter += float(((hits - share * rows) ** 2 / (share * (1 - share) * rows)).sum())
            freedom += len(level) - 1
            weight += share * (rows.sum() - (rows**2).sum() / rows.sum())
    by_chance = freedom + 2 * math.sqrt(2 * freedom)
    return constants.WANDER_MARGIN * max(scatter - by_chance, 0) / weight if weight else 0.0


def _candidates(before: Floats, now: Floats, rows: int, size: constants.Size) -> list[int]:
    """The parts whose shares differ enough from the baseline's to be tested, the largest change first."""
    gap = abs(np.sqrt(now) - np.sqrt(before))
    found = np.flatnonzero(_is_large(before, now, size) & (gap * math.sqrt(rows) > 1))
    return sorted(found.tolist(), key=lambda at: -gap[at])


def missing_change(series: Series) -> ShareChange | None:
    now = series.now
    if now.missing < constants.MISSING_SIZE.least * now.rows:
        return None
    return _change(series, lambda counts: (counts.missing, counts.rows), constants.MISSING_SIZE, 1)


def value_share(bins: Bins, value: str, counts: Counts) -> Share:
    """`value` is a category, or the label of a number's own bin. An unnamed one has the most rows that it could."""
    present = sum(counts.bins)
    if isinstance(bins, NumericBins):
        return counts.bins[bins.labels.index(value)], present
    at = bins.index.get(value, len(bins.groups))
    if _is_counted(bins, value, counts):
        return counts.others.get(value, counts.bins[at]), present
    named = sum(rows for other, rows in counts.others.items() if bins.index.get(other, len(bins.groups)) == at)
    return min(counts.bins[at] - named, math.ceil(common_rows(counts.rows)) - 1), present


def value_changes(series: Series, bins: Bins, wanted: Callable[[str], bool]) -> Iterator[tuple[str, ShareChange]]:
    """Those of the `wanted` rare values that have died, appeared or multiplied."""
    before, now = series.before, series.now
    if isinstance(bins, CategoricalBins):
        values = list(
            dict.fromkeys([*(group[0] for group in bins.groups if len(group) == 1), *before.others, *now.others])
        )
    else:
        values = list(bins.single_values)
    if not (values and any(before.bins) and any(now.bins)):
        return
    old, new = (
        np.array([value_share(bins, value, side)[0] for value in values]) / sum(side.bins) for side in (before, now)
    )
    for at in _candidates(old, new, sum(now.bins), constants.VALUE_SIZE):
        if min(old[at], new[at]) <= constants.RARE_SHARE and wanted(value := values[at]):
            named = series._replace(recent=_with_value(series, bins, value))
            change = _change(named, partial(value_share, bins, value), constants.VALUE_SIZE, len(values))
            # Of an unnamed value only the most rows are known, which can show a fall and never a rise.
            if change and (change.now < change.usual or _is_counted(bins, value, now)):
                yield value, change


def _with_value(series: Series, bins: Bins, value: str) -> list[Counts]:
    """A period with too few of a value to name it is like a baseline that does not name it, and else says nothing."""
    if _is_counted(bins, value, series.before):
        return [counts for counts in series.recent if _is_counted(bins, value, counts)]
    return [counts if _is_counted(bins, value, counts) else series.before for counts in series.recent]


def _is_counted(bins: Bins, value: str, counts: Counts) -> bool:
    return isinstance(bins, NumericBins) or not bins.is_shared(value) or value in counts.others


def range_share(low: float, high: float, counts: Counts) -> Share:
    """The values from one cut to a later one, of which either may be infinite. No rows if it lacks those cuts."""
    cells = counts.cells
    if not (cells and cells.has_cuts([cut for cut in (low, high) if math.isfinite(cut)])):
        return 0, 0
    first, last = cells.cuts.searchsorted([low, high], "right")
    return int(cells.rows[first : None if math.isinf(high) else last].sum()), int(cells.rows.sum())


def _with_fine_baseline(series: Series) -> Series:
    """A baseline without fine counts gives way to the oldest recent period that has some, and has not drifted."""
    if series.before.cells or not any(series.before.bins):
        return series
    for at, counts in enumerate(series.recent):
        if counts.cells and any(counts.bins) and psi(series.before.bins, counts.bins) < constants.PSI_THRESHOLDS[10][0]:
            return series._replace(before=counts, recent=series.recent[at + 1 :])
    return series


def _beside(series: Series) -> tuple[Cells, Cells] | None:
    before, now = series.before.cells, series.now.cells
    return before.beside(now) if before and now and before.rows.any() and now.rows.any() else None


def tail_change(series: Series) -> tuple[float, float, ShareChange] | None:
    """The range of the tail that has grown or shrunk most, and its change."""
    if not (sides := _beside(series := _with_fine_baseline(series))) or not len(sides[0].cuts):
        return None
    below, cuts = sides[0].shares_below(), sides[0].cuts
    ends = [int(abs(below - share).argmin()) for tail in constants.TAILS for share in (tail, 1 - tail)]
    tails = [(-math.inf, cuts.item(at)) if below[at] < 0.5 else (cuts.item(at), math.inf) for at in ends]
    old, new = (
        np.where(below[ends] < 0.5, shares[ends], 1 - shares[ends]) for shares in (below, sides[1].shares_below())
    )
    for at in _candidates(old.clip(0), new.clip(0), sum(series.now.bins), constants.TAIL_SIZE):
        if change := _change(series, partial(range_share, *tails[at]), constants.TAIL_SIZE, len(tails)):
            return *tails[at], change
    return None


def pile_change(series: Series) -> tuple[float, float, ShareChange] | None:
    """The range of the cell that rows have piled up in, and its change."""
    if not (sides := _beside(series := _with_fine_baseline(series))):
        return None
    old, new = (cells.rows / cells.rows.sum() for cells in sides)
    cuts = sides[0].cuts
    for at in _candidates(old, new, sum(series.now.bins), constants.PILE_SIZE):
        if 0 < at < len(cuts) and _stands_alone(old, new, at):
            cell = cuts.item(at - 1), cuts.item(at)
            if change := _change(series, partial(range_share, *cell), constants.PILE_SIZE, len(old)):
                return *cell, change
    return None


def _stands_alone(old: Floats, new: Floats, at: int) -> bool:
    """Whether the cell's rows came from all over, or from a whole side as under a cap.

    Its neighbours gain too in a wider shift. They lose what it gains if a common value moves, as from 5.32 to 5.31.
    """
    rest = new - old * (1 - new[at]) / (1 - old[at])
    moved = 0.0
    for side in (slice(at + 1, None), slice(at - 1, None, -1)):
        next_door, nearby = old[side].cumsum().searchsorted(constants.PILE_NEIGHBOURS) + 1
        change, is_emptied = rest[side].cumsum(), 2 * new[side].sum() < old[side].sum()
        moved += max(abs(change[:next_door][-1]), 0 if is_emptied else -change[:nearby].min())
    return bool(moved <= constants.PILE_MOVED * (new[at] - old[at]))
