"""Guesses about time: the time column or the date in the files' names, the schedule and the baseline's window."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from psi_core.columns.dates import is_named_as_time, may_be_time, order_name, read_plain
from psi_core.columns.days import UNDATED
from psi_core.columns.times import DayReader, TimeColumn
from psi_core.columns.values import is_text, plain_type
from psi_core.errors import ColumnError, no_such_column
from psi_core.periods import Calendar, Period, Schedule
from psi_core.sources.base import Snapshot, match_columns
from psi_core.sources.spans import Extent
from psi_core.starter.columns import words
from psi_core.starter.sample import Sample

_EVENTS = ("scor", "appl", "approv", "issu", "txn", "trans", "event", "decision", "snapshot", "period", "obs", "report")
_OTHER_TIMES = ("birth", "dob", "matur", "expir", "due", "updat", "modif", "last", "first", "earliest", "next", "clos")
_WEEK_KEY = re.compile(r"(?:19|20)\d\d([0-4]\d|5[0-3])(?:\.0)?")
_DATE_IN_NAME = re.compile(r"(?<!\d)20\d\d([-_/]?)(?:0[1-9]|1[0-2])(\1[0-3]\d)?(?!\d)")
_WEEKLY_ROWS = 200
_MOST_BASELINE_PERIODS = 12


def lenient(name: str, pattern: str | None, zone: ZoneInfo) -> TimeColumn:
    """A column that may hold months or quarters, since the schedule is not chosen yet."""
    return TimeColumn.of(name, pattern, Calendar(Schedule.QUARTERLY, zone))


def guess_time_column(sample: Sample, pattern: str | None, zone: ZoneInfo) -> str | None:
    """The likeliest by its name. It may turn out to need `time_format`, which is better than passing over it."""
    names = [name for name in sample.columns() if _holds_times(sample, lenient(name, pattern, zone))]

    def merit(name: str) -> int:
        found = words(name)
        return any(word.startswith(_EVENTS) for word in found) - 2 * any(
            word.startswith(_OTHER_TIMES) for word in found
        )

    best = max(names, key=merit, default=None)
    return best if best and merit(best) >= 0 else None


def _holds_times(sample: Sample, column: TimeColumn) -> bool:
    arrays = [array[:2000].drop_null() for _, array in sample.pieces(column.name)]
    if (array := next(filter(len, arrays), None)) is None:
        return False
    kind = plain_type(array.type)
    if not (is_text(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))
    texts = [str(value).strip() for value in array.to_pylist() if str(value).strip()]
    named = is_named_as_time(column.name)
    if named and texts and all(map(_WEEK_KEY.fullmatch, texts)):
        return True
    try:
        days = DayReader(column, lambda: [array]).days(array)
    except ColumnError:
        return sum(map(may_be_time, texts)) > 0.9 * len(texts)
    if np.count_nonzero(days != UNDATED) > 0.9 * len(texts) > 0:
        # Any whole number can be read as a count of days, and many an id as a month.
        whole = texts[0].partition(".")[0]
        is_key = not column.format and len(whole) >= len("202603") and len(set(texts)) > 1
        return named or not texts[0].replace(".", "", 1).isdigit() or is_key
    return named and sum(map(may_be_time, texts)) > 0.9 * len(texts)


def guess_week_format(sample: Sample, column: str, schedule: Schedule | None) -> str | None:
    """The pattern of keys such as 202611 if they are weeks. Where they may as well be months, it asks."""
    held = match_columns(sample.columns(), [column]).values()
    arrays = [array.unique()[:1000] for name in held for _, array in sample.pieces(name)]
    keys = sorted({str(value).strip() for array in arrays for value in array.to_pylist() if value})
    found = [match for key in keys if (match := _WEEK_KEY.fullmatch(key))]
    if not keys or len(found) < len(keys):
        return None
    numbers, name = {int(match[1]) for match in found}, column.lower()
    are_months = len({key[:4] for key in keys}) > 1 or re.search("mon|mth|mm|ym|月", name)
    are_weeks = not numbers <= set(range(1, 13)) or re.search("week|wk|ww|周", name)
    if schedule is Schedule.WEEKLY or (are_weeks and not schedule):
        return "%Y%W" if 0 in numbers else "%G%V"
    if schedule or are_months:
        return None
    raise ColumnError(
        column,
        f'does time column "{column}" hold weeks or months? Keys such as 202611 may be either. '
        "Give `--schedule weekly` or `--schedule monthly`.",
    )


def rows_by_day(snapshot: Snapshot, column: TimeColumn) -> tuple[Counter[date], str | None]:
    """The rows of each day, and the `time_format` that says which of day and month came first, if that mattered."""
    if not match_columns(snapshot.columns(), [column.name]):
        raise no_such_column(column.name, snapshot.label, snapshot.columns())

    def arrays() -> Iterator[pa.Array]:
        parts = (part for part in snapshot.parts([column.name]) if part.schema.names)
        return (batch.column(0) for part in parts for batch in part.read([column.name]))

    reader, rows = DayReader(column, arrays), Counter[date]()
    for array in arrays():
        rows.update(Extent.of(reader.days(array)).rows_by_day)
    if not rows:
        raise column.unreadable(
            snapshot.label, next((cell for array in arrays() for cell in array.to_pylist() if cell), "")
        )
    return rows, order_name(reader.used_order)


def dated_names(paths: Sequence[str]) -> tuple[str, list[date]] | None:
    """The one path, with {} for the date and its format, that names all these files; and their dates."""
    templates, days = set(), []
    for path in paths:
        *_, match = None, *_DATE_IN_NAME.finditer(path)
        if not match or not (dated := read_plain(re.sub(r"\D", "", match[0]))):
            return None
        pattern = match[1].join(["%Y", "%m", "%d"] if match[2] else ["%Y", "%m"])
        rest = "" if "/" in path[match.end() :] else path[match.end() :]
        folder_end = path.index("/", match.end()) if "/" in path[match.end() :] else match.end()
        templates.add(f"{path[: match.start()]}{{:{pattern}}}{path[match.end() : folder_end]}{rest}")
        days.append(dated[0])
    return (templates.pop(), days) if len(templates) == 1 and len(set(days)) > 1 else None


def guess_schedule(rows: Mapping[date, int], *, counted: bool = True) -> Schedule:
    """`counted` is false where `rows` only says which days have any."""
    days = sorted(rows)
    months = {day.replace(day=1) for day in days}
    if len(months) == len(days) and (len(days) > 1 or days[0].day == 1):
        quarters = len({day.month % 3 for day in days}) == 1 and len(days) > 1
        return Schedule.QUARTERLY if quarters else Schedule.MONTHLY
    if len(days) > 1 and len({day.weekday() for day in days}) == 1:
        return Schedule.WEEKLY
    weeks = len({day.isocalendar()[:2] for day in days})
    if weeks < 3 and len(days) > weeks:
        return Schedule.DAILY
    thin = counted and sum(rows.values()) < _WEEKLY_ROWS * weeks
    return Schedule.MONTHLY if thin and len(months) > 2 else Schedule.WEEKLY


def guess_window(rows: Mapping[date, int], calendar: Calendar) -> Period:
    """The first periods that hold a third of the rows, less any stragglers from long before."""
    by_period = Counter[Period]()
    for day, count in rows.items():
        by_period[calendar.holding(day)] += count
    periods = sorted(by_period)
    shares = np.cumsum([by_period[period] for period in periods]) / by_period.total()
    first = int(shares.searchsorted(min(0.005, 0.1 / len(periods))))
    last = min(int(shares.searchsorted(1 / 3 - 1e-9)), first + _MOST_BASELINE_PERIODS - 1, len(periods) - 2)
    return Period(periods[first].start, periods[max(first, last)].end)
