"""One message and one page say how many more are declined, what caused it, and whether the model still works."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from psi_core.pipeline import delivering, runs
from tests.support.inboxes import webhook
from tests.support.monitors import Bench, week
from tests.support.outcomes import Portfolio
from tests.support.pages import Html, client_of

FEATURES = ["age", "job", "contact", "default", "campaign", "duration", "education"]


def bank(shared_data, folder, inbox):
    """A monitor of a scorecard that is built on May to August 2008. The file has months in order, and no years."""
    rows = pd.read_csv(shared_data / "uci_bank_marketing" / "bank-additional-full.csv", sep=";")
    month = pd.to_datetime(rows.month, format="%b").dt.month
    rows["at"] = pd.to_datetime({"year": 2008 + (month.diff() < 0).cumsum(), "month": month, "day": 15})
    first = rows["at"] < "2008-09-01"
    bins = {name: pd.qcut(rows[name], 8, duplicates="drop") for name in ("age", "campaign", "duration")}
    inputs = pd.get_dummies(rows[FEATURES].assign(**bins))
    model = LogisticRegression(max_iter=500).fit(inputs[first], rows.y[first])
    rows["score"] = (700 + 20 / np.log(2) * model.decision_function(inputs)).round()
    bench = Bench(folder)
    rows.to_parquet(folder / "data" / "calls.parquet")
    bench.configure(
        schedule="monthly",
        baseline={"start": date(2008, 5, 1), "end": date(2008, 9, 1), "refresh": False},
        features=[*FEATURES, "poutcome", "previous"],
        cutoffs={"declined": {"score": "score", "below": int(rows.score[first].quantile(0.2))}},
        outcome={"column": "y", "after": 1},
        quality={"check_row_count": False},
        notify=[{"url": inbox.url()}],
    )
    bench.now = datetime(2009, 6, 1, 6, tzinfo=UTC)
    runs.run(bench.runtime, bench.monitor, bench.monitor.calendar.last_complete(bench.now), started_by="", notify=True)
    delivering.finish(bench.runtime, bench.monitor)
    return bench, rows


def test_on_the_bank_marketing_data_one_message_and_one_page_answer_all_three(shared_data, tmp_path):
    with webhook() as inbox:
        bench, rows = bank(shared_data, tmp_path / "bank", inbox)
        (message,) = inbox.messages()
    first, april, may = rows[rows["at"] < "2008-09"], *(rows[rows["at"] == f"2009-0{month}-15"] for month in (4, 5))
    cutoff = int(first.score.quantile(0.2))
    fewer = round(len(may) * ((first.score < cutoff).mean() - (may.score < cutoff).mean()))
    ginis = [2 * roc_auc_score(part.y, part.score) - 1 for part in (first, april)]
    assert bench.query("SELECT baseline_gini, gini FROM psi_outcomes") == [pytest.approx(ginis, abs=0.005)]
    ranks_worse = "It ranks worse: Gini fell from {:.2f} to {:.2f}.".format(*ginis)
    for answer in (f"-{fewer} rows", "contact has the largest effect", f"(April 2009): {ranks_worse}", "retrain"):
        assert answer in message["message"]
    page = Html(client_of(bench).get("/psi/monitors/loans").text)
    for answer in (f"{fewer} fewer", "What moved score?", "Does score still work?", "No: retrain", ranks_worse):
        assert answer in page.text
    assert page.row("contact")[1].startswith("+8.")
    assert "Event rate by band of score outcomes of April 2009" in page.text


def test_every_page_shows_a_performance_alert_and_a_new_model_starts_afresh(tmp_path):
    def page(path):
        return Html(client_of(book).get(f"/psi/{path}").raise_for_status().text).text

    with webhook() as inbox:
        book = Portfolio(tmp_path, inbox)
        settings = {"scores": ["score", "pd"], "exclude": [], "segments": ["region"]}
        book.configure(**settings)
        for number, shape in {4: {"strength": 0.4}, 5: {"strength": 0.4}, 6: {}}.items():
            book.play(number, shape)
        (message,) = book.play(7, {"shift": 1})
        assert "Outcomes of score (week of 2025-02-10): It ranks worse" in message["message"]
        for path in ("alerts?monitor=loans", "monitors/loans?period=2025-02-03", "monitors/loans?segment=region=north"):
            assert "It ranks worse" in page(path)
        assert "Predicted event rate" in page("monitors/loans")
        assert all("loans" in page(path) for path in ("", "monitors/loans/history"))
        book.configure(
            **settings, changes=[{"from": week(8).start, "baseline": {"source": {"path": "data/7.parquet"}}}]
        )
        book.play(8, {"shift": 1}, notify=False)
    assert book.alerts() == []
    assert "still work" not in page("monitors/loans")
