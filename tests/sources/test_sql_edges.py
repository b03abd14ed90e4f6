"""A period's edges in databases that have their own ideas of zones and of text."""

from datetime import UTC, datetime, timedelta

import pytest

from psi_core.engine.counting import count
from psi_core.errors import InputError, PsiError
from psi_core.stats.binning.bins import Binning
from tests.support.sources import WEEK, source_at, span, values
from tests.support.warehouses import execute, insert

HOURS = [datetime(2026, 2, 25) + timedelta(hours=at) for at in range(24 * 250)]
BETWEEN = "SELECT * FROM t WHERE at >= :start AND at < :end"
WEEKS = [
    ("Asia/Shanghai", WEEK, datetime(2026, 3, 1, 16), 168),
    ("Europe/London", span("2026-03-23", "2026-03-30"), datetime(2026, 3, 23), 167),
    ("Europe/London", span("2026-10-19", "2026-10-26"), datetime(2026, 10, 18, 23), 169),
]


@pytest.fixture(scope="module")
def hourly(mariadb):
    """`at` is an instant, and `local` the same digits without a zone."""
    url = mariadb()
    rows = ", ".join(f"('{hour}', '{hour}', {number})" for number, hour in enumerate(HOURS))
    table = "CREATE TABLE t (at TIMESTAMP, local DATETIME, n INTEGER)"
    execute(url, table, "SET time_zone = '+00:00'", f"INSERT INTO t VALUES {rows}")
    return url


@pytest.mark.parametrize(("zone", "week", "first", "hours"), WEEKS)
@pytest.mark.parametrize(
    "settings", [{"query": BETWEEN}, {"query": BETWEEN, "time_column": "at"}, {"table": "t", "time_column": "at"}]
)
def test_mysql_instants_are_cut_at_the_zones_midnights(hourly, tmp_path, settings, zone, week, first, hours):
    snapshot = source_at(tmp_path, zone=zone, url=hourly, **settings).snapshot([week])
    assert values(snapshot, "n") == list(range(HOURS.index(first), HOURS.index(first) + hours))
    [profile] = count(snapshot, [Binning({})])
    assert (profile.total_rows, profile.days) == (hours, (week.start, week.end - timedelta(1)))


@pytest.mark.parametrize(("zone", "week"), [row[:2] for row in WEEKS])
def test_mysql_local_times_ignore_the_zone(hourly, tmp_path, zone, week):
    query = "SELECT at, n FROM t WHERE local >= :start AND local < :end"
    found = values(source_at(tmp_path, zone=zone, url=hourly, query=query).snapshot([week]), "n")
    assert (HOURS[found[0]].replace(tzinfo=UTC).timetuple()[:4], len(found)) == (week.start.timetuple()[:4], 168)


def test_mysql_refuses_an_end_that_it_cannot_place(hourly, tmp_path):
    source = source_at(tmp_path, zone="Europe/London", url=hourly, query="SELECT n FROM t WHERE date(at) < :end")
    with pytest.raises(InputError, match="the clocks change in this period"):
        values(source.snapshot([WEEKS[1][1]]), "n")


def test_the_ready_query_follows_the_zone(hourly, tmp_path):
    ready = f"SELECT min(n) = {HOURS.index(datetime(2026, 3, 8, 16))} FROM t WHERE at >= :end"
    assert source_at(tmp_path, zone="Asia/Shanghai", url=hourly, table="t", ready_query=ready).is_ready(WEEK)


@pytest.mark.parametrize(("answer", "is_ready"), [("0.00", False), ("'N'", False), ("NULL", False), ("0.50", True)])
def test_a_ready_query_may_answer_with_a_decimal_or_a_word(hourly, tmp_path, answer, is_ready):
    assert source_at(tmp_path, url=hourly, table="t", ready_query=f"SELECT {answer}").is_ready(WEEK) is is_ready


@pytest.fixture(params=["sqlite", "mysql"])
def lenient(request, tmp_path):
    url = request.getfixturevalue("mariadb")() if request.param == "mysql" else f"sqlite:///{tmp_path}/a.db"
    execute(url, "CREATE TABLE t (month CHAR(7), compact CHAR(8), iso CHAR(10), day DATE, n INTEGER)")
    days = ["2026-02-01", "2026-03-01", "2026-04-01"]
    spelt = {"month": [day[:7] for day in days], "compact": [day.replace("-", "") for day in days]}
    insert(url, "t", spelt | {"iso": days, "day": days, "n": [2, 3, 4]})
    return url


def march(folder, url, query):
    return values(source_at(folder, "monthly", url=url, query=query).snapshot([span("2026-03-01", "2026-04-01")]), "n")


@pytest.mark.parametrize("column", ["month", "substr(iso, 1, 7)", "compact"])
def test_text_that_sorts_unlike_a_date_is_refused(lenient, tmp_path, column):
    with pytest.raises(InputError, match="compares :start or :end with text that is not a date such as 2026-03-01"):
        march(tmp_path, lenient, f"SELECT n FROM t WHERE {column} >= :start AND {column} < :end")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n FROM t WHERE iso >= :start AND iso < :end",
        "SELECT max(n) AS n FROM t WHERE day >= :start AND day < :end",
        "SELECT n FROM t WHERE month = substr(:start, 1, 7)",
        "SELECT n FROM t WHERE month >= substr(:start, 1, 7) AND month < substr(:end, 1, 7)",
        "SELECT n FROM t WHERE compact >= replace(:start, '-', '') AND compact < replace(:end, '-', '')",
    ],
)
def test_bounds_that_are_spelt_as_the_column_give_the_month(lenient, tmp_path, query):
    assert march(tmp_path, lenient, query) == [3]


@pytest.mark.parametrize("engine", ["sql", "local"])
@pytest.mark.parametrize("warehouse", ["duckdb", "postgresql"], indirect=True)
def test_a_databases_error_does_not_repeat_a_cell(warehouse, tmp_path, engine):
    execute(warehouse, "CREATE TABLE t (n TEXT)", "INSERT INTO t VALUES ('Ngozi O''Hara')")
    query = "SELECT n FROM t WHERE CAST(n AS INTEGER) > 0"
    with pytest.raises(PsiError, match=r"(?i)refused the query.*(invalid input|convert)") as caught:
        count(source_at(tmp_path, url=warehouse, query=query, engine=engine).snapshot(), [Binning({})])
    assert not {"Ngozi", "Hara"} & set(str(caught.value).replace("'", " ").replace('"', " ").split())
