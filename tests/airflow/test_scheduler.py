"""A real scheduler, API server and DAG processor, driven over the REST API. The tests share them, and run in order."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
import yaml

from psi_airflow.local.airflow import LocalAirflow
from psi_core.store.database import Store
from tests.support.airflow_api import AirflowApi
from tests.support.inboxes import webhook
from tests.support.monitors import FIRST_MONDAY, Bench, psi_command, query, week
from tests.support.outcomes import loans
from tests.support.pages import chromium
from tests.support.servers import free_port, wait_until

ZONE = ZoneInfo("Asia/Shanghai")
LATEST = (datetime.now(ZONE).date() - FIRST_MONDAY).days // 7 - 1
DRIFTED = LATEST - 3
STABLE, CRITICAL, NONE = "verdict_1_stable", "verdict_3_critical", "verdict_0_none"
VERDICTS = {NONE, STABLE, "verdict_2_warning", CRITICAL}
RESULTS = """SELECT period_start, period_end, baseline, baseline_version, column_name, psi, status, current_rows
             FROM psi_results WHERE period_start < '{}' ORDER BY 1, 3, 5"""
ALERTS = "SELECT period_start, column_name, kind, severity, message FROM psi_alerts ORDER BY 1, 2, 3"


def midnight(day):
    return datetime.combine(day, datetime.min.time(), ZONE).astimezone(UTC)


def write_cards(folder, path):
    """A monitor whose last week has drifted, and whose week before ranks worse."""
    folder.mkdir()
    rows = pd.concat([loans(LATEST - 2), loans(LATEST - 1, strength=0.4), loans(LATEST, shift=1)])
    rows[["at", "score"]].to_parquet(folder / "scores.parquet")
    with closing(sqlite3.connect(folder / "outcomes.db")) as outcomes:
        rows.to_sql("loans", outcomes)
    source = {"url": f"sqlite:///{folder}/outcomes.db?timeout=120", "table": "loans", "time_column": "at"}
    settings = {
        "name": "cards",
        "schedule": "weekly",
        "source": {"path": str(folder / "scores.parquet"), "time_column": "at"},
        "baseline": {"start": week(LATEST - 2).start, "end": week(LATEST - 1).start, "refresh": False},
        "scores": ["score"],
        "outcome": {"column": "bad", "after": 1, "source": source},
        "notify": [{"url": "airflow://cards_chat"}],
        "wait": {"poll": "2s"},
        "airflow": {"retry_delay": "1s"},  # A busy scheduler may fail a sensor that is rescheduled so soon.
        "timezone": ZONE.key,
    }
    path.write_text(yaml.safe_dump(settings))


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airflow")
    bench = Bench(folder / "monitors", f"sqlite:///{folder}/psi.db")
    bench.write(*(number for number in range(LATEST - 7, LATEST + 1) if number != DRIFTED))
    bench.write(DRIFTED, shift=1)
    bench.configure(
        timezone=ZONE.key,
        baseline={"start": week(LATEST - 7).start, "end": week(LATEST - 4).start, "refresh": {"window": 3}},
        notify=[{"url": "airflow://team_chat"}],
        airflow={"retries": 0},
    )
    write_cards(folder / "cards", bench.folder / "cards.yaml")
    (bench.folder / "typo.yaml").write_text(bench.path.read_text().replace("loans", "typo").replace("scores", "scors"))
    an_hour_ago = time.time() - 3600
    for path in bench.folder.glob("*.yaml"):
        os.utime(path, (an_hour_ago, an_hour_ago))
    settings = {
        "PSI_MONITORS": str(bench.folder),
        "PSI_DATABASE_URL": bench.runtime.database_url,
        "AIRFLOW__CORE__MP_START_METHOD": "forkserver",
        "AIRFLOW__CORE__MP_FORKSERVER_PRELOAD": "tests.support.airflow_preload",
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
    }
    airflow = LocalAirflow(folder / "home", Path(__file__).parents[2] / "dags", free_port(), settings)
    airflow.prepare()
    with webhook() as chat, airflow.running():
        api = AirflowApi(airflow.url, airflow.password)
        secret_url = chat.url("hunter2token")
        api.call("POST", "/connections", connection_id="team_chat", conn_type="generic", password=secret_url)
        api.call("POST", "/connections", connection_id="cards_chat", conn_type="generic", password=chat.url("cards"))
        yield SimpleNamespace(api=api, bench=bench, messages=chat.messages, airflow=airflow, home=airflow.home)


def test_a_backfill_equals_psi_backfill_and_sends_nothing(stack, tmp_path, monkeypatch, capsys):
    api, bench = stack.api, stack.bench
    first, last = week(LATEST - 5).start, week(LATEST - 2).start
    api.unpause("psi_loans")
    dates = {"from_date": midnight(first).isoformat(), "to_date": midnight(last).isoformat()}
    api.call("POST", "/backfills", dag_id="psi_loans", max_active_runs=4, reprocess_behavior="none", **dates)
    runs = sorted(api.finished("psi_loans", "backfill", 4), key=lambda run: run["logical_date"])
    assert [run["state"] for run in runs] == ["success"] * 4
    assert max(run["start_date"] for run in runs[1:]) < min(run["end_date"] for run in runs[1:])
    assert set(api.tasks(runs[0]).values()) == {"skipped"}, "the first week lies in the development baseline"
    assert "INFO Not judged: week of" in api.log(runs[0], "wait_for_snapshot")
    assert runs[0]["note"].startswith(f"PSI, not judged: week of {first} overlaps")
    assert [api.verdict(run) for run in runs[1:]] == [STABLE, CRITICAL, STABLE]
    api.finished("psi_loans", "scheduled", 1)

    monkeypatch.setenv("PSI_DATABASE_URL", f"sqlite:///{tmp_path}/command.db")
    assert psi_command(capsys, "backfill", bench.path, "--from", first, "--to", last)[0] == 0
    results = RESULTS.format(week(LATEST).start)
    assert len(bench.query(results)) == 3 * 2 * 3
    assert bench.query(results) == query(Store(), results)
    assert bench.query(ALERTS) == query(Store(), ALERTS)
    assert [row[:3] for row in bench.query(ALERTS)] == [(str(week(DRIFTED).start), "score", "drift")]
    assert stack.messages() == []


def test_the_scheduled_run_judges_the_last_complete_week_and_updates_the_asset(stack):
    (run,) = stack.api.finished("psi_loans", "scheduled", 1)
    assert {task for task, state in stack.api.tasks(run).items() if state != "success"} == VERDICTS - {STABLE}
    assert stack.bench.query("SELECT period_start, rows FROM psi_revisions WHERE run LIKE 'scheduled%'") == [
        (str(week(LATEST).start), 1000)
    ]
    events = stack.api.call("GET", "/assets/events")["asset_events"]
    assert [(event["uri"].rstrip("/"), event["extra"]["period_start"]) for event in events] == [
        ("psi://loans", str(week(LATEST).start))
    ]


def test_manual_runs_and_the_baseline_dag(stack):
    api, bench = stack.api, stack.bench
    bench.write(LATEST, shift=1)
    api.unpause("psi_loans_baseline")
    api.call("POST", "/dags/psi_loans/dagRuns", logical_date=None)
    wednesday = week(LATEST - 1).start + timedelta(days=2)
    api.call("POST", "/dags/psi_loans/dagRuns", logical_date=None, conf={"period": str(wednesday), "notify": "no"})
    assert [run["state"] for run in api.finished("psi_loans", "manual", 2)] == ["success"] * 2
    assert bench.query("SELECT period_start, number FROM psi_revisions WHERE run LIKE 'manual%' ORDER BY 1") == [
        (str(week(LATEST - 1).start), 1),
        (str(week(LATEST).start), 2),
    ]
    (message,) = stack.messages()
    assert "score" in message["message"]
    assert not [path for path in stack.home.rglob("*.log") if "hunter2token" in path.read_text()]
    with closing(sqlite3.connect(stack.home / "airflow.db", timeout=60)) as airflow_database:
        passed = "".join(line for line in airflow_database.iterdump() if line.startswith('INSERT INTO "xcom'))
    assert "profile_id" in passed
    assert "hunter2token" not in passed
    assert not [path for path in stack.home.parent.glob("psi.db*") if b"hunter2token" in path.read_bytes()]

    assert api.finished("psi_loans_baseline", "scheduled", 1)[0]["state"] == "success"
    assert (f"{week(LATEST - 2).start} to {week(LATEST).end}",) in bench.query("SELECT origin FROM psi_baselines")


def test_the_grid_leads_from_a_runs_verdict_to_its_page(stack):
    api, drifted = stack.api, week(DRIFTED).start
    (run,) = [run for run in api.runs("psi_loans", "backfill") if api.tasks(run)[CRITICAL] == "success"]
    address = f"{stack.airflow.url}/psi/monitors/loans?period={drifted}"
    assert api.call("GET", f"{api.path(run)}/taskInstances/{CRITICAL}/links")["extra_links"] == {
        "PSI dashboard": address
    }
    assert [task["task_id"] for task in api.call("GET", "/dags/psi_loans/tasks")["tasks"] if not task["doc_md"]] == []
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{stack.airflow.url}/dags/psi_loans/runs/{run['dag_run_id']}", wait_until="commit")
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(stack.airflow.password)
        page.locator("[type=submit]").click()
        page.get_by_text("verdict: critical").first.wait_for()
        assert page.get_by_role("link", name=f"week of {drifted}: critical").get_attribute("href") == address
        assert page.goto(address).ok
        assert "score" in page.inner_text("body")


def test_a_rerun_updates_the_asset_only_if_it_changes_something_and_clearing_evaluate_counts_again(stack):
    api, bench, entered = stack.api, stack.bench, week(LATEST - 2)

    def events():
        return api.call("GET", "/assets/events")["total_entries"]

    before = events()
    interval = {"data_interval_start": midnight(entered.start), "data_interval_end": midnight(entered.end)}
    dates = {key: moment.isoformat() for key, moment in {**interval, "logical_date": datetime.now(UTC)}.items()}
    run = api.call("POST", "/dags/psi_loans/dagRuns", conf={"notify": "no"}, note="Ann checks", **dates)
    api.finished("psi_loans", "manual", 3)
    assert f"week of {entered.start}: stable (1,000 rows, revision 1 stands)" in api.log(run, STABLE)
    assert (api.tasks(run)["update_asset"], events()) == ("skipped", before)

    bench.write(LATEST - 2, shift=2)
    cleared = {"dag_run_id": run["dag_run_id"], "task_ids": ["evaluate"], "include_downstream": True}
    api.call("POST", "/dags/psi_loans/clearTaskInstances", dry_run=False, only_failed=False, **cleared)
    api.finished("psi_loans", "manual", 3)
    assert (api.verdict(run), events()) == (CRITICAL, before + 1)
    note = api.call("GET", api.path(run))["note"]
    assert note.endswith("Ann checks")
    assert "stable" not in note
    assert "stable" not in str(api.call("GET", f"{api.path(run)}/taskInstances/{STABLE}")["rendered_map_index"])


def test_drift_and_outcomes_of_one_moment_are_told_in_one_message(stack):
    """The outcomes' database is locked until drift is ready to be judged."""
    api, folder, dags = stack.api, stack.home.parent / "cards", ("psi_cards_outcomes", "psi_cards")
    with closing(sqlite3.connect(folder / "outcomes.db")) as outcomes:
        outcomes.execute("BEGIN EXCLUSIVE")
        for dag_id in dags:
            api.unpause(dag_id)
        (run,) = wait_until(lambda: api.runs("psi_cards", "scheduled"), "the run", pause=0.3)
        wait_until(lambda: api.tasks(run)["wait_for_count"] == "up_for_reschedule", "the wait", 120, pause=0.3)
    of_outcomes, of_drift = (api.finished(dag_id, "scheduled", 1)[0] for dag_id in dags)
    (message,) = stack.messages("cards")
    assert {alert["kind"] for alert in message["alerts"]} == {"drift", "performance"}
    assert (of_outcomes["state"], of_drift["state"]) == ("success", "success")
    assert of_outcomes["note"].startswith(f"PSI, [outcomes of week of {week(LATEST - 1).start}: critical](<http")


def test_a_broken_monitor_file_shows_its_latest_error(stack):
    api, typo = stack.api, stack.bench.folder / "typo.yaml"
    (error,) = wait_until(lambda: stack.api.call("GET", "/importErrors")["import_errors"], "the import error", pause=1)
    assert 'unknown key "scors". Did you mean "scores"?' in error["stack_trace"]
    assert stack.api.finished("psi_typo.broken", "scheduled", 1)[0]["state"] == "failed"

    typo.write_text(typo.read_text().replace("scors", "scoes"))
    api.client.put(f"/parseDagFile/{api.call('GET', '/dags/psi_typo.broken')['file_token']}").raise_for_status()
    latest = max(api.finished("psi_typo.broken", "scheduled", 2), key=lambda run: run["run_after"])
    assert "scoes" in api.log(latest, "mend_the_monitor_file")
    assert "scoes" in api.call("GET", "/dags/psi_typo.broken/details")["doc_md"]
