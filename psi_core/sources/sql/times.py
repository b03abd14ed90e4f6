"""The SQL condition that selects spans of days. It compares the bare column, so an index or partition can serve."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from psi_core.columns.buffers import filled, from_numpy
from psi_core.columns.dates import EPOCHS, EXCEL_DAYS, SERIALS
from psi_core.columns.days import EARLIEST, LATEST, UNDATED, Days, day_number
from psi_core.columns.times import DayReader, TimeColumn
from psi_core.periods import Period
from psi_core.sources.python_values import to_array
from psi_core.sources.spans import Extent, within
from psi_core.sources.sql.column_types import TIMES, Column, ColumnType, Condition
from psi_core.sources.sql.database import Database

_ISO = "____-__-__%"
_ZONED = ("%:%Z", "%:%+%", "%:%-%", "%:%UTC", "%:%GMT")
_QUARTER_HOUR = 900
"""In seconds. Every zone's midnight falls on one."""
_MAX_LISTED = 10_000
_SURVEY_SECONDS = 60
_KEYS = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d0000", 14: "%Y%m%d000000"}


@dataclass(frozen=True)
class TimeFilter:
    where: Condition
    exact: bool
    """Whether `where` keeps only the wanted rows. If not, their times must be read to drop the others."""
    undated: int
    day: Column
    """What tells a row's day. Where `exact`, it has few values, so that a database can group by it."""
    day_kind: ColumnType
    days: Callable[[pa.Array], Days]
    """Reads the values of `day`."""
    is_zoned: bool = False
    """Whether the column holds instants."""


@dataclass(frozen=True)
class _Survey:
    """A text column's distinct dates. An ISO time counts as its first ten characters."""

    values: list[Any]
    is_iso: np.typing.NDArray[np.bool_]
    days: Days
    undated: int
    zoned: bool
    reader: DayReader
    stamp: object
    taken: float = field(default_factory=time.monotonic)


@dataclass
class SqlTimes:
    column: TimeColumn
    database: Database
    label: str
    _survey: _Survey | None = None

    def filter(
        self, connection: sa.Connection, column: Column, kind: ColumnType, spans: Sequence[Period], keep: bool
    ) -> TimeFilter:
        """The filter for these days. `keep` says that all periods see the same column, so a survey can be reused."""
        reader = DayReader(self.column, tuple)
        if kind in TIMES:
            return self._of_times(connection, column, kind, spans)
        sample = list(connection.scalars(sa.select(column).where(column.is_not(None)).limit(100)))
        if not sample:
            return TimeFilter(
                column.is_not(None), True, _count(connection, column.is_(None)), column, kind, reader.days
            )
        example = sample[0]
        if isinstance(example, date):
            zoned = ColumnType.INSTANT if getattr(example, "tzinfo", None) else ColumnType.LOCAL_TIME
            kind = zoned if isinstance(example, datetime) else ColumnType.DATE
            return self._of_times(connection, column, kind, spans)
        if isinstance(example, int | float | Decimal) and self.column.numbers_in_order:
            if (counted := self.column.format) in (*EPOCHS, *SERIALS):
                step = _QUARTER_HOUR * EPOCHS[counted] if counted in EPOCHS else 1
                where, undated = _between(column, spans, self._count_of), _undated(connection, column, self._count_of)
                return TimeFilter(where, True, undated, *_in_steps(column, step, reader))
            keys = [key for key, day in zip(sample, reader.days(to_array(sample)), strict=True) if day != UNDATED]
            if keys and keys[0] < EXCEL_DAYS.stop:
                where, undated = _between(column, spans, _excel_day), _undated(connection, column, _excel_day)
                return TimeFilter(where, True, undated, *_in_steps(column, 1, reader))
            if keys:
                found = self._keys(connection, column, spans, _KEYS[len(f"{keys[0]:.0f}")], reader)
                return TimeFilter(*found, column, kind, reader.days)
        if not (keep and self._is_fresh(spans)):
            self._survey = self._take_survey(connection, column, isinstance(example, str))
        assert self._survey
        where, exact = _listed(column, spans, self._survey)
        day = self._written(column, isinstance(example, str))[1] if exact else column
        return TimeFilter(where, exact, self._survey.undated, day, kind, self._survey.reader.days)

    def _of_times(
        self, connection: sa.Connection, column: Column, kind: ColumnType, spans: Sequence[Period]
    ) -> TimeFilter:
        dialect = self.database.dialect

        def bound(day: date) -> Any:
            if kind is ColumnType.INSTANT:
                return dialect.bound(self.column.calendar.midnight(day))
            return dialect.bound(day if kind is ColumnType.DATE else datetime(day.year, day.month, day.day))

        where, undated = _between(column, spans, bound), _undated(connection, column, bound)
        days = DayReader(self.column, tuple).days
        if kind is not ColumnType.INSTANT:
            if kind is ColumnType.LOCAL_TIME and dialect.can_count:
                return TimeFilter(where, True, undated, sa.cast(column, sa.Date), ColumnType.DATE, days)
            return TimeFilter(where, True, undated, column, kind, days)
        if (seconds := dialect.epoch_seconds(column)) is None:
            # The driver may drop a bound's zone. So more rows are asked for, and each is placed by its own time.
            return TimeFilter(_between(column, _widened(spans), bound), False, undated, column, kind, days, True)
        reader = DayReader(replace(self.column, format="epoch_seconds"), tuple)
        return TimeFilter(where, True, undated, *_in_steps(seconds, _QUARTER_HOUR, reader), True)

    def _count_of(self, day: date) -> int:
        if self.column.format in SERIALS:
            return (day - SERIALS[self.column.format]).days
        seconds = (self.column.calendar.midnight(day) - datetime(1970, 1, 1, tzinfo=UTC)).total_seconds()
        return int(seconds) * EPOCHS[str(self.column.format)]

    def _keys(
        self, connection: sa.Connection, column: Column, spans: Sequence[Period], pattern: str, reader: DayReader
    ) -> tuple[Condition, bool, int]:
        """For keys such as 20260302: the condition, whether it is exact, and the rows without a date."""

        def key(day: date) -> int:
            # A month belongs to the span that holds its first day.
            return int(f"{day:{pattern}}") + (pattern == "%Y%m" and day.day > 1)

        wanted = _between(column, spans, key)
        undated = _undated(connection, column, key)
        if len(pattern) > len("%Y%m%d"):
            return wanted, False, undated
        found = connection.execute(sa.select(column, sa.func.count()).where(wanted).group_by(column)).all()
        days = reader.days(to_array([value for value, _ in found]))
        bad = {value: rows for (value, rows), day in zip(found, days, strict=True) if day == UNDATED}
        where = sa.and_(wanted, column.not_in(list(bad))) if bad else wanted
        return where, True, undated + sum(bad.values())

    def _stamp(self) -> object:
        file = self.database.file
        files = [Path(f"{file}{suffix}") for suffix in ("", "-wal", ".wal")] if file else []
        return [(path.stat().st_mtime_ns, path.stat().st_size) for path in files if path.exists()]

    def _is_fresh(self, spans: Sequence[Period]) -> bool:
        """Whether the last survey still serves. A backfill shares one, but the newest period may be growing."""
        survey = self._survey
        if survey is None or survey.stamp != self._stamp():
            return False
        is_closed = day_number(spans[-1].end) <= survey.days.max(initial=0)
        return bool(survey.stamp or (is_closed and time.monotonic() - survey.taken < _SURVEY_SECONDS))

    def _written(self, column: Column, is_text: bool) -> tuple[Condition, Column]:
        """Whether a value is ISO text, and its date if so."""
        iso_format = (self.column.format or "%Y-%m-%d").startswith("%Y-%m-%d")
        is_iso = column.like(_ISO) if is_text and iso_format else sa.false()
        start = getattr(sa.func, self.database.dialect.substring)
        return is_iso, sa.case((is_iso, start(column, 1, 10)), else_=column) if is_text else column

    def _take_survey(self, connection: sa.Connection, column: Column, is_text: bool) -> _Survey:
        stamp = self._stamp()
        is_iso, value = self._written(column, is_text)
        zoned = sa.or_(*(column.like(pattern) for pattern in _ZONED)) if is_text else sa.false()
        flags = (sa.case((flag, 1), else_=0).label(name) for name, flag in (("iso", is_iso), ("zoned", zoned)))
        rows = sa.select(value.label("written"), *flags).subquery()
        query = sa.select(rows.c.written, rows.c.iso, sa.func.max(rows.c.zoned), sa.func.count())
        found = connection.execute(query.group_by(rows.c.written, rows.c.iso)).all()
        values = [row[0] for row in found]
        array = to_array(values)
        reader = DayReader(self.column, lambda: [array])
        days = reader.days(array)
        if Extent.of(days).days is None and (example := next(filter(None, values), None)):
            raise self.column.unreadable(self.label, example)
        undated = sum(row[3] for row, day in zip(found, days, strict=True) if day == UNDATED)
        iso = np.array([row[1] for row in found], bool)
        return _Survey(values, iso, days, undated, any(row[1] and row[2] for row in found), reader, stamp)


def _excel_day(day: date) -> int:
    """Excel's number for a day, kept within those that are read without `time_format`."""
    return min(max((day - SERIALS["excel"]).days, EXCEL_DAYS.start), EXCEL_DAYS.stop)


def _between(column: Column, spans: Sequence[Period], bound: Callable[[date], Any]) -> Condition:
    ranges = (sa.and_(column >= bound(span.start), column < bound(span.end)) for span in spans)
    return sa.or_(sa.false(), *ranges)


def _count(connection: sa.Connection, where: Condition) -> int:
    return int(connection.scalar(sa.select(sa.func.count()).where(where)) or 0)


def _undated(connection: sa.Connection, column: Column, bound: Callable[[date], Any]) -> int:
    return _count(connection, sa.or_(column.is_(None), column < bound(EARLIEST), column >= bound(LATEST)))


def _in_steps(column: Column, step: int, reader: DayReader) -> tuple[Column, ColumnType, Callable[[pa.Array], Days]]:
    """A count of seconds or days as whole steps, their type, and their reader."""

    def days(steps: pa.Array) -> Days:
        return reader.days(from_numpy(filled(steps.cast(pa.float64()), np.nan) * step))

    return sa.func.floor(column.op("/")(sa.literal_column(f"{step}e0"))), ColumnType.FLOAT, days


def _widened(spans: Sequence[Period]) -> list[Period]:
    """A zone can move a time two days from the date that it is written with."""
    return [Period(span.start - timedelta(2), span.end + timedelta(2)) for span in spans]


def _listed(column: Column, spans: Sequence[Period], survey: _Survey) -> tuple[Condition, bool]:
    """A range for ISO text and a list of the other spellings that are in the spans, and whether that is exact."""
    wide = _widened(spans) if survey.zoned else spans
    listed = [survey.values[at] for at in np.flatnonzero(within(survey.days, spans) & ~survey.is_iso)]
    if len(listed) > _MAX_LISTED:
        return column.is_not(None), False
    choices: list[Condition] = [column.in_(listed)] if listed else []
    if survey.is_iso.any():
        bad = [survey.values[at] for at in np.flatnonzero(survey.is_iso & (survey.days == UNDATED))[:100]]
        others = (~column.startswith(value, autoescape=True) for value in bad)
        choices.append(sa.and_(_between(column, wide, date.isoformat), column.like(_ISO), *others))
    exact = not survey.zoned and np.count_nonzero(survey.is_iso & (survey.days == UNDATED)) <= 100
    return sa.or_(sa.false(), *choices), bool(exact)
