"""Cut-offs, effects and weights in a monitor: the store, alerts over time, and `psi verify`."""

import re

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from psi_core import compare
from tests.support.alerting import Timeline
from tests.support.monitors import Bench, kinds, psi_command, week, week_of_rows


def declined(**side):
    return {"declined": {"score": "score", **side}}


def write(bench, *numbers, poorer=0):
    """Weeks in which the score follows the income."""
    for number in numbers:
        rows = week_of_rows(number, rows=2000, gaps=0)
        rows["income"] -= poorer
        rows = rows.assign(score=600 + 2 * rows.income + rows.score, weight=np.where(rows.income > 40, 3, 1))
        rows.to_parquet(bench.folder / "data" / f"{number}.parquet")


def scores_of(bench, *numbers):
    return pd.concat(pd.read_parquet(bench.folder / "data" / f"{number}.parquet") for number in numbers).score


@pytest.fixture
def loans(tmp_path):
    bench = Bench(tmp_path / "bench")
    write(bench, 0, 1, 2, 3)
    return bench


def test_the_views_hold_exact_rates_and_effects_and_verify_checks_them(tmp_path, database_url, capsys, monkeypatch):
    monkeypatch.setenv("PSI_DATABASE_URL", database_url)
    bench = Bench(tmp_path / "bench", database_url)
    write(bench, 0, 1, 2, 3)
    write(bench, 4, poorer=5)
    bench.configure(cutoffs=declined(below=650), segments=["region"], exclude=["weight"])
    assert ("score", "cutoff", "warning") in kinds(bench.run(4))
    before, now = scores_of(bench, 0, 1, 2, 3), scores_of(bench, 4)
    rates = (before < 650).mean(), (now < 650).mean()
    found = bench.query("SELECT segment, baseline_rate, current_rate, rows_change FROM psi_cutoffs ORDER BY segment")
    assert (found[0][1:], len(found)) == (pytest.approx((*rates, round(2000 * (rates[1] - rates[0])))), 4)
    effects = "SELECT column_name, score_effect FROM psi_results WHERE segment = '' AND score_effect IS NOT NULL"
    assert dict(bench.query(effects)) == pytest.approx({"income": now.mean() - before.mean(), "region": 0}, abs=0.5)
    assert bench.run(4).what_happened == "revision 1 stands"
    assert psi_command(capsys, "verify", bench.path, "--source")[0] == 0
    with bench.runtime.store.writing("loans") as connection:
        connection.execute(sa.text("UPDATE psi_result_cutoffs SET rows_change = 0"))
    status, said, _ = psi_command(capsys, "verify", bench.path)
    assert (status, "rows_change is stored as 0" in said) == (1, True)


def test_on_the_bank_marketing_data_a_scorecard_s_own_points_are_found_again(shared_data):
    """In the first months, the interest rate and the price index are near copies of `contact`. Later they move far."""
    rows = pd.read_csv(shared_data / "uci_bank_marketing" / "bank-additional-full.csv", sep=";")
    month = (rows.month != rows.month.shift()).cumsum()
    before, now = month <= 4, month == 10
    inputs = pd.get_dummies(rows[["age", "job", "contact", "default", "campaign", "duration", "education"]])
    inputs = inputs.astype(float).assign(constant=1.0)
    points = inputs * 400 * np.linalg.lstsq(inputs[before], rows.y[before] == "yes")[0]
    rows = rows.drop(columns=["y", "month"]).assign(score=(600 + points.sum(axis=1)).round())
    result = compare(rows[before], rows[now], scores=["score"], cutoffs=declined(below=593))
    true = (points[now].mean() - points[before].mean()).groupby(lambda name: name.split("_")[0]).sum()
    effects = result.score_moves[0].effects
    assert effects == pytest.approx({name: true.get(name, 0) for name in rows.columns[:-1]}, abs=0.2)
    assert result.cutoffs[0].current_rate == (rows.score[now] < 593).mean()


def test_a_cutoff_is_added_and_moved_without_the_training_data(loans, capsys):
    write(loans, 4, 5)
    version, before = loans.run(4).revision.development_version, scores_of(loans, 0, 1, 2, 3)
    for number in range(4):
        (loans.folder / "data" / f"{number}.parquet").unlink()
    for value in (651.234, 700.567):
        loans.configure(cutoffs=declined(below=value))
        evaluation = loans.run(5)
        (cutoff,) = evaluation.verdict.cutoffs
        assert (evaluation.revision.development_version, cutoff.status) == (version, "stable")
        assert (cutoff.baseline_is_approximate, cutoff.current_is_approximate) == (True, False)
        assert cutoff.baseline_rate == pytest.approx((before < value).mean(), abs=0.003)
        assert cutoff.current_rate == (scores_of(loans, 5) < value).mean()
    assert psi_command(capsys, "verify", loans.path, "--source")[0] == 0


def test_a_change_may_put_a_cutoff_on_its_other_side(loans):
    loans.configure(cutoffs=declined(below=650), changes=[{"from": week(5).start, "cutoffs": declined(at_most=660)}])
    write(loans, 4, 5)
    assert [loans.run(number).verdict.cutoffs[0].condition for number in (4, 5)] == ["score < 650", "score <= 660"]


@pytest.mark.parametrize(("then", "state"), [("calm", "resolved"), ("few rows", "open"), ("removed", "resolved")])
def test_an_alert_ends_only_with_a_verdict_or_its_cutoff(loans, then, state):
    loans.configure(cutoffs=declined(below=650))
    write(loans, 4, poorer=5)
    write(loans, 5, poorer=5 * (then == "removed"))
    loans.run(4)
    if then == "few rows":
        pd.read_parquet(path := loans.folder / "data" / "5.parquet")[:12].to_parquet(path)
    if then == "removed":
        loans.configure()
    loans.run(5)
    assert loans.query("SELECT state FROM psi_alerts WHERE kind = 'cutoff'") == [(state,)]


def test_weights_make_a_new_version_that_verifies_and_survives_new_bins(loans, capsys):
    write(loans, 4)
    plain = loans.run(4)
    window = {"start": week(0).start, "end": week(4).start, "weight": "weight"}
    loans.configure(baseline=window, cutoffs=declined(below=650))
    weighted = loans.run(4)
    assert weighted.revision.development_version != plain.revision.development_version
    assert "weight" not in {result.name for result in weighted.verdict.results}
    assert ("income", "drift", "warning") in kinds(weighted) or ("income", "drift", "critical") in kinds(weighted)
    assert "has changed" not in psi_command(capsys, "check", loans.path)[1]
    loans.configure(baseline=window, defaults={"bins": 5})
    assert loans.run(4).is_new
    status, said, _ = psi_command(capsys, "verify", loans.path, "--source")
    assert status == 0, said


def test_inside_a_documented_bin_a_move_at_both_edges_alerts_and_its_end_resolves(loans, capsys):
    """The baseline has from 10% to 20% below the cut-off, so 23% alone would not be enough."""
    bins = ["< 610,10%", '"[610, 620)",10%', '"[620, 660)",40%', ">= 660,40%"]
    (loans.folder / "bins.csv").write_text("column,bin,share\n" + "".join(f"score,{line}\n" for line in bins))
    loans.configure(baseline={"table": "bins.csv", "rows": 50_000, "refresh": False}, cutoffs=declined(below=613))
    for number, fall in (4, 10), (5, 0):
        rows = week_of_rows(number, rows=4000).assign(score=np.linspace(600, 700, 4000) - fall)
        rows.to_parquet(loans.folder / "data" / f"{number}.parquet")
    (cutoff,) = loans.run(4).verdict.cutoffs
    assert (cutoff.baseline_rate, cutoff.current_rate) == pytest.approx((0.13, 0.23), abs=0.002)
    assert cutoff.status == "warning"
    assert loans.run(5).verdict.cutoffs[0].status == "inconclusive"
    assert loans.query("SELECT state FROM psi_alerts WHERE kind = 'cutoff'") == [("resolved",)]
    assert "psi baseline refit" in " ".join(
        psi_command(capsys, "run", loans.path, "--period", week(5).start)[1].split()
    )


def test_an_alert_on_the_rolling_baseline_names_what_moved_the_score_since_its_window(tmp_path, inbox, capsys):
    """`age` moved the score far more, but long ago. `region` has a new value, which gets a rolling bin."""
    timeline = Timeline(tmp_path, inbox)
    for number in range(7):
        rows = week_of_rows(number, rows=2000, gaps=0).rename(columns={"score": "age"})
        rows["age"] += 1.2 * (number >= 4)
        rows["income"] -= 8 * (number == 6)
        rows.loc[rows.index < 100 * (number >= 4), "region"] = "overseas"
        rows["score"] = 600 + 2 * rows.income + 20 * rows.age + 5 * (rows.region == "north")
        rows.to_parquet(timeline.folder / "data" / f"{number}.parquet")
    baseline = {"start": week(0).start, "end": week(4).start, "refresh": {"window": 2}, "alert_on": "rolling"}
    timeline.configure(baseline=baseline)
    (message,) = timeline.play(6)
    said = re.search(r"moved by (\S+), and income has the largest effect: an estimated (\S+)\.", message["message"])
    change = scores_of(timeline, 6).mean() - scores_of(timeline, 4, 5).mean()
    assert (float(said[1]), float(said[2])) == (pytest.approx(change, abs=0.1), pytest.approx(-16, abs=2))
    assert psi_command(capsys, "verify", timeline.path, "--source")[0] == 0
