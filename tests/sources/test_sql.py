"""Databases as sources, and counting inside them. test_contract.py holds their counts to the other sources'."""

import threading
from contextlib import contextmanager
from datetime import date

import psycopg
import pytest
import sqlalchemy as sa

from psi_core.config.options import split_options
from psi_core.engine.counting import count
from psi_core.engine.fit import fit_development
from psi_core.errors import InputError, PsiError
from psi_core.sources.memory import MemorySnapshot
from psi_core.stats.binning.bins import Binning
from tests.support.servers import free_port, wait_until
from tests.support.sources import NEXT_WEEK, WEEK, source_at, span, undated, values
from tests.support.warehouses import connected, execute, insert


@pytest.fixture
def scored(warehouse):
    execute(warehouse, "CREATE TABLE scored (day DATE, month INTEGER, n INTEGER, city VARCHAR(9))")
    days = [date(2026, 2, 28), date(2026, 3, 2), date(2026, 3, 8), date(2026, 3, 9)]
    columns = {"day": list(map(str, days)), "month": [202602, 202603, 202603, 0], "n": [1, 2, 3, 4], "city": "abab"}
    insert(warehouse, "scored", columns)
    return warehouse


def bins_of(columns, **options):
    method, *_ = split_options({"features": list(columns), **options})
    return [fit_development(MemorySnapshot(columns, "rows"), method).binning]


BINS = {"n": [1, 2, 3, 4], "city": list("abab")}


@contextmanager
def after_each_statement(call):
    def listener(connection, cursor, statement, parameters, *_):
        call(statement, parameters)

    @contextmanager
    def copy(cursor, statement, parameters, copy=psycopg.Cursor.copy):
        with copy(cursor, statement, parameters) as rows:
            yield rows
        call(statement.removeprefix("COPY ").partition(" TO STDOUT")[0], parameters)

    sa.event.listen(sa.Engine, "after_cursor_execute", listener)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(psycopg.Cursor, "copy", copy)
            yield
    finally:
        sa.event.remove(sa.Engine, "after_cursor_execute", listener)


def test_month_keys(scored, tmp_path):
    source = source_at(tmp_path, "monthly", url=scored, table="scored", time_column="MONTH")
    march = source.snapshot([span("2026-03-01", "2026-04-01")])
    assert (values(march, "n"), undated(march)) == ([2, 3], 1)


def test_excel_s_days_need_no_format(warehouse, tmp_path):
    rows = "(46082.99, 0), (46083, 1), (46089.99, 2), (46090, 3), (99999, 4), (24167, 5)"
    execute(warehouse, "CREATE TABLE serials (t DOUBLE PRECISION, n INTEGER)", f"INSERT INTO serials VALUES {rows}")
    snapshot = source_at(tmp_path, url=warehouse, table="serials", time_column="t").snapshot([WEEK])
    [profile] = count(snapshot, [Binning({})])
    assert (sorted(values(snapshot, "n")), profile.undated) == ([1, 2], 2)
    assert profile.rows_by_day == {date(2026, 3, 2): 1, date(2026, 3, 8): 1}


@pytest.mark.parametrize("engine", ["sql", "local"])
def test_a_rare_spelling_is_counted_among_a_thousand_other_values(warehouse, tmp_path, engine):
    cities = ["Paris", "paris.", *["PARIS"] * 12, *(f"town {number // 2}" for number in range(2200))]
    rows = ", ".join(f"('{city}')" for city in cities)
    execute(warehouse, "CREATE TABLE cities (city VARCHAR(9))", f"INSERT INTO cities VALUES {rows}")
    snapshot = source_at(tmp_path, url=warehouse, table="cities", engine=engine).snapshot()
    [profile] = count(snapshot, bins_of({"city": ["Paris"] * 10}))
    assert (profile.column("city").bins, profile.column("city").respelt) == ((14, 2200), {"PARIS": 12})


def test_a_query_is_evaluated_for_each_period(scored, tmp_path):
    source = source_at(tmp_path, url=scored, query="SELECT max(n) AS n FROM scored WHERE day >= :start AND day < :end")
    assert not source.overwritten
    assert values(source.snapshot([WEEK, NEXT_WEEK]), "n") == [3, 4]


def test_readiness(scored, tmp_path):
    weeks = WEEK, NEXT_WEEK, span("2026-03-16", "2026-03-23")
    source = source_at(tmp_path, url=scored, table="scored", time_column="day")
    assert list(map(source.is_ready, weeks)) == [True, True, False]
    source = source_at(
        tmp_path, url=scored, table="scored", ready_query="SELECT count(*) FROM scored WHERE day >= :end"
    )
    assert list(map(source.is_ready, weeks)) == [True, False, False]


def test_an_empty_table_or_period_has_no_rows(scored, tmp_path):
    for where in "n > 9", "n = 1":
        for time_column in "day", "month":
            query = f"SELECT * FROM scored WHERE {where}"
            source = source_at(tmp_path, "monthly", url=scored, query=query, time_column=time_column, engine="sql")
            [profile] = count(source.snapshot([span("2026-03-01", "2026-04-01")]), bins_of(BINS, segments="city"))
            assert (profile.total_rows, profile.days) == (0, None)


def test_mistakes_are_named_and_nothing_is_written(scored, tmp_path):
    mistakes = [
        ({"table": "scord"}, 'there is no table scord.*Did you mean "scored"'),
        ({"table": "scored; DROP TABLE scored"}, "there is no table"),
        ({"table": "scored", "time_column": "dya"}, 'column "dya" is not in table scored'),
        ({"query": "SELECT absent FROM scored"}, "refused the query.*absent"),
        ({"query": "SELECT 1; DELETE FROM scored"}, "a single SELECT"),
        ({"query": "DELETE FROM scored"}, "refused the query"),
        ({"query": "SELECT :begin"}, "not :begin"),
    ]
    for settings, message in mistakes:
        with pytest.raises(InputError, match=message):
            values(source_at(tmp_path, url=scored, **settings).pull(WEEK, ["n"], latest=True), "n")
    with pytest.raises(PsiError, match=r"(?i)read.?only"):
        source_at(tmp_path, url=scored, table="scored", ready_query="DELETE FROM scored").is_ready(WEEK)
    assert values(source_at(tmp_path, url=scored, table="scored").snapshot(), "n") == [1, 2, 3, 4]


def test_all_counts_come_from_one_read_and_no_rows_come_back(scored, tmp_path):
    if scored.startswith("duckdb"):
        pytest.skip("DuckDB lets nobody write while it is read")
    if scored.startswith("sqlite"):
        execute(scored, "PRAGMA journal_mode = WAL")
    statements = []

    def write_meanwhile(statement, _):
        if "count(" in statement:
            statements.append(statement)
            insert(scored, "scored", {"day": ["2026-03-03"], "month": [0], "n": [9], "city": "z"})

    source = source_at(tmp_path, url=scored, table="scored", time_column="day", engine="sql")
    with after_each_statement(write_meanwhile), pytest.MonkeyPatch.context() as patch:
        patch.delattr("psi_core.sources.sql.read.Read.stream")
        [profile] = count(source.snapshot([WEEK]), bins_of(BINS))
    assert len(statements) > 2
    assert not any("2026" in statement for statement in statements)
    assert (profile.total_rows, profile.column("city").bins, profile.column("n").outside) == (2, (1, 1, 0), 0)


@pytest.mark.parametrize("connections", [1, 2])
def test_postgresql_shares_the_columns_between_two_connections_if_it_may(postgres, tmp_path, monkeypatch, connections):
    monkeypatch.setattr("psi_core.engine.sql.SHARED_VALUES", 1)
    monkeypatch.delattr("psi_core.sources.sql.read.Read.stream")
    role = f"reader_of_{connections}"
    execute(
        url := postgres.new_database(),
        "CREATE TABLE t AS SELECT n, 'a' AS city FROM generate_series(1, 4) AS n",
        f"CREATE ROLE {role} LOGIN CONNECTION LIMIT {connections}; GRANT SELECT ON t TO {role}",
    )
    threads = []

    def write_meanwhile(statement, _):
        if "GROUPING SETS" in statement and "FROM t" in statement:
            threads.append(threading.current_thread())
            insert(url, "t", {"n": [9], "city": "z"})
            if len(threads) == connections == 2:
                wait_until(lambda: len(threads) == 3, "the other connection")

    with after_each_statement(write_meanwhile):
        source = source_at(tmp_path, url=url.replace("psi@", f"{role}@"), table="t")
        [profile] = count(source.snapshot(), bins_of(BINS))
    assert (len(threads), len(set(threads))) == (3, connections)
    assert (profile.total_rows, profile.column("city").bins, profile.column("n").rows) == (4, (4, 0, 0), 4)


def test_a_wide_table(warehouse, tmp_path):
    columns = {f"n{at}": [at + row / 2 for row in range(30)] for at in range(150)}
    columns |= {f"t{at}": list("ab" * 15) for at in range(35)}
    listed = ", ".join(f"{name} {'FLOAT8' if name[0] == 'n' else 'CHAR(3)'}" for name in columns)
    execute(warehouse, f"CREATE TABLE wide ({listed})")
    insert(warehouse, "wide", columns)
    binnings = bins_of(columns, segments="t0")
    assert sum(len(getattr(bins, "grid", ())) for bins in binnings[0].columns.values()) > 1600
    found = count(source_at(tmp_path, url=warehouse, table="wide", engine="sql").snapshot(), binnings)
    assert found == count(MemorySnapshot(columns, "rows"), binnings)


def test_too_many_segments_are_refused(warehouse, tmp_path):
    execute(warehouse, "CREATE TABLE many (n INTEGER)")
    insert(warehouse, "many", {"n": range(60)})
    snapshot = source_at(tmp_path, url=warehouse, table="many", engine="sql").snapshot()
    with pytest.raises(InputError, match="more than 50 values"):
        count(snapshot, bins_of({"n": [1, 2]}, segments="n"))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_a_database_file_is_relative_to_the_monitor_and_is_never_created(tmp_path, dialect):
    source = source_at(tmp_path, url=f"{dialect}:///a.db", table="t")
    with pytest.raises(InputError, match="there is no database file"):
        source.snapshot().columns()
    assert not (tmp_path / "a.db").exists()
    execute(f"{dialect}:///{tmp_path}/a.db", "CREATE TABLE t (n INTEGER)")
    assert source.snapshot().columns() == ["n"]


def test_a_changed_database_is_surveyed_again(tmp_path):
    url = f"sqlite:///{tmp_path}/a.db"
    execute(url, "CREATE TABLE t (day TEXT, n INTEGER)", "INSERT INTO t VALUES ('3/2/26', 1), ('3/20/26', 2)")
    source = source_at(tmp_path, url=url, table="t", time_column="day")
    assert values(source.snapshot([WEEK]), "n") == [1]
    insert(url, "t", {"day": ["2026-03-03 10:00", "3/4/26", "2026-03-32", *[None] * 999], "n": range(3, 1005)})
    assert (values(source.snapshot([WEEK]), "n"), undated(source.snapshot([WEEK]))) == ([1, 3, 4], 1000)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_an_unreachable_database_gives_no_password(tmp_path, scheme):
    source = source_at(tmp_path, url=f"{scheme}://me:hunter2@127.0.0.1:{free_port()}/risk", table="t")
    with pytest.raises(PsiError, match=f"cannot connect to {scheme}://127.0.0.1") as caught:
        source.snapshot().columns()
    assert caught.value.exit_status == 1
    assert "hunter2" not in f"{caught.value} {source.snapshot().fingerprint()}"


@pytest.mark.parametrize("engine", ["sql", "local"])
def test_a_connection_dropped_mid_read_gives_no_profile(postgres, tmp_path, engine):
    query = (
        "SELECT n FROM generate_series(1, 100000) AS n "
        "WHERE CASE WHEN n = 90000 THEN pg_terminate_backend(pg_backend_pid()) ELSE true END"
    )
    source = source_at(tmp_path, url=postgres.new_database(), query=query, engine=engine)
    with pytest.raises(PsiError, match=r"the read from postgresql://.* failed") as caught:
        count(source.snapshot(), bins_of({"n": [1, 2]}))
    assert caught.value.exit_status == 1


def test_a_query_that_gives_other_rows_each_time_is_streamed(postgres, tmp_path):
    query = "SELECT n, 'a' AS city FROM generate_series(1, 20000) AS n WHERE random() < 0.5"
    [profile] = count(source_at(tmp_path, url=postgres.new_database(), query=query).snapshot(), bins_of(BINS))
    assert sum(profile.column("n").bins) == sum(profile.column("city").bins) == profile.total_rows


def test_postgresql_types_beyond_the_usual(postgres, tmp_path):
    execute(
        url := postgres.new_database(),
        "CREATE SCHEMA risk; CREATE TYPE grade AS ENUM ('a', 'b')",
        "CREATE TABLE risk.t (at timestamptz, n numeric, city grade, cash money, tags jsonb)",
        "INSERT INTO risk.t VALUES ('2026-03-02', 'NaN', 'a', 2, '[]'), ('infinity', 1, 'b', 1, '{}')",
    )
    for engine in "sql", "local":
        source = source_at(tmp_path, url=url.replace("+psycopg", ""), table="risk.t", time_column="at", engine=engine)
        [profile] = count(source.snapshot([WEEK]), bins_of(BINS | {"cash": [1, 2, 3, 4], "tags": list("xyxy")}))
        assert (profile.undated, profile.column("n").missing, profile.column("city").bins) == (1, 1, (1, 0, 0))
        assert (sum(profile.column("cash").bins), list(profile.unusable)) == (1, ["tags"])


def test_the_period_filter_prunes_partitions(postgres, tmp_path):
    execute(
        url := postgres.new_database(),
        "CREATE TABLE t (at timestamptz, n int, city text) PARTITION BY RANGE (at)",
        "CREATE TABLE february PARTITION OF t FOR VALUES FROM ('2026-02-01') TO ('2026-03-01')",
        "CREATE TABLE march PARTITION OF t FOR VALUES FROM ('2026-03-01') TO ('2026-04-01')",
        "INSERT INTO t VALUES ('2026-02-02', 1, 'a'), ('2026-03-03', 1, 'a')",
    )
    sent = []
    with after_each_statement(lambda *both: sent.append(both)):
        count(source_at(tmp_path, url=url, table="t", time_column="at").snapshot([WEEK]), bins_of(BINS))
    with connected(url) as connection:
        plans = [connection.exec_driver_sql(f"EXPLAIN {text}", bound).all() for text, bound in sent if "FROM t" in text]
    assert "march" in str(plans)
    assert "february" not in str(plans)
