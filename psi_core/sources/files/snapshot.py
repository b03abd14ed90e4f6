"""A snapshot of files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from hashlib import sha256
from itertools import groupby

from psi_core.columns.days import EARLIEST, LATEST
from psi_core.periods import Period
from psi_core.sources.base import Part
from psi_core.sources.files.data_file import DataFile
from psi_core.sources.formats import BY_SUFFIX, CSV
from psi_core.sources.merging import merged
from psi_core.sources.spans import Extent, chosen_for, counts_only
from psi_core.stats.names import column_key
from psi_core.threads import run_in_order

_SMALL_BYTES = 1 << 20
"""Files below this size are read whole, several at a time."""


@dataclass(frozen=True)
class Selection:
    """Some files, and which of their rows belong to the snapshot."""

    files: Sequence[DataFile]
    spans: Sequence[Period] | None = None
    """The days to keep, by the time column."""
    period: Period | None = None
    """The days that the path has chosen."""
    named_for: Period | None = None
    """With `spans`, all the days that have this path, unless the files overlap on purpose."""


@dataclass
class FileSnapshot:
    label: str
    select: Callable[[], list[Selection]]
    spark: Mapping[str, str] | None = None
    """Spark's settings, if it is to count the rows."""

    @property
    def engine(self) -> str:
        return "local" if self.spark is None else "spark"

    @cached_property
    def selections(self) -> list[Selection]:
        """Listed once, so that every read of the snapshot sees the same files."""
        return self.select()

    def _chosen(self) -> list[tuple[DataFile, Sequence[Period] | None]]:
        listed = [(file, selection.spans) for selection in self.selections for file in selection.files]
        return [(file, spans) for file, spans in listed if not spans or file.may_hold(spans)]

    def local_csv_bytes(self) -> int:
        files = [file.file for file, _ in self._chosen() if self.engine == "local"]
        return sum(file.size for file in files if BY_SUFFIX.get(file.suffix) is CSV and not file.storage.scheme)

    def columns(self) -> list[str]:
        chosen = self._chosen()
        files = [file for file, _ in chosen]
        if len({tuple(file.names) for file in files}) > 1:  # A column that only other days' files have is not theirs.
            files = [file for file, spans in chosen if not spans or file.has_rows(spans)] or files
        names: list[str] = []
        for header in dict.fromkeys(tuple(file.names) for file in files):
            seen = set(map(column_key, names))
            names += [name.strip() for name in header if column_key(name) not in seen]
        return names

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        yield from merged(part for selection in self.selections for part in selected_parts(selection, columns))
        for selection in self.selections:
            if selection.spans and (undated := rows_in_no_period(selection, [file.extent for file in selection.files])):
                yield counts_only(undated=undated)

    def fingerprint(self) -> str:
        files = list(dict.fromkeys(file.file for selection in self.selections for file in selection.files))
        if not files:
            return f"{self.label}: no file"
        digest = sha256(repr([(file.path, file.size, file.modified_ns) for file in files]).encode()).hexdigest()[:12]
        latest = datetime.fromtimestamp(max(file.modified_ns for file in files) // 10**9, UTC)
        size = f"{len(files):,} file{'s' * (len(files) > 1)}, {sum(file.size for file in files):,} bytes"
        return f"{self.label}: {size}, last changed {latest:%Y-%m-%d %H:%M:%S} UTC, listing {digest}"


def selected_parts(selection: Selection, columns: Sequence[str]) -> Iterator[Part]:
    def parts(file: DataFile) -> Iterator[Part]:
        if selection.spans is None:
            return (chosen_for(part, selection.period) for part in file.parts(columns) if part.rows)
        return (part for part in file.parts_in(columns, selection.spans) if part.rows)

    for small, files in groupby(
        selection.files, lambda file: file.file.size < _SMALL_BYTES and not file.file.compression
    ):
        each = map(parts, files)
        for found in run_in_order(partial(list[Part], lazy) for lazy in each) if small else each:
            yield from found


def rows_in_no_period(selection: Selection, extents: Sequence[Extent]) -> int:
    undated = _undated_rows(selection.files, extents, selection.spans or ())
    if not (own := selection.named_for):
        return undated
    pairs = zip(selection.files, extents, strict=True)
    return undated + sum(_strays(file, own) for file, extent in pairs if extent.touches(_outside(own)))


def _strays(file: DataFile, own: Period) -> int:
    """Rows outside the days that a file is named for."""
    return sum(part.rows for part in file.parts_in([], _outside(own)))


def _outside(days: Period) -> list[Period]:
    return [Period(EARLIEST, days.start), Period(days.end, LATEST)]


def _undated_rows(files: Sequence[DataFile], extents: Sequence[Extent], spans: Sequence[Period]) -> int:
    """Undated rows are reported with the periods of their own file, so that an old file does not alert for ever."""
    if not any(extent.days for extent in extents) and all(file.may_hold(spans) for file in files):
        for file, extent in zip(files, extents, strict=True):
            if extent.undated and file.all_times:
                file.all_times.column.refuse_unreadable(file.file.label, file.time_values())
    near = [extent for extent in extents if extent.touches(spans)]
    return sum(extent.undated for extent in extents if not near or not extent.days or extent.touches(spans))
