"""The quotes of a CSV file: which of them enclose a cell, and whether a stray one has swallowed rows."""

import csv
import re
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
_NUMERIC_CELL = re.compile(r"[\d\s.,:/+TZ-]*\d[\d\s.,:/+TZ-]*")
"""A number, date or time. Lines that have one in the same column are likely rows."""
_MOST = 0.8
"""The share of a cell's lines that must look like rows. A swallowed row may be faulty too."""
_BEYOND_CHANCE = 8
"""An address may hold a few separators just where a row would. It does not hold this many."""
_RARE = 0.1
"""A column with several lines in a larger share of its cells is meant to have them."""


class _Likeness(Enum):
    """How much the lines of a cell are like rows."""

    NONE = auto()
    IN_SHAPE = auto()
    SURE = auto()


def enclosing_quotes(data: bytes | pa.Buffer, separator: str) -> NDArray[np.intp]:
    """Where quoted cells open and close. A quote inside a cell that is not quoted, as in 5" disk, is text."""
    codes = np.frombuffer(data, np.uint8)
    if not len(quotes := np.flatnonzero(codes == _QUOTE)):
        return quotes
    may_open = _ends_cell(codes[quotes - 1], separator) | (quotes == 0)
    doubled = np.diff(quotes, prepend=-2) == 1
    if (may_open | doubled)[::2].all():
        return quotes
    kept: list[int] = []
    for quote, opens in zip(quotes.tolist(), may_open.tolist(), strict=True):
        if len(kept) % 2 or opens or (kept and kept[-1] == quote - 1):
            kept.append(quote)
    return np.array(kept, np.intp)


def stray_quote(data: pa.Buffer, separator: str, width: int, rows: int) -> int | None:
    """Where a quote opens a cell whose lines are really rows. The data was read as `rows` of `width` cells."""
    codes = np.frombuffer(data, np.uint8)
    breaks = codes == _NEWLINE
    breaks = breaks if breaks.any() else codes == _RETURN
    if np.count_nonzero(breaks[:-1]) < rows or not len(quotes := enclosing_quotes(data, separator)):
        return None
    apart = quotes[2::2] != quotes[1:-1:2] + 1  # Two quotes together are one quote of the cell's text.
    opens, closes = quotes[::2][np.append(True, apart)], quotes[1::2][np.append(apart, True)]

    def inside(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        places = np.flatnonzero(flags)
        return np.asarray(places.searchsorted(closes) - places.searchsorted(opens))

    lines, separators = inside(breaks), inside(codes == ord(separator))
    following = np.append(codes, np.uint8(_NEWLINE))[closes + 1]
    # Text straight after the closing quote shows that it was meant to open another cell.
    misclosed = ~_ends_cell(following, separator) & (following != ord(" "))
    suspects = np.flatnonzero((lines > 0) & (misclosed | (separators >= (width - 1) * lines / 3)))
    line_ends = np.concatenate([[-1], np.flatnonzero(breaks), [len(codes)]])
    doubtful = []
    for cell in suspects.tolist():
        start, end = line_ends[line_ends.searchsorted(opens[cell]) - 1], line_ends[line_ends.searchsorted(closes[cell])]
        before, after = codes[start + 1 : opens[cell]].tobytes(), codes[opens[cell] + 1 : end].tobytes()
        likeness = _Likeness.SURE if misclosed[cell] else _likeness(before, after, separator, width)
        if likeness is _Likeness.SURE:
            return int(opens[cell])
        doubtful += [int(opens[cell])] * (likeness is _Likeness.IN_SHAPE)
    # Where other cells have several lines too, one of them may have the shape of rows by chance.
    return doubtful[0] if 0 < len(doubtful) == np.count_nonzero(lines) <= max(1, _RARE * rows) else None


def _ends_cell(codes: NDArray[np.uint8], separator: str) -> NDArray[np.bool_]:
    ends: NDArray[np.bool_] = (codes == ord(separator)) | (codes == _NEWLINE) | (codes == _RETURN)
    return ends


def _likeness(before: bytes, after: bytes, separator: str, width: int) -> _Likeness:
    """Whether the lines on both sides of a quote are whole rows without it."""

    def cells(line: bytes) -> list[str]:
        return next(csv.reader([line[: csv.field_size_limit()].decode(errors="replace")], delimiter=separator), [])

    first, *others = [cells(line) for line in (before + after).splitlines() if line] or [[]]
    whole = [row for row in others if len(row) == width]
    if len(first) != width or not whole or len(whole) < _MOST * len(others):
        return _Likeness.NONE
    if len(whole) * max(width - 1, 1) >= _BEYOND_CHANCE:
        return _Likeness.SURE
    if width == 1 or any(cell.startswith(" ") for row in (first, *whole) for cell in row[1:]):
        return _Likeness.NONE  # People type a space after a comma, and exports do not.
    column = max(len(cells(before)) - 1, 0)

    def numeric_places(row: Sequence[str]) -> set[int]:
        return {place for place, text in enumerate(row) if place != column and _NUMERIC_CELL.fullmatch(text)}

    are_alike = all(numeric_places(row) & numeric_places(first) for row in whole)
    return _Likeness.SURE if are_alike else _Likeness.IN_SHAPE
