"""Calendar periods. Every interval includes its start and excludes its end."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo


class Schedule(StrEnum):
    """Members run from most to least frequent."""

    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    QUARTERLY = "quarterly"


class Weekday(StrEnum):
    MONDAY = "monday"
    TUESDAY = "tuesday"
    WEDNESDAY = "wednesday"
    THURSDAY = "thursday"
    FRIDAY = "friday"
    SATURDAY = "saturday"
    SUNDAY = "sunday"

    @classmethod
    def of(cls, day: date) -> Weekday:
        return _WEEKDAYS[day.weekday()]

    @property
    def number(self) -> int:
        """As `date.weekday` gives it: Monday is 0."""
        return _WEEKDAYS.index(self)


_WEEKDAYS = list(Weekday)
_MONTHS = {Schedule.MONTHLY: 1, Schedule.QUARTERLY: 3}
_DAYS = {Schedule.DAILY: 1, Schedule.WEEKLY: 7}

TITLES = {
    Schedule.DAILY: "{start}",
    Schedule.WEEKLY: "week of {start}",
    Schedule.MONTHLY: "{start:%B %Y}",
    Schedule.QUARTERLY: "Q{quarter} {start.year}",
}
"""What a period is called in English. The catalogs translate these too."""


@dataclass(frozen=True, order=True)
class Period:
    start: date
    end: date

    @property
    def days(self) -> int:
        return (self.end - self.start).days

    @property
    def quarter(self) -> int:
        return (self.start.month + 2) // 3

    @property
    def each_day(self) -> list[date]:
        return [self.start + timedelta(number) for number in range(self.days)]

    @property
    def last_day(self) -> date:
        return self.end - timedelta(1)

    def __contains__(self, day: date) -> bool:
        return self.start <= day < self.end

    def overlaps(self, other: Period) -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Calendar:
    """A schedule's periods in one time zone."""

    schedule: Schedule
    zone: ZoneInfo
    week_start: Weekday = Weekday.MONDAY

    def holding(self, day: date) -> Period:
        if self.schedule in _MONTHS:
            start = date(day.year, day.month - (day.month - 1) % _MONTHS[self.schedule], 1)
        else:
            start = day - timedelta(days=(day.weekday() - self.week_start.number) % _DAYS[self.schedule])
        return Period(start, self._advance(start, 1))

    def shift(self, period: Period, steps: int) -> Period:
        return self.holding(self._advance(period.start, steps))

    def covering(self, span: Period) -> list[Period]:
        """The periods that hold a day of `span`."""
        periods = []
        period = self.holding(span.start)
        while period.start < span.end:
            periods.append(period)
            period = self.shift(period, 1)
        return periods

    def day(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def midnight(self, day: date) -> datetime:
        """The instant, in UTC, at which `day` begins in this zone."""
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def current(self, now: datetime) -> Period:
        return self.holding(self.day(now))

    def last_complete(self, now: datetime) -> Period:
        return self.shift(self.current(now), -1)

    def title(self, period: Period) -> str:
        return TITLES[self.schedule].format(start=period.start, quarter=period.quarter)

    def _advance(self, start: date, steps: int) -> date:
        if self.schedule in _DAYS:
            return start + timedelta(days=steps * _DAYS[self.schedule])
        year, month = divmod(start.year * 12 + start.month - 1 + steps * _MONTHS[self.schedule], 12)
        return date(year, month + 1, 1)
