"""Which settings and baselines a request meets."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time, timedelta

import pytest
import sqlalchemy as sa

import psi_core
from psi_core.pipeline.baselines.development import development_baseline
from psi_core.store.tables import metadata
from tests.support.monitors import week, week_of_rows
from tests.support.service import answer_of, as_json, psis_in

LOANS = "/v1/monitors/loans"
ROWS = as_json(week_of_rows(9, shift=0.6))


def compare(client, **options):
    return client.post(f"{LOANS}/compare", json=ROWS, params=options)


def start_of(number, **later):
    return datetime.combine(week(number).start, time(), UTC) + timedelta(**later)


def everything_in(store):
    with store.reading() as connection:
        return {name: connection.execute(sa.select(table)).all() for name, table in metadata.tables.items()}


def test_the_first_calls_fit_the_baseline_once_and_store_nothing_else(bench, client):
    with ThreadPoolExecutor(4) as pool:
        versions = {answer_of(response)["baseline_version"] for response in pool.map(compare, [client] * 4)}
    stored = everything_in(bench.runtime.store)
    assert {name: len(rows) for name, rows in stored.items() if rows} == {"psi_baselines": 1, "psi_grids": 1}
    for path in (bench.folder / "data").iterdir():
        path.unlink()
    assert versions == {answer_of(compare(client))["baseline_version"]}
    assert everything_in(bench.runtime.store) == stored


def test_no_baseline_is_fitted_while_its_rows_may_be_on_their_way(bench, client):
    bench.configure(wait={"delay": "6h"})
    bench.now = start_of(4, hours=5)
    response = compare(client)
    assert (response.status_code, bench.query("SELECT version FROM psi_baselines")) == (409, [])
    assert "is not all there yet" in response.json()["detail"]
    bench.now = start_of(4, hours=7)
    assert answer_of(compare(client))["rows"] == 1000


def test_the_rolling_baseline_is_the_one_that_will_judge_the_current_period(bench, client):
    bench.write(4, 5, 6, 7, 8, 9, shift=0.6)
    bench.now = start_of(9, days=3)
    answer = answer_of(compare(client, baseline="rolling"))
    assert (answer["columns"][0]["baseline"], answer["alerts"]) == ("rolling", [])
    assert answer_of(compare(client))["columns"][0]["status"] == "critical"
    bench.now = start_of(10, hours=1)
    bench.run(9)
    official = bench.query("SELECT segment, column_name, psi FROM psi_results WHERE baseline = 'rolling'")
    assert psis_in(answer) == {(segment, name): psi for segment, name, psi in official}


def test_the_last_rolling_baseline_stands_in_until_the_new_ones_data_has_come(bench, client):
    bench.now = start_of(4, days=3)
    earlier = answer_of(compare(client, baseline="rolling"))["baseline_version"]
    bench.now = start_of(5, hours=1)
    assert answer_of(compare(client, baseline="rolling"))["baseline_version"] == earlier
    bench.write(4)
    assert answer_of(compare(client, baseline="rolling"))["baseline_version"] != earlier


@pytest.mark.parametrize(("refresh", "cause"), [(False, "it is off"), (True, "is not there")])
def test_a_rolling_baseline_that_does_not_exist_is_not_replaced_by_the_other(bench, client, refresh, cause):
    bench.configure(baseline={"start": week(0).start, "end": week(4).start, "refresh": refresh})
    response = compare(client, baseline="rolling")
    assert response.status_code == 409
    assert cause in response.json()["detail"]


def test_a_changed_file_and_a_dated_change_need_no_restart(bench, client):
    def status():
        return answer_of(compare(client))["columns"][0]["status"]

    assert status() == "critical"
    bench.configure(changes=[{"from": week(80).start, "thresholds": {"psi": {"warning": 5}}}])
    bench.now = start_of(80, minutes=-1)
    assert status() == "critical"
    bench.now = start_of(80)
    assert status() == "stable"
    bench.configure(scoers=["score"])
    response = compare(client)
    assert response.status_code == 409
    assert 'Did you mean "scores"?' in response.json()["detail"]
    bench.path.unlink()
    assert compare(client).status_code == 404


def test_a_saved_baseline_in_another_folder_may_come_late_and_be_replaced(bench, client, tmp_path):
    def save(shift):
        psi_core.fit(week_of_rows(0, shift=shift), scores=["score"]).save(tmp_path / "loans.json")

    bench.configure(baseline={"saved": "../loans.json"})
    assert compare(client).status_code == 409
    save(shift=0)
    bench.now += timedelta(minutes=1)
    assert [answer_of(compare(client))["columns"][0]["status"] for _ in range(2)] == ["critical"] * 2
    save(shift=0.6)
    assert answer_of(compare(client))["columns"][0]["status"] == "stable"


@pytest.mark.parametrize("change", ["refit", "bins"])
def test_a_new_baseline_version_starts_its_live_counts_afresh(bench, client, change):
    first = answer_of(client.post(f"{LOANS}/events", json=ROWS))["baseline_version"]
    if change == "refit":
        bench.write(0, 1, shift=1)
        development_baseline(bench.runtime, bench.monitor, week(9), refit="corrected data")
    else:
        bench.configure(defaults={"bins": 20})
    assert answer_of(client.get(f"{LOANS}/live"))["rows"] == 0
    answer_of(client.post(f"{LOANS}/events", json=ROWS[:100]))
    live = answer_of(client.get(f"{LOANS}/live"))
    assert live["baseline_version"] != first
    batch = answer_of(client.post(f"{LOANS}/compare", json=ROWS[:100]))
    assert [column["bins"] for column in live["columns"]] == [column["bins"] for column in batch["columns"]]


def test_events_change_no_official_result(bench, client):
    bench.write(4)
    bench.now = start_of(4, days=2)
    answer_of(client.post(f"{LOANS}/events", json=ROWS))
    assert answer_of(client.get(f"{LOANS}/live"))["alerts"]
    bench.now = start_of(5, days=1)
    evaluation = bench.run(4)
    assert (evaluation.revision.rows, evaluation.verdict.findings) == (1000, ())
    answer_of(client.post(f"{LOANS}/events", json=ROWS))
    assert not bench.run(4).is_new
