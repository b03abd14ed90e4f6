"""Fitting numeric bins to a baseline's sorted values."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from psi_core.privacy import may_show, round_between, rounded_range
from psi_core.stats.binning.bins import NumericBins, ShownEdge, finite_numbers, value_cuts
from psi_core.stats.binning.grid import fine_cuts
from psi_core.stats.binning.rounding import rounding_room, show, spellings, tolerance
from psi_core.stats.cells import Floats
from psi_core.stats.constants import OWN_BIN_ROWS
from psi_core.stats.settings import BinSettings, Closed, Strategy

_STEPS = 100
"""A column with more different values is a continuous one."""


@dataclass(frozen=True)
class Edge:
    cut: float
    at: float
    shown: float
    above: bool = False
    """Whether `shown` itself belongs to the bin below."""
    exact: bool = True
    """Whether `shown` is a value that people know, and so must not be rounded."""


@dataclass(frozen=True)
class _Run:
    """The rows `start:stop` of the sorted values, which are all one value."""

    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


def fit_numeric(
    ordered: Floats, settings: BinSettings, baseline_rows: int, weighted: Floats | None = None
) -> NumericBins:
    """Bins for a column whose values are `ordered`, as by `numpy.sort`: NaN last.

    Quantiles come from `weighted`, if given, where each value is repeated in proportion to its weight.
    """
    values = usable_values(ordered, settings)
    count = settings.bin_count(baseline_rows)
    column = _Sorted(values) if len(values) else None
    if settings.edges:
        edges = [_given(edge, settings.closed) for edge in settings.edges]
    else:
        population = values if weighted is None else usable_values(weighted, settings)
        edges = column.edges(settings, count, population) if column and len(population) else []
    chosen = settings.edges or settings.quantiles
    closed = settings.closed if settings.edges else "left"
    extent = column.extent() if column else None
    bins = _bins(edges, settings, len(chosen) + 1 if chosen else count, closed, extent)
    return replace(bins, fine_cuts=fine_cuts(values, extent)) if extent else bins


def given_bins(edges: Sequence[tuple[float, Closed]], settings: BinSettings) -> NumericBins:
    """Bins from a scorecard's documentation, where each edge has its own closed side."""
    given = [_given(edge, closed) for edge, closed in edges]
    return _bins(given, settings, len(edges) + 1, edges[0][1] if edges else "left", None)


def _bins(
    edges: Sequence[Edge], settings: BinSettings, nominal: int, closed: Closed, extent: tuple[float, float] | None
) -> NumericBins:
    at, cuts = tuple(edge.at for edge in edges), tuple(edge.cut for edge in edges)
    return NumericBins(
        at, cuts, as_shown(edges), nominal, closed, settings.special_values, settings.missing_values, extent
    )


def usable_values(ordered: Floats, settings: BinSettings | NumericBins) -> Floats:
    """The values that take part in fitting: finite, and neither special nor missing."""
    values = ordered[ordered.searchsorted(-math.inf, "right") : ordered.searchsorted(math.inf)]
    for value in (*settings.special_values, *finite_numbers(settings.missing_values)):
        start, stop = values.searchsorted(value_cuts(value))
        if stop > start:
            values = np.delete(values, slice(start, stop))
    return values


def _finite(value: float) -> float:
    return math.nextafter(value, 0) if math.isinf(value) else value


def _given(edge: float, closed: Closed) -> Edge:
    above = closed == "right"
    return Edge(value_cuts(edge)[above], edge, edge, above)


def _quantiles(values: Floats, points: Iterable[float]) -> list[float]:
    """What `numpy.quantile` gives, without the pass that it makes over values that are sorted already."""
    found = []
    for point in points:
        position = point * (len(values) - 1)
        index = int(position)
        low, high = values.item(index), values.item(min(index + 1, len(values) - 1))
        found.append(_between(low, high, position - index))
    return found


def _between(low: float, high: float, share: float) -> float:
    return low + (high - low) * share if math.isfinite(high - low) else low * (1 - share) + high * share


class _Sorted:
    """A baseline's usable values, and the edges that can be placed among them."""

    def __init__(self, values: Floats) -> None:
        self._values = values
        self._scale = max(abs(values.item(0)), abs(values.item(-1)))
        probes = values[:: max(len(values) // (10 * _STEPS), 1)]
        steps = probes[np.append(True, probes[1:] != probes[:-1])]
        is_stepped = len(steps) <= min(_STEPS, len(values) // OWN_BIN_ROWS)
        self._rounding = rounding_room(steps.tolist()) if is_stepped else 0.0

    def extent(self) -> tuple[float, float]:
        """The range, with its tolerance. An end that few rows hold is rounded outwards."""
        ends = self._values.item(0), self._values.item(-1)
        low, high = (
            end if may_show(end, len(self._run(index))) else rounded
            for index, end, rounded in zip((0, -1), ends, rounded_range(*ends), strict=True)
        )
        return _finite(low - self._room(low)), _finite(high + self._room(high))

    def _room(self, value: float) -> float:
        return max(tolerance(value), self._rounding)

    def _may_show(self, run: _Run) -> bool:
        return may_show(self._values.item(run.start), len(run))

    def edges(self, settings: BinSettings, count: int, population: Floats) -> list[Edge]:
        own = self._own_bins(count)
        edges = [self._place(target) for target in self._targets(settings, count, own, population)]
        edges += [self._beside(run, above) for run in own for above in (False, True)]
        return sorted({edge.cut: edge for edge in edges}.values(), key=lambda edge: edge.cut)

    def _targets(self, settings: BinSettings, count: int, own: Sequence[_Run], population: Floats) -> list[float]:
        if settings.quantiles:
            return _quantiles(population, settings.quantiles)
        if settings.binning is Strategy.EQUAL_WIDTH:
            low, high = _quantiles(population, settings.clip)
            return [_between(low, high, step / count) for step in range(1, count)]
        rest = population
        if own:
            starts = [0, *rest.searchsorted([self._values[run.stop - 1] for run in own], "right")]
            stops = [*rest.searchsorted([self._values[run.start] for run in own]), len(rest)]
            rest = np.concatenate([rest[start:stop] for start, stop in zip(starts, stops, strict=True)])
            # However few the other rows are beside a mass of zeros, they keep enough bins to show a shift.
            other_rows = min(len(rest), len(self._values) - sum(map(len, own)))
            count = min(max(count - len(own), count // 2), other_rows // OWN_BIN_ROWS)
        return _quantiles(rest, (step / count for step in range(1, count)))

    def _own_bins(self, count: int) -> list[_Run]:
        """The values that get a bin to themselves, in order."""
        rows = len(self._values)
        step = max(rows // (2 * count), 1)
        probes = self._values[::step]
        # A value that holds 1/count of the rows covers two neighbouring probes.
        tied = probes[1:] * 0.5 - probes[:-1] * 0.5 <= 1e-6 * np.abs(probes[1:]) + 1e-9
        few = self._all_runs(count) if len(tied) - np.count_nonzero(tied) < count else None
        if few is None:
            runs = dict.fromkeys(self._run(int(probe) * step) for probe in np.flatnonzero(tied))
            few = [run for run in runs if len(run) * count >= rows]
        own: list[_Run] = []
        for run in few:
            if len(run) >= OWN_BIN_ROWS and self._may_show(run) and (not own or run.start >= own[-1].stop):
                own.append(run)
        return own

    def _all_runs(self, most: int) -> list[_Run] | None:
        runs = [self._run(0)]
        while runs[-1].stop < len(self._values):
            if len(runs) == most:
                return None
            runs.append(self._run(runs[-1].stop))
        return runs

    def _run(self, index: int) -> _Run:
        low, high = spellings(self._values.item(index), self._scale)
        return _Run(int(self._values.searchsorted(low)), int(self._values.searchsorted(high, "right")))

    def _place(self, target: float) -> Edge:
        """An edge at `target`, unless that is on a repeated value, or on one that may not be shown."""
        values = self._values
        upper = min(int(values.searchsorted(target)), len(values) - 1)
        nearest = upper - 1 if upper and target - values.item(upper - 1) < values.item(upper) - target else upper
        value = values.item(nearest)
        if abs(value - target) <= self._room(value):
            run = self._run(nearest)
            below = self._beside(run, above=False)
            is_on_repeated = len(run) > 1 and below.cut <= target < self._beside(run, above=True).cut
            is_on_value = abs(value - target) <= 1e-12 * abs(value)
            if (is_on_repeated or is_on_value) and not self._may_show(run):
                return self._in_gap_below(run)
            if is_on_repeated:
                return below
            if is_on_value:
                # On a lone value: keep its float32 copy in the same bin.
                return Edge(max(value - 6e-8 * abs(value), below.cut), value, value, exact=False)
        cut = spellings(target, self._scale)[0]
        return Edge(cut if upper == 0 or cut > values.item(upper - 1) else target, target, target, exact=False)

    def _in_gap_below(self, run: _Run) -> Edge:
        """A round edge that parts the baseline's rows just as one at the run's value would."""
        if not run.start:
            low = self.extent()[0]
            return Edge(low, low, low, exact=False)
        at = round_between(self._values.item(run.start - 1), self._values.item(run.start))
        return Edge(spellings(at, 0.0)[0], at, at, exact=False)

    def _beside(self, run: _Run, above: bool) -> Edge:
        """An edge clear of a value's other spellings and roundings, but less than halfway to its neighbour."""
        values = self._values
        end, neighbour = (run.stop - 1, run.stop) if above else (run.start, run.start - 1)
        value = values.item(end)
        gap = abs(values.item(neighbour) - value) if 0 <= neighbour < len(values) else math.inf
        room = max(min(tolerance(value), gap / 3), min(self._rounding, 0.49 * gap))
        cut = _finite(max(value + room, math.nextafter(value, math.inf)) if above else value - room)
        return Edge(cut, cut, _plain(values.item((run.start + run.stop) // 2)), above)


def _plain(value: float) -> float:
    """The shortest spelling of a value: 0.7 for float32's 0.699999988."""
    if float(f"{value:.6g}") == value:
        return value
    low, high = spellings(value, 0.0)
    return next((short for digits in (6, 7, 8) if low <= (short := float(f"{value:.{digits}g}")) <= high), value)


def as_shown(edges: Sequence[Edge]) -> tuple[ShownEdge, ...]:
    """The edges with the fewest digits that keep them apart."""
    distinct = len({edge.shown for edge in edges})
    for digits in (4, 6, 9, 12, 17):
        texts = [show(edge.shown, max(digits, 12) if edge.exact else digits) for edge in edges]
        if len(set(texts)) >= distinct:
            break
    return tuple(ShownEdge(text, edge.above) for edge, text in zip(edges, texts, strict=True))
