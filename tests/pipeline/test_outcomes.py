"""Outcomes in a monitor: when they are counted, their revisions, and the life of a performance alert."""

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from psi_core import compare, fit
from psi_core.errors import InputError
from psi_core.pipeline.outcomes import judging as outcomes
from tests.support.alerting import news
from tests.support.monitors import psi_command, week
from tests.support.outcomes import Portfolio, loans

WORSE, RISKIER = {"strength": 0.4}, {"level": 0.5}


@pytest.fixture
def book(tmp_path, inbox):
    return Portfolio(tmp_path, inbox)


def performance(messages):
    return [alert["news"] for message in messages for alert in message["alerts"] if alert["kind"] == "performance"]


def test_an_alert_comes_when_its_period_matures_and_ends_with_a_later_one(tmp_path, inbox, database_url, monkeypatch):
    book, read = Portfolio(tmp_path, inbox, database_url), []
    snapshot = outcomes.outcome_snapshot
    monkeypatch.setattr(outcomes, "outcome_snapshot", lambda *given: read.append(given[-1]) or snapshot(*given))
    assert book.play(4, WORSE) == book.play(5, WORSE) == book.outcomes() == []
    drift = book.query("SELECT * FROM psi_results")
    (message,) = book.play(6, {"rows": 60})
    assert performance([message]) == ["new"]
    assert "It ranks worse: Gini fell from 0.60 to 0." in message["message"]
    assert "retrain" in message["message"]
    assert book.query("SELECT * FROM psi_results")[: len(drift)] == drift
    assert "bad" not in {name for (name,) in book.query("SELECT column_name FROM psi_results")}
    assert (book.play(6), book.outcomes("revision, status")) == ([], [(1, "critical")])
    book.play(7, {})
    assert "resolved" not in performance(book.play(8, {}))  # Week 6 has too few events.
    assert performance(book.play(9, {})) == ["resolved"]
    assert book.outcomes() == [("critical",), ("critical",), ("inconclusive",), ("stable",)]
    assert read == [week(number) for number in (4, 4, 5, 6, 7)]
    book.runtime.store.close()


def test_another_level_calls_for_recalibration_and_riskier_customers_do_not(book):
    book.play(4, {"shift": 0.8}, notify=False)
    book.play(5, RISKIER, notify=False)
    assert performance(book.play(6, {})) == []
    (message,) = book.play(7, {})
    assert book.outcomes("ranking, level") == [("stable", "stable"), ("stable", "warning")]
    assert "It ranks as well" in message["message"]
    assert ("recalibrate" in message["message"], "retrain" in message["message"]) == (True, False)


def test_corrected_outcomes_add_a_revision_and_purged_ones_do_not(book, capsys):
    book.play(4, WORSE)
    book.play(6, {})
    book.write(4, change=lambda rows: rows.assign(bad=loans(4).bad))
    assert performance(book.play(6)) == ["withdrawn"]
    assert book.query("SELECT kind FROM psi_alerts") == []
    assert book.query("SELECT number, cause FROM psi_outcome_revisions") == [(1, "first run"), (2, "data changed")]
    assert psi_command(capsys, "verify", book.path, "--source")[0] == 0
    book.write(4, change=lambda rows: rows.assign(bad=np.nan))
    assert (book.play(6), book.outcomes("revision, status")) == ([], [(2, "stable")])
    assert "outcomes, revision 2" in psi_command(capsys, "verify", book.path, "--source")[1]
    with book.runtime.store.writing("loans") as connection:
        connection.execute(sa.text("UPDATE psi_outcome_history SET gini = 0.5"))
    status, said, _ = psi_command(capsys, "verify", book.path)
    assert (status, "gini is stored as 0.5" in said) == (1, True)


def test_outcomes_that_never_come_are_told_once_and_so_is_their_return(book):
    book.write(4, 5, change=lambda rows: rows.assign(bad=np.nan))
    (message,) = book.play(6, {})
    assert (performance([message]), "a lack of outcomes" in message["title"]) == (["new"], True)
    assert [performance(book.play(number, {})) for number in (7, 8)] == [[], ["resolved"]]
    assert compare(loans(0), loans(1).assign(bad=np.nan), scores=["score"], outcome="bad").status == "stable"


def test_a_backfill_finds_that_the_feed_of_outcomes_has_stopped(book, capsys):
    pd.concat(map(loans, range(5))).to_csv(book.folder / "repayments.csv", index=False)
    book.configure(outcome={"column": "bad", "after": 2, "source": {"path": "repayments.csv", "time_column": "at"}})
    book.write(4, 5)
    book.wait_until(20)
    assert psi_command(capsys, "backfill", book.path, "--from", week(4).start, "--to", week(5).start)[0] == 0
    assert book.query("SELECT period_start, kind FROM psi_alerts") == [(str(week(5).start), "performance")]
    assert psi_command(capsys, "verify", book.path, "--source")[0] == 0


def test_the_order_of_runs_changes_nothing(tmp_path, inbox, capsys):
    fields, shapes = "period_start, segment, gini, status, revision", {4: {}, 5: WORSE, 6: {}, 7: RISKIER}
    books = [Portfolio(tmp_path / name, inbox, url) for name, url in (("a", None), ("b", f"sqlite:///{tmp_path}/b.db"))]
    for book in books:
        book.configure(segments=["region"])
        book.wait_until(20)
        for number, shape in shapes.items():
            book.write(number, **shape)
    status, said, _ = psi_command(capsys, "backfill", books[0].path, "--from", week(4).start, "--to", week(7).start)
    assert (status, "performance score" in said) == (0, True)
    for number in (7, 4, 6, 5):
        books[1].play(number, notify=False)
    assert len(books[0].outcomes(fields, "1 = 1")) == 4 * 3
    assert books[0].outcomes(fields, "1 = 1") == books[1].outcomes(fields, "1 = 1")
    alerts = "SELECT period_start, segment, severity, state FROM psi_alerts WHERE kind = 'performance' ORDER BY 1, 2"
    assert books[0].query(alerts) == books[1].query(alerts) != []
    assert inbox.messages() == []


def test_a_source_of_its_own_needs_only_the_time_the_score_and_the_outcome(book):
    accepted = pd.concat(loans(number, **(WORSE if number == 4 else {})) for number in range(5))[["at", "score", "bad"]]
    accepted.assign(bad=accepted.bad.mask(accepted.score < 570)).to_csv(book.folder / "repayments.csv", index=False)
    book.write(0, 1, 2, 3, 4, 6, change=lambda rows: rows.drop(columns="bad"))
    source = {"path": "repayments.csv", "time_column": "at"}
    book.configure(segments=["region"], outcome={"column": "bad", "after": 2, "source": source})
    assert performance(book.play(6)) == ["new"]
    declined = int((loans(4).score < 570).sum())
    assert book.outcomes("rows, rows_without_outcome", "1 = 1") == [(3000 - declined, declined)]


@pytest.mark.parametrize("is_named_in_time", [True, False])
def test_the_training_data_may_go(book, is_named_in_time):
    loans(0).to_parquet(training := book.folder / "training.parquet")
    settings = {"baseline": {"source": {"path": training.name}}}
    book.configure(**settings | ({} if is_named_in_time else {"outcome": None}))
    book.play(4, {}, notify=False)
    training.unlink()
    book.configure(**settings)
    book.write(6, change=lambda rows: rows.assign(bad=np.nan))
    assert book.play(6) == []
    ((gini, baseline_gini, status),) = book.outcomes("gini, baseline_gini, status")[-1:]
    assert gini == pytest.approx(0.6, abs=0.06)
    assert (baseline_gini is not None, status) == (is_named_in_time, "stable" if is_named_in_time else "inconclusive")
    assert book.query(f"SELECT * FROM psi_results WHERE column_name = 'bad' AND period_start = '{week(6).start}'") == []
    assert book.query("SELECT version FROM psi_baselines WHERE kind = 'development'")[1:] == []


def test_overwritten_training_data_lends_the_baseline_no_gini(book):
    loans(0).to_parquet(training := book.folder / "training.parquet")
    book.configure(baseline={"source": {"path": training.name}}, exclude=["pd", "bad"], outcome=None)
    book.play(4, {})
    loans(1, shift=1).to_parquet(training)
    book.configure(baseline={"source": {"path": training.name}}, exclude=["pd", "bad"])
    book.play(6, {})
    assert book.outcomes("baseline_gini") == [(None,)]
    book.play(4)
    assert book.query("SELECT number FROM psi_revisions") == [(1,), (1,)]


def test_outcomes_that_cannot_be_read_raise_an_alert_and_drift_is_still_judged(book):
    book.play(4, {})
    book.write(4, change=lambda rows: rows.assign(bad=rows.bad * 2))
    for _ in range(2):
        with pytest.raises(InputError, match=r'line \d+: outcome column "bad" holds "2"'):
            book.play(6, {})
    (message,) = book.inbox.messages()
    assert (news(message), "outcomes could not be counted" in message["title"]) == ([("bad", "new")], True)
    assert book.query("SELECT outcome FROM psi_revisions") == [("measured",)] * 2
    book.write(4)
    assert book.told(6) == [("bad", "resolved")]


def test_removing_the_outcome_ends_its_alert(book):
    book.play(4, WORSE)
    book.play(6, {})
    book.configure(outcome=None, features=["debt", "region"])
    assert performance(book.play(7, {})) == ["ended"]
    assert book.alerts() == []


def test_a_replaced_models_later_outcomes_are_not_told_again(book):
    loans(20).to_parquet(book.folder / "v2.parquet")
    change = {"from": week(7).start, "reason": "v2", "baseline": {"source": {"path": "v2.parquet"}}}
    book.configure(changes=[change], exclude=["pd", "at"])
    book.write(4, 5, 6, **WORSE)
    book.write(7, 8)
    assert [performance(book.play(number)) for number in (6, 7, 8)] == [["new"], ["ended"], []]


def test_a_channel_can_take_performance_alerts_alone(book):
    book.configure(notify=[{"url": book.inbox.url(), "kinds": ["performance"]}])
    assert book.play(4, WORSE | {"shift": 1}) == []
    assert book.told(6, {"shift": 1}) == [("score", "new")]
    book.acknowledge()
    assert book.play(7, {"shift": 1}) == []


def test_a_first_run_passes_over_periods_from_before_the_data(book):
    loans(0).to_parquet(book.folder / "training.parquet")
    loans(9).to_parquet(book.folder / "data" / f"{week(9).start}.parquet")
    book.configure(source={"path": "data/{start}.parquet"}, baseline={"source": {"path": "training.parquet"}})
    assert (book.play(9), book.outcomes()) == ([], [])


def test_psi_check_finds_a_wrong_outcome_column(book, capsys):
    assert "Outcomes: 0 of 0 rows have one" in psi_command(capsys, "check", book.path)[1]
    book.configure(outcome={"column": "badd", "after": 2})
    status, _, errors = psi_command(capsys, "check", book.path)
    assert (status, 'Did you mean "bad"?' in errors) == (2, True)


def test_a_saved_baseline_keeps_its_outcomes_for_python_and_for_a_monitor(book):
    fit(loans(0), scores=["score"], features=["debt"], outcome="bad").save(saved := book.folder / "saved.json")
    rows = pd.concat([loans(4), loans(5, **WORSE)])
    by_week = compare(saved, rows, time_column="at", schedule="weekly")
    first, second = (by_week[week(number).start].outcomes.results[0] for number in (4, 5))
    assert (first.status, second.status, by_week.alerts[0].kind) == ("stable", "critical", "performance")
    assert compare(saved, rows.drop(columns="bad")).outcomes is None
    book.configure(baseline={"saved": saved.name}, exclude=[])
    book.write(4)
    book.play(6, {})
    assert book.outcomes("gini, baseline_gini")[-1] == pytest.approx((first.gini, first.baseline_gini), abs=0.001)


def test_psi_compare_takes_an_outcome(book, capsys):
    book.write(4, **WORSE)
    files = [book.folder / "data" / f"{number}.parquet" for number in (0, 4)]
    status, said, _ = psi_command(
        capsys, "compare", *files, "--score", "pd", "--outcome", "bad", "--fail-on", "critical"
    )
    assert (status != 0, said.count("It ranks worse")) == (True, 1)
    with pytest.raises(InputError, match='Did you mean "bad"'):
        compare(*files, scores=["pd"], outcome="badd")


def without_baseline_gini(book):
    loans(0).drop(columns="bad").to_parquet(book.folder / "training.parquet")
    book.configure(baseline={"source": {"path": "training.parquet"}, "refresh": False}, exclude=["pd", "at"])
    for number, shape in {4: {"rows": 60}, 5: {}, 6: WORSE, 7: {}, 8: RISKIER, 9: {}}.items():
        book.write(number, **shape)
    for number in range(4):
        (book.folder / "data" / f"{number}.parquet").unlink()
    return book


def test_without_a_baseline_gini_the_first_matured_period_stands_in(book, capsys):
    without_baseline_gini(book)
    told = [book.play(number) for number in (6, 7, 8, 9)]
    assert list(map(performance, told)) == [[], [], ["new"], ["resolved"]]
    assert "It ranks worse" in told[2][0]["message"]
    assert f"the period from {week(5).start} stands in" in told[2][0]["message"]
    _, (first, none), (_, before), _ = book.outcomes("gini, baseline_gini")
    assert (none, before) == (None, first)
    assert psi_command(capsys, "verify", book.path, "--source")[0] == 0


def test_the_period_that_stands_in_does_not_depend_on_the_order_of_runs(book, capsys):
    without_baseline_gini(book).wait_until(20)
    for number in (8, 6, 7):
        book.play(number, notify=False)
    assert [status for (status,) in book.outcomes()][2:] == ["critical", "stable", "warning"]
    book.write(5, **WORSE)
    book.play(5, notify=False)
    assert book.outcomes("ranking")[2:] == [("stable",)] * 3
    assert book.query("SELECT * FROM psi_alerts WHERE kind = 'performance' AND period_start = '2025-02-17'") == []
    assert psi_command(capsys, "verify", book.path)[0] == 0
