"""Speed and memory against the targets, as ratios from one run: `python -m benchmarks.speed [SECTION ...]`."""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from benchmarks.processes import CACHE, PSI, RIVALS, all_data, data, race, rival_python, run

PANDAS = [sys.executable, "benchmarks/rivals/pandas_script.py"]
MONITOR = """name: {name}
schedule: weekly
source: {{path: {path}, time_column: at}}
baseline: {{start: 2025-01-06, end: 2025-03-31}}
scores: [n0]
"""
WEEKLY = """name: weekly
schedule: weekly
source: {{path: "weeks/*.parquet", time_column: at}}
baseline: {{source: {{path: {baseline}}}{refresh}}}
"""
SCORE = "scores: [n0]\n"
CUTOFFS = "cutoffs: {declined: {score: n0, below: 570}, preferred: {score: n0, at_least: 630}}\n"
PARSE = """
import time
start = time.perf_counter()
from airflow.dag_processing.dagbag import DagBag
bag = DagBag("dags")
assert bag.dags and not bag.import_errors
print(time.perf_counter() - start)
"""


def pair(baseline_rows=1_000_000, current_rows=2_000_000, columns=50, suffix="parquet"):
    return [data(f"base_{baseline_rows}x{columns}.{suffix}"), data(f"now_{current_rows}x{columns}.{suffix}")]


def compare(files):
    return [*PSI, "compare", *files, "--json"]


def report(what, ours, theirs="", ratio="", target="", met=None):
    verdict = {True: "yes", False: "**no**", None: ""}[met]
    print(f"| {what} | {ours} | {theirs} | {ratio} | {target} | {verdict} |", flush=True)


def faster(what, ours, theirs, times):
    ratio = theirs.seconds / ours.seconds
    report(what, ours, theirs, f"{ratio:.1f}× as fast", f"{times}×" if times else "", ratio >= times if times else None)


def agree(ours, theirs):
    """A race means nothing unless both find the same PSI, here for a column that drifts and has no ties."""
    psi = next(column["psi"] for column in json.loads(ours.output)["columns"] if column["name"] == "n8")
    assert abs(psi - json.loads(theirs.output)["n8"]) < 0.001 * psi


def agree_on_last_week(store, theirs):
    """The same for both baselines of a monitor, on a text column, whose bins are the same on either side."""
    latest = "SELECT psi FROM psi_results WHERE column_name = 't3' ORDER BY period_start DESC, baseline LIMIT 2"
    for (psi,), found in zip(query(store, latest), theirs, strict=True):
        assert abs(psi - found["t3"]) < 0.001 * psi


def query(store, text, *values):
    with closing(sqlite3.connect(Path(store, "psi.db"))) as connection:
        return connection.execute(text, values).fetchall()


def week_start(number):
    return date(2025, 1, 6) + timedelta(weeks=number)


class Installation:
    """A weekly monitor with default settings, on a file per week, whose store has every week but the last."""

    def __init__(self, home, files, baseline, more=SCORE, refresh=""):
        self.home, self.monitor = Path(home), Path(home, "weekly.yaml")
        (self.home / "weeks").mkdir(parents=True)
        for file in files.values():
            (self.home / "weeks" / file.name).hardlink_to(file)
        self.monitor.write_text(WEEKLY.format(baseline=baseline, refresh=refresh) + more)
        self._last = max(files)
        self.first_run = self._run(self._last - 1, "before")

    def run_last_week(self):
        shutil.rmtree(self.home / "after", ignore_errors=True)
        shutil.copytree(self.home / "before", self.home / "after")
        return self._run(self._last, "after")

    def growth(self):
        """The megabytes that the last week added to the store."""
        before, after = (sum(map(os.path.getsize, (self.home / name).iterdir())) for name in ("before", "after"))
        return (after - before) / 1e6

    def _run(self, week, store):
        return run([*PSI, "run", self.monitor, "--period", week_start(week)], PSI_HOME=str(self.home / store))


def weeks(numbers, rows, columns=50, ending=""):
    names = [f"week{number}_{rows}x{columns}{ending}.parquet" for number in numbers]
    return dict(zip(numbers, all_data(names), strict=True))


def medians(*installations, repeats=3):
    rounds = [[installation.run_last_week() for installation in installations] for _ in range(repeats)]
    return [sorted(timings)[repeats // 2] for timings in zip(*rounds, strict=True)]


def weekly():
    baseline, recent = pair()[0], weeks(range(40, 53), 1_000_000)
    # A stored profile is the same size however many rows it counts, so the older weeks of the long window are small.
    files = weeks(range(40), 20_000) | recent
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        usual = Installation(Path(home, "12"), files, baseline)
        long = Installation(Path(home, "52"), files, baseline, refresh=", refresh: {window: 52}")
        ours, longer = medians(usual, long)
        run([*PANDAS, "develop", baseline, saved := Path(home, "development.pickle")])
        pandas = run([*PANDAS, "weekly", saved, *recent.values()])
        agree_on_last_week(usual.home / "after", json.loads(pandas.output))
    faster("A weekly `psi run` on Parquet, 1M rows, against the pandas script", ours, pandas, 10)
    ratio = longer.seconds / ours.seconds
    report("with a window of 52, against 12", longer, ours, f"{ratio:.2f}× the time", "1.1×", ratio <= 1.1)
    report("the first run, which fits the baseline and counts 12 weeks", usual.first_run)


def cutoffs():
    """Against the same monitor without a score, which then has no effects."""
    files = weeks(range(12), 20_000, ending="_scored") | weeks([12], 1_000_000, ending="_scored")
    baseline = data("base_200000x50_scored.parquet")
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        full = Installation(Path(home, "full"), files, baseline, SCORE + CUTOFFS)
        ours, plain = medians(full, Installation(Path(home, "plain"), files, baseline, ""), repeats=5)
        assert query(full.home / "after", "SELECT * FROM psi_cutoffs")
        assert query(full.home / "after", "SELECT * FROM psi_results WHERE score_effect <> 0")
    ratio = ours.seconds / plain.seconds
    report("with cut-offs and effects, against without", ours, plain, f"{ratio:.2f}× the time", "1.2×", ratio <= 1.2)


def small():
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        (ours,) = medians(Installation(home, weeks(range(13), 78_000), pair()[0]), repeats=5)
    report("`psi run` on a week of 78,000 rows", ours, target="1.5 s", met=ours.seconds <= 1.5)


def backfill():
    source = data("timed_5000000x50.parquet")
    with tempfile.TemporaryDirectory() as home:
        (monitor := Path(home, "year.yaml")).write_text(MONITOR.format(name="year", path=source))
        command = [*PSI, "backfill", monitor, "--from", "2025-03-31", "--to", "2026-03-29"]
        # The first run also brings the file into the system's cache, where the pandas script then finds it.
        stores = [tempfile.mkdtemp(dir=home), tempfile.mkdtemp(dir=home), home]
        ours = sorted(run(command, PSI_HOME=store) for store in stores)[1]
        pandas = run([*PANDAS, "backfill", source])
        agree_on_last_week(home, json.loads(pandas.output)[-1])
        faster("`psi backfill` of 52 weeks, against the pandas script", ours, pandas, 10)
        report("its memory", ours, target="500 MiB", met=ours.mebibytes <= 500)
        commands = {
            "`psi report`, HTML": ["report", monitor, "--out", Path(home, "report.html")],
            "`psi report`, xlsx": ["report", monitor, "--out", Path(home, "report.xlsx")],
            "`psi alerts list`": ["alerts", "list"],
        }
        timings = race(*(PSI + arguments for arguments in commands.values()), repeats=3, PSI_HOME=home)
        for what, timing in zip(commands, timings, strict=True):
            report(what, timing)


def comparing():
    for suffix, name, times in (("parquet", "Parquet", 3), ("csv", "CSV", None)):
        files = pair(suffix=suffix)
        ours, pandas = race(compare(files), [*PANDAS, "compare", *files], repeats=9 if times else 3)
        agree(ours, pandas)
        faster(f"`psi compare` on {name}, against the pandas script", ours, pandas, times)
        report("its memory", ours, target="400 MiB", met=ours.mebibytes <= 400)


def widest():
    """Nearly as many segments times columns as are allowed. Column t6 has 50 values."""
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        files = weeks(range(13), 20_000, 390)
        installation = Installation(home, files, data("base_20000x390.parquet"), SCORE + "segments: [t6]\n")
        ours = installation.run_last_week()
        report("`psi run` on 50 segments of 390 columns", ours, target="550 MiB", met=ours.mebibytes <= 550)
        report("its store", f"{installation.growth():.0f} MB", target="240 MB", met=installation.growth() <= 240)


def tools():
    ours, tuned = race(compare(pair()), [rival_python("polars"), "benchmarks/rivals/polars_script.py", *pair()])
    agree(ours, tuned)
    faster("`psi compare` against hand-tuned Polars", ours, tuned, 1)
    for tool in [name for name in RIVALS if name != "polars"]:
        theirs = run([rival_python(tool), "benchmarks/rivals/drift_tools.py", tool, *pair()])
        assert len(json.loads(theirs.output)) == 50
        faster(f"against {tool} {RIVALS[tool]}", ours, theirs, 10)


def scaling():
    usual, long, narrow, wide = race(
        *map(compare, (pair(), pair(current_rows=20_000_000), pair(100_000, 200_000), pair(100_000, 200_000, 500))),
        repeats=3,
    )
    for what, large, small in (("20M current rows against 2M", long, usual), ("500 columns against 50", wide, narrow)):
        ratio = large.seconds / small.seconds
        report(what, large, small, f"{ratio:.1f}× the time", "10×", ratio <= 10)
    growth = long.mebibytes / usual.mebibytes
    report("memory at 20M current rows", long, usual, f"{growth:.2f}× the memory", "flat", growth < 1.2)
    ours = run(compare(pair(current_rows=20_000_000)[::-1]))
    report("a baseline of 20M rows", ours, target="400 MiB", met=ours.mebibytes <= 400)


def frames():
    seconds = json.loads(run([sys.executable, "-m", "benchmarks.in_process", *pair()]).output)
    ours, pandas = seconds["psi"], seconds["pandas"]
    report("DataFrames, against pandas", f"{ours:.2f} s", f"{pandas:.2f} s", f"{pandas / ours:.1f}× as fast")


def shapes():
    for rows, columns in ((10_000, 2000), (1000, 10)):
        files = pair(rows, rows, columns)
        ours, pandas = race(compare(files), [*PANDAS, "compare", *files])
        gap = ours.seconds - pandas.seconds
        report(
            f"{columns:,} columns of {rows:,} rows, against pandas", ours, pandas, f"{gap:+.2f} s", "+0.2 s", gap <= 0.2
        )


def parsing():
    seconds = {}
    for monitors in (1, 200):
        with tempfile.TemporaryDirectory() as home:
            for number in range(monitors):
                Path(home, f"m{number}.yaml").write_text(MONITOR.format(name=f"m{number}", path="rows.parquet"))
            timings = [run([sys.executable, "-c", PARSE], AIRFLOW_HOME=home, PSI_MONITORS=home) for _ in range(3)]
            seconds[monitors] = sorted(float(timing.output.split()[-1]) for timing in timings)[1]
    limit = 2 * seconds[1] + 2
    report(
        "parsing the DAGs of 200 monitors, against one",
        f"{seconds[200]:.2f} s",
        f"{seconds[1]:.2f} s",
        "",
        f"{limit:.1f} s",
        seconds[200] <= limit,
    )


SECTIONS = (weekly, cutoffs, small, backfill, widest, parsing, comparing, tools, frames, scaling, shapes)

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"There is no section {', '.join(unknown)}. There are: {', '.join(by_name)}.")
    CACHE.mkdir(exist_ok=True)
    run([sys.executable, "-m", "compileall", "-q", "psi_core", "plugins"])
    print("| What | psi | Against | Result | Target | Met |\n|---|---|---|---|---|---|")
    for section in [by_name[name] for name in sys.argv[1:]] or SECTIONS:
        section()
