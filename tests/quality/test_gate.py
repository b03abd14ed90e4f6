import json

import pandas as pd
import pytest
import sqlalchemy as sa

from psi_core import InputError
from psi_core.pipeline.steps import run_period
from tests.support.monitors import kinds, week, week_of_rows

IN_RANGE = {"type": "expect_column_values_to_be_between", "column": "score", "min_value": -3, "max_value": 3}


def save(bench, frame):
    frame.to_parquet(bench.folder / "data" / "4.parquet")


def messages(evaluation):
    return " ".join(finding.message for finding in evaluation.verdict.findings)


@pytest.fixture
def bad_scores(bench):
    rows = week_of_rows(4)
    rows.loc[:2, "score"] = 987654.5
    save(bench, rows)


def test_a_vanished_column_is_an_error_and_the_others_are_judged(bench):
    save(bench, week_of_rows(4).drop(columns="income"))
    evaluation = bench.run(4)
    assert kinds(evaluation) == {("income", "quality", "critical")}
    assert {result.name: result.status for result in evaluation.verdict.results} == {
        "score": "stable",
        "income": "error",
        "region": "stable",
    }


@pytest.mark.parametrize(("rows", "alerts"), [(650, True), (700, False), (1200, False), (1300, True)])
def test_a_row_count_far_from_the_usual(bench, rows, alerts):
    bench.write(4, rows=rows)
    assert ("where about 1,000 are usual" in messages(bench.run(4))) is alerts


@pytest.mark.parametrize(("sunday_rows", "alerts"), [(100, False), (30, True), (1000, True)])
def test_a_day_is_held_to_the_rows_of_its_weekday(bench, sunday_rows, alerts):
    days = pd.date_range(week(4).start, periods=21)
    sizes = [*(100 if day.weekday() > 4 else 1000 for day in days[:-1]), sunday_rows]
    save(bench, week_of_rows(4, rows=sum(sizes)).assign(at=days.repeat(sizes)))
    bench.configure(schedule="daily", baseline={"start": week(4).start, "end": week(6).start})
    sunday = bench.monitor.calendar.holding(days[-1].date())
    evaluation = run_period(bench.runtime, bench.monitor, sunday, run="test", notify=False)
    assert ("are usual" in messages(evaluation)) is alerts


@pytest.mark.parametrize(("rows", "alerts"), [(1000, False), (400, True)])
def test_an_outage_does_not_lower_the_usual_rows(bench, rows, alerts):
    bench.configure(baseline={"start": week(0).start, "end": week(4).start})
    bench.write(11)
    bench.write(12, rows=rows)
    assert messages(bench.run(12)) == "There are 400 rows, where about 1,000 are usual." * alerts


@pytest.mark.parametrize(
    ("days", "message"),
    [(2, "There are no rows from 2025-02-04 to 2025-02-05."), (1, "There are no rows on 2025-02-04.")],
)
def test_a_gap_inside_the_period(bench, days, message):
    rows = week_of_rows(4, rows=1300)
    day = (rows["at"] - pd.Timestamp(week(4).start)).dt.days
    save(bench, rows[~day.between(1, days)])
    assert messages(bench.run(4)) == message


def test_a_databases_gap_and_usual_rows(bench, database_url):
    rows = pd.concat(week_of_rows(number) for number in (0, 3, 4))
    rows = rows[~rows["at"].between("2025-02-04", "2025-02-09")]
    rows.to_sql("scored", sa.create_engine(database_url, poolclass=sa.NullPool), index=False)
    bench.configure(source={"url": database_url, "table": "scored", "time_column": "at"})
    found = messages(bench.run(4))
    assert "where about 1,000 are usual" in found
    assert "no rows from 2025-02-04" in found


def test_a_csv_files_flags_are_booleans_to_an_expectation(bench):
    pd.concat(week_of_rows(number) for number in range(5)).assign(new=True).to_csv(bench.folder / "rows.csv")
    rule = {"type": "expect_column_values_to_be_in_set", "column": "new", "value_set": [True, False]}
    bench.configure(source={"path": "rows.csv", "time_column": "at"}, quality={"expectations": [rule]})
    assert messages(bench.run(4)) == ""


def test_too_few_rows_are_not_judged(bench):
    bench.configure(quality={"min_rows": 1001})
    bench.write(4, shift=2)
    evaluation = bench.run(4)
    assert (evaluation.revision.outcome, kinds(evaluation)) == ("blocked", {("", "quality", "critical")})


@pytest.mark.parametrize(("days", "alerts"), [(3, True), (7, False)])
def test_data_that_stops_well_before_the_end(bench, days, alerts):
    rows = week_of_rows(4, rows=1500)
    save(bench, rows[rows["at"] < pd.Timestamp(week(4).start) + pd.Timedelta(days=days)])
    assert ("The data stops on 2025-02-05" in messages(bench.run(4))) is alerts


def test_rows_without_a_time_are_counted(bench):
    rows = week_of_rows(4)
    rows.loc[:4, "at"] = pd.NaT
    save(bench, rows)
    assert "5 rows of the source have an empty or unreadable time" in messages(bench.run(4))


def test_an_overwritten_table_that_did_not_change_is_no_green_week(bench):
    week_of_rows(0, rows=3000).drop(columns="at").to_parquet(bench.folder / "train.parquet")
    week_of_rows(4).drop(columns="at").to_parquet(bench.folder / "latest.parquet")
    bench.configure(source={"path": "latest.parquet"}, baseline={"source": {"path": "train.parquet"}})
    outcomes = []
    for number in (4, 5):
        bench.now = bench.monitor.calendar.midnight(week(number).end)
        outcomes.append(bench.run(number))
    assert [evaluation.revision.outcome for evaluation in outcomes] == ["measured", "blocked"]
    assert "still holds the same data" in messages(outcomes[1])


def test_a_failed_expectation_alerts_and_stores_no_value(bench, bad_scores, tmp_path):
    bench.configure(quality={"expectations": [IN_RANGE]})
    evaluation = bench.run(4)
    assert messages(evaluation) == (
        "expect_column_values_to_be_between failed on 3 of 1,000 rows. It asks for min_value -3, max_value 3."
    )
    assert (evaluation.revision.outcome, kinds(evaluation)) == ("measured", {("score", "quality", "warning")})
    assert not any(b"987654" in path.read_bytes() for path in (tmp_path / "psi_home").iterdir())


def test_a_blocking_expectation_stops_the_period_from_being_judged(bench, bad_scores):
    bench.configure(quality={"expectations": [IN_RANGE | {"blocking": True}]})
    assert kinds(bench.run(4)) == {("score", "quality", "critical")}
    assert bench.query("SELECT DISTINCT psi, status FROM psi_results") == [(None, "error")]


@pytest.mark.parametrize(("weights", "alerts"), [([0.5, 0.5], False), ([0.99, 0.01], True)])
def test_an_expectation_that_needs_scipy(bench, weights, alerts):
    save(bench, week_of_rows(4).assign(side=["a", "b"] * 500))
    expected = {"partition_object": {"values": ["a", "b"], "weights": weights}, "threshold": 0.1}
    rule = {"type": "expect_column_kl_divergence_to_be_less_than", "column": "side", **expected}
    bench.configure(quality={"expectations": [rule]})
    assert any("kl_divergence" in finding.message for finding in bench.run(4).verdict.findings) is alerts


def test_a_saved_suite(bench, bad_scores):
    import great_expectations as gx

    arguments = {key: value for key, value in IN_RANGE.items() if key != "type"}
    suite = gx.ExpectationSuite(
        "rules",
        [
            gx.expectations.ExpectColumnValuesToBeBetween(**arguments, severity="warning"),
            gx.expectations.ExpectTableRowCountToBeBetween(min_value=1000, max_value=1000),
            gx.expectations.ExpectColumnToExist(column="region"),
            gx.expectations.ExpectColumnValuesToNotBeNull(column="gone"),
        ],
    )
    (bench.folder / "rules.json").write_text(json.dumps(suite.to_json_dict()))
    bench.configure(quality={"suite": "rules.json"})
    assert kinds(bench.run(4)) == {("score", "quality", "warning"), ("gone", "quality", "critical")}


def test_expectations_see_a_csv_file_as_the_monitor_does(bench):
    rows = pd.concat(week_of_rows(number) for number in range(5))
    rows.to_csv(bench.folder / "all.csv", index=False, na_rep="NA")
    rules = [
        IN_RANGE,
        {"type": "expect_column_values_to_not_be_null", "column": "income"},
        {"type": "expect_column_values_to_be_in_set", "column": "region", "value_set": ["north", "south", "east"]},
    ]
    bench.configure(source={"path": "all.csv", "time_column": "at"}, quality={"expectations": rules})
    assert (
        messages(bench.run(4))
        == f"expect_column_values_to_not_be_null failed on {week_of_rows(4).income.isna().sum()} of 1,000 rows."
    )


@pytest.mark.parametrize(("most", "fails"), [(10, False), (9, True)])
def test_a_row_count_with_a_condition_counts_the_rows_that_meet_it(bench, most, fails):
    save(bench, week_of_rows(4).assign(step=[1] * 10 + [None, 0] * 495).astype({"step": "Int64"}))
    rule = {"type": "expect_table_row_count_to_be_between", "min_value": 1, "max_value": most}
    condition = {"row_condition": {"type": "comparison", "column": {"name": "step"}, "operator": ">", "parameter": 0}}
    bench.configure(quality={"expectations": [rule | condition]})
    assert ("expect_table_row_count_to_be_between failed" in messages(bench.run(4))) is fails


@pytest.mark.parametrize("file", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize("digits", [11, 18])
def test_expectations_see_every_digit_of_an_id_and_no_decimal_point(bench, file, digits):
    rows = pd.concat(week_of_rows(number) for number in range(5))
    rows["loan"] = pd.array([10 ** (digits - 1) + min(number, 4_997) for number in range(4_999)] + [None], "Int64")
    (rows.to_csv if file.endswith("csv") else rows.to_parquet)(bench.folder / file, index=False)
    rules = [
        {"type": "expect_column_values_to_be_unique", "column": "loan"},
        {"type": "expect_column_values_to_match_regex", "column": "loan", "regex": rf"^\d{{{digits}}}$"},
        {"type": "expect_column_value_lengths_to_equal", "column": "loan", "value": digits},
    ]
    bench.configure(source={"path": file, "time_column": "at"}, exclude=["loan"], quality={"expectations": rules})
    assert messages(bench.run(4)) == "expect_column_values_to_be_unique failed on 2 of 1,000 rows."


def test_past_the_limit_expectations_are_said_to_be_unchecked(bench, bad_scores):
    bench.configure(quality={"expectations": [IN_RANGE], "max_rows": 999})
    assert "were not checked" in messages(bench.run(4))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (IN_RANGE | {"type": "expect_column_values_to_be_betwen"}, 'Did you mean "expect_column_values_to_be_between"'),
        (IN_RANGE | {"maximum": 3}, "wrong argument: maximum"),
    ],
)
def test_a_wrong_expectation_is_named(bench, rule, message):
    bench.configure(quality={"expectations": [rule]})
    with pytest.raises(InputError, match=rf"loans.yaml, line \d+: .*{message}"):
        bench.run(4)
