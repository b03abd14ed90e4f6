"""Fitting numeric bins to counts on a fine grid, without the rows."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from psi_core.stats.binning.bins import NumericBins
from psi_core.stats.binning.numeric import Edge, as_shown
from psi_core.stats.binning.rounding import tolerance
from psi_core.stats.cells import Cells, is_single_value, round_within
from psi_core.stats.constants import EDGE_ERROR, OWN_BIN_ROWS
from psi_core.stats.settings import BinSettings, Strategy


def fit_to_cells(cells: Cells, counted_on: NumericBins, settings: BinSettings, rows: int) -> tuple[NumericBins, bool]:
    """New bins whose edges are cuts of the grid, and whether each is close enough to the quantile that it stands for.

    Cut i is the upper end of cell i. `rows` counts missing values too.
    """
    held = np.flatnonzero(cells.rows)
    is_bounded = len(held) and held[0] > 0 and held[-1] < len(cells.cuts)
    extent = (cells.cuts.item(held[0] - 1), cells.cuts.item(held[-1])) if is_bounded else None
    bins = replace(counted_on, extent=extent, fine_cuts=counted_on.grid)
    if settings.edges or not len(held):
        return bins, True
    grid, count = _Grid(cells, counted_on), settings.bin_count(rows)
    own = grid.own_bins(count)
    if settings.quantiles:
        chosen = grid.nearest(cells.rows, settings.quantiles)
    elif settings.binning is Strategy.EQUAL_WIDTH:
        chosen = grid.equal_widths(settings.clip, count)
    else:
        chosen = grid.equal_frequencies(own, count)
    edges = [grid.edge(cut) for cut in sorted({cut for cut, _ in chosen}.union(*map(grid.around, own)))]
    fitted = replace(
        bins,
        edges=tuple(edge.at for edge in edges),
        cuts=tuple(edge.cut for edge in edges),
        shown_edges=as_shown(edges),
        nominal=len(settings.quantiles) + 1 if settings.quantiles else count,
    )
    return fitted, all(rows_off <= max(EDGE_ERROR * cells.rows.sum(), 1) for _, rows_off in chosen)


class _Grid:
    """Methods that choose an edge give its cut's number, and by how many rows it may miss its mark."""

    def __init__(self, cells: Cells, counted_on: NumericBins) -> None:
        self._cells, self._rows, self._cuts = cells, cells.rows, cells.cuts
        self._is_single = np.concatenate([[False], is_single_value(self._cuts[:-1], self._cuts[1:]), [False]])
        # The development baseline's own edges leave a WOE value room to be rounded, so they are used where they serve.
        given = zip(counted_on.cuts, counted_on.edges, counted_on.shown_edges, strict=True)
        self._given = {
            int(self._cuts.searchsorted(cut)): Edge(cut, at, float(shown.text), shown.is_in_bin_below)
            for cut, at, shown in given
        }
        self._below = self._rows.cumsum()

    def own_bins(self, count: int) -> list[int]:
        """The cells of the values that get a bin to themselves."""
        rows = self._rows * self._is_single
        has_few_values = np.count_nonzero(self._rows) <= count
        least = OWN_BIN_ROWS if has_few_values else max(OWN_BIN_ROWS, self._rows.sum() / count)
        return list(np.flatnonzero(rows >= least).tolist())

    def around(self, cell: int) -> tuple[int, int]:
        return self._edge_beside(cell, above=False), self._edge_beside(cell, above=True)

    def equal_frequencies(self, own: Sequence[int], count: int) -> list[tuple[int, float]]:
        rest = self._rows.copy()
        rest[list(own)] = 0
        if own:  # However few the other rows are beside a mass of zeros, they keep enough bins to show a shift.
            count = min(max(count - len(own), count // 2), int(rest.sum()) // OWN_BIN_ROWS)
        return self.nearest(rest, [step / count for step in range(1, count)])

    def equal_widths(self, clip: tuple[float, float], count: int) -> list[tuple[int, float]]:
        ends = self.nearest(self._rows, clip)
        targets = np.linspace(self._cuts[ends[0][0]], self._cuts[ends[1][0]], count + 1)[1:-1]
        cuts = np.abs(self._cuts - targets[:, None]).argmin(axis=1).tolist()
        cells = self._cuts.searchsorted(targets, "right")
        rows_off = (self._rows * ~self._is_single)[cells] / 2
        return list(zip(cuts, np.maximum(rows_off, max(ends[0][1], ends[1][1])).tolist(), strict=True))

    def nearest(self, rows: NDArray[np.int64], shares: Sequence[float]) -> list[tuple[int, float]]:
        """The cut nearest to each quantile of `rows`. A quantile that is a repeated value gets the cut below it."""
        below = [0, *rows.cumsum().tolist()]
        return [self._nearest(below, min(max(share * below[-1], 0.5), below[-1] - 0.5)) for share in shares]

    def _nearest(self, below: Sequence[int], wanted: float) -> tuple[int, float]:
        """`below` has the rows below each cell, and then all of them."""
        cell = bisect_right(below, wanted, 1) - 1
        if self._is_single[cell]:
            return self.around(cell)[0], 0.0
        sides = [(cell - 1, wanted - below[cell]), (cell, below[cell + 1] - wanted)]
        return min((side for side in sides if 0 <= side[0] < len(self._cuts)), key=lambda side: side[1])

    def edge(self, number: int) -> Edge:
        if given := self._given.get(number):
            return given
        cut = self._cuts.item(number)
        is_above_value = bool(self._is_single[number])
        if is_above_value or self._is_single[number + 1]:
            other = self._cuts.item(number + (-1 if is_above_value else 1))
            shown = round_within(cut / 2 + other / 2, abs(cut - other) / 10)
        else:
            gap = self._cuts.item(number + 1) - cut if number + 1 < len(self._cuts) else np.inf
            shown = round_within(cut, min(1.01 * tolerance(cut), gap / 4))
        return Edge(cut, cut, shown, is_above_value)

    def _edge_beside(self, cell: int, above: bool) -> int:
        """The cut on one side of a single value: the development baseline's edge there, if it parts the rows alike."""
        low, high, cut = self._cuts.item(cell - 1), self._cuts.item(cell), cell if above else cell - 1
        alike = (
            number
            for number, edge in self._given.items()
            if low <= edge.shown < high and edge.above == above and self._below[number] == self._below[cut]
        )
        return next(alike, cut)
