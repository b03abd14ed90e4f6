import numpy as np
import pandas as pd
import pytest

from psi_core import InputError
from tests.support.monitors import week

SCORECARD = """column,bin,share,points
age,< 25,25%,73
,"[25, 35)",20%,65
,"[35, 50)",25%,87
,>= 50,30%,97
housing,own | mortgage,0.60,40
housing,rent,0.35,20
housing,missing,0.05,10
"""


@pytest.fixture
def judge(bench):
    def judging(table, baseline=None, **columns):
        (bench.folder / "card.csv").write_text(table)
        pd.DataFrame({"at": pd.Timestamp(week(4).start), **columns}).to_parquet(bench.folder / "now.parquet")
        source = {"path": "now.parquet", "time_column": "at"}
        bench.configure(source=source, baseline={"table": "card.csv", **(baseline or {})}, scores=[])
        return {one.name: one for one in bench.run(4).verdict.results}

    return judging


def counts(result):
    return {one.label: (one.baseline_count, one.current_count) for one in result.bins}


def test_a_documented_scorecard_is_a_baseline(judge):
    results = judge(
        SCORECARD,
        {"rows": 2000},
        age=np.repeat([18, 25, 49, 50], [200, 150, 100, 550]),
        housing=np.repeat(["own", "mortgage", "rent", None], [100, 500, 350, 50]),
    )
    assert counts(results["age"]) == {
        "< 25": (500, 200),
        "[25, 35)": (400, 150),
        "[35, 50)": (500, 100),
        ">= 50": (600, 550),
    }
    assert (results["age"].points_shift, results["age"].status) == (pytest.approx(4.30), "critical")
    assert (results["housing"].psi, results["housing"].missing_rate_baseline) == (0, 0.05)


def test_rounded_shares_need_no_sample_size(judge):
    result = judge("column,bin,share\nx,a,33\nx,b,33\nx,c,33\n", x=["a", "b", "c"] * 100)["x"]
    assert (result.baseline_rows, result.psi) == (10_000, pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize(
    ("bins", "expected"),
    [
        (["(-inf, 1]", "(1, 2]", "(2, inf)"], {"<= 1": (10, 3), "(1, 2]": (10, 1), "> 2": (10, 1)}),
        (["<=1%", "(1%, 2%]", "> 2 %"], {"<= 1": (10, 3), "(1, 2]": (10, 1), "> 2": (10, 1)}),
        (["0", "1-2", "3+"], {"< 1": (10, 2), "[1, 3)": (10, 2), ">= 3": (10, 1)}),
        (["= -999", "[0, 2)", "[2, 9)"], {"< 2": (10, 2), ">= 2": (10, 2), "= -999": (10, 1)}),
        (["< 0", "= 0", "> 0"], {"< 0": (10, 1), "= 0": (10, 1), "> 0": (10, 3)}),
    ],
)
def test_ranges_as_documents_write_them(judge, bins, expected):
    table = "column,bin,count\n" + "".join(f'x,"{one}",10\n' for one in bins)
    assert counts(judge(table, x=[-999, 0, 1, 2, 3])["x"]) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("column,bin,share\nx,< 1,0.5\nx,>= 2,0.5\n", "overlap or leave a gap"),
        ("column,bin,share\nx,< 1,0.5\nx,>= 1,0.3\n", "add up to 0.8"),
        ("column,bin,share\nx,< 1,0.5\nx,high,0.5\n", '"high" is not a range'),
        ("column,bin,share\nx,< 1,half\nx,>= 1,0.5\n", '"half" is not a number'),
        ("variable,bin,share\nx,< 1,1\n", "needs the headers"),
    ],
)
def test_a_faulty_table_is_refused(judge, table, message):
    with pytest.raises(InputError, match=message):
        judge(table, x=[1])
