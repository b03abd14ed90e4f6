"""Seeded samples of a baseline's rows."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from psi_core.sources.base import Part
from psi_core.sources.packing import packed
from psi_core.sources.spans import keep_rows
from psi_core.stats.cells import Floats

_LEARNING_ROWS, _LEARNING_CELLS = 25_000, 25_000_000
"""Points are learnt from so many rows, and from fewer in a wide table. More would add time and little accuracy."""
_SLACK = 1.2
_UNPACKED_CELLS = 2_000_000


def sample_in_one_pass(
    parts: Iterable[Part], most: int, spool: Callable[[Part], Part] | None = None
) -> tuple[list[Part], int]:
    """The parts, or a sample of about `most` rows if they have more, and how many rows they have.

    Each row draws a number, and stays while that is under the share of the rows so far that can be kept.
    If there are more than `most` rows, every part goes through `spool` before it loses any.
    """
    random = np.random.default_rng(0)
    held: list[tuple[Part, Floats]] = []
    rows = rows_when_thinned = 0
    for part in parts:
        if spool and rows <= most < rows + part.rows:
            for at, (earlier, draws) in enumerate(held):
                held[at] = packed(spool(earlier)), draws
        rows += part.rows
        whole = spool(part) if spool and rows > most else part
        is_large = rows * len(part.schema) > _UNPACKED_CELLS
        held.append((packed(whole) if is_large else whole, random.random(part.rows)))
        if rows > _SLACK * max(most, rows_when_thinned):
            held, rows_when_thinned = _thinned(held, most / rows), rows
        elif rows_when_thinned:
            held += _thinned([held.pop()], most / rows)
    if rows > most:
        held = _thinned(held, most / rows)
    pa.default_memory_pool().release_unused()  # What parsing used would lie idle while NumPy sorts.
    return [part for part, _ in held], rows


def _thinned(held: list[tuple[Part, Floats]], share: float) -> list[tuple[Part, Floats]]:
    """Empties `held` as it goes, so that the rows are never in memory twice."""
    kept = []
    while held:
        part, draws = held.pop()
        if len(rows := np.flatnonzero(draws < share)):
            kept.append((packed(keep_rows(part, rows)), draws[rows]))
    return kept[::-1]


def rows_to_learn_from(rows: int, columns: int) -> NDArray[np.intp]:
    """Their numbers, in order."""
    wanted = min(rows, _LEARNING_ROWS, _LEARNING_CELLS // columns)
    return np.sort(np.random.default_rng(0).choice(rows, wanted, replace=False, shuffle=False))
