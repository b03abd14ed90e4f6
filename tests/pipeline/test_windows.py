"""The rolling baseline and the recent periods come from stored profiles."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from psi_core import InputError, compare
from psi_core.pipeline import delivering, runs
from psi_core.pipeline.baselines import profiles as counted
from psi_core.pipeline.baselines.development import development_baseline
from psi_core.pipeline.checks.verify import verified
from psi_core.sources.base import Part
from psi_core.sources.files import cache
from psi_core.sources.files.resuming import ResumingReader
from psi_core.store.revisions import find_revisions
from tests.support.inboxes import webhook
from tests.support.monitors import Bench, kinds, psi_command, week, week_of_rows

WINDOW = {"start": week(0).start, "end": week(4).start}
RESULTS = (
    "SELECT period_start, baseline_version, segment, column_name, psi, status FROM psi_results ORDER BY 1, 2, 3, 4"
)
FINDINGS = """SELECT a.period_start, column_name, segment, kind, severity, message
FROM psi_alert_history a JOIN psi_revisions r ON r.id = a.revision_id WHERE r.is_current ORDER BY 1, 2, 3, 4"""


@pytest.fixture
def reads(monkeypatch):
    """The rows and the columns of each counting of a period."""
    found, count = [], counted.count

    def watched(snapshot, binnings):
        profiles = count(snapshot, binnings)
        found.append((profiles[0].total_rows, list(binnings[0].columns)))
        return profiles

    monkeypatch.setattr(counted, "count", watched)
    return found


def rolling_result(evaluation, name="score"):
    return next(found for found in evaluation.verdict.results if (found.baseline, found.name) == ("rolling", name))


def write_moved(bench, number, move, rows=2000):
    frame = week_of_rows(number, rows)
    frame["score"] = move(np.random.default_rng(number).normal(size=rows))
    frame.to_parquet(bench.folder / "data" / f"{number}.parquet")
    return frame["score"].to_numpy()


def purge(bench):
    for path in (bench.folder / "data").iterdir():
        path.unlink()


def assert_all_verify(bench):
    with bench.runtime.store.reading() as connection:
        revisions = find_revisions(connection, "loans")
    assert [line for revision in revisions for line in verified(bench.runtime, revision)[1]] == []


def test_a_run_reads_its_own_period_alone_so_purging_changes_nothing(tmp_path, reads):
    def results(name, is_purged):
        bench = Bench(tmp_path / name, f"sqlite:///{tmp_path}/{name}.db")
        bench.write(*range(5))
        bench.run(4)
        for number in (5, 6, 7):
            if is_purged:
                purge(bench)
            bench.write(number, rows=300 if number == 7 else 1000)
            reads.clear()
            assert rolling_result(bench.run(number)).baseline_rows == 4000
            assert len(reads) == 1
        return bench.query(RESULTS), bench.query(FINDINGS)

    kept = results("kept", False)
    assert "usual" in str(kept[1])
    assert results("purged", True) == kept


def test_an_overwritten_table_gets_a_rolling_baseline_without_an_archive(bench):
    week_of_rows(0, rows=3000).drop(columns="at").to_parquet(bench.folder / "train.parquet")
    bench.configure(source={"path": "latest.parquet"}, baseline={"source": {"path": "train.parquet"}})
    for number in (4, 5, 6):
        week_of_rows(number).drop(columns="at").to_parquet(bench.folder / "latest.parquet")
        bench.now = datetime.combine(week(number).end, datetime.min.time(), UTC) + timedelta(hours=12)
        evaluation = bench.run(number)
    assert (rolling_result(evaluation).baseline_rows, kinds(evaluation)) == (2000, set())
    development_baseline(bench.runtime, bench.monitor, week(7), refit="on the same rows, which keeps the window")
    week_of_rows(7).drop(columns="at").to_parquet(bench.folder / "latest.parquet")
    bench.now += timedelta(7)
    assert rolling_result(bench.run(7)).baseline_rows == 3000
    assert_all_verify(bench)


def test_late_rows_judge_the_later_periods_again_without_reading_them(bench, reads, capsys):
    bench.configure(baseline=WINDOW | {"refresh": {"window": 1}})
    bench.write(4, 5, 6)
    before = [bench.run(number) for number in (4, 5, 6)][1]
    purge(bench)
    bench.write(4, rows=1200, seed=1)
    reads.clear()
    status, _, errors = psi_command(capsys, "run", bench.path, "--period", week(4).start)
    assert (status, [rows for rows, _ in reads]) == (0, [1200])
    assert f"2 periods, {week(5).start} to {week(6).start}" in errors
    assert bench.query("SELECT cause FROM psi_revisions WHERE number = 2 ORDER BY period_start") == [
        ("data changed",),
        ("baseline changed",),
        ("earlier period changed",),
    ]
    after = bench.run(5)
    assert [rolling_result(evaluation).baseline_rows for evaluation in (before, after)] == [1000, 1200]
    assert (after.is_new, bench.run(4).judged_again) == (False, ())
    assert_all_verify(bench)


def test_a_backfill_of_changed_periods_adds_one_revision_to_each(bench, capsys):
    bench.write(4, 5, 6, 7)
    psi_command(capsys, "backfill", bench.path, "--from", week(4).start, "--to", week(7).start)
    bench.write(4, 5, seed=1)
    psi_command(capsys, "backfill", bench.path, "--from", week(4).start, "--to", week(6).start)
    assert bench.query("SELECT number FROM psi_revisions WHERE is_current") == [(2,)] * 4


def test_judging_again_tells_what_is_new_once_and_repeats_nothing(bench, monkeypatch):
    def run(number):
        runs.run(bench.runtime, bench.monitor, week(number), started_by="test", notify=True)
        return delivering.finish(bench.runtime, bench.monitor)

    with webhook() as inbox:
        monkeypatch.setenv("HOOK", inbox.url())
        baseline = WINDOW | {"refresh": {"window": 1}, "alert_on": "rolling"}
        bench.configure(baseline=baseline, notify=[{"url": "${HOOK}"}])
        bench.write(4, 5)
        bench.write(6, gaps=0.5)
        assert [run(number) for number in (4, 5, 6)] == [0, 0, 1]
        bench.write(4, name="late", rows=50, seed=1)
        assert run(4) == 0
        bench.write(5, shift=1)
        assert (run(5), run(5), run(6)) == (1, 0, 0)


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_runs_ends_in_the_same_results(tmp_path, seed):
    choose, numbers = random.Random(seed), list(range(4, 9))
    shifts = {number: choose.choice([0, 0.5, 40]) for number in numbers}
    late = choose.sample(numbers, 2)

    def prepared(name):
        bench = Bench(tmp_path / name, f"sqlite:///{tmp_path}/{name}.db")
        bench.configure(baseline=WINDOW | {"refresh": {"window": 2}, "alert_on": "both"}, segments=["region"])
        bench.write(*range(4))
        for number, shift in shifts.items():
            write_moved(bench, number, lambda values, shift=shift: values + shift, rows=600)
        return bench

    in_order, shuffled = prepared("in_order"), prepared("shuffled")
    in_order.write(*late, name="late", rows=400, shift=1, seed=1)
    for number in numbers:
        in_order.run(number)
    for number in choose.sample(numbers, len(numbers)):
        shuffled.run(number)
    for number in late:
        shuffled.write(number, name="late", rows=400, shift=1, seed=1)
    for number in late:
        shuffled.run(number)
    assert shuffled.query(RESULTS) == in_order.query(RESULTS)
    assert shuffled.query(FINDINGS) == in_order.query(FINDINGS)
    assert_all_verify(shuffled)


@pytest.mark.parametrize(
    "move",
    [lambda values: values + 50, lambda values: values / 1000, lambda values: 1e6 + 1e3 * values],
    ids=["shifted", "shrunk", "beyond the grid"],
)
def test_a_far_population_gets_bins_that_see_its_next_shift_and_is_then_read_once(bench, reads, move):
    bench.configure(baseline=WINDOW | {"refresh": {"window": 3}})
    values = {number: write_moved(bench, number, move) for number in range(4, 10)}
    bench.run(7)
    reads.clear()
    bins = [rolling_result(bench.run(number)).bins for number in (8, 9)][-1]
    assert len(reads) == 2
    window = np.concatenate([values[number] for number in (6, 7, 8)])
    below = [np.count_nonzero(window < bin_.upper) for bin_ in bins[:-1]]
    assert below == np.cumsum([bin_.baseline_count for bin_ in bins[:-1]]).tolist()
    assert np.array(below) / len(window) == pytest.approx(np.arange(1, 10) / 10, abs=0.01)
    write_moved(bench, 10, lambda values: move(values + 0.7))
    assert rolling_result(bench.run(10)).status == "critical"
    assert_all_verify(bench)


def test_a_far_population_whose_rows_are_gone_keeps_coarse_bins_and_says_so(bench, capsys):
    bench.configure(baseline=WINDOW | {"refresh": {"window": 1}})
    write_moved(bench, 4, lambda values: values + 50)
    bench.run(4)
    purge(bench)
    write_moved(bench, 5, lambda values: values + 50)
    assert rolling_result(bench.run(5)).baseline_rows == 2000
    assert "rows that the source no longer has: score" in psi_command(capsys, "baseline", "show", "loans", "rolling")[1]


def test_cuts_are_stored_once_however_many_periods_are_counted(bench):
    bench.write(4, 5, 6)
    bench.run(4)
    grids = bench.query("SELECT id FROM psi_grids")
    bench.run(6)
    assert bench.query("SELECT id FROM psi_grids") == grids


@pytest.mark.parametrize("is_in_time_order", [True, False])
def test_a_backfill_that_can_keep_only_part_of_a_row_group_counts_every_row(tmp_path, monkeypatch, is_in_time_order):
    monkeypatch.setattr(cache, "CHUNK_BYTES", 80_000)  # Two and a half weeks.
    bench, rows = Bench(tmp_path), pd.concat(week_of_rows(number, 1000 + number) for number in range(12))
    rows = rows.sort_values("at" if is_in_time_order else "score")
    rows.to_parquet(tmp_path / "data" / "all.parquet", row_group_size=6500, index=False)
    numbers = [4, 5, 6, 7, 8, 9, 10, 11, 5]
    assert [bench.run(number).revision.rows for number in numbers] == [1000 + number for number in numbers]


def test_a_row_group_that_is_held_open_is_decoded_once_and_gives_the_rows_asked_for():
    table, decoded = pa.table({"a": range(100), "b": list(map(str, range(100)))}), []

    def read(names):
        for batch in table.select(names).to_batches(16):
            decoded.append(len(batch))
            yield batch

    def rows(start, stop):
        return pa.Table.from_batches(reader.rows(start, stop).read(["b", "a"]))

    reader = ResumingReader(Part(table.schema, 100, read))
    for start, stop in (3, 10), (3, 10), (10, 16), (16, 55), (90, 100):
        assert rows(start, stop) == table.select(["b", "a"])[start:stop]
    assert sum(decoded) == 2 * 100
    for start, stop in (40, 50), (5, 20):
        assert rows(start, stop) == table.select(["b", "a"])[start:stop]


def test_too_many_segments_times_columns_are_refused_before_the_fit():
    rows = {f"x{number}": np.arange(50.0) for number in range(400)} | {"branch": [f"b{n}" for n in range(50)]}
    with pytest.raises(InputError, match="50 segments times 401 columns is over the limit of 20,000"):
        compare(rows, rows, segments=["branch"])
