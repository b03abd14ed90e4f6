"""Bins as plain data: the one definition that every engine counts on."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse, pairwise
from operator import sub
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psi_core.privacy import is_named_as_identifiers, may_name, shape
from psi_core.stats.binning.categories import MISSING_MARKERS, without_nul
from psi_core.stats.binning.rounding import rounding_room, show, spellings, tolerance
from psi_core.stats.cells import Cells, Floats
from psi_core.stats.names import KnownValues
from psi_core.stats.profile import MISSING as MISSING
from psi_core.stats.profile import OTHER as OTHER
from psi_core.stats.profile import Counts
from psi_core.stats.settings import Closed, Kind


@dataclass(frozen=True)
class ShownEdge:
    """An edge as people read it."""

    text: str
    is_in_bin_below: bool


def _hold_one_value(lower: ShownEdge, upper: ShownEdge) -> bool:
    return lower.text == upper.text and upper.is_in_bin_below and not lower.is_in_bin_below


def _range_label(lower: ShownEdge | None, upper: ShownEdge | None) -> str:
    if lower and upper:
        if _hold_one_value(lower, upper):
            return f"= {lower.text}"
        return (
            f"{'(' if lower.is_in_bin_below else '['}{lower.text}, {upper.text}{']' if upper.is_in_bin_below else ')'}"
        )
    if lower:
        return f"{'>' if lower.is_in_bin_below else '>='} {lower.text}"
    return f"{'<=' if upper.is_in_bin_below else '<'} {upper.text}" if upper else "of any size"


@dataclass(frozen=True)
class NumericBins:
    """Ranges that cover the whole line, then one bin per special value.

    A value is below edge i if it is `< cuts[i]`. A cut differs from its edge by rounding error at most, and so
    takes in the edge's other spellings and the side on which bins are closed.
    """

    edges: tuple[float, ...]
    cuts: tuple[float, ...]
    shown_edges: tuple[ShownEdge, ...]
    nominal: int
    """The number of bins that the default thresholds follow."""
    closed: Closed = "left"
    special_values: tuple[float, ...] = ()
    missing_values: tuple[str, ...] = ()
    extent: tuple[float, float] | None = None
    """The baseline's range, rounded outwards and with its tolerance."""
    kind: Literal[Kind.NUMERIC] = Kind.NUMERIC
    fine_cuts: tuple[float, ...] = ()
    """Further cuts to count on, for whatever is later asked of the counts."""
    is_summed: bool = False
    """Whether the values are added up too, as a score's are."""

    @cached_property
    def range_labels(self) -> tuple[str, ...]:
        if not self.shown_edges:
            return ("any value",)
        return tuple(_range_label(lower, upper) for lower, upper in pairwise([None, *self.shown_edges, None]))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self.range_labels + tuple(f"= {show(value)}" for value in self.special_values)

    def bounds(self, index: int) -> tuple[float | None, float | None]:
        if index > len(self.edges):
            value = self.special_values[index - len(self.range_labels)]
            return value, value
        return self.edges[index - 1] if index else None, self.edges[index] if index < len(self.edges) else None

    @cached_property
    def single_values(self) -> dict[str, str]:
        """By label, the value of each bin that holds only one."""
        pairs = zip(self.range_labels[1:], pairwise(self.shown_edges), strict=False)
        own = {label: lower.text for label, (lower, upper) in pairs if _hold_one_value(lower, upper)}
        special = zip(self.labels[len(self.range_labels) :], map(show, self.special_values), strict=True)
        return own | dict(special)

    def exact_edges(self) -> list[tuple[float, bool]]:
        """Each edge unrounded, or the repeated value beside it, and whether a value on it is in the bin below."""
        found = []
        for edge, cut, shown in zip(self.edges, self.cuts, self.shown_edges, strict=True):
            value = float(shown.text)
            is_beside_value = edge == cut and abs(edge - value) <= 2 * tolerance(value)
            found.append((value if is_beside_value else edge, shown.is_in_bin_below))
        return found

    def label_between(self, lower: float | None, upper: float | None) -> str:
        """The label of the range from one edge to a later one. None is an open end."""
        shown: dict[float | None, ShownEdge] = dict(zip(self.edges, self.shown_edges, strict=True))
        return _range_label(shown.get(lower), shown.get(upper))

    @cached_property
    def grid(self) -> tuple[float, ...]:
        """Every cut that an engine compares with: fine cuts, edges, the extent, and both sides of values set aside."""
        sides = [side for low, high, _ in self.set_aside for side in (low, high)]
        return tuple(sorted({*self.fine_cuts, *self.cuts, *sides, *(self.extent or ())}))

    @cached_property
    def grid_array(self) -> Floats:
        return np.frombuffer(self._packed_grid, "<f8")

    def counts(self, cells: ArrayLike, missing: int, unreadable: int = 0, total: float | None = None) -> Counts:
        """Counts from the rows in each cell of the grid: cell i holds `grid[i - 1] <= x < grid[i]`.

        `missing` is the rows that are in no cell, the unreadable ones among them.
        """
        rows, special = np.array(cells, "<i8"), [0] * (len(self.special_values) + 1)
        for low, high, index in self.set_aside:
            aside = rows[bisect_right(self.grid, low) : bisect_right(self.grid, high)]
            special[index] += int(aside.sum())
            aside[:] = 0
        ranges, outside = self._in_ranges(rows, self._starts_in_grid)
        fine = Cells(self._packed_grid, rows.tobytes())
        return Counts((*ranges, *special[:-1]), missing + special[-1], unreadable, outside, {}, fine, total)

    def view(self, counts: Counts) -> Counts:
        """Counts that were made for other edges of the same column, on these."""
        cells = counts.cells or self.cells_of(counts)
        ranges, outside = self._in_ranges(cells.rows, self._starts(cells.cuts))
        special = counts.bins[len(counts.bins) - len(self.special_values) :]
        return replace(counts, bins=(*ranges, *special), outside=outside)

    def cells_of(self, counts: Counts) -> Cells:
        """Fine counts on just this grid. A column without values has none of its own."""
        if counts.cells and counts.cells.packed_cuts == self._packed_grid:
            return counts.cells
        return counts.cells.on(self.grid) if counts.cells else Cells.of(self.grid, [0] * (len(self.grid) + 1))

    def hides_spread(self, baseline: Counts) -> bool:
        """Whether the baseline's values differ and yet share one range, as when edges are on another scale."""
        if self.extent is None or sum(map(bool, baseline.bins[: len(self.range_labels)])) != 1:
            return False
        return self.extent[1] - self.extent[0] > 3 * tolerance(self.extent[1])

    @cached_property
    def set_aside(self) -> list[tuple[float, float, int]]:
        """The two cuts around each missing or special value, and its place in `special_values`: -1 for missing."""
        missing = [(value, -1) for value in finite_numbers(self.missing_values)]
        special = [(value, index) for index, value in enumerate(self.special_values)]
        return [(*value_cuts(value), index) for value, index in missing + special]

    @cached_property
    def _packed_grid(self) -> bytes:
        return np.array(self.grid, "<f8").tobytes()

    @cached_property
    def _starts_in_grid(self) -> NDArray[np.intp]:
        return self._starts(self.grid_array)

    def _starts(self, grid: Floats) -> NDArray[np.intp]:
        """The last cell below each edge, and then below each end of the extent."""
        return grid.searchsorted((*self.cuts, *(self.extent or ())))

    def _in_ranges(self, rows: NDArray[np.int64], starts: NDArray[np.intp]) -> tuple[list[int], int]:
        """The rows in each range, and those outside the extent."""
        running = rows.cumsum()
        below, held = running[starts].tolist(), running.item(-1)
        outside = held - below.pop() + below.pop() if self.extent else 0
        return list(map(sub, [*below, held], [0, *below], strict=True)), outside


@dataclass(frozen=True)
class CategoricalBins:
    """A bin per group of values, then one for all other values. Values are canonical text (`categories.canonical`)."""

    groups: tuple[tuple[str, ...], ...]
    group_labels: tuple[str, ...]
    nominal: int
    missing_values: tuple[str, ...] = ()
    kind: Literal[Kind.CATEGORICAL] = Kind.CATEGORICAL
    screened: bool = False
    """Whether its fit followed the privacy rules, as those of 0.1.0 did not."""
    joins_spellings: bool = False
    """Whether a new spelling is counted as its known value. A baseline from 0.1.0 was not counted so."""

    @property
    def labels(self) -> tuple[str, ...]:
        return (*map(without_nul, self.group_labels), OTHER)

    def bounds(self, index: int) -> tuple[None, None]:
        return None, None

    @cached_property
    def shared(self) -> tuple[bool, ...]:
        """For each bin and then missing, whether its count may be of several values."""
        return (*(len(group) > 1 for group in self.groups), True, False)

    def is_shared(self, value: str) -> bool:
        """Whether a value has no bin to itself."""
        return self.shared[self.index.get(value, len(self.groups))]

    @cached_property
    def index(self) -> dict[str, int]:
        """Each known value's bin; the index past the last bin means missing."""
        index = {without_nul(value): number for number, group in enumerate(self.groups) for value in group}
        # A flag may arrive as a boolean in one period and as 0 and 1 in the next.
        for spelt, twins in ((("false", "true"), ("0", "1")), (("0", "1"), ("false", "true"))):
            if index.keys() <= set(spelt):
                index |= {twin: index[value] for value, twin in zip(spelt, twins, strict=True) if value in index}
        return index | dict.fromkeys(self.missing_values, len(self.labels))

    def view(self, counts: Counts) -> Counts:
        """Counts that were made before values in `(other)` got the last of these bins, on all of them."""
        others = dict(counts.others)
        *kept, rest = counts.bins
        new = [others.pop(value, 0) for (value,) in self.groups[len(kept) :]]
        return replace(counts, bins=(*kept, *new, rest - sum(new)), others=others)

    def masked(self, column: str, baseline: Counts) -> CategoricalBins:
        """The same bins, with a shape for each label that may not be shown."""
        is_personal = is_named_as_identifiers(column, sum(map(len, self.groups)))
        labels = [
            label if not is_personal and all(may_name(value, rows) for value in group) else f"{shape(label)} #{number}"
            for number, (label, group, rows) in enumerate(
                zip(self.group_labels, self.groups, baseline.bins, strict=False), 1
            )
        ]
        return replace(self, group_labels=tuple(labels))

    def as_known(self, values: Sequence[str]) -> Sequence[str]:
        """Replaces each value that differs from a known one only in spelling or by rounding with the known one."""
        if spellings := self.spelt_anew(values):
            values = [spellings.get(value, value) for value in values]
        return list(map(self._unrounded, values)) if self._room else values

    def spelt_anew(self, values: Iterable[str]) -> dict[str, str]:
        """The known value for each of these that is counted as a new spelling."""
        new = list(filterfalse(self.index.__contains__, values)) if self.joins_spellings else []
        return self._known.spelt_anew(new) if new else {}

    @cached_property
    def _known(self) -> KnownValues:
        """Without the exports' markers, since Na and Nan may be names."""
        markers = set(self.missing_values).intersection(MISSING_MARKERS)
        return KnownValues({without_nul(value): at for value, at in self.index.items() if value not in markers})

    def _unrounded(self, value: str) -> str:
        if value in self.index or not (number := finite_numbers([value])):
            return value
        at = bisect_right(self._numbers, (number[0], ""))
        distance, nearest = min(
            (abs(known - number[0]), name) for known, name in self._numbers[max(at - 1, 0) : at + 1]
        )
        return nearest if distance <= self._room else value

    @cached_property
    def _numbers(self) -> list[tuple[float, str]]:
        return sorted((number, value) for group in self.groups for value in group for number in finite_numbers([value]))

    @cached_property
    def _room(self) -> float:
        return rounding_room([number for number, _ in self._numbers])


Bins = NumericBins | CategoricalBins


@dataclass(frozen=True)
class Binning:
    """What an engine is asked to count."""

    columns: Mapping[str, Bins]
    segments: tuple[str, ...] = ()
    known_segments: tuple[str, ...] = ()
    """The baseline's segments, which keep their names however few rows they have."""
    outcome: str | None = None
    """With this column, all rows and each segment's are counted by outcome, under the names that `RowOutcome` gives."""

    @property
    def splitting(self) -> tuple[str, ...]:
        """The columns that the rows are split by."""
        return (*self.segments, self.outcome) if self.outcome else self.segments


def value_cuts(value: float) -> tuple[float, float]:
    """Two cuts that hold every spelling of `value` between them."""
    low, high = spellings(value)
    return low, math.nextafter(high, math.inf)


def finite_numbers(words: Sequence[str]) -> list[float]:
    numbers = []
    for word in words:
        try:
            numbers.append(float(word))
        except ValueError:
            continue
    return [number for number in numbers if math.isfinite(number)]
