from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psi_core.periods import Calendar, Period, Schedule


def calendar(schedule, zone="UTC"):
    return Calendar(Schedule(schedule), ZoneInfo(zone))


@pytest.mark.parametrize(
    ("schedule", "start", "end"),
    [
        ("daily", "2026-03-01", "2026-03-02"),
        ("weekly", "2026-02-23", "2026-03-02"),
        ("monthly", "2026-03-01", "2026-04-01"),
        ("quarterly", "2026-01-01", "2026-04-01"),
    ],
)
def test_the_period_that_holds_a_sunday(schedule, start, end):
    assert calendar(schedule).holding(date(2026, 3, 1)) == Period(date.fromisoformat(start), date.fromisoformat(end))


def test_an_instant_belongs_to_the_period_of_the_monitors_zone():
    shanghai = calendar("monthly", "Asia/Shanghai")
    assert shanghai.holding(shanghai.day(datetime(2025, 1, 31, 17, tzinfo=UTC))).start == date(2025, 2, 1)


def test_on_the_tenth_last_month_is_the_last_complete_one():
    assert calendar("monthly").last_complete(datetime(2026, 1, 10, tzinfo=UTC)) == Period(
        date(2025, 12, 1), date(2026, 1, 1)
    )


@given(
    st.sampled_from(Schedule),
    st.sampled_from(["UTC", "America/Santiago", "Asia/Beirut", "Pacific/Auckland"]),
    st.dates(date(2015, 1, 1), date(2035, 1, 1)),
)
def test_periods_tile_time(schedule, zone, day):
    periods = calendar(schedule, zone)
    period = periods.holding(day)
    assert period.start <= day < period.end == periods.shift(period, 1).start
    assert periods.last_complete(periods.midnight(period.end)) == period
