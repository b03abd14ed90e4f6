import pytest
import sqlalchemy as sa

from tests.support import stories
from tests.support.monitors import psi_command, week

FIRST_RESULT = "(SELECT MIN(id) FROM psi_result_history)"


def test_untouched_results_verify_whatever_their_settings_and_revisions(tmp_path, capsys, database_url, monkeypatch):
    monkeypatch.setenv("PSI_DATABASE_URL", database_url)
    bench = stories.shifted(tmp_path, database_url)
    columns = {
        "score": {"edges": [-1, 0, 1], "points": [1, 2, 3, 4], "smoothing": 0.001},
        "income": {"missing": "drop", "thresholds": {"missing_rate": {"warning": 0.001}}},
        "region": {"groups": {"up": ["north"], "down": ["south"]}},
    }
    baseline = {"start": week(0).start, "end": week(4).start, "alert_on": "both"}
    bench.configure(columns=columns, baseline=baseline, noise_check=False, quality={"min_rows": 500})
    bench.write(6, rows=100)
    bench.now = bench.monitor.calendar.midnight(week(12).start)
    assert [bench.run(number).revision.rows for number in (5, 6, 7, 8)] == [1000, 100, 1000, 0]
    ((results,),) = bench.query("SELECT COUNT(*) FROM psi_result_history")
    status, said, _ = psi_command(capsys, "verify", bench.path, "--source")
    assert (status, f"all {results} results of 7 revisions" in said) == (0, True), said


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (f"UPDATE psi_result_history SET psi = psi + 1e-6 WHERE id = {FIRST_RESULT}", "its bin table gives"),
        ("UPDATE psi_result_history SET status = 'stable'", "status is stored as stable, and recomputed as critical"),
        ("UPDATE psi_result_history SET psi_critical = 5", "psi_limits critical is stored as 5"),
        (
            "UPDATE psi_result_bins SET bins = json_set(bins, '$[1].current_count', 7)",
            "bins 2 current_count is stored as 7",
        ),
        (f"DELETE FROM psi_result_bins WHERE result_id = {FIRST_RESULT}", "score (development): recomputed, but not"),
        ("DELETE FROM psi_alert_history WHERE kind = 'drift'", "drift alert score: recomputed, but not stored"),
        ("UPDATE psi_revisions SET rows = 5", "rows: stored 5, recomputed 1,000"),
        ("UPDATE psi_profiles SET content = '{'", "damaged"),
        ("UPDATE psi_profiles SET cells = substr(cells, 1, 40)", "damaged"),
        ("DELETE FROM psi_baselines WHERE kind = 'rolling'", "baseline version is gone"),
    ],
)
def test_a_change_to_the_store_is_found(tmp_path, capsys, change, words):
    bench = stories.early_bench(tmp_path)
    bench.write(4, shift=1.0)
    stories.judge(bench, 4)
    with bench.runtime.store.writing("loans") as connection:
        connection.execute(sa.text(change))
    status, said, errors = psi_command(capsys, "verify", "loans")
    assert (status, words in said, "could not be confirmed" in errors) == (1, True, True), said


def test_a_revision_that_lacks_a_newer_measure_verifies(tmp_path, capsys):
    with stories.shifted(tmp_path).runtime.store.writing("loans") as connection:
        connection.execute(sa.text("DELETE FROM psi_result_measures"))
    assert psi_command(capsys, "verify", "loans")[0] == 0


def test_a_change_to_the_source_is_found_only_by_asking_the_source(tmp_path, capsys):
    bench = stories.shifted(tmp_path)
    profiles = bench.query("SELECT id FROM psi_profiles")
    bench.write(4, seed=1)
    bench.write(5, rows=900)
    assert psi_command(capsys, "verify", "loans")[0] == 0
    assert psi_command(capsys, "verify", bench.path, "--source", "--period", week(7).start)[0] == 0
    status, said, errors = psi_command(capsys, "verify", bench.path, "--source")
    assert (status, "2 of 3 revisions" in errors) == (1, True)
    assert "source: score (development): psi is stored as" in said
    assert "source: it has 900 rows, and 1,000 were judged" in said
    assert bench.query("SELECT id FROM psi_profiles") == profiles


def test_nothing_to_verify_is_no_success(tmp_path, capsys):
    assert psi_command(capsys, "verify", "loans")[0] == 2
    stories.shifted(tmp_path)
    assert psi_command(capsys, "verify", "loans", "--period", week(6).start)[0] == 2
