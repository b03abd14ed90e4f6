"""The real DAGs, run to their end in one process by `dag.test()`."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from psi_airflow.local.airflow import LocalAirflow
from psi_core.errors import InputError
from psi_core.store.database import Store
from tests.support.dag_runner import dag_runner
from tests.support.inboxes import webhook
from tests.support.monitors import Bench, psi_command, query, week, week_of_rows
from tests.support.outcomes import Portfolio
from tests.support.servers import free_port
from tests.support.service import as_json, batch_and_stream_psis, psis_in


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    made = LocalAirflow(tmp_path_factory.mktemp("airflow"), Path(__file__).parents[2] / "dags", free_port(), {})
    made.prepare()
    return made


@pytest.fixture
def store(tmp_path):
    return Store(f"sqlite:///{tmp_path}/psi.db")


@pytest.fixture(scope="module")
def runner(airflow):
    with dag_runner(airflow.environment, airflow.home / "runs.log") as run:
        yield run


@pytest.fixture
def run_dags(runner, tmp_path):
    def run(*runs, **variables):
        settings = {"PSI_MONITORS": str(tmp_path), "PSI_DATABASE_URL": f"sqlite:///{tmp_path}/psi.db"}
        return runner(runs, settings | variables)

    return run


def test_public_data_gives_the_known_figures(run_dags, shared_data, tmp_path, store):
    monitors = {
        "ppp": {
            "schedule": "weekly",
            "source": {"path": str(shared_data / "sba_ppp_montana/mt_up_to_150k.csv"), "time_column": "DateApproved"},
            "baseline": {"start": date(2020, 3, 30), "end": date(2020, 4, 20)},
            "columns": {"LoanAmount": {"edges": [5000, 10000, 20000, 40000, 80000]}},
        },
        "club": {
            "schedule": "monthly",
            "source": {
                "path": str(shared_data / "lending_club_2018q1/loans_full_schema.csv"),
                "time_column": "issue_month",
            },
            "baseline": {"start": date(2018, 1, 1), "end": date(2018, 2, 1)},
        },
    }
    for name, settings in monitors.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump({"name": name, "airflow": {"retries": 0}, **settings}))
    periods = {"ppp": ["2020-04-20", "2020-04-27", "2020-05-04"], "club": ["2018-02-01", "2018-03-01"]}
    assert run_dags(*((f"psi_{name}", {"period": day}) for name in periods for day in periods[name])) == ["success"] * 5

    def results(fields, columns):
        chosen = f"baseline = 'development' AND column_name IN ({columns})"
        return query(store, f"SELECT {fields} FROM psi_results WHERE {chosen} ORDER BY period_start")

    assert results("baseline_rows, current_rows, ROUND(psi, 6)", "'LoanAmount'") == [
        (11359, 0, None),
        (11359, 6783, 0.497683),
        (11359, 787, 1.036262),
    ]
    assert results("ROUND(missing_rate_baseline, 4), ROUND(missing_rate_current, 4)", "'JobsRetained'")[1] == (
        0.0075,
        0.0401,
    )
    alerts = query(store, "SELECT period_start, column_name, kind, severity FROM psi_alerts")
    assert [alert for alert in alerts if alert[0] == "2020-04-20"] == [("2020-04-20", "", "no_data", "critical")]
    assert ("2020-04-27", "JobsRetained", "missing_rate", "warning") in alerts
    assert results("status", "'annual_income', 'grade', 'debt_to_income', 'interest_rate'") == [("stable",)] * 8


def test_the_same_rows_give_the_same_psi_by_dag_command_batch_call_and_event_stream(run_dags, tmp_path, capsys):
    bench = Bench(tmp_path, f"sqlite:///{tmp_path}/psi.db")
    bench.write(0, 1, 2, 3)
    bench.write(4, shift=0.4, gaps=0.1)
    bench.configure(segments=["region"], report="reports/{start}.html", airflow={"retries": 0})
    assert run_dags(("psi_loans", {"period": str(week(4).start)})) == ["success"]
    stored = bench.query("SELECT segment, column_name, psi FROM psi_results WHERE baseline = 'development'")
    by_dag = {(segment, name): psi for segment, name, psi in stored}
    out = psi_command(
        capsys,
        "compare",
        tmp_path / "data/[0-3].parquet",
        tmp_path / "data/4.parquet",
        "--json",
        "--config",
        bench.path,
    )[1]
    rows = as_json(week_of_rows(4, shift=0.4, gaps=0.1))
    assert len(by_dag) == 9
    assert [psis_in(json.loads(out)), *batch_and_stream_psis(bench.runtime, bench.monitor, rows)] == [by_dag] * 3
    assert "score" in (tmp_path / f"reports/{week(4).start}.html").read_text()


def test_a_failed_or_timed_out_run_raises_a_pipeline_alert_and_the_digest_tells_of_it(run_dags, tmp_path, store):
    bench = Bench(tmp_path)
    bench.write(0, 1, 2, 3, 4)
    channel = {"notify": [{"url": "${CHAT}"}]}
    bench.configure(name="slow", airflow={"retries": 0, "task_timeout": "0.01s"}, **channel)
    bench.path.rename(tmp_path / "slow.yaml")
    bench.configure(name="book", source={"path": "data/4.parquet"}, baseline={"source": {"path": "data/0.parquet"}})
    bench.path.rename(tmp_path / "book.yaml")  # It is overwritten, so a run for its past is refused, with no alert.
    bench.configure(scores=["scroe"], **channel)
    (tmp_path / "_shared.yaml").write_text("digest: {notify: [{url: '${DIGEST}'}]}")
    period = {"period": str(week(4).start)}
    with webhook() as chat:
        runs = ("psi_loans", period), ("psi_slow", period), ("psi_loans", {"period": str(week(1).start)})
        states = run_dags(
            *runs, ("psi_book", period), ("psi_digest", {}), CHAT=chat.url("chat"), DIGEST=chat.url("digest")
        )
    assert states == ["failed"] * 4 + ["success"]
    alerts = query(store, "SELECT monitor, period_start, kind, message FROM psi_alerts ORDER BY 1")
    assert [alert[:3] for alert in alerts] == [(name, str(week(4).start), "pipeline") for name in ("loans", "slow")]
    assert 'Did you mean "score"' in alerts[0][3]
    assert "Timeout" in alerts[1][3]
    assert len(chat.messages("chat")) == 2
    assert "slow" in chat.messages("digest")[0]["message"]
    assert query(store, "SELECT COUNT(*) FROM psi_results") == [(0,)]


def test_an_alarm_that_a_busy_channel_refused_goes_with_the_next_outbox_run(run_dags, tmp_path):
    bench = Bench(tmp_path)
    bench.write(0, 1, 2, 3, 4)
    bench.configure(scores=["scroe"], notify=[{"url": "${CHAT}"}])
    with webhook() as chat:
        chat.status = 503
        assert run_dags(("psi_loans", {"period": str(week(4).start)}), CHAT=chat.url()) == ["failed"]
        chat.status = 200
        assert run_dags(("psi.outbox", {}), CHAT=chat.url()) == ["success"]
    assert [alert["kind"] for message in chat.messages() for alert in message["alerts"]] == ["pipeline"]


@pytest.mark.parametrize(
    ("hours", "said"),
    [
        (1, "Waiting for late rows of week of {start} until {end} 02:00 UTC"),
        (3, "Waiting for the data of week of {start} until {end} 14:00 UTC"),
    ],
)
def test_the_sensor_says_what_it_waits_for_and_until_when(bench, tmp_path, monkeypatch, hours, said):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    from psi_airflow import tasks

    bench.write(0, 1, 2, 3)
    bench.configure(wait={"delay": "2h"})
    period, lines = week(4), []
    bench.runtime.clock = lambda: utc(f"{period.end}T{hours:02}:00")
    monkeypatch.setattr(tasks.log, "info", lambda text, *values: lines.append(text % values))
    job = SimpleNamespace(monitor=bench.monitor, runtime=bench.runtime, period=period, context={}, title="a week")
    assert not tasks.wait_for_snapshot(job)
    assert lines[0].startswith(said.format(start=period.start, end=period.end))


def test_an_unwritable_report_and_then_a_broken_file_are_each_told_once(run_dags, tmp_path):
    bench = Bench(tmp_path)
    bench.write(0, 1, 2, 3, 4)
    bench.configure(report="blocked/{start}.html", airflow={"retries": 0}, notify=[{"url": "${CHAT}"}])
    (tmp_path / "blocked").write_text("a file, where a folder should be")
    run, broken = ("psi_loans", {"period": str(week(4).start)}), ("psi_loans.broken", {})
    with webhook() as chat:
        assert run_dags(run, run, CHAT=chat.url()) == ["failed"] * 2
        good = bench.path.read_text()
        bench.path.write_text(good + "scoers: [score]")
        assert run_dags(broken, broken, CHAT=chat.url()) == ["failed"] * 2
        bench.path.write_text(good)
        (tmp_path / "blocked").unlink()
        assert run_dags(run, CHAT=chat.url()) == ["success"]
    told = [
        sorted((alert["reasons"][0]["code"], alert["news"]) for alert in message["alerts"])
        for message in chat.messages()
    ]
    assert told == [
        [("run_failed", "new")],
        [("file_broken", "new"), ("run_failed", "ongoing")],
        [("file_broken", "resolved"), ("run_failed", "resolved")],
    ]


@pytest.mark.parametrize(
    ("run_type", "moment", "parameter", "start", "notify"),
    [
        ("scheduled", "2026-02-28T16:00", None, "2026-03-01", True),
        ("backfill", "2026-02-28T16:00", "2020-01-01", "2026-03-01", False),
        ("manual", "2026-03-10T08:00", None, "2026-02-01", True),
        ("manual", "2026-02-28T17:00", None, "2026-02-01", True),
        ("manual", "2026-03-10T08:00", "2025-07-15", "2025-07-01", True),
    ],
)
def test_each_kind_of_run_judges_the_right_period_in_the_monitors_zone(
    bench, tmp_path, monkeypatch, run_type, moment, parameter, start, notify
):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    from psi_airflow.run_context import Run

    bench.configure(schedule="monthly", timezone="Asia/Shanghai")
    run = Run("id", run_type, utc(moment), utc(moment), period_parameter=parameter)
    assert (str(run.period(bench.monitor).start), run.notify) == (start, notify)


@pytest.mark.parametrize(
    ("zone", "logical_date", "interval", "start"),
    [
        ("UTC", "2026-03-25T09:00", ("2026-03-16", "2026-03-23"), "2026-03-16"),  # The form as it opens.
        ("UTC", "2026-03-25T09:00", ("2026-03-02", "2026-03-09"), "2026-03-02"),
        ("UTC", "2026-03-25T09:00", ("2026-03-02", "2026-03-08T23:59"), "2026-03-02"),
        ("UTC", "2026-03-02", ("2026-02-23", "2026-03-02"), "2026-03-02"),  # Airflow fills in the week before.
        ("UTC", "2026-03-04T09:00", ("2026-02-23", "2026-03-02"), "2026-03-02"),
        ("UTC", "2026-03-23", ("2026-03-16", "2026-03-23"), "2026-03-16"),  # That week is not over.
        ("America/Lima", "2026-03-25T09:00", ("2026-03-02", "2026-03-09"), "2026-03-02"),
        ("America/Lima", "2026-03-02", ("2026-02-16T05:00", "2026-02-23T05:00"), "2026-03-02"),
        ("Asia/Shanghai", "2026-03-01T16:00", ("2026-02-22T16:00", "2026-03-01T16:00"), "2026-03-02"),
        ("UTC", "2026-03-25T09:00", ("2026-02-02", "2026-03-09"), None),
    ],
)
def test_a_manual_run_judges_the_week_that_was_entered(
    bench, tmp_path, monkeypatch, zone, logical_date, interval, start
):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    from psi_airflow.run_context import Run

    bench.configure(timezone=zone)
    run = Run("id", "manual", utc(logical_date), utc("2026-03-25T09:00"), tuple(map(utc, interval)))
    if start:
        assert str(run.period(bench.monitor).start) == start
    else:
        with pytest.raises(InputError, match="several periods"):
            run.period(bench.monitor)


def test_a_dag_of_its_own_counts_outcomes_and_alerts_when_it_cannot(run_dags, tmp_path, store):
    with webhook() as inbox:
        book = Portfolio(tmp_path, inbox)
        book.write(4, strength=0.4)
        book.write(5, change=lambda rows: rows.assign(bad=2))
        runs = [("psi_loans_outcomes", {"period": str(week(number).start)}) for number in (6, 7)]
        assert run_dags(*runs) == ["success", "failed"]
        first, second = inbox.messages()
    assert query(store, "SELECT period_start, status FROM psi_outcomes") == [(str(week(4).start), "critical")]
    assert query(store, "SELECT * FROM psi_results") == []
    assert "worse ranking in score" in first["title"]
    assert 'outcome column "bad" holds "2"' in second["message"]


def test_parsing_reads_no_data_and_imports_no_engine(airflow, tmp_path):
    Bench(tmp_path).configure(source={"url": "${NOT_SET}", "table": "t", "time_column": "at"})
    heavy = "{'numpy', 'pyarrow', 'pandas', 'great_expectations'} & {*sys.modules}"
    script = f"import sys, psi_airflow; print(*psi_airflow.build_dags(sys.argv[1]), *{heavy})"
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], env=airflow.environment, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == "psi_loans psi_loans_baseline"
