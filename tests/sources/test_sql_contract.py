"""Every database that can run here gives the kernel's counts, and cuts periods at the zone's midnights."""

import math
import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from psi_core.engine.counting import count
from psi_core.errors import InputError, PsiError
from psi_core.stats.binning.bins import Binning, NumericBins
from tests.sources.hard_columns import TIMES, ZONE
from tests.sources.sql_tables import AnyDatabase
from tests.sources.test_contract import ALL, check
from tests.support.monitors import week
from tests.support.sources import WEEK, source_at, span, values

KINDS = dict.fromkeys(ALL, "double") | dict.fromkeys(["dressed", "merchant", "iso_text", "us_text"], "text")
KINDS |= {"grade": "loose", "channel": "loose", "rate": "float", "amount": "decimal", "term": "long", "code": "short"}
KINDS |= {"flag": "flag", "instant": "instant", "local": "local", "day": "date", "day_key": "long"}

WEEKS = {
    "Asia/Shanghai": (WEEK, 168),
    "Asia/Kathmandu": (WEEK, 168),
    "Europe/London": (span("2026-03-23", "2026-03-30"), 167),
    "America/Santiago": (span("2026-03-30", "2026-04-06"), 169),  # Its clocks change at midnight.
}
HOURS = [datetime(2026, 2, 28, tzinfo=UTC) + timedelta(hours=at) for at in range(24 * 39)]


@pytest.fixture(scope="module")
def scored(any_database):
    name = "Scored rows" if any_database.name not in ("hive", "trino") else "scored"
    any_database.create(any_database.quoted(name), ALL, KINDS)
    return name


@pytest.mark.parametrize("engine", ["sql", "local"])
def test_hard_columns(any_database, scored, tmp_path, engine):
    without = ["wild"] if any_database.name == "mysql" else []
    segmented = "local" if any_database.has_local_times else "instant"
    settings = {"zone": ZONE, "url": any_database.url, "engine": engine}
    for time_column in TIMES:
        if time_column != "local" or any_database.has_local_times:
            source = source_at(tmp_path, table=scored, time_column=time_column, **settings)
            check(source, without, time_column == segmented)
    query = (
        f"SELECT * FROM {any_database.quoted(scored)} WHERE merchant LIKE '%:x%' OR day IS NULL OR day < :end; -- all"
    )
    check(source_at(tmp_path, query=query, time_column="day", **settings), without)
    assert len(values(source_at(tmp_path, table=scored, **settings).snapshot(), list(ALL)[11])) == len(ALL["day"])


def test_a_cut_parts_neighbouring_doubles_and_no_rows_come_back(any_database, tmp_path, monkeypatch):
    cuts = sorted(math.sin(at) * 10.0 ** (at % 25 - 12) for at in range(1, 120))
    numbers = [side for cut in cuts for side in (math.nextafter(cut, -math.inf), cut)]
    any_database.create("near", {"x": numbers}, {"x": "double"})
    monkeypatch.delattr("psi_core.sources.sql.read.Read.stream")
    bins = NumericBins((), (), (), 10, fine_cuts=tuple(cuts), is_summed=True)
    [profile] = count(
        source_at(tmp_path, url=any_database.url, table="near", engine="sql").snapshot(), [Binning({"x": bins})]
    )
    assert profile.column("x").cells.rows.tolist() == [1, *[2] * (len(cuts) - 1), 1]
    assert profile.column("x").total == pytest.approx(math.fsum(numbers))


def test_a_score_on_a_cutoff_is_on_the_right_side(any_database, bench):
    whole = list(range(500)) * 2
    hundredths = [number / 100 for number in whole]
    columns = {"day": [week(0).start] * 500 + [week(4).start] * 500, "whole": whole}
    kinds = {"day": "date", "whole": "long", "single": "float", "cents": "decimal"}
    any_database.create("decided", columns | {"single": hundredths, "cents": hundredths}, kinds)
    scores = {"whole": 70, "single": 0.7, "cents": 0.7}
    cutoffs = {
        f"{name} {side}": {"score": name, side: scores[name]} for name in scores for side in ("below", "at_most")
    }
    source = {"url": any_database.url, "table": "decided", "time_column": "day", "engine": "sql"}
    bench.configure(source=source, scores=list(scores), cutoffs=cutoffs)
    verdict = bench.run(4).verdict
    rates = {cutoff.name: (cutoff.baseline_rate, cutoff.current_rate) for cutoff in verdict.cutoffs}
    assert rates == {name: ((70 + name.endswith("at_most")) / 500,) * 2 for name in cutoffs}
    assert [move.change for move in verdict.score_moves] == pytest.approx([0, 0, 0], abs=1e-5)


@pytest.fixture(scope="module")
def hourly(any_database):
    columns = {"moment": HOURS, "day": [hour.date() for hour in HOURS], "n": range(len(HOURS))}
    columns["millis"] = [int(hour.timestamp()) * 1000 for hour in HOURS]
    any_database.create("hourly", columns, {"moment": "instant", "day": "date", "n": "long", "millis": "long"})
    return any_database.url


@pytest.mark.parametrize("zone", WEEKS)
def test_a_week_of_hours_is_cut_at_the_zones_midnights(hourly, tmp_path, zone):
    period, hours = WEEKS[zone]
    days = {at: hour.astimezone(ZoneInfo(zone)).date() for at, hour in enumerate(HOURS)}
    days = {at: day for at, day in days.items() if period.start <= day < period.end}
    assert len(days) == hours
    ways = [{"table": "hourly", "time_column": "moment"}]
    ways += [{"table": "hourly", "time_column": "millis", "time_format": "epoch_millis"}]
    if not hourly.startswith("sqlite"):  # There an instant is text, which a query compares letter by letter.
        ways += [{"query": "SELECT * FROM hourly WHERE moment >= :start AND moment < :end"}]
    for way in ways:
        snapshot = source_at(tmp_path, zone=zone, url=hourly, engine="sql", **way).snapshot([period])
        assert sorted(values(snapshot, "n")) == list(days)
        [profile] = count(snapshot, [Binning({})])
        assert (profile.total_rows, profile.undated) == (hours, 0)
        assert profile.rows_by_day == (Counter(days.values()) if "table" in way else {})
    query = "SELECT n FROM hourly WHERE day >= :start AND day < :end"
    found = values(source_at(tmp_path, zone=zone, url=hourly, query=query).snapshot([period]), "n")
    assert sorted(found) == [at for at, hour in enumerate(HOURS) if period.start <= hour.date() < period.end]


def test_readiness_and_mistakes(hourly, tmp_path):
    source = source_at(tmp_path, url=hourly, table="hourly", time_column="moment")
    assert [source.is_ready(period) for period in (WEEK, span("2026-05-04", "2026-05-11"))] == [True, False]
    assert source.snapshot().columns() == ["moment", "day", "n", "millis"]
    for settings, message in [
        (
            {"table": "hourli"},
            "`hourli` cannot be found"
            if hourly.startswith("hive")
            else 'there is no table hourli.*Did you mean "hourly"',
        ),
        ({"query": "SELECT absent FROM hourly"}, "(?i)refused the query.*absent"),
    ]:
        with pytest.raises(InputError, match=message):
            source_at(tmp_path, url=hourly, **settings).snapshot().columns()


@pytest.mark.parametrize(
    "server",
    ["clickhouse", *(pytest.param(name, marks=pytest.mark.warehouses) for name in ("snowflake", "spark", "trino"))],
)
def test_an_error_does_not_repeat_a_cell(server, servers, tmp_path):
    database = AnyDatabase(servers(server)())
    database.create("people", {"n": ["Ngozi Okafor"]}, {"n": "text"})
    query = "SELECT n FROM people WHERE CAST(n AS INTEGER) > 0"
    for engine in "sql", "local":
        with pytest.raises(PsiError, match="Aaaaa Aaaaaa") as caught:
            count(source_at(tmp_path, url=database.url, query=query, engine=engine).snapshot(), [Binning({})])
        assert not re.search("Ngozi|Okafor", str(caught.value))


@pytest.mark.parametrize("kind", ["DateTime", "DateTime('UTC')", "DateTime64(9, 'UTC')"])
def test_clickhouse_s_times_are_instants_with_or_without_a_zone(servers, tmp_path, kind):
    moment = f"CAST(toDateTime({HOURS[0].timestamp():.0f} + 3600 * number) AS {kind})"
    query = f"SELECT {moment} AS moment, number AS n FROM numbers({len(HOURS)})"
    source = source_at(tmp_path, zone="Asia/Shanghai", url=servers("clickhouse")(), query=query, time_column="moment")
    assert sorted(values(source.snapshot([WEEK]), "n")) == list(range(40, 208))


def test_clickhouse_s_first_rows_arrive_before_its_last_are_made(servers, tmp_path):
    query = "SELECT number AS n FROM numbers(5000000) WHERE NOT throwIf(number = 4999999)"
    with closing(source_at(tmp_path, url=servers("clickhouse")(), query=query).snapshot().parts(["n"])) as parts:
        assert next(parts)
