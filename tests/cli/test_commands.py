import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
import yaml

from psi_core.demo.folder import Demo
from psi_core.demo.portfolio import BOOKS
from tests.support.monitors import psi_command, query, week, week_of_rows
from tests.support.servers import free_port


@pytest.fixture
def psi(capsys):
    return lambda *arguments: psi_command(capsys, *arguments)


@pytest.fixture
def pair(bench):
    bench.write(4, shift=1)
    return bench.folder / "data" / "0.parquet", bench.folder / "data" / "4.parquet"


def test_compare_prints_strict_json(psi, pair):
    status, out, _ = psi("compare", *pair, "--json", "--score", "score")
    result = json.loads(out, parse_constant=pytest.fail)
    score = result["columns"][0]
    assert (status, score["name"], score["kind"], score["status"], score["missing_status"]) == (
        0,
        "score",
        "numeric",
        "critical",
        "stable",
    )
    assert {"label", "lower", "upper", "baseline_count", "current_count", "contribution"} <= score["bins"][0].keys()
    assert [(alert["column"], alert["kind"], alert["severity"]) for alert in result["alerts"]] == [
        ("score", "drift", "critical")
    ]
    assert result["skipped"] == [{"name": "at", "reason": "holds times"}]


def test_compare_takes_settings_from_options_and_from_a_monitor_file(psi, bench, pair):
    bench.configure(columns={"score": {"edges": [0]}}, defaults={"bins": 3})
    out = psi("compare", *pair, "--json", "--config", bench.path, "--set", "columns.income.missing=drop", "--bins", 4)[
        1
    ]
    score, income, _ = json.loads(out)["columns"]
    assert (len(score["bins"]), len(income["bins"]), income["missing"]) == (2, 5, "drop")


def test_fail_on_sets_the_exit_status(psi, pair):
    assert [psi("compare", *pair, *more)[0] for more in ([], ["--fail-on", "critical"])] == [0, 3]
    assert psi("compare", pair[0], pair[0], "--fail-on", "warning")[0] == 0


def test_a_columns_name_is_never_terminal_markup(psi, tmp_path):
    (tmp_path / "a.csv").write_text("[red]x[/blue]\x1b[2J,y\n" + "1,2\n" * 40)
    out = psi("compare", tmp_path / "a.csv", tmp_path / "a.csv")[1]
    assert "[red]x[/blue] [2J" in out


def test_run_and_backfill(psi, bench):
    bench.write(4, 5)
    bench.write(6, shift=1)
    status, out, _ = psi("run", bench.path, "--period", "2025-02-19", "--fail-on", "warning")
    assert status == 3
    assert "week of 2025-02-17: 1,000 rows, revision 1" in out
    assert "CRITICAL drift, score" in out
    status, out, errors = psi("backfill", bench.path, "--from", "2025-01-29", "--to", "2025-02-17")
    assert (status, out.count("revision 1"), out.count("stands")) == (0, 3, 1)
    assert "overlaps the development baseline" in errors


MISTAKES = {
    "missing file": ({"source": {"path": "nowhere.parquet", "time_column": "at"}}, 2, "nowhere.parquet"),
    "wrong column": ({"scores": ["scroe"]}, 2, 'loans.yaml, line 12: column "scroe" is not in'),
    "wrong time column": ({"source": {"path": "data", "time_column": "when"}}, 2, '"when" is not in'),
    "bad key": ({"scors": ["score"]}, 2, 'unknown key "scors". Did you mean "scores"?'),
    "unreachable source": ({"source": {"url": "${DOWN}", "table": "t", "time_column": "at"}}, 1, "127.0.0.1"),
    "unset variable": ({"source": {"url": "${UNSET}", "table": "t", "time_column": "at"}}, 2, "UNSET is not set"),
}


@pytest.mark.parametrize("command", [["run", "--period", "2025-02-03"], ["check"]])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gives_one_clear_message_and_no_result(psi, bench, monkeypatch, mistake, command):
    settings, expected_status, message = MISTAKES[mistake]
    monkeypatch.setenv("DOWN", f"postgresql://risk:hunter2@127.0.0.1:{free_port()}/risk")
    bench.configure(**settings)
    status, _, errors = psi(*command, bench.path)
    assert (status, len(errors.splitlines())) == (expected_status, 1)
    assert message in errors
    assert "hunter2" not in errors
    assert bench.query("SELECT COUNT(*) FROM psi_results") == [(0,)]


def test_an_unreachable_store_gives_one_clear_message(psi, bench, monkeypatch):
    monkeypatch.setenv("PSI_DATABASE_URL", f"postgresql://psi:hunter2@127.0.0.1:{free_port()}/psi")
    status, _, errors = psi("run", bench.path, "--period", "2025-02-03")
    assert (status, len(errors.splitlines())) == (1, 1)
    assert "cannot use the store at postgresql+psycopg://psi:***@127.0.0.1" in errors


def test_check_stores_nothing_advises_and_notices_changed_data(psi, bench):
    bench.configure(
        columns={"region": {"points": {"east": 5, "north": 9}}, "score": {"bins": 3}, "income": {"bins": 30}}
    )
    status, out, _ = psi("check", bench.path)
    assert status == 0
    assert "fewer than 5 bins can hide a shift (score)" in out
    assert "a bin has no points (south of region)" in out
    assert "more than 20 bins add noise to PSI (income)" in out
    assert bench.query("SELECT COUNT(*) FROM psi_baselines") == [(0,)]
    bench.run(4)
    assert "has changed" not in psi("check", bench.path)[1]
    bench.write(0, name="late")
    assert "its data has changed" in psi("check", bench.path)[1]


def test_calibrated_thresholds_quieten_a_column_that_wanders_and_still_catch_a_shift(psi, bench):
    for number in range(4, 16):
        bench.write(number, shift=(0.3, 0.45, 0.4)[number % 3])
        bench.run(number)
    status, _, errors = psi("calibrate", bench.path, "--to", week(9).start)
    assert (status, "too short" in errors) == (2, True)
    status, out, _ = psi("calibrate", bench.path, "--from", week(4).start, "--to", week(15).start)
    fired = bench.query("SELECT COUNT(*) FROM psi_alerts")[0][0]
    assert fired >= 8
    assert f"{fired} of 12 under the present thresholds, 0 under the proposed" in out
    (change,) = yaml.safe_load(out[out.index("# Paste") :])["changes"]
    bench.configure(changes=[change | {"from": week(16).start}])
    bench.write(16, shift=0.45)
    bench.write(17, shift=1)
    assert [len(bench.run(number).verdict.findings) for number in (16, 17)] == [0, 1]


def test_the_demo_raises_every_planted_incident_and_nothing_else(psi, tmp_path, monkeypatch):
    monkeypatch.setenv("PSI_DEMO_WEBHOOK", "")  # So that the demo's own value is undone afterwards.
    status, out, _ = psi("demo", "--folder", tmp_path / "demo")
    demo = Demo(tmp_path / "demo", datetime.now(UTC))
    planted = {
        (book.name, str(demo.periods(book)[-1 - ago].start), incident.column, incident.kind)
        for book in BOOKS
        for incident in book.incidents
        for ago in incident.periods_ago
    }
    assert (
        set(query(demo.runtime().store, "SELECT monitor, period_start, column_name, kind FROM psi_alerts")) == planted
    )
    assert (status, out.count("Message sent")) == (0, len(BOOKS))
    assert "simulated" in out

    # `make airflow` then starts on the demo as it was left, acknowledgements and all.
    from psi_airflow.local import serve

    for name, value in (demo.environment | {"PSI_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    ((alert,),) = query(demo.runtime().store, "SELECT MAX(id) FROM psi_alerts WHERE state = 'open'")
    assert psi("alerts", "ack", alert, "--reason", "seen")[0] == 0
    monkeypatch.setattr(serve, "_run", lambda airflow: None)
    monkeypatch.setattr(serve.signal, "signal", lambda *_: None)  # Or no signal could stop the later tests.
    monkeypatch.setattr(serve.LocalAirflow, "of_monitors", lambda *_: None)
    serve.serve(demo=True, port=free_port())
    assert query(demo.runtime().store, "SELECT reason FROM psi_alert_trail") == [("seen",)]


def test_the_demo_replaces_no_folder_but_its_own(psi, bench):
    assert psi("demo", "--folder", bench.folder)[0] == 2
    assert bench.path.exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"airflow", "great_expectations", "numpy", "pyarrow", "sqlalchemy"}),
        (["alerts", "list"], {"airflow", "great_expectations", "pandas", "pyarrow"}),
        (
            ["compare", "data/0.parquet", "data/1.parquet"],
            {"airflow", "great_expectations", "pandas", "psi_core.config.monitor", "sqlalchemy"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(bench, arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "psi_core", *arguments],
        cwd=bench.folder,
        capture_output=True,
        text=True,
        check=True,
    )
    assert not unwanted & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_letters_that_the_terminal_lacks_are_escaped(tmp_path):
    (tmp_path / "rows.csv").write_text("城市\n" + "a\nb\n" * 50, "utf-8")
    command = [sys.executable, "-m", "psi_core", "compare", "rows.csv", "rows.csv"]
    done = subprocess.run(command, cwd=tmp_path, env={"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert rb"\u57ce\u5e02" in done.stdout


def test_check_points_at_settings_that_measure_nothing(psi, bench):
    week_of_rows(3).drop(columns="income").to_parquet(bench.folder / "data" / "3.parquet")
    columns = {"score": {"edges": [600, 700]}, "region": {"groups": {"up": ["nord"], "down": ["South"]}}}
    bench.configure(columns=columns | {"income": {"thresholds": {"psi": {"warning": 10}}}})
    advice = [line.strip() for line in psi("check", bench.path)[1].splitlines() if "Advice" in line]
    assert advice == [
        "Advice: some of its files lack a column, whose values count as missing (income).",
        "Advice: all of the baseline is in one bin, so check the scale of `edges` (score).",
        "Advice: PSI hardly ever reaches 5, and its thresholds are not percents (income).",
        "Advice: no value of the baseline is in a group (up of region).",
    ]


def test_asking_an_overwritten_table_for_its_past_raises_no_alert(psi, bench):
    bench.configure(source={"path": "data/3.parquet"}, baseline={"source": {"path": "data/0.parquet"}})
    status, _, errors = psi("backfill", bench.path, "--from", week(4).start, "--to", week(5).start)
    assert (status, "holds only the latest period" in errors) == (2, True)
    assert bench.query("SELECT kind FROM psi_alerts") == []


def test_slips_are_named(psi, bench):
    bench.write(4)
    bench.run(4)
    assert 'Did you mean "score"?' in psi("alerts", "silence", "--column", "scor", "--for", "2w", "--reason", "x")[2]
    bench.configure(notify=[{"url": "$HOOK"}])
    assert "write ${HOOK}" in "".join(psi("check", bench.path)[1:])
    bench.configure(baseline={"start": "2015-01-05", "end": "2015-02-02"})
    assert "from 2015-01-05 to 2015-02-02" in psi("check", bench.path)[2]


def test_a_report_that_cannot_be_written_is_named_and_the_results_are_kept(psi, bench):
    bench.write(4)
    bench.configure(report="reports/{start}.html")
    (bench.folder / "reports").touch()
    status, _, errors = psi("run", bench.path, "--period", week(4).start)
    assert (status, "cannot write" in errors) == (2, True)
    assert bench.query("SELECT COUNT(*) FROM psi_results") == [(6,)]
