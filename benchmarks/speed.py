"""Speed and memory against the targets, as ratios from one run: `python -m benchmarks.speed [SECTION ...]`."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import PSI, RIVALS, data, race, rival_python, run

PANDAS = [sys.executable, "benchmarks/rivals/pandas_script.py"]
MONITOR = """name: {name}
schedule: weekly
source: {{path: {path}, time_column: at}}
baseline: {{start: 2025-01-06, end: 2025-03-31}}
scores: [n0]
"""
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
    psi = next(one["psi"] for one in json.loads(ours.output)["columns"] if one["name"] == "n8")
    assert abs(psi - json.loads(theirs.output)["n8"]) < 0.001 * psi


def standard():
    files = pair()
    polars = [rival_python("polars"), "benchmarks/rivals/polars_script.py", *files]
    ours, pandas, tuned = race(compare(files), [*PANDAS, *files], polars)
    agree(ours, pandas), agree(ours, tuned)
    faster("`psi compare` against the pandas script", ours, pandas, 3)
    faster("against hand-tuned Polars", ours, tuned, 1)
    report("its memory", ours, target="400 MiB", met=ours.mebibytes <= 400)


def tools():
    (ours,) = race(compare(pair()))
    for tool in [name for name in RIVALS if name != "polars"]:
        theirs = run([rival_python(tool), "benchmarks/rivals/drift_tools.py", tool, *pair()])
        assert len(json.loads(theirs.output)) == 50
        faster(f"against {tool} {RIVALS[tool]}", ours, theirs, 10)


def counting():
    seconds = json.loads(run([sys.executable, "-m", "benchmarks.in_process", "counting", *pair()]).output)
    for what, name, against in (
        ("counting on stored bins, against only decoding", "count", "decode"),
        ("with a segment column, against without", "segment", "count"),
        ("with the rolling baseline, against without", "rolling", "count"),
    ):
        ratio = seconds[name] / seconds[against]
        report(what, f"{seconds[name]:.2f} s", f"{seconds[against]:.2f} s", f"{ratio:.1f}× the time", "2×", ratio <= 2)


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


def large():
    huge, (baseline, current) = data("base_50000000x50.parquet"), pair()
    ours = run(compare([huge, current]))
    report("a baseline of 50M rows", ours, target="2 GiB", met=ours.mebibytes <= 2048)
    ours = run(compare([baseline, huge]))
    report("50M current rows", ours, target="400 MiB", met=ours.mebibytes <= 400)


def formats():
    files = pair(suffix="csv")
    ours, pandas = race(compare(files), [*PANDAS, *files], repeats=3)
    agree(ours, pandas)
    faster("CSV, against the pandas script", ours, pandas, 2)
    seconds = json.loads(run([sys.executable, "-m", "benchmarks.in_process", "frames", *pair()]).output)
    ratio = seconds["pandas"] / seconds["psi"]
    report(
        "DataFrames, against the pandas script",
        f"{seconds['psi']:.2f} s",
        f"{seconds['pandas']:.2f} s",
        f"{ratio:.1f}× as fast",
        "3×",
        ratio >= 3,
    )


def shapes():
    for rows, columns in ((10_000, 2000), (1000, 10)):
        files = pair(rows, rows, columns)
        ours, pandas = race(compare(files), [*PANDAS, *files])
        gap = ours.seconds - pandas.seconds
        report(
            f"{columns:,} columns of {rows:,} rows, against pandas", ours, pandas, f"{gap:+.2f} s", "+0.2 s", gap <= 0.2
        )


def pipeline():
    source = data("timed_5000000x50.parquet")
    with tempfile.TemporaryDirectory() as home:
        (monitor := Path(home, "year.yaml")).write_text(MONITOR.format(name="year", path=source))
        ours = run([*PSI, "backfill", monitor, "--from", "2025-03-31", "--to", "2026-03-29"], PSI_HOME=home)
        faster("`psi backfill`, 52 weeks, against pandas", ours, run([*PANDAS, source]), 3)
        commands = {
            "`psi run`, a week of 78,000 rows": ["run", monitor, "--period", "2026-01-05"],
            "`psi report`, HTML": ["report", monitor, "--out", Path(home, "report.html")],
            "`psi report`, xlsx": ["report", monitor, "--out", Path(home, "report.xlsx")],
            "`psi alerts list`": ["alerts", "list"],
            "`psi --help`": ["--help"],
        }
        for what, timing in zip(
            commands, race(*(PSI + one for one in commands.values()), repeats=3, PSI_HOME=home), strict=True
        ):
            report(what, timing)


def parsing():
    seconds = {}
    for monitors in (1, 200):
        with tempfile.TemporaryDirectory() as home:
            for number in range(monitors):
                Path(home, f"m{number}.yaml").write_text(MONITOR.format(name=f"m{number}", path="rows.parquet"))
            timings = [run([sys.executable, "-c", PARSE], AIRFLOW_HOME=home, PSI_MONITORS=home) for _ in range(3)]
            seconds[monitors] = sorted(float(one.output.split()[-1]) for one in timings)[1]
    limit = 2 * seconds[1] + 2
    report(
        "parsing the DAGs of 200 monitors, against one",
        f"{seconds[200]:.2f} s",
        f"{seconds[1]:.2f} s",
        "",
        f"{limit:.1f} s",
        seconds[200] <= limit,
    )


SECTIONS = (standard, tools, counting, scaling, large, formats, shapes, pipeline, parsing)

if __name__ == "__main__":
    run([sys.executable, "-m", "compileall", "-q", "psi_core", "plugins"])
    print("| What | psi | Against | Result | Target | Met |\n|---|---|---|---|---|---|")
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
