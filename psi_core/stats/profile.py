"""Profiles: counts per bin. They add, so batches, threads and machines can count apart."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from operator import add, itemgetter

from psi_core.errors import ColumnError
from psi_core.privacy import FEWEST_ROWS, may_name, without_identifiers
from psi_core.stats.cells import Cells
from psi_core.stats.names import KnownValues
from psi_core.stats.settings import MAX_SEGMENT_VALUES

ALL_ROWS = ""
"""The segment that holds every row. The others are named by `segment_name`."""

MISSING = "(missing)"
OTHER = "(other)"

TRACKED_OTHERS = 1_000
COMMON_SHARE = 0.005


def segment_name(column: str, value: str) -> str:
    return f"{column}={value}"


def in_segment(name: str, segment: str) -> str:
    """Such as "age in channel=app". Either may be empty."""
    return " in ".join(filter(None, (name, segment)))


def is_segment_of(segment: str, column: str) -> bool:
    return segment.startswith(segment_name(column, ""))


def segment_value(segment: str, column: str) -> str:
    return segment.removeprefix(segment_name(column, ""))


def is_small_segment(segment: str, rows: int) -> bool:
    """Whether a segment's bins would show single customers."""
    return segment != ALL_ROWS and rows < FEWEST_ROWS


def too_many_segments(column: str) -> ColumnError:
    return ColumnError(
        column,
        f'segment column "{column}" has more than {MAX_SEGMENT_VALUES} values, which is the limit. '
        "Group its values in the source, or monitor it as a feature.",
    )


def common_rows(rows: int) -> float:
    """How many of `rows` a value in a shared bin needs for its name to be kept. A rarer one could be a person's."""
    return max(FEWEST_ROWS, COMMON_SHARE * rows)


@dataclass(frozen=True)
class Counts:
    """One column in one segment. Each row is in exactly one of `bins` or in `missing`."""

    bins: tuple[int, ...]
    missing: int = 0
    unreadable: int = 0
    """Those of the missing rows that held something which is not a number."""
    outside: int = 0
    """Those of the binned rows that lie outside the baseline's range."""
    others: Mapping[str, int] = field(default_factory=dict)
    """The most frequent of the values that share a bin: a group, or `other`."""
    cells: Cells | None = None
    """A numeric column's fine counts, of which `bins` is a view. None in what 0.1.0 stored, and in live counts."""
    total: float | None = field(default=None, compare=False)
    """The sum of a score's finite values in `cells`. Its last digits depend on the order of adding."""
    respelt: Mapping[str, int] = field(default_factory=dict)
    """The rows of each new spelling that was counted as a known value. Segments have none."""

    @property
    def rows(self) -> int:
        return sum(self.bins) + self.missing

    @property
    def with_missing(self) -> tuple[int, ...]:
        """The rows in each bin, and then the missing rows."""
        return *self.bins, self.missing

    def __add__(self, more: Counts) -> Counts:
        if not any(more.bins) or not any(self.bins):
            cells, total = next((side.cells, side.total) for side in (self, more) if any(side.bins) or side is more)
        else:
            cells = self.cells + more.cells if self.cells and more.cells else None
            total = None if self.total is None or more.total is None else self.total + more.total
        return Counts(
            tuple(map(add, self.bins, more.bins, strict=True)),
            self.missing + more.missing,
            self.unreadable + more.unreadable,
            self.outside + more.outside,
            _most_frequent(self.others, more.others),
            cells,
            total,
            _most_frequent(self.respelt, more.respelt),
        )


def _most_frequent(some: Mapping[str, int], more: Mapping[str, int]) -> Mapping[str, int]:
    if not (some and more):
        return some or more
    both = {**some, **{value: rows + some.get(value, 0) for value, rows in more.items()}}
    return dict(sorted(both.items(), key=itemgetter(1), reverse=True)[:TRACKED_OTHERS])


@dataclass(frozen=True)
class Profile:
    rows: Mapping[str, int] = field(default_factory=dict)
    """Rows by segment."""
    counts: Mapping[str, Mapping[str, Counts]] = field(default_factory=dict)
    """Counts by segment, then by column. A column that the snapshot lacks is in none, and a small segment has none."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Columns that arrived in a type that cannot be counted, with that type."""
    undated: int = 0
    """Rows of the source whose time is empty or unreadable, which belong to no period."""
    days: tuple[date, date] | None = None
    """The first and last day with a row, or that the rows' paths or queries stand for."""
    rows_by_day: Mapping[date, int] = field(default_factory=dict)
    """The rows of each day that has any, in the monitor's zone. Empty where rows have no day of their own."""
    column_names: tuple[str, ...] | None = field(default=None, compare=False)
    """Every column of the snapshot, counted or not, where that is known."""

    @property
    def total_rows(self) -> int:
        return self.rows.get(ALL_ROWS, 0)

    def column(self, name: str, segment: str = ALL_ROWS) -> Counts | None:
        return self.counts.get(segment, {}).get(name)

    def segments(self, column: str) -> list[str]:
        return [segment for segment in self.rows if is_segment_of(segment, column)]

    def settled(self) -> Profile:
        """The profile once every batch is in.

        Rows from files that lacked a column count as missing there, and the names of rare values are forgotten.
        """
        whole = {name: counts for name, counts in self.counts.get(ALL_ROWS, {}).items() if name not in self.unusable}
        named = {name: _common(counts.others, self.total_rows) for name, counts in sorted(whole.items())}
        counts = {
            segment: {
                name: _settled(self.column(name, segment) or Counts((0,) * len(whole[name].bins)), rows, values)
                for name, values in named.items()
            }
            for segment, rows in sorted(self.rows.items())
        }
        by_day = self.rows_by_day if sum(self.rows_by_day.values()) == self.total_rows else {}
        return replace(self, rows=dict(sorted(self.rows.items())), counts=counts, rows_by_day=by_day)

    def private(self, columns: Sequence[str], known: Collection[str]) -> Profile:
        """A settled profile as it may be stored and shown. `columns` are the segment columns.

        Segments that are not `known` and may not be named become one, `(other)`. A small one keeps only its row count.
        """
        if not columns:
            return self
        pooled = self.renamed(self.private_names(columns, known))
        segments = sorted(pooled.rows)
        counts = {name: pooled.counts[name] for name in segments if not is_small_segment(name, pooled.rows[name])}
        return replace(self, rows={name: pooled.rows[name] for name in segments}, counts=counts)

    def renamed(self, names: Mapping[str, str]) -> Profile:
        """The same rows under other segment names. Segments that get the same name are added up."""
        total = sum_of(
            Profile({(name := names.get(segment, segment)): rows}, {name: self.counts.get(segment, {})})
            for segment, rows in self.rows.items()
        )
        return replace(self, rows=total.rows, counts=total.counts)

    def private_names(self, columns: Sequence[str], known: Collection[str]) -> dict[str, str]:
        """The name under which each segment may be shown. A rare spelling of a value takes that value's name."""
        names = {ALL_ROWS: ALL_ROWS}
        for column in columns:
            rows = {segment_value(segment, column): self.rows[segment] for segment in self.segments(column)}
            usual = [segment_value(segment, column) for segment in known if is_segment_of(segment, column)]
            named = [value for value in rows if value in usual or value == MISSING or may_name(value, rows[value])]
            shown = dict(zip(named, named, strict=True))
            for values in usual, named:
                shown = KnownValues.apart(values).spelt_anew(list(rows)) | shown
            names |= {segment_name(column, value): segment_name(column, shown.get(value, OTHER)) for value in rows}
        return names


def _common(others: Mapping[str, int], rows: int) -> list[str]:
    least = common_rows(rows)
    return [value for value, held in others.items() if held >= least]


def _settled(counts: Counts, rows: int, named: Sequence[str]) -> Counts:
    if counts.rows == rows and not (counts.others or counts.total or counts.respelt):
        return counts
    others = without_identifiers({value: counts.others[value] for value in named if value in counts.others})
    total = counts.total and float(f"{counts.total:.9g}")
    respelt = {value: held for value, held in sorted(counts.respelt.items()) if may_name(value, held)}
    return replace(counts, missing=counts.missing + rows - counts.rows, others=others, total=total, respelt=respelt)


class ProfileSum:
    """Adds profiles in place, so that a wide one is not copied for every batch."""

    def __init__(self, segments: Iterable[str] = ()) -> None:
        self._segments = tuple(segments)
        self._rows: Counter[str] = Counter()
        self._counts: dict[str, dict[str, Counts]] = {}
        self._unusable: dict[str, str] = {}
        self._undated = 0
        self._days: tuple[date, date] | None = None
        self._rows_by_day: Counter[date] = Counter()

    def add(self, profile: Profile) -> None:
        self._rows.update(profile.rows)
        for segment, columns in profile.counts.items():
            totals = self._counts.setdefault(segment, {})
            for name, counts in columns.items():
                totals[name] = totals[name] + counts if name in totals else counts
        self._unusable |= profile.unusable
        self._undated += profile.undated
        self._rows_by_day.update(profile.rows_by_day)
        if days := (*(profile.days or ()), *profile.rows_by_day, *(self._days or ())):
            self._days = min(days), max(days)
        for column in self._segments if profile.rows else ():
            if sum(is_segment_of(segment, column) for segment in self._rows) > MAX_SEGMENT_VALUES:
                raise too_many_segments(column)

    @property
    def total(self) -> Profile:
        by_day = dict(sorted(self._rows_by_day.items()))
        return Profile(dict(self._rows), self._counts, self._unusable, self._undated, self._days, by_day)


def sum_of(profiles: Iterable[Profile]) -> Profile:
    total = ProfileSum()
    for profile in profiles:
        total.add(profile)
    return total.total
