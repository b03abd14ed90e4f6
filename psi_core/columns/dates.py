"""Dates written as text: recognising them, reading them, and proving whether the day or the month comes first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from psi_core.periods import Schedule

EPOCHS = {"epoch_seconds": 1, "epoch_millis": 1_000, "epoch_micros": 1_000_000}
"""Values of `time_format` for instants as numbers, with their units in a second."""
SERIALS = {"excel": date(1899, 12, 30), "sas": date(1960, 1, 1)}
"""Values of `time_format` for days as numbers, with their day zero."""
EXCEL_DAYS = range(36_526, 54_789)
"""Excel's numbers for 2000 to 2049. They need no `time_format`: as SAS's days, they would begin in 2060."""

ORDERS = {"day_first": "dmy", "month_first": "mdy", "year_first": "ymd"}
"""Values of `time_format` that settle dates such as 3/4/26, and leave other spellings to be read as they are."""

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_NAME, _GAP = r"(?P<m>[a-z]{3,9})\.?", r"[-/. ]*"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4})"
_PLAIN = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR} ?[-/.年] ?(?P<m>\d\d?) ?[-/.月] ?(?P<d>\d\d?) ?[日.]?",
        rf"{_YEAR}(?P<m>\d\d)(?:(?P<d>\d\d)(?:[t_ ]?\d{{4}}(?:\d\d)?)?)?(?:\.0+)?",
        rf"{_YEAR}[-/.m年](?P<m>\d\d?)月?",
        rf"(?P<m>\d\d?)[-/]{_YEAR}",
        rf"{_DAY}{_GAP}{_NAME},?{_GAP}(?P<y>\d{{4}}|\d\d)",
        rf"{_NAME}{_GAP}{_DAY}[-/, ]+{_YEAR}",
        rf"{_NAME},?{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}{_NAME}(?:{_GAP}{_DAY})?",
        rf"{_YEAR}[- ]?(?:w|wk|week) ?(?P<w>\d\d?)",
        rf"{_YEAR}[- ]?q(?P<q>[1-4])",
        rf"q(?P<q>[1-4])[- ]?{_YEAR}",
    )
]
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH = f"({'|'.join(name[:3] for name in _MONTHS.split())})[a-z]*"
_PART_OF_YEAR, _SHOWN_YEAR = r"(Q[1-4]|H[12]|(M|W|Wk ?|Week ?)\d\d?)", r"(19|20)\d\d"
DATE_LIKE = (
    rf"(?i)^(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{{2,4}}|\d\d?\.\d\d?\.\d{{4}}|\d{{4}}-(0[1-9]|1[0-2])"
    rf"|\d\d?[- ]?{_MONTH}([- ]?\d{{2,4}})?|{_MONTH}[- ](\d\d?,? )?\d{{2,4}}"
    rf"|{_PART_OF_YEAR}[-/ ']*(FY ?)?{_SHOWN_YEAR}|(FY ?)?{_SHOWN_YEAR}[-/ ]*{_PART_OF_YEAR}"
    rf"|(FY|[1-4]Q) ?{_SHOWN_YEAR}"
    r"|(19|20)\d\d/(0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])/(19|20)\d\d"
    r"|\d{4}年(第?[\d一二三四]+(月|季度|周)(\d+日)?)?"
    r")([ T:]\d\d?:\d\d.*)?$"
)
"""Text that is a date, or a period such as Q4 2007, in any column.

202603 and 1.2.10 are not, since they may be a code and a version.
"""
_TIME_LIKE = re.compile(rf"{DATE_LIKE}|\d\d?[-/. ]\d\d?[-/. ]\d\d.*|1\d{{9}}(\d{{3}})?")
_TIME_NAME = re.compile(
    r"(?i:(?<![a-z])(date|dt|time|timestamp|ts|at|month|period|week|wk)(?![a-z]))"
    r"|(?<=[a-z])(Date|Dt|Time|Timestamp|At|Month|Period|Week)(?![a-z])|^(?i:date)|日期|时间"
)
_ORDERS = ("mdy", "dmy", "ymd")
_SHORTHANDS = {"%c": "%a %b %d %X %Y", "%X": "%T", "%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%x": "%D", "%D": "%m/%d/%y"}
_CLEAR_LEAD = 3
"""How many more dates an order must read than the next for the rest of the data to be left unread."""

Dated = tuple[date, Schedule]
"""A first day, and the length of time that the text stands for."""


def order_name(order: str | None) -> str | None:
    return next((name for name, letters in ORDERS.items() if letters == order), None)


def may_be_time(text: str) -> bool:
    """Whether text looks like a date or an epoch time, though it may take a `time_format` to read it."""
    return _TIME_LIKE.fullmatch(text) is not None


def is_named_as_time(column: str) -> bool:
    return _TIME_NAME.search(column) is not None


def is_date_with_time(text: str) -> bool:
    return re.fullmatch(r"[\d/.-]{8,10}[ T]\d\d?:\d\d[\d:.+Z-]*", text) is not None


def needs_order(text: str) -> bool:
    return _THREE_NUMBERS.fullmatch(text) is not None


@lru_cache(maxsize=50_000)
def read_plain(text: str) -> Dated | None:
    """A date that can be read in only one way."""
    if re.fullmatch(r"\d{5}", text) and int(text) in EXCEL_DAYS:
        return SERIALS["excel"] + timedelta(int(text)), Schedule.DAILY
    text = _WEEKDAY.sub("", text.lower())
    for pattern in _PLAIN:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            if "w" in parts:
                monday = read_formatted(f"{parts['y']} {parts['w']}", "%G %V")
                return (monday.date(), Schedule.WEEKLY) if monday else None
            month = 3 * int(parts["q"]) - 2 if "q" in parts else _MONTH_NUMBERS.get(parts["m"], parts["m"])
            day = _date(parts["y"], month, parts.get("d") or 1)
            length = Schedule.DAILY if parts.get("d") else Schedule.QUARTERLY if "q" in parts else Schedule.MONTHLY
            return (day, length) if day else None
    return None


def read_ordered(text: str, order: str) -> date | None:
    match = _THREE_NUMBERS.fullmatch(text)
    assert match
    parts = dict(zip(order, match.group(1, 3, 4), strict=True))
    return _date(parts["y"], parts["m"], parts["d"]) if len(parts["y"]) > 1 else None


def spelt_out(pattern: str) -> str:
    """A pattern in the codes that `strptime` knows."""
    for short, long in _SHORTHANDS.items():
        pattern = pattern.replace(short, long)
    return pattern.replace("%-", "%")


def length_of(pattern: str) -> Schedule:
    """The length of time that a pattern's values stand for."""
    if re.search("%[djwuaA]", pattern):
        return Schedule.DAILY
    return Schedule.WEEKLY if re.search("%[VWU]", pattern) else Schedule.MONTHLY


def gives_dates(pattern: str) -> bool:
    example, pattern = datetime(2026, 3, 2, tzinfo=UTC), spelt_out(pattern)
    if not re.search("%[YyG]", pattern):
        return False
    with suppress(ValueError, re.error):
        read = read_formatted(f"{example:{pattern}}", pattern)
        return read is not None and (read.year, read.month) == (example.year, example.month)
    return False


@lru_cache(maxsize=50_000)
def read_formatted(text: str, pattern: str) -> datetime | None:
    """As `strptime`, but a week stands for its Monday, and a fraction of a second may have nine digits."""
    if length_of(pattern) is Schedule.WEEKLY:
        text, pattern = f"{text} 1", f"{pattern} %u"
    for spare in range(4 if "%f" in pattern else 1):
        with suppress(ValueError):
            cut = re.sub(rf"(?<=\d{{6}})\d{{{spare}}}(?!\d|.*\d{{7}})", "", text)
            return datetime.strptime(cut, pattern)  # noqa: DTZ007 (without a zone, it is in the monitor's)
    return None


def _date(year: str, month: str | int, day: str | int) -> date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def prove_order(batches: Iterable[Iterable[str]]) -> str | None:
    """The order of day, month and year that these dates show, or None if they leave it open or contradict it."""
    readings: dict[str, dict[str, date]] = {order: {} for order in _ORDERS}
    seen: set[str] = set()
    for batch in batches:
        for text in set(filter(needs_order, batch)) - seen:
            seen.add(text)
            for order, read in readings.items():
                if day := read_ordered(text, order):
                    read[text] = day
        first, second, *_ = ranked = _ranked(readings)
        if len(readings[first]) >= len(readings[second]) + _CLEAR_LEAD:
            break
    if not seen:
        return None
    best = readings[ranked[0]]
    rivals = [order for order in ranked[1:] if _is_rival(readings[order], best)]
    if {ranked[0], *rivals} == {"mdy", "dmy"} and readings["dmy"].keys() == seen and all("." in text for text in seen):
        return "dmy"  # Nobody writes the month first with dots.
    return None if rivals else ranked[0]


def _ranked(readings: dict[str, dict[str, date]]) -> list[str]:
    """The orders by how many dates they read. Year first is rare, and is dropped where it scatters the dates."""
    reach = {order: max(read.values()) - min(read.values()) for order, read in readings.items() if read}
    scattered = "ymd" in reach and "dmy" in reach and reach["ymd"] > 4 * reach["dmy"]
    return sorted(_ORDERS[:2] if scattered else _ORDERS, key=lambda order: -len(readings[order]))


def _is_rival(other: dict[str, date], best: dict[str, date]) -> bool:
    return other != best and 4 * len(other.keys() - best.keys()) >= len(best.keys() - other.keys())
