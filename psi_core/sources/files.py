"""Files as a source: a file, a glob, a folder, or a path that holds the period."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from psi_core.errors import InputError
from psi_core.periods import Calendar, Period
from psi_core.sources import template
from psi_core.sources.base import Part
from psi_core.sources.data_file import DataFile
from psi_core.sources.listing import File, Store, find_files, fixed_folder, locate, no_files
from psi_core.sources.reading import Reading
from psi_core.sources.spans import counts_only, joined, whole_days
from psi_core.sources.times import DayReader, TimeColumn


@dataclass(frozen=True)
class Selection:
    files: Sequence[DataFile]
    spans: Sequence[Period] | None = None
    """The days to keep, by the time column."""
    period: Period | None = None
    """The days that the path has chosen."""


@dataclass
class FileSnapshot:
    label: str
    select: Callable[[], list[Selection]]
    spark: bool = False

    @cached_property
    def selections(self) -> list[Selection]:
        """Listed once, so that every read of the snapshot sees the same files."""
        return self.select()

    def columns(self) -> list[str]:
        files = [file for one in self.selections for file in one.files if not one.spans or file.may_hold(one.spans)]
        names: list[str] = []
        for header in dict.fromkeys(tuple(file.names) for file in files):
            seen = {name.casefold() for name in names}
            names += [name.strip() for name in header if name.strip().casefold() not in seen]
        return names

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        for one in self.selections:
            if one.spans is not None:
                yield from _parts_in(one.files, columns, one.spans)
                continue
            days = whole_days(one.period) if one.period else None
            yield from (replace(part, days=days) for file in one.files for part in file.parts(columns))

    def fingerprint(self) -> str:
        files = list(dict.fromkeys(file.file for one in self.selections for file in one.files))
        if not files:
            return f"{self.label}: no file"
        digest = sha256(repr([(file.path, file.size, file.modified_ns) for file in files]).encode()).hexdigest()[:12]
        latest = datetime.fromtimestamp(max(file.modified_ns for file in files) // 10**9, UTC)
        size = f"{len(files):,} file{'s' * (len(files) > 1)}, {sum(file.size for file in files):,} bytes"
        return f"{self.label}: {size}, last changed {latest:%Y-%m-%d %H:%M:%S} UTC, listing {digest}"


def _parts_in(files: Sequence[DataFile], columns: Sequence[str], spans: Sequence[Period]) -> Iterator[Part]:
    for file in files:
        yield from (part for part in file.parts_in(columns, spans) if part.rows)
    if undated := undated_rows(files, spans):
        yield counts_only(undated=undated)


def undated_rows(files: Sequence[DataFile], spans: Sequence[Period]) -> int:
    """Undated rows are reported with the periods of their own file, so that an old file does not alert for ever."""
    extents = [file.extent for file in files]
    if not any(extent.days for extent in extents):
        _refuse_unreadable(files)
    near = [extent for extent in extents if extent.touches(spans)]
    return sum(one.undated for one in extents if not near or not one.days or one.touches(spans))


def _refuse_unreadable(files: Sequence[DataFile]) -> None:
    for file in files:
        assert file.all_times
        for array in file.time_values() if file.extent.undated else ():
            values = array.drop_null().unique()[:5].cast(pa.string()).to_pylist()
            if example := next((value for value in values if value.strip()), None):
                raise file.all_times.column.unreadable(file.file.label, example)


@dataclass
class FileOrigin:
    path: str
    folder: Path
    reading: Reading
    calendar: Calendar
    time: TimeColumn | None = None
    marker: str | None = None
    spark: bool = False
    _known: dict[str, DataFile] = field(default_factory=dict)

    @cached_property
    def _place(self) -> tuple[Store, str]:
        template.check_fields(self.path)
        return locate(self.path, self.folder)

    @cached_property
    def _holds_period(self) -> bool:
        return bool(template.fields(self.path))

    def snapshot(self, periods: Sequence[Period] | None = None) -> FileSnapshot:
        store, pattern = self._place
        if periods is None or not self._holds_period:
            spans = None if periods is None else joined(periods)
            return FileSnapshot(store.scheme + pattern, lambda: [Selection(self._all_files(), spans)], self.spark)
        paths = self._paths(periods)
        label = store.scheme + (next(iter(paths)) if len(paths) == 1 else pattern)
        return FileSnapshot(label, lambda: self._select(paths), self.spark)

    def is_ready(self, period: Period) -> bool:
        store, pattern = self._place
        paths = list(self._paths([period])) if self._holds_period else [pattern]
        if self.marker:
            return all(store.info(marker).is_file for marker in self._markers(paths, period))
        found = [self._files(path) for path in paths]
        # Spark and Hive write there until their job commits.
        busy = store.info(f"{self._data_folder(paths[-1])}/_temporary").type == fs.FileType.Directory
        if busy or not found[-1] or not self.time:
            return bool(found[-1]) and not busy
        since = [Period(period.start, date.max)]
        return self._holds_period or any(part.rows for part in _parts_in(found[-1], [], since))

    def _markers(self, paths: list[str], period: Period) -> set[str]:
        assert self.marker
        template.check_fields(self.marker)
        periods = template.each_day(period) if "day" in template.fields(self.marker) else [period]
        if len(paths) == len(periods):
            pairs = list(zip(paths, periods, strict=True))
        else:
            pairs = [(path, one) for path in paths for one in periods]
        return {f"{self._data_folder(path)}/{template.render(self.marker, one)}" for path, one in pairs}

    def _data_folder(self, path: str) -> str:
        folder = fixed_folder(path)
        is_folder = self._place[0].info(folder).type == fs.FileType.Directory
        return folder if is_folder or folder != path or "." not in Path(path).name else folder.rpartition("/")[0]

    def _paths(self, spans: Sequence[Period]) -> dict[str, list[Period]]:
        """Each path to look at, and the days to take from it."""
        pattern = self._place[1]
        paths: dict[str, list[Period]] = {}
        for span in joined(spans):
            for period in template.each_day(span) if self._by_day else self.calendar.covering(span):
                days = Period(max(period.start, span.start), min(period.end, span.end)) if self.time else period
                paths.setdefault(template.render(pattern, period), []).append(days)
        return paths

    @cached_property
    def _by_day(self) -> bool:
        """Whether the path names days, or spans that are longer than a period and so may end in the middle of one."""
        pattern = self._place[1]
        by_day = "day" in template.fields(pattern)
        year = Period(date(2024, 1, 1), date(2025, 1, 1))
        periods = self.calendar.covering(year)
        names = [{template.render(pattern, one) for one in (template.each_day(p) if by_day else [p])} for p in periods]
        shared = sum(map(len, names)) > len(set().union(*names))
        if shared and not self.time:
            raise InputError(
                f"the path {pattern} is the same for several {self.calendar.schedule} periods. "
                "Add `time_column`, or put more of the date in the path."
            )
        return by_day or shared

    def _select(self, paths: dict[str, list[Period]]) -> list[Selection]:
        found = [(self._files(path), joined(days)) for path, days in paths.items()]
        if not any(files for files, _ in found):
            self._all_files()
        if self.time:
            return [Selection(files, days) for files, days in found]
        return [Selection(files, period=Period(days[0].start, days[-1].end)) for files, days in found]

    def _all_files(self) -> list[DataFile]:
        store, pattern = self._place
        pattern = template.any_period(pattern) if self._holds_period else pattern
        if not (files := self._files(pattern)):
            raise no_files(store, pattern)
        return files

    def _files(self, pattern: str) -> list[DataFile]:
        return [self._data_file(file) for file in find_files(self._place[0], pattern)]

    def _data_file(self, file: File) -> DataFile:
        if file.path not in self._known or self._known[file.path].file != file:
            self._known[file.path] = DataFile(file, self.reading, self._times)
            if self._times:
                self._times.forget()
        return self._known[file.path]

    @cached_property
    def _times(self) -> DayReader | None:
        def evidence() -> Iterator[pa.Array]:
            return (array for file in self._all_files() for array in file.time_values())

        return DayReader(self.time, evidence) if self.time else None


def path_snapshot(path: str, reading: Reading) -> FileSnapshot:
    store, pattern = locate(path, Path())

    def select() -> list[Selection]:
        if not (files := find_files(store, pattern)):
            raise no_files(store, pattern)
        return [Selection([DataFile(file, reading) for file in files])]

    return FileSnapshot(store.scheme + pattern if store.scheme else path, select)
