"""A run and a backfill in a real Airflow, task by task: `python -m benchmarks.scheduler`.

A small week's run is timed in release 0.1.0 too.
"""

import os
import statistics
import sys
import tempfile
import time
from datetime import date, datetime, timedelta
from pathlib import Path

from benchmarks.processes import PSI, ROOT, data, released_code, run
from benchmarks.speed import MONITOR
from psi_airflow.local.airflow import LocalAirflow
from tests.support.airflow_api import AirflowApi
from tests.support.servers import free_port

FIRST, LAST, WEEKS = "2025-03-31", "2025-05-19", 8
SMALL_WEEKS, SMALL_RUNS = 37, 11


def seconds(record):
    return (datetime.fromisoformat(record["end_date"]) - datetime.fromisoformat(record["start_date"])).total_seconds()


def small_week(home, checkout):
    """The mean run of 10,000 rows by 10 columns, with default settings and twelve judged weeks before it.

    The scheduler looks for work once a second, so times come in steps of a second, and a median would jump by one.
    """
    (weeks := home / "weeks").mkdir()
    run(
        [
            sys.executable,
            "-m",
            "benchmarks.workloads",
            *(weeks / f"week{n}_10000x10.parquet" for n in range(SMALL_WEEKS)),
        ]
    )
    (monitor := home / "monitors" / "small.yaml").parent.mkdir()
    monitor.write_text(MONITOR.format(name="small", path=weeks / "*.parquet") + "wait: {timeout: 1s}\n")
    code = {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "plugins")]), "PYTHONSAFEPATH": "1"}
    settings = {"PSI_MONITORS": str(monitor.parent), "PSI_HOME": str(home / "store"), **code}
    starts = [date(2025, 1, 6) + timedelta(weeks=n) for n in range(SMALL_WEEKS - SMALL_RUNS, SMALL_WEEKS)]
    run([*PSI, "backfill", monitor, "--from", FIRST, "--to", starts[0] - timedelta(days=1)], **settings)
    airflow = LocalAirflow(home / "airflow", checkout / "dags", free_port(), settings)
    airflow.prepare()
    with airflow.running():
        api = AirflowApi(airflow.url, airflow.password)
        api.unpause("psi_small")
        api.finished("psi_small", "scheduled", 1)
        for count, start in enumerate(starts, 1):
            api.call("POST", "/dags/psi_small/dagRuns", logical_date=None, conf={"period": str(start)})
            runs = api.finished("psi_small", "manual", count)
    assert {found["state"] for found in runs} == {"success"}
    return statistics.mean(map(seconds, runs))


def large_weeks(home):
    (monitor := home / "monitors" / "year.yaml").parent.mkdir()
    source = data("timed_5000000x50.parquet")
    monitor.write_text(MONITOR.format(name="year", path=source) + "wait: {timeout: 1s}\n")
    command = run([*PSI, "backfill", monitor, "--from", FIRST, "--to", LAST], PSI_HOME=str(home / "command"))
    settings = {"PSI_MONITORS": str(monitor.parent), "PSI_HOME": str(home / "store")}
    airflow = LocalAirflow(home / "airflow", ROOT / "dags", free_port(), settings)
    airflow.prepare()
    with airflow.running():
        api = AirflowApi(airflow.url, airflow.password)
        api.unpause("psi_year")
        api.finished("psi_year", "scheduled", 1)

        start = time.perf_counter()
        dates = {"from_date": f"{FIRST}T00:00:00Z", "to_date": f"{LAST}T00:00:00Z"}
        api.call("POST", "/backfills", dag_id="psi_year", max_active_runs=4, **dates)
        assert {found["state"] for found in api.finished("psi_year", "backfill", WEEKS)} == {"success"}
        print(f"A backfill of {WEEKS} weeks: {time.perf_counter() - start:.0f} s; `psi backfill`: {command}")

        api.call("POST", "/dags/psi_year/dagRuns", logical_date=None, conf={"period": "2025-09-01"})
        (manual,) = api.finished("psi_year", "manual", 1)
        assert manual["state"] == "success"
        print(f"One run, which counts its rolling window first: {seconds(manual):.1f} s")
        tasks = api.call("GET", f"/dags/psi_year/dagRuns/{manual['dag_run_id']}/taskInstances")["task_instances"]
        for task in sorted(tasks, key=lambda task: task["start_date"] or ""):
            print(f"  {task['task_id']:20}{seconds(task):5.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, released_code() as released:
        homes = [Path(tempfile.mkdtemp(dir=folder)) for _ in range(3)]
        now, before = small_week(homes[0], ROOT), small_week(homes[1], Path(released))
        print(f"A small week's run: {now:.1f} s, against {before:.1f} s in 0.1.0: {1 - now / before:.0%} less")
        large_weeks(homes[2])
