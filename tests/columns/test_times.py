from datetime import date, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from psi_core.columns.days import UNDATED, day_of
from psi_core.columns.times import DayReader, TimeColumn
from psi_core.config.source import SourceSettings
from psi_core.errors import ColumnError
from psi_core.periods import Calendar, Schedule


def days(values, pattern=None, schedule=Schedule.MONTHLY):
    array = pa.array(values)
    reader = DayReader(TimeColumn("t", pattern, Calendar(schedule, ZoneInfo("Asia/Shanghai"))), lambda: [array])
    return [None if day == UNDATED else str(day_of(day)) for day in reader.days(array)]


@pytest.mark.parametrize(
    "value",
    [
        date(2025, 2, 1),
        datetime(2025, 2, 1, 23, 59),
        datetime(2025, 1, 31, 17, tzinfo=ZoneInfo("UTC")),
        *(202502, 20250201, 20250201235959, 20250201.0, 45689, 45689.99, "45689", "45689.99", "45689,99"),
        *("2025-01-31T17:00Z", "2025-01-31 11:00:00.5-05:00", "2025-01-31 16:00:00 UTC", "1/31/2025 11:30 AM -0500"),
        *(
            "2025-02-01",
            " 2025/2/1 23:59 ",
            "2025-02",
            "202502",
            "20250201",
            "2025年2月1日",
            "Feb-2025",
            "February 2025",
        ),
        *("01FEB2025:23:59:59", "1-Feb-25", "Feb 1, 2025", "Sat, 01 Feb 2025 10:00:00 GMT", "01.02.2025"),
    ],
)
def test_the_first_of_february_in_shanghai(value):
    assert days([value, None]) == ["2025-02-01", None]
    if isinstance(value, str):
        assert days(["", value, "soon"]) == [None, "2025-02-01", None]


@pytest.mark.parametrize(
    ("value", "pattern"),
    [
        ("25-Feb", "%y-%b"),
        ("1/2/25 23:00:01.5", "%d/%m/%y %H:%M:%S.%f"),
        ("1/2/25 23:00", "%d/%m/%y"),
        ("31/01/2025 17:00 +0000", "%d/%m/%Y %H:%M %z"),
        ("170000+0000 31012025", "%H%M%S%z %d%m%Y"),
        (1022025, "%d%m%Y"),
        (1738342800, "epoch_seconds"),
        ("1738342800000", "epoch_millis"),
        (45689.9, "excel"),
        ("45689,9", "excel"),
        (23773, "sas"),
    ],
)
def test_a_time_format(value, pattern):
    SourceSettings(path="a", time_column="t", time_format=pattern)
    assert days([value], pattern) == ["2025-02-01"]


@pytest.mark.parametrize("pattern", ["dd/mm/yyyy", "%d/%m", "%Y-%M-%d", "%Q", "%Y%Y%m"])
def test_a_format_that_gives_no_date_is_refused(pattern):
    with pytest.raises(ValueError, match="a year and a month"):
        SourceSettings(path="a", time_column="t", time_format=pattern)


def test_any_value_may_prove_the_order():
    assert days(["3/4/25", "3/13/25"]) == ["2025-03-04", "2025-03-13"]
    assert days(["03/04/25", "13/04/25", "28/04/25"])[0] == "2025-04-03"


@pytest.mark.parametrize(
    "values", [["3/4/25", "4/5/25"], ["3/4/2025", "13/4/2025", "4/13/2025"], ["25/03/13", "25/03/28"]]
)
def test_an_open_or_contradicted_order_names_the_setting(values):
    with pytest.raises(ColumnError, match="time_format"):
        days(values)


def test_impossible_dates_and_placeholders_are_undated():
    assert days(["2025-02-30", "0000-00-00", "1900-01-01", "9999-12-31"]) == [None] * 4
    assert days([20250230, 0, 99999999]) == [None] * 3


def test_days_that_may_be_sas_or_excel_are_not_guessed():
    assert days([23773, 36525, 36526, 99999]) == [None, None, "2000-01-01", None]


def test_months_cannot_be_split_into_weeks():
    with pytest.raises(ColumnError, match=r"holds months.*a weekly monitor"):
        days([202603], schedule=Schedule.WEEKLY)


@pytest.mark.parametrize(
    ("value", "pattern"),
    [
        (202610, "%G%V"),
        (202609, "%Y%W"),
        ("2026-09", "%Y-%U"),
        ("2026-W10", None),
        (2026061, "%Y%j"),
        ("2026-03-02 09:30:00.123456789", "%Y-%m-%d %H:%M:%S.%f"),
        ("2026-03-02-09.30.00.123456789", "%Y-%m-%d-%H.%M.%S.%f"),
        ("20260302T093000.1234567", "%Y%m%dT%H%M%S.%f"),
        ("20260302093000123456789", "%Y%m%d%H%M%S%f"),
        ("Mon Mar  2 09:30:00 2026", "%c"),
        ("09:30 PM 02.03.2026", "%I:%M %p %d.%m.%Y"),
    ],
)
def test_weeks_and_every_kind_of_pattern(value, pattern):
    assert SourceSettings(path="a", time_column="t", time_format=pattern).time_format == pattern
    assert days([value], pattern, Schedule.WEEKLY) == ["2026-03-02"]
