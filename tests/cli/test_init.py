import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from psi_core.cli import main
from psi_core.starter.place import as_written

ROWS = 3000


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    days = pd.Timestamp("2025-03-03") + pd.to_timedelta(random.integers(0, 42, ROWS), "D")
    return pd.DataFrame(
        {
            "birth_date": days - pd.Timedelta(days=9000),
            "applied": days,
            "loan_no": np.arange(ROWS),
            "customer_id": random.integers(10**6, 10**6 + 900, ROWS),
            "pd_score": random.random(ROWS),
            "bureau_score": np.where(random.random(ROWS) < 0.1, -999, random.integers(300, 850, ROWS)),
            "ZIP: #home": random.choice([59716, 59901, 10001], ROWS),
            "change": random.integers(-9, 10, ROWS),
            "job": random.choice(["clerk", "unknown"], ROWS),
        }
    )


def psi(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code or 0


def written(*arguments, out="monitors/loans.yaml"):
    assert psi("init", *arguments, "--out", out) == 0
    return yaml.safe_load(Path(out).read_text())


def test_excel_s_days_are_times_only_under_a_name_for_one(loans):
    serials = (loans.applied - pd.Timestamp("1899-12-30")).dt.days + 0.75
    loans = loans.drop(columns=["applied", "birth_date"]).assign(applicant_income=serials + 100)
    loans.assign(**{"Booked At": serials}).to_csv("scored.csv", index=False)
    monitor = written("scored.csv")
    assert (monitor["source"]["time_column"], str(monitor["baseline"]["start"])) == ("Booked At", "2025-03-03")


def test_its_guesses_and_the_command_it_suggests(loans, capsys):
    loans.to_csv("scored.csv", index=False, date_format="%d/%m/%Y", sep=";")
    monitor = written("scored.csv")
    read_as = {"decimal": ".", "total_row": False, "time_format": "day_first"}
    assert monitor["source"] == {"path": "../scored.csv", "time_column": "applied"} | read_as
    assert (monitor["schedule"], monitor["scores"]) == ("weekly", ["pd_score"])
    assert set(monitor["exclude"]) == {"birth_date", "loan_no", "customer_id"}
    assert monitor["columns"] == {
        "bureau_score": {"special_values": [-999]},
        "ZIP: #home": {"kind": "categorical"},
        "job": {"missing_values": ["unknown"]},
    }
    assert psi(*capsys.readouterr().err.splitlines()[-1].split()[1:]) == 0
    assert "2025-04-07" in capsys.readouterr().out


def test_dates_in_the_names_of_files_become_the_period(loans):
    Path("data").mkdir()
    for week, rows in loans.groupby(loans.pop("applied").dt.to_period("W")):
        rows.to_parquet(f"data/scored_{week.start_time:%Y%m%d}.parquet")
    assert written("data")["source"] == {"path": "../data/scored_{start:%Y%m%d}.parquet"}
    assert psi("run", "monitors/loans.yaml", "--period", "2025-04-07") == 0


def test_data_without_a_time_runs_as_an_overwritten_table(loans, capsys):
    loans.drop(columns="applied").to_parquet("book.parquet")
    assert psi("init", "book.parquet") == 0
    Path("elsewhere").mkdir()
    Path("elsewhere/book.yaml").write_text(capsys.readouterr().out)
    assert psi("run", "elsewhere/book.yaml") == 0


def test_a_database_file_with_one_table(loans):
    loans.to_sql("scored", sqlite3.connect("risk.db"), index=False)
    assert written("risk.db")["source"] == {"url": "sqlite:///../risk.db", "table": "scored", "time_column": "applied"}
    assert psi("run", "monitors/loans.yaml", "--period", "2025-04-07") == 0


def test_a_password_stays_out_of_the_file(loans, postgres, monkeypatch):
    url = postgres.new_database().replace("psi@", "psi:hunter2@")
    loans.to_sql("scored", url, index=False)
    assert written(url, "--table", "scored", out="a.yaml")["source"]["url"] == "${SOURCE_URL}"
    monkeypatch.setenv("WAREHOUSE_URL", url)
    assert written(url, "--table", "scored")["source"]["url"] == "${WAREHOUSE_URL}"
    assert psi("run", "monitors/loans.yaml", "--period", "2025-04-07") == 0


@pytest.mark.parametrize(
    ("key", "place", "is_secret"),
    [
        ("url", "postgresql://psi:hunter/2@localhost/risk", True),
        ("url", "postgresql://psi:hunter2@${HOST}/risk", True),
        ("url", "mssql+pyodbc:///?odbc_connect=UID%3Dpsi%3BPWD%3Dhunter2", True),
        ("path", "abfss://lake@account.example.com/scored/?sv=2026&sig=hunter2", True),
        ("path", "s3://psi:hunter2@lake/scored/", True),
        ("url", "postgresql://psi:${PASSWORD}@localhost:5432/risk?sslpassword=${PHRASE}", False),
        ("path", "s3://lake/scored/day_key=20260302/?endpoint_override=localhost:9000", False),
    ],
)
def test_a_secret_in_any_part_of_a_url_is_not_written(key, place, is_secret):
    assert as_written({key: place}, None) == {key: "${SOURCE_URL}" if is_secret else place}


def test_ambiguous_dates_name_the_option(loans, capsys):
    loans.assign(applied="3/4/25").to_csv("a.csv", index=False)
    assert psi("init", "a.csv") == 2
    assert "--time-format" in capsys.readouterr().err
    assert written("a.csv", "--time-format", "%d/%m/%y")["source"]["time_format"] == "%d/%m/%y"


def test_it_never_overwrites(loans):
    loans.to_csv("a.csv")
    Path("mine.yaml").write_text("mine")
    assert psi("init", "a.csv", "--out", "mine.yaml") == 2
    assert Path("mine.yaml").read_text() == "mine"


def test_it_proposes_expectations_that_catch_a_double_load(loans, capsys):
    loans["loan_amount"] = 100 + loans.pop("change") ** 2
    loans.to_parquet("scored.parquet")
    assert written("scored.parquet")["quality"]["expectations"] == [
        {"type": "expect_column_values_to_be_between", "column": "pd_score", "min_value": 0, "max_value": 1},
        {"type": "expect_column_values_to_be_between", "column": "loan_amount", "min_value": 0},
        {"type": "expect_column_values_to_be_unique", "column": "loan_no"},
    ]
    last_week = "run", "monitors/loans.yaml", "--period", "2025-04-07", "--fail-on", "warning"
    assert psi(*last_week) == 0
    pd.concat([loans, loans[loans.applied >= "2025-04-07"][:5]]).to_parquet("scored.parquet")
    assert psi(*last_week) == 3
    assert "expect_column_values_to_be_unique" in capsys.readouterr().out
