"""A time column, in whatever type, as days in the monitor's zone."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from psi_core.columns.buffers import filled, from_numpy, values_of
from psi_core.columns.dates import (
    EPOCHS,
    ORDERS,
    SERIALS,
    length_of,
    needs_order,
    prove_order,
    read_formatted,
    read_ordered,
    read_plain,
    spelt_out,
)
from psi_core.columns.days import FIRST_DAY, LAST_DAY, UNDATED, Days, day_number
from psi_core.columns.text_numbers import bare_number
from psi_core.columns.values import is_number, is_text
from psi_core.errors import ColumnError, reason_of
from psi_core.periods import Calendar, Schedule
from psi_core.privacy import shape

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_CLOCK = r"(?:,? +|[T:_])\d\d?:\d\d.*$|^(\d{5})[.,]\d+$"
"""A time of day, or Excel's number of a day with its fraction."""
_ZONED = (
    r"(?i)[ T:_](?P<hour>\d\d?):(?P<minute>\d\d)[\d:.,]* ?(?P<half>[AP]M)? ?"
    r"(?:Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: [A-Z]+)?)$"
)
_CLOCK_FORMAT = re.compile(r"(?:,? +|[T:_])%[HI]:%M(?:%[SfpzZ]|[^%])*$")


@dataclass(frozen=True)
class TimeColumn:
    name: str
    format: str | None
    calendar: Calendar
    order: str | None = None
    """The order of day, month and year in dates such as 3/4/26, where it is settled."""

    @classmethod
    def of(cls, name: str, time_format: str | None, calendar: Calendar) -> TimeColumn:
        order = ORDERS.get(time_format or "")
        return cls(name, None if order else time_format, calendar, order)

    @property
    def numbers_in_order(self) -> bool:
        """Whether, of two numbers of the same length, the greater is the later."""
        return self.format in (None, "%Y%m", "%Y%m%d", *EPOCHS, *SERIALS)

    def error(self, problem: str) -> ColumnError:
        return ColumnError(self.name, f'time column "{self.name}" {problem}')

    def refuse_unreadable(self, where: str, values: Iterable[pa.Array]) -> None:
        """For times of which none could be read. It raises no error if they are all empty."""
        texts = (text for array in values for text in distinct_text(array).drop_null()[:100].to_pylist())
        if example := next(filter(str.strip, texts), None):
            raise self.unreadable(where, example)

    def unreadable(self, where: str, example: object) -> ColumnError:
        holds = f'holds values shaped like "{shape(str(example))}" in {where}'
        if self.format:
            return self.error(f"{holds}, which do not fit `time_format`.")
        return self.error(
            f"{holds}, which are not clearly dates. Add `time_format`: "
            f'a pattern such as "%y-%b" for 18-Mar, or one of {", ".join([*EPOCHS, *SERIALS])}.'
        )


@dataclass
class DayReader:
    """Reads the time column of one file or table."""

    column: TimeColumn
    evidence: Callable[[], Iterable[pa.Array]]
    """The whole column, which is read only if dates such as 3/4/25 turn up, and only until one settles the order."""
    wider: DayReader | None = None
    """The reader of all the files, for one whose own dates leave the order open."""
    used_order: str | None = None
    """The order in which it has read such dates."""

    def days(self, array: pa.Array) -> Days:
        try:
            days = self._days(array) if array.null_count < len(array) else np.full(len(array), UNDATED)
        except (pa.ArrowInvalid, UnicodeDecodeError) as error:
            raise self.column.error(f"cannot be read: {reason_of(error)}.") from None
        return np.where((days >= FIRST_DAY) & (days <= LAST_DAY), days, UNDATED).astype(np.int32)

    def forget(self) -> None:
        """Forgets the order of day and month, once the evidence has changed."""
        self.__dict__.pop("proven_order", None)

    def _days(self, array: pa.Array) -> NDArray[Any]:
        kind = array.type
        if pa.types.is_dictionary(kind):
            return _looked_up(self.days(array.dictionary), array.indices)
        if pa.types.is_timestamp(kind):
            local = pc.local_timestamp(array.cast(self._zoned(kind.unit))) if kind.tz else array
            days = values_of(local.view(pa.int64())) // (86_400 * _TICKS[kind.unit])
            return np.asarray(np.where(filled(array.is_valid(), False), days, UNDATED))
        if pa.types.is_date(kind):
            return filled(array.cast(pa.date32()).view(pa.int32()), UNDATED)
        if not (is_number(kind) or is_text(kind)):
            raise self.column.error(f"holds {kind}, and not times, dates, text or keys such as 202603.")
        if self.column.format in (*EPOCHS, *SERIALS):
            return self._counted(array)
        if is_number(kind):
            array = array if pa.types.is_integer(kind) else pc.floor(array.cast(pa.float64()))
            return self._each(array, lambda number: self._day(f"{number:.0f}"))
        return self._text(pc.utf8_trim_whitespace(array.cast(pa.string())))

    def _zoned(self, unit: str) -> pa.DataType:
        return pa.timestamp(unit, self.column.calendar.zone.key)

    def _instants(self, seconds: NDArray[Any]) -> NDArray[Any]:
        known = np.abs(seconds) < 86_400 * LAST_DAY
        instants = from_numpy(np.floor(np.where(known, seconds, 0)).astype(np.int64)).view(self._zoned("s"))
        return np.where(known, self._days(instants), UNDATED)

    def _counted(self, array: pa.Array) -> NDArray[Any]:
        if is_text(array.type):
            array = pc.replace_substring(pc.utf8_trim_whitespace(array.cast(pa.string())), ",", ".")
            array = pc.if_else(
                pc.match_substring_regex(array, bare_number(".")), array, pa.nulls(len(array), pa.string())
            )
        numbers = filled(array.cast(pa.float64(), safe=False), np.nan)
        if self.column.format in EPOCHS:
            return self._instants(numbers / EPOCHS[self.column.format])
        return np.asarray(np.floor(numbers) + day_number(SERIALS[str(self.column.format)]))

    def _text(self, text: pa.Array) -> NDArray[Any]:
        if self._date_format and re.search("%[HI]", self._date_format):
            return self._each(text, self._day)
        if not self.column.format:
            for iso in pa.timestamp("us"), pa.timestamp("us", "UTC"):
                with suppress(pa.ArrowInvalid):
                    text[:20].cast(iso)  # A cast that fails is slow, so a few values go first.
                    return self._days(text.cast(iso))
        # The time of day matters only beside a zone, and dates alone are few enough to be read one by one.
        days = self._each(_without_clock(text), self._day)
        clocks = pc.extract_regex(text, _ZONED)
        if clocks.null_count == len(text):
            return days
        zoned = filled(clocks.is_valid(), False)
        days[zoned] = self._instants(86_400 * days[zoned] + _utc_seconds(clocks.drop_null()))
        return days

    def _each(self, array: pa.Array, read: Callable[[Any], date | None]) -> NDArray[np.int64]:
        encoded = array.dictionary_encode()
        days = [day_number(day) if (day := read(value)) else UNDATED for value in encoded.dictionary.to_pylist()]
        return _looked_up(np.array(days, np.int64), encoded.indices)

    def _day(self, text: str) -> date | None:
        if self._date_format:
            # A key such as 01032026 loses its first zero when it is stored as a number.
            padded = text.zfill(len(f"{datetime(2000, 1, 1):{self._date_format}}")) if text.isdigit() else text
            moment = read_formatted(padded, self._date_format)
            return moment and (self.column.calendar.day(moment) if moment.tzinfo else moment.date())
        if needs_order(text):
            return read_ordered(text, self._order(text))
        if dated := read_plain(text):
            self._check_detail(text, dated[1])
        return dated and dated[0]

    def _check_detail(self, example: str, length: Schedule) -> None:
        schedule = self.column.calendar.schedule
        if list(Schedule).index(length) > list(Schedule).index(schedule):
            may_be_weeks = example.isdigit() and schedule is Schedule.WEEKLY and not self.column.format
            raise self.column.error(
                f'holds {length.removesuffix("ly")}s, shaped like "{shape(example)}", '
                f"which a {schedule} monitor cannot split."
                + ' If they are ISO weeks, add `time_format: "%G%V"`.'
                * may_be_weeks
            )

    @cached_property
    def _date_format(self) -> str | None:
        if not self.column.format:
            return None
        pattern = _CLOCK_FORMAT.sub("", spelt_out(self.column.format))
        self._check_detail(f"{date(2026, 3, 1):{pattern}}", length_of(pattern))
        return pattern

    @cached_property
    def proven_order(self) -> str | None:
        return prove_order(map(_distinct_dates, self.evidence()))

    def _order(self, example: str) -> str:
        self.used_order = self.column.order or self.proven_order or (self.wider.proven_order if self.wider else None)
        if self.used_order:
            return self.used_order
        mark, year = re.findall(r"([-/.]) ?(\d+)$", example)[0]
        day_first, month_first = (
            f"%{first}{mark}%{second}{mark}%{'Y' if len(year) > 2 else 'y'}" for first, second in ("dm", "md")
        )
        raise self.column.error(
            f'holds dates shaped like "{shape(example)}", which do not show whether the day or the month comes first. '
            f'Add `time_format: "{day_first}"` or `time_format: "{month_first}"`.'
        )


def _distinct_dates(array: pa.Array) -> list[str]:
    return list(_without_clock(pc.utf8_trim_whitespace(distinct_text(array))).unique().drop_null().to_pylist())


def distinct_text(array: pa.Array) -> pa.Array:
    """The values as text. A dictionary loses its repeats first, since written out they could fill the memory."""
    return (array.unique() if pa.types.is_dictionary(array.type) else array).cast(pa.string())


def _looked_up(days: NDArray[Any], indices: pa.Array) -> NDArray[np.int64]:
    return np.asarray(np.append(days, np.int64(UNDATED)).take(filled(indices, np.intp(-1))), np.int64)


def _without_clock(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, _CLOCK, r"\1", max_replacements=1)


def _utc_seconds(clocks: pa.StructArray) -> NDArray[Any]:
    """How far each time lies past midnight UTC of its date, to the minute."""

    def number(name: str) -> NDArray[Any]:
        return filled(pc.ascii_lpad(clocks.field(name), 1, "0").cast(pa.int64()), 0)

    def starts(name: str, letter: str) -> NDArray[Any]:
        return filled(pc.starts_with(clocks.field(name), letter, ignore_case=True), False)

    hour, afternoon = number("hour"), starts("half", "p")
    hour = np.where(afternoon | starts("half", "a"), hour % 12 + 12 * afternoon, hour)
    offset = (60 * number("hours") + number("minutes")) * np.where(starts("sign", "-"), -1, 1)
    seconds: NDArray[Any] = 60 * (60 * hour + number("minute") - offset)
    return seconds
