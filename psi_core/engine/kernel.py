"""The counting kernel: one batch of rows on given bins. Local runs, Spark and live events all count here."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import repeat
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from psi_core.columns.values import Categories, Numbers, UnusableTypeError, as_categories, as_numbers
from psi_core.errors import ColumnError
from psi_core.privacy import may_name, shape
from psi_core.stats.binning.bins import MISSING, Binning, Bins, CategoricalBins, NumericBins
from psi_core.stats.binning.categories import MISSING_MARKERS
from psi_core.stats.binning.numeric import usable_values
from psi_core.stats.outcomes.counts import RowOutcome
from psi_core.stats.profile import ALL_ROWS, TRACKED_OTHERS, Counts, Profile, segment_name, too_many_segments
from psi_core.stats.settings import MAX_SEGMENT_VALUES

_NO_SEGMENT = frozenset(("", *MISSING_MARKERS)) - {"NA"}
"""The values that go to the missing segment. NA does not, since it is usually North America."""
_OUTCOMES = {
    **dict.fromkeys(("1", "true", "yes"), RowOutcome.EVENT),
    **dict.fromkeys(("0", "false", "no"), RowOutcome.NON_EVENT),
    **dict.fromkeys(map(str.lower, ("", *MISSING_MARKERS)), RowOutcome.UNKNOWN),
}

_MANY_ROWS = 8_192
"""From here on, a quicker sort is worth its few extra steps."""
_MOST_TIED_CUTS = 30
"""Comparing every value with this many cuts takes about as long as sorting them."""


@dataclass(frozen=True)
class Split:
    """A batch's rows by one segment column."""

    codes: NDArray[np.intp]
    segments: list[str]
    rows: list[int]

    @cached_property
    def places(self) -> list[NDArray[np.intp]]:
        """The numbers of each segment's rows."""
        return np.split(self.codes.astype(np.uint8).argsort(kind="stable"), np.cumsum(self.rows)[:-1])


def count_batch(
    batch: pa.RecordBatch, binnings: Sequence[Binning], columns: Sequence[str] | None = None, *, rows: bool = True
) -> list[Profile]:
    """A profile per binning, decoding each column once. The binnings have the same segment columns.

    A caller that counts a batch a few `columns` at a time asks for `rows` once. Call `settled` on the final sum.
    """
    splits = split_batch(batch, binnings[0].segments, binnings[0].outcome)
    counts: list[dict[str, dict[str, Counts]]] = [{} for _ in binnings]
    unusable = {}
    wanted = set(batch.schema.names if columns is None else columns)
    for field, array in zip(batch.schema, batch.columns, strict=True):
        if (name := field.name) not in wanted:
            continue
        values = None
        for binning, found in zip(binnings, counts, strict=True):
            if bins := binning.columns.get(name):
                try:
                    values = values or decode(array, field, bins)
                except UnusableTypeError as error:
                    unusable[name] = str(error)
                    break
                # By outcome, only scores are wanted in each segment. The first split has all rows.
                is_score = isinstance(bins, NumericBins) and bins.is_summed
                wanted_splits = splits if is_score or binning.outcome is None else splits[:1]
                for segment, counted in count_values(values, bins, wanted_splits).items():
                    found.setdefault(segment, {})[name] = counted
    return [Profile(rows_by_segment(batch.num_rows, splits) if rows else {}, found, unusable) for found in counts]


def rows_by_segment(rows: int, splits: Sequence[Split]) -> dict[str, int]:
    return {ALL_ROWS: rows} | {name: n for split in splits for name, n in zip(split.segments, split.rows, strict=True)}


def split_batch(batch: pa.RecordBatch, segments: Sequence[str], outcome: str | None = None) -> list[Split]:
    """A segment column that is absent or unusable gives no segments, which the quality gate reports."""
    splits = []
    for column in segments:
        try:
            if column in batch.schema.names:
                splits.append(split_by(column, as_categories(batch.column(column))))
        except UnusableTypeError:
            continue
    if outcome is None:
        return splits
    values = batch.column(outcome) if outcome in batch.schema.names else pa.nulls(batch.num_rows)
    return by_outcome([whole(batch.num_rows), *splits], outcome, values)


def whole(rows: int) -> Split:
    """The split that puts every row in the one segment of all rows."""
    return Split(np.zeros(rows, np.intp), [ALL_ROWS], [rows])


def by_outcome(splits: Sequence[Split], column: str, values: pa.Array) -> list[Split]:
    """The same splits, with each segment parted by its rows' outcomes."""
    outcomes, parted = _outcome_numbers(column, values), []
    for split in splits:
        names = [outcome.within(segment) for segment in split.segments for outcome in RowOutcome]
        codes = split.codes * len(RowOutcome) + outcomes
        parted.append(Split(codes, names, np.bincount(codes, minlength=len(names)).tolist()))
    return parted


def _outcome_numbers(column: str, array: pa.Array) -> NDArray[np.intp]:
    """Each row's place in `RowOutcome`."""
    allowed = "Write an event as 1, true or yes, a non-event as 0, false or no, and leave an unknown outcome empty."
    try:
        values = as_categories(array)
    except UnusableTypeError as error:
        raise ColumnError(column, f'outcome column "{column}" holds {error}. {allowed}') from None
    rows = np.bincount(values.codes)
    numbers, used = np.zeros(len(rows), np.intp), np.flatnonzero(rows)
    for code, value in zip(used, values.names_of(used), strict=True):
        if not (outcome := _OUTCOMES.get(value.lower())):
            shown = f'"{value}"' if may_name(value, rows.item(code)) else f'a value shaped like "{shape(value)}"'
            raise ColumnError(column, f'outcome column "{column}" holds {shown}. {allowed}')
        numbers[code] = list(RowOutcome).index(outcome)
    by_row: NDArray[np.intp] = numbers[values.codes]
    return by_row


def split_by(column: str, values: Categories) -> Split:
    rows = np.bincount(values.codes)
    used = np.flatnonzero(rows)
    numbers: dict[str, int] = {}
    renumber = np.zeros(len(rows), np.intp)
    for code, value in zip(used, values.names_of(used), strict=True):
        segment = segment_name(column, MISSING if value in _NO_SEGMENT else value)
        renumber[code] = numbers.setdefault(segment, len(numbers))
        if len(numbers) > MAX_SEGMENT_VALUES:
            raise too_many_segments(column)
    return Split(renumber[values.codes], list(numbers), np.bincount(renumber[used], rows[used]).astype(int).tolist())


def decode(array: pa.Array, field: pa.Field, bins: Bins) -> Numbers | Categories:
    return as_numbers(array, field, bins.missing_values) if isinstance(bins, NumericBins) else as_categories(array)


def count_values(values: Numbers | Categories, bins: Bins, splits: Sequence[Split] = ()) -> dict[str, Counts]:
    """One column's counts by segment."""
    if isinstance(values, Numbers) and isinstance(bins, NumericBins):
        return _count_split_numbers(values, bins, splits) if splits else {ALL_ROWS: _count_numbers(values, bins)}
    assert isinstance(values, Categories)
    assert isinstance(bins, CategoricalBins)
    return count_categories(values, bins, splits)


def _count_numbers(numbers: Numbers, bins: NumericBins, places: NDArray[np.intp] | None = None) -> Counts:
    """Counts all rows, or those at `places`. Once they are sorted, the number of cuts hardly matters."""
    values, unreadable = numbers.values, numbers.unreadable
    if places is not None:
        values, unreadable = values.take(places), None if unreadable is None else unreadable[places]
    below = np.zeros(len(bins.grid) + 2, np.int64)
    if numbers.is_sorted or bins.is_summed or len(values) < _MANY_ROWS:
        values = values if numbers.is_sorted and places is None else np.sort(values)
        below[1:-1], present = values.searchsorted(bins.grid_array), int(values.searchsorted(np.nan))
    else:
        below[1:-1], present = rows_below(values, bins.grid_array)
    below[-1], total = present, _total(values, bins) if bins.is_summed else None
    not_numbers = 0 if unreadable is None else int(np.count_nonzero(unreadable))
    return bins.counts(below[1:] - below[:-1], len(values) - present, not_numbers, total)


def rows_below(values: NDArray[np.float64], cuts: NDArray[np.float64]) -> tuple[NDArray[np.intp], int]:
    """The exact rows below each cut, and the rows that are not NaN.

    It sorts float32 copies, which takes little over half the time. Rounding keeps the order, so only a cut that
    rounds to the same number as some value needs the values themselves.
    """
    with np.errstate(all="ignore"):
        rounded, rounded_cuts = values.astype(np.float32), cuts.astype(np.float32)
    rounded.sort()
    below = rounded.searchsorted(rounded_cuts)
    tied = np.flatnonzero(rounded.searchsorted(rounded_cuts, "right") > below)
    if len(tied) > _MOST_TIED_CUTS:
        below = np.sort(values).searchsorted(cuts)
    else:
        below[tied] = [np.count_nonzero(values < cut) for cut in cuts[tied]]
    return below, int(rounded.searchsorted(np.float32(np.nan)))


def _total(ordered: NDArray[np.float64], bins: NumericBins) -> float | None:
    with np.errstate(all="ignore"):
        total = float(usable_values(ordered, bins).sum())
    return total if math.isfinite(total) else None


def _count_split_numbers(numbers: Numbers, bins: NumericBins, splits: Sequence[Split]) -> dict[str, Counts]:
    found = {
        segment: _count_numbers(numbers, bins, places)
        for split in splits
        for segment, places in zip(split.segments, split.places, strict=True)
    }
    return found | {ALL_ROWS: reduce(add, map(found.__getitem__, splits[0].segments))} if found else {}


def _cross(split: Split, cells: NDArray[Any], width: int, weights: NDArray[Any] | None) -> NDArray[np.intp]:
    keys = split.codes * width
    keys += cells
    return np.bincount(keys, weights, len(split.segments) * width).astype(np.intp).reshape(-1, width)


def count_categories(
    values: Categories, bins: CategoricalBins, splits: Sequence[Split], weights: NDArray[Any] | None = None
) -> dict[str, Counts]:
    """Counts by segment. With `weights`, each value stands for so many rows, as a database's groups do."""
    rows = np.bincount(values.codes, weights)
    used = np.flatnonzero(rows)
    names = values.names_of(used)
    known = bins.as_known(names)
    counts, bin_numbers = _count_distinct(known, rows[used], bins)
    if known is not names:
        counts = replace(counts, respelt=_respelt(names, rows[used], bins))
    found = {ALL_ROWS: counts}
    if splits:
        # After the bins and the missing values, each of `others` has a cell of its own.
        width, own = len(bins.labels) + 1, {name: cell for cell, name in enumerate(counts.others)}
        own_cells = np.fromiter(map(own.get, known, repeat(-1)), np.intp, len(names))
        cell_by_code = np.zeros(len(rows), np.intp)
        cell_by_code[used] = np.where(own_cells < 0, bin_numbers, width + own_cells)
        cells, homes = cell_by_code[values.codes], [*range(width), *(bins.index.get(name, width - 2) for name in own)]
        for split in splits:
            for segment, line in zip(split.segments, _cross(split, cells, len(homes), weights), strict=True):
                *totals, missing = np.bincount(homes, line, width).astype(int).tolist()
                others = {name: held for name, held in zip(own, line[width:].tolist(), strict=True) if held}
                found[segment] = Counts(tuple(totals), missing, others=others)
    return found


def _respelt(names: Sequence[str], rows: NDArray[Any], bins: CategoricalBins) -> Counter[str]:
    found, spellings = Counter[str](), bins.spelt_anew(names)
    for at in np.flatnonzero(np.fromiter(map(spellings.__contains__, names), bool, len(names))).tolist():
        found[names[at]] += int(rows[at])
    return found


def _count_distinct(names: Sequence[str], rows: NDArray[Any], bins: CategoricalBins) -> tuple[Counts, NDArray[np.intp]]:
    """Counts from canonical values and the rows of each, and each value's bin."""
    other = len(bins.groups)
    bin_numbers = np.fromiter(map(bins.index.get, names, repeat(other)), np.intp, len(names))
    *totals, missing = np.bincount(bin_numbers, rows, other + 2).astype(int).tolist()
    unnamed = np.flatnonzero(np.array(bins.shared)[bin_numbers])
    if len(unnamed) > TRACKED_OTHERS:
        unnamed = unnamed[np.argpartition(rows[unnamed], -TRACKED_OTHERS)[-TRACKED_OTHERS:]]
    others: Counter[str] = Counter()
    for at in unnamed.tolist():
        others[names[at]] += int(rows[at])
    return Counts(tuple(totals), missing, others=others), bin_numbers
