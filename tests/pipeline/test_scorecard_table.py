from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psi_core import InputError, compare
from tests.support.monitors import psi_command, week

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
        return {result.name: result for result in bench.run(4).verdict.results}

    return judging


def counts(result):
    return {bin_.label: (bin_.baseline_count, bin_.current_count) for bin_ in result.bins}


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
    table = "column,bin,count\n" + "".join(f'x,"{label}",10\n' for label in bins)
    assert counts(judge(table, x=[-999, 0, 1, 2, 3])["x"]) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("column,bin,share\nx,< 1,0.5\nx,>= 2,0.5\n", "overlap or leave a gap"),
        ("column,bin,share\nx,< 1,0.5\nx,>= 1,0.3\n", "add up to 0.8"),
        ("column,bin,share\nx,< 1,0.5\nx,high,0.5\n", '"high" is not a range'),
        ("column,bin,share\nx,< 1,half\nx,>= 1,0.5\n", '"half" is not a number'),
        ("what,bin,share\nx,< 1,1\n", "needs the headers"),
        ('column,bin,count\nx,"[-inf,1)%,%missing",5\nx,"[1,inf)",5\n', "counted apart. Give `baseline` rows"),
        ("column,bin,count\nx,< 1,5\nx,>= 1,5\nx,Special,5\n", "List them as `special_values`"),
        ("name,value,score\nx,< 1,5\nx,>= 1,9\n", "no share or count to compare with. Give `baseline` rows"),
    ],
)
def test_a_faulty_table_is_refused(judge, table, message):
    with pytest.raises(InputError, match=message):
        judge(table, x=[1])


ROWS = pd.DataFrame({"age": [20, 40, 40, None] * 50, "housing": ["ANY", "RENT", "OWN", "OWN"] * 50})
EXPORTS = Path(__file__).parents[3] / "shared" / "data" / "scorecard_tables"


@pytest.mark.parametrize(
    "table",
    [
        "变量,箱区间,占比\nage,<30,25%\nAGE,30及以上,50%\n,缺失,25%\n,合计,100%\nhousing,ANY / RENT,50%\n,OWN,50%\n",
        "Variable,Bin id,Bin,Count,Count (%),Points\n"
        'age,0,"(-inf, 30.00)",50,0.25,1\nage,1,"[30.00, inf)",100,0.5,2\n'
        "age,2,Special,0,0,0\nage,3,Missing,50,0.25,3\n"
        "housing,0,['ANY' 'RENT'],100,0.5,4\nhousing,1,['OWN'],100,0.5,5\n"
        "housing,2,Special,0,0,0\nhousing,3,Missing,0,0,0\n",
        "Details,,Values\ncolumn,bin,count\nａｇｅ,< 30,500\nage,>= 30,1000\nage,Missing,500\n"
        "housing,ANY | RENT,1000\nhousing,OWN,1000\n",
        'column,bin,count\nage,< 30,500\n,>= 30,"1,000"\n,Missing,500\nhousing,ANY | RENT,"1,000"\n,OWN,"1,000"\n',
        "column;bin;count\nage;< 30;500\n;>= 30;1.000\n;Missing;500\nhousing;ANY | RENT;1.000\n;OWN;1.000\n",
        "Characteristic;Attribute;Percent\nage;;\n;low -< 30;25,0\n;30 - high;50,0\n;.;25,0\n"
        "housing;;\n;ANY, RENT;50,0\n;OWN;50,0\n",
    ],
)
def test_a_table_is_read_under_its_own_headers(tmp_path, table):
    (tmp_path / "card.csv").write_text(table, encoding="utf-8")
    found = compare(tmp_path / "card.csv", ROWS)
    assert ({result.name: result.psi for result in found.columns}, found.alerts) == ({"age": 0, "housing": 0}, [])


@pytest.mark.skipif(not EXPORTS.exists(), reason="needs ../shared/data")
@pytest.mark.parametrize(("tool", "moved"), [("optbinning", {"util": 0.005773}), ("scorecardpy", {}), ("toad", {})])
def test_real_exports(tool, moved):
    found = {result.name: result.psi for result in compare(EXPORTS / f"{tool}.csv", EXPORTS / "dev.csv").columns}
    assert found == pytest.approx(dict.fromkeys(found, 0) | {"age": 0, "housing": 0} | moved, abs=1e-6)


def test_a_table_of_points_gives_its_bins_to_a_baseline_of_rows(bench):
    card = "name,value,score\nbasepoints,,600\nage,[-inf ~ 30.0),10\nage,[30.0 ~ inf),50\nage,nan,0\n年龄,,\n"
    (bench.folder / "card.csv").write_text(card, encoding="gbk")
    rows = ROWS.assign(at=pd.Timestamp(week(4).start), score=np.linspace(0, 1, 200))
    rows.to_parquet(bench.folder / "train.parquet")
    rows.assign(age=[20, 20, 40, None] * 50).to_parquet(bench.folder / "now.parquet")
    baseline = {"table": "card.csv", "encoding": "gbk", "source": {"path": "train.parquet"}}
    bench.configure(source={"path": "now.parquet", "time_column": "at"}, baseline=baseline, scores=["score"])
    results = {result.name: result for result in bench.run(4).verdict.results}
    assert (results.keys(), results["score"].psi) == ({"score", "age"}, 0)
    assert (counts(results["age"])["< 30"], results["age"].points_shift) == ((50, 100), pytest.approx(-10))


def test_a_label_that_loses_its_rows_later_is_drift(judge, bench):
    table = "column,bin,share\nhousing,own,50\nhousing,rent,50\n"
    assert judge(table, housing=["own", "rent"] * 100)["housing"].psi == 0
    assert judge(table, housing=["own", "lease"] * 100)["housing"].status == "critical"


@pytest.mark.parametrize(
    ("lines", "scores", "message"),
    [
        ("age,young,50\nage,old,50", [], 'no row has the label "young"'),
        ("housing,ANY + RENT,50\nhousing,OWN,50", [], 'no row has the label "ANY + RENT"'),
        ("housing,ANY | RENT,50\nhousing,OWEN,50", [], 'no row has the label "OWEN"'),
        ("housing,< 2,50\nhousing,>= 2,50", [], '"< 2" is a range, but the column holds text'),
        ("age,< 30,50\nage,>= 30,50", ["score"], "Give `baseline` rows as well"),
    ],
)
def test_a_table_that_does_not_fit_is_an_error_in_a_check_and_in_a_run(bench, capsys, lines, scores, message):
    (bench.folder / "card.csv").write_text(f"column,bin,share\n{lines}\n")
    ROWS.assign(at=pd.Timestamp(week(4).start), score=1).to_parquet(bench.folder / "now.parquet")
    bench.configure(source={"path": "now.parquet", "time_column": "at"}, baseline={"table": "card.csv"}, scores=scores)
    status, said, errors = psi_command(capsys, "check", bench.path)
    assert (status, message in " ".join((said + errors).split())) == (2, True), said + errors
    with pytest.raises(InputError) as refusal:
        bench.run(4)
    assert message in str(refusal.value)
