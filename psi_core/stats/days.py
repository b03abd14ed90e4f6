"""What a feed's days and volumes usually are, from the rows of each day in the baseline and the recent periods."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from statistics import median, median_high, median_low
from typing import NamedTuple

from psi_core.periods import Calendar, Period, Schedule
from psi_core.stats import constants
from psi_core.stats.holidays import NO_HOLIDAYS, Holidays
from psi_core.stats.profile import Profile

_DAY = timedelta(1)
_WEDNESDAY = 2
"""It stands for an ordinary working day."""
_MAD_TO_DEVIATION = 1.4826


class RowBounds(NamedTuple):
    usual: float
    low: float
    high: float


@dataclass(frozen=True)
class Habits:
    """What is known of a feed before one period."""

    calendar: Calendar
    baseline: Profile
    baseline_spans: Sequence[Period]
    """The days that the baseline's rows are from. None for a training set."""
    history: Sequence[tuple[Period, Profile]]
    holidays: Holidays = NO_HOLIDAYS

    def is_quiet(self, period: Period) -> bool:
        """Whether it is no fault if the period has no rows."""
        if period.days > 1:  # A week's rows may all be dated its Monday, so empty weekdays say nothing here.
            return bool(self.holidays) and not any(map(self.holidays.is_working, period.each_day))
        return period.start in self.holidays or not self._is_open(period.start) or self._is_first_weekend(period)

    def is_closed(self, period: Period) -> bool:
        """Whether it is quiet, and no rows are worth waiting for. Some feeds go on through holidays."""
        if self._is_first_weekend(period):
            return False
        return self.is_quiet(period) and not (self._runs_on_holidays and any(map(self._is_open, period.each_day)))

    def open_part(self, period: Period) -> float:
        """The period's working days, as a part of those that it would have without holidays."""
        days, holidays = period.each_day, self.holidays
        if not holidays:
            return 1
        if period.days == 1:
            return period.start not in holidays
        if len(self._open_weekdays) > 1:
            usual = [day for day in days if day.weekday() in self._open_weekdays]
        else:  # Its rows have no dates, or have that of their period.
            usual = [day for day in days if not holidays.is_weekend(day)]
        return sum(day not in holidays for day in {*usual, *filter(holidays.is_made_up, days)}) / len(usual)

    def rows_due(self, day: date) -> float | None:
        """The rows that a day can be relied on for, which may be 0. None if too little is known."""
        if day in self.holidays:
            return 0.0
        weekday = _WEDNESDAY if self.holidays.is_made_up(day) else day.weekday()
        if (filled := self._filled[weekday]) is None:
            return None
        if filled < constants.WORKING_FILLED:
            return 0.0
        return median(rows for known in self._by_weekday for rows in known[weekday] if rows)

    def row_bounds(self, period: Period, rows: int) -> RowBounds | None:
        """The bounds that the period's rows are outside, if they are.

        Recent periods show a step. The baseline shows a collapse, to which they would have grown used.
        """
        if self.holidays.is_made_up(period.start) and period.days == 1:
            return None
        before = self._ordinary(self._baseline_periods)
        recent = before | self._ordinary({earlier: profile.total_rows for earlier, profile in self.history})
        open_part = self.open_part(period)
        fewer, more = min(open_part, 1), max(open_part, 1)
        first = _bounds(period, rows, before, constants.WIDE_ROW_FACTORS)
        if first and rows < first.low * fewer and not _is_monthly(period, rows, before):
            return first
        latest = _bounds(period, rows, self._as_weekday(period) or recent, constants.ROW_FACTORS)
        is_mended = first and rows < first.usual * constants.ROW_FACTORS[1]
        if latest and (rows < latest.low * fewer or (rows > latest.high * more and not is_mended)):
            return None if _is_monthly(period, rows, recent) else latest
        return None

    def _ordinary(self, rows: Mapping[Period, float]) -> dict[Period, float]:
        """Without the days and weeks that holidays have changed. Nearly every month has one."""
        return {period: held for period, held in rows.items() if period.days > 7 or self.open_part(period) == 1}

    def _as_weekday(self, period: Period) -> dict[Period, float]:
        """For a day, the recent days' rows as if each had fallen on its weekday, by the baseline's pattern."""
        usual = [median(rows or [0]) for rows in self._by_weekday[0]]
        if period.days > 1 or not (own := usual[period.start.weekday()]):
            return {}
        recent = self._ordinary({day: profile.total_rows for day, profile in self.history})
        alike = [(day.start, rows) for day, rows in recent.items() if usual[day.start.weekday()]]
        scaled = [rows * own / usual[day.weekday()] for day, rows in alike]
        return {self.calendar.shift(period, 7 * (at - len(scaled))): rows for at, rows in enumerate(scaled)}

    def _is_first_weekend(self, period: Period) -> bool:
        """Whether it is a day of the weekend on which a feed that has begun has yet to show what it does."""
        day = period.start
        if period.days > 1 or day in self.holidays or self.holidays.places or not self.holidays.is_weekend(day):
            return False
        has_begun = any(profile.total_rows for _, profile in self.history)
        return has_begun and not any(known[day.weekday()] for known in self._by_weekday)

    def _is_open(self, day: date) -> bool:
        """Whether the feed has rows on such a day, if it is no holiday."""
        if self.holidays.is_made_up(day):
            return True
        if (filled := self._filled[day.weekday()]) is not None:
            return filled >= constants.QUIET_FILLED
        # One empty Tuesday may have been an outage. One empty Sunday is a weekend.
        seen = [rows for known in self._by_weekday for rows in known[day.weekday()]]
        return any(seen) or not (self.holidays.is_weekend(day) and (seen or self.holidays.places))

    @cached_property
    def _open_weekdays(self) -> set[int]:
        return {weekday for weekday, filled in enumerate(self._filled) if (filled or 0) >= constants.QUIET_FILLED}

    @cached_property
    def _runs_on_holidays(self) -> bool:
        """By the holidays that it has been through, or else by whether it runs at weekends."""
        known = self._by_day[0] | self._by_day[1]
        held = [rows for day, rows in known.items() if day in self.holidays and day.weekday() in self._open_weekdays]
        return _filled_part(held) >= constants.QUIET_FILLED if held else len(self._open_weekdays) == 7

    @cached_property
    def _filled(self) -> list[float | None]:
        """How often each weekday had rows. The better of the baseline and of late, so that an outage is no habit."""
        filled: list[float | None] = []
        for baseline, recent in zip(*self._by_weekday, strict=True):
            both = baseline + recent
            sides = [side for side in (baseline, recent) if side[1:]] or [both]
            is_exception = sum(map(bool, both)) == 1 and len(both) > 2  # Such as a month's end on a Saturday.
            filled.append(0 if is_exception else max((_filled_part(side) for side in sides if side[1:]), default=None))
        return filled

    @cached_property
    def _by_weekday(self) -> list[list[list[int]]]:
        """The rows on each weekday, in the baseline and in the recent periods, but for days that holidays changed."""
        by_weekday: list[list[list[int]]] = [[[] for _ in range(7)] for _ in self._by_day]
        for known, side in zip(by_weekday, self._by_day, strict=True):
            for day, rows in side.items():
                if not (day in self.holidays or self.holidays.is_made_up(day)):
                    known[day.weekday()].append(rows)
        return by_weekday

    @cached_property
    def _by_day(self) -> tuple[dict[date, int], dict[date, int]]:
        """The rows of each day, in the baseline and in the recent periods."""
        baseline = {day: self.baseline.rows_by_day.get(day, 0) for day in self._baseline_days}
        if self.calendar.schedule is not Schedule.DAILY:  # A week without any rows says nothing of its weekdays.
            holding = self.calendar.holding
            held = set(map(holding, self.baseline.rows_by_day))
            baseline = {day: rows for day, rows in baseline.items() if holding(day) in held or day in self.holidays}
        dated = [(period, profile) for period, profile in self.history if profile.rows_by_day or period.days == 1]
        recent = {day: profile.rows_by_day.get(day, 0) for period, profile in dated for day in period.each_day}
        if dated and dated[0][0].days == 1:  # An empty period is not in the history.
            span = Period(dated[0][0].start, dated[-1][0].end)
            recent = dict.fromkeys(span.each_day, 0) | {period.start: profile.total_rows for period, profile in dated}
        baseline = baseline if self.baseline.rows_by_day else {}
        return baseline, {day: rows for day, rows in recent.items() if day not in baseline}

    @cached_property
    def _baseline_days(self) -> list[date]:
        """Its window's days, without the periods before its first row and after its last."""
        if not (days := self.baseline.days):
            return []
        start, end = self.calendar.holding(days[0]).start, self.calendar.holding(days[1]).end
        if self.calendar.schedule is Schedule.DAILY:  # A last weekend is not the end of the data.
            end += 2 * _DAY
        return [
            day for span in self.baseline_spans for day in Period(max(span.start, start), min(span.end, end)).each_day
        ]

    @cached_property
    def _baseline_periods(self) -> dict[Period, float]:
        """The rows of each whole period in the baseline that has any, or else of the baseline as one long period."""
        days, by_day = set(self._baseline_days), self.baseline.rows_by_day
        periods = {period: period.each_day for period in set(map(self.calendar.holding, days))} if by_day else {}
        whole = {
            period: sum(by_day.get(day, 0) for day in own) for period, own in periods.items() if days.issuperset(own)
        }
        if any(whole.values()) or not days:
            return {period: rows for period, rows in whole.items() if rows}
        return {Period(min(days), min(days) + _DAY * len(days)): self.baseline.total_rows}


def _filled_part(rows: Sequence[int]) -> float:
    return sum(map(bool, rows)) / len(rows)


def _bounds(period: Period, rows: int, known: Mapping[Period, float], factors: tuple[float, float]) -> RowBounds | None:
    """From the median and the spread of the latest periods like this one. Days are like those of their weekday."""
    alike = [
        earlier for earlier in sorted(known) if earlier.days > 1 or earlier.start.weekday() == period.start.weekday()
    ]
    counts = [known[earlier] * period.days / earlier.days for earlier in alike[-constants.USUAL_PERIODS :]]
    if not counts:
        return None
    if len(counts) <= constants.FEW_PERIODS:
        factors = constants.WIDE_ROW_FACTORS
    # Halfway through a lasting change, the usual count is still the one from before it.
    usual = median_high(counts) if rows < median(counts) else median_low(counts)
    spread = _MAD_TO_DEVIATION * median_low(abs(math.log(count / usual)) for count in counts)
    wander = math.exp(constants.ROW_DEVIATIONS * spread)
    chance = constants.ROW_DEVIATIONS * math.sqrt(usual)
    low = min(usual * factors[0], usual / wander, usual - chance)
    return RowBounds(usual, low, max(usual * factors[1], usual * wander, usual + chance))


def _is_monthly(period: Period, rows: int, known: Mapping[Period, float]) -> bool:
    """Whether the periods that held the same day of earlier months had about these rows, as each 1st may."""

    def days_of_month(span: Period) -> set[int]:
        return {-1 if (day + _DAY).day == 1 else day.day for day in span.each_day}

    short = [(days_of_month(earlier), held) for earlier, held in known.items() if earlier.days == period.days < 28]
    margin = max(constants.MONTHLY_MARGIN * rows, constants.MONTHLY_DEVIATIONS * math.sqrt(rows))
    for day in days_of_month(period):
        is_near = [abs(held - rows) <= margin for days, held in short if day in days]
        if sum(is_near) >= max(constants.HABIT_TIMES, constants.MONTHLY_PART * len(is_near)):
            return True
    return False
