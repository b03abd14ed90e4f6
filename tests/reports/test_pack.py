import io
import re
from datetime import date, timedelta
from functools import partial

import numpy as np
import openpyxl
import pytest

from psi_core.alerts import actions
from psi_core.pipeline import alerting
from psi_core.pipeline.outcomes.judging import evaluate_outcomes
from tests.reports.printing import assert_fits_paper_and_phone, english_in, printed_pages
from tests.support import stories
from tests.support.monitors import psi_command, week, week_of_rows
from tests.support.outcomes import loans
from tests.support.pages import Html, client_of, served

REASON = "营销活动改为只拨打手机号码，已通知验证团队复核"


@pytest.fixture(scope="module")
def portfolio(tmp_path_factory):
    """Five monitors after week 7. In `loans`, `debt` raises the score in weeks 5 and 7."""
    folder = tmp_path_factory.mktemp("portfolio")
    url = f"sqlite:///{folder / 'psi.db'}"
    for name, numbers in {"calm": (6, 7), "late": (5,), "stopped": (4,), "failed": (6, 7)}.items():
        other = stories.early_bench(folder / name, url, name=name)
        other.write(4, 5, 6, 7)
        stories.judge(other, *numbers)
    alerting.after_failure(
        other.runtime, other.monitor, week(7), "OSError; the run's log has the details.", notify=False
    )
    bench = stories.early_bench(folder / "loans", url, cutoffs={"declined": {"score": "score", "below": 560}})
    for number in range(8):
        rows = week_of_rows(number, shift=number in (5, 7)).rename(columns={"score": "debt"})
        rows.assign(score=600 - 30 * rows.debt).to_parquet(bench.folder / "data" / f"{number}.parquet")
    stories.judge(bench, 4, 5, 6, 7)
    bench.now += timedelta(days=3)
    ids = [id_ for (id_,) in bench.query("SELECT id FROM psi_alerts WHERE column_name = 'debt' AND state = 'open'")]
    actions.acknowledge(bench.runtime.store, "loans", ids, actions.ActionDetails("ana", REASON, bench.now))
    return bench


def download(bench, query="", user="ada"):
    return client_of(bench, user).get(f"/psi/pack?{query}").raise_for_status()


def first_page(source):
    rows = Html(source[: source.index("</table>")]).rows[1:]
    return {row[0].split()[0]: row[1:] for row in rows}


def test_the_first_page_has_each_models_figures_and_its_owners_reasons(portfolio):
    psis = [
        psi
        for (psi,) in portfolio.query(
            "SELECT psi FROM psi_results WHERE monitor = 'loans' AND column_name = 'score' "
            "AND baseline = 'development' ORDER BY period_start"
        )
    ]
    before = sum((week_of_rows(number).score > 4 / 3).mean() for number in range(4)) / 4
    now = (week_of_rows(7, shift=1).score > 4 / 3).mean()
    status, psi, cutoffs, driver, _, alerts = first_page(download(portfolio).text)["loans"]
    assert (status, psi) == ("◆ critical", f"{psis[-1]:.3f} max {max(psis):.3f}")
    assert cutoffs == f"declined {before:.1%} → {now:.1%} ◆"
    assert driver.startswith("debt -")
    assert alerts == f"◆ score · open ◆ debt · acknowledged (ana): “{REASON}”"


def test_only_a_monitor_that_runs_can_be_green(portfolio):
    rows = first_page(download(portfolio, f"from={week(5).start}").text)
    assert [(name, row[0]) for name, row in rows.items()] == [
        ("loans", "◆ critical"),
        ("failed", "✕ run failed"),
        ("late", "✕ overdue 2 missed"),
        ("stopped", "✕ overdue 3 missed"),
        ("calm", "✓ stable"),
    ]
    assert rows["stopped"][1] == f"No result in this range. The last one: week of {week(4).start}."


def test_a_last_period_without_rows_is_not_green_on_either_store(tmp_path, database_url):
    bench = stories.early_bench(tmp_path, database_url, cutoffs={"declined": {"score": "score", "below": -1}})
    bench.write(4)
    stories.judge(bench, 4, 5)
    status, psi, *_, alerts = first_page(download(bench).text)["loans"]
    assert ("stable" in status, psi.startswith("∅ – max 0.0"), alerts.endswith("no data · open")) == (False, True, True)
    periods = openpyxl.load_workbook(io.BytesIO(download(bench, "format=xlsx").content))["Periods"]
    assert [row[2:4] for row in periods.values][1:] == [("stable", 1000), ("no data", 0)]
    bench.runtime.store.close()


def test_a_past_range_shows_how_things_stood_at_its_end(portfolio):
    source = download(portfolio, f"to={week(5).start}").text
    rows = first_page(source)
    assert (rows["loans"][0], rows["loans"][-1]) == ("◆ critical", "◆ score, debt · resolved")
    assert [rows[name][0] for name in ("late", "calm", "failed")] == ["✓ stable", "∅ no result", "∅ no result"]
    assert str(week(6).start) not in source
    calm_week = first_page(download(portfolio, f"monitor=loans&to={week(6).start}").text)
    assert [(name, row[0], row[-1]) for name, row in calm_week.items()] == [("loans", "✓ stable", "none")]


def test_as_of_leaves_out_what_was_done_later(portfolio):
    assert first_page(download(portfolio, f"as_of={week(8).start}").text)["loans"][-1] == "◆ score, debt · open"


def test_the_latest_gini_is_in_the_pack_and_the_report_once_it_is_known(tmp_path):
    bench = stories.early_bench(tmp_path, exclude=["pd"], outcome={"column": "bad", "after": 1})
    for number in range(6):
        loans(number, strength=0.4 if number == 4 else 1).to_parquet(tmp_path / "data" / f"{number}.parquet")
    stories.judge(bench, 4, 5)
    evaluate_outcomes(bench.runtime, bench.monitor, week(4), run="test", notify=False)
    ((now, before),) = bench.query("SELECT gini, baseline_gini FROM psi_outcomes")
    status, *_, gini, alerts = first_page(download(bench).text)["loans"]
    assert (status, gini, alerts) == ("◆ critical", f"{now:.2f} ◆ was {before:.2f}", "◆ score · open")
    assert first_page(download(bench, f"as_of={week(5).start}").text)["loans"][4] == "–"
    summary = openpyxl.load_workbook(io.BytesIO(download(bench, "format=xlsx").content))["Summary"]
    assert [cell.value for cell in summary[4][9:12]] == pytest.approx([now, before, f"week of {week(4).start}"])

    report = partial(client_of(bench).get, "/psi/monitors/loans/report")
    assert "Does score still work? No: retrain." in Html(report().text).text
    assert "Gini" not in report(params={"as_of": str(week(5).start)}).text
    sheet = openpyxl.load_workbook(io.BytesIO(report(params={"format": "xlsx"}).content))["Outcomes"]
    assert sheet["E3"].value == pytest.approx(now)


def test_a_visitor_gets_only_the_monitors_that_they_may_see(portfolio):
    source = download(portfolio, user="outsider").text
    assert (len(first_page(source)), "loans" in source) == (4, False)
    book = openpyxl.load_workbook(io.BytesIO(download(portfolio, "format=xlsx", "outsider").content))
    assert {row[0] for row in book["Columns"].values} == {"Monitor", "calm", "late", "stopped", "failed"}
    assert client_of(portfolio, "outsider").get("/psi/pack?monitor=loans").status_code == 404


@pytest.mark.parametrize("query", ["from=2025-03-02&to=2025-03-01", "to=9999-12-31", "as_of=0001-01-01", "format=pdf"])
def test_a_wrong_range_is_refused(portfolio, query):
    assert client_of(portfolio).get(f"/psi/pack?{query}").status_code == 400


def test_the_chinese_pack_keeps_no_english(portfolio):
    names = {"loans", "calm", "late", "stopped", "failed", "score", "debt", "income", "region", "declined", "ana"}
    assert english_in(Html(download(portfolio, "language=zh").text.replace("<", " <")).text) - names == {"OSError"}


def test_the_dashboards_form_downloads_a_pack_that_prints(portfolio, browser, tmp_path):
    with served(portfolio) as url, browser.new_page() as page:
        page.goto(f"{url}/")
        page.get_by_label("From").fill(str(week(5).start))
        with page.expect_download() as saved:
            page.get_by_role("button", name="Download the pack").click()
        assert saved.value.suggested_filename == f"pack_{week(5).start}_{portfolio.now.date()}.html"
        saved.value.save_as(tmp_path / "pack.html")
        page.goto((tmp_path / "pack.html").as_uri())
        assert_fits_paper_and_phone(page)
        assert 1 + 4 <= printed_pages(page) <= 1 + 2 * 4


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_model_takes_two_pages_however_wide_and_wordy(wide, browser, language):
    with browser.new_page() as page:
        page.set_content(download(wide, f"language={language}").text)
        assert_fits_paper_and_phone(page)
        assert printed_pages(page) == 1 + 2


def test_the_workbook_holds_what_print_leaves_out(wide):
    book = openpyxl.load_workbook(io.BytesIO(download(wide, "format=xlsx").content))
    stored = wide.query(
        f"SELECT column_name, psi FROM psi_results WHERE baseline = 'development' AND period_start = '{week(5).start}'"
    )
    assert {row[1]: row[3] for row in list(book["Columns"].values)[1:]} == pytest.approx(dict(stored))
    assert book["Cut-offs"].max_row == 1 + 8 * 2
    assert [(book["Alerts"].max_row - 1,)] == wide.query(
        "SELECT COUNT(*) FROM psi_alerts WHERE state IN ('open', 'acknowledged')"
    )
    assert book["Alerts"]["I2"].value == "0" + " a long reason" * 30


def test_the_heat_map_has_the_largest_effect_first_and_always_shows_it(tmp_path):
    """More columns than fit are critical and have no effect. `debt` has moved only a little, and the score with it."""
    bench = stories.early_bench(tmp_path)
    for number in range(5):
        rows = week_of_rows(number, rows=2000, shift=0.2 * (number == 4)).rename(columns={"score": "debt"})
        unused = np.random.default_rng(number).normal(2 * (number == 4), 1, (15, 2000))
        rows = rows.assign(score=600 - 30 * rows.debt, **{f"unused_{at}": values for at, values in enumerate(unused)})
        rows.to_parquet(bench.folder / "data" / f"{number}.parquet")
    stories.judge(bench, 4)
    source = download(bench).text
    names = re.findall(r'<th scope="row"><span class="wrap">(\w+)', source[source.index('<table class="heat">') :])
    assert (names[:2], len(names)) == (["score", "debt"], 14)
    sheet = openpyxl.load_workbook(io.BytesIO(download(bench, "format=xlsx").content))["Columns"]
    assert [row[1] for row in list(sheet.values)[1:3]] == ["score", "debt"]


def test_users_text_stays_text(tmp_path):
    bench = stories.oddly_named(tmp_path)
    ids = [id_ for (id_,) in bench.query("SELECT id FROM psi_alerts WHERE segment = ''")]
    actions.acknowledge(bench.runtime.store, "loans", ids, actions.ActionDetails("=1+1", stories.MARKUP, bench.now))
    page = Html(download(bench).text)
    assert not {tag for tag, _ in page.elements} & {"script", "r", "t"}
    assert all(name in page.text for name in stories.ODD_NAMES)
    book = openpyxl.load_workbook(io.BytesIO(download(bench, "format=xlsx").content))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert {*stories.ODD_NAMES, "=1+1"} <= {cell.value for cell in cells}


def test_the_command_passes_over_no_file_and_takes_a_month_to_its_end(tmp_path, capsys, monkeypatch):
    stories.judge(bench := stories.early_bench(tmp_path), 4)
    monkeypatch.setenv("PSI_MONITORS", str(tmp_path))
    (tmp_path / "new.yaml").write_text(bench.path.read_text().replace("name: loans", "name: new"))
    bench.configure(schedule="wekly")
    out = tmp_path / "pack.html"
    status, said, _ = psi_command(capsys, "report", "--all", "--from", "2025-01", "--to", "2025-02", "--out", out)
    assert (status, f"{date(2025, 1, 1)} to {date(2025, 2, 28)}" in said) == (0, True)
    assert [(name, row[0].split(" 3")[0]) for name, row in first_page(out.read_text()).items()] == [
        ("loans", "✕ broken file"),
        ("new", "∅ no result"),
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "either a monitor's name or --all"),
        (["loans", "--all"], "either a monitor's name or --all"),
        (["loans", "--period", "2025-02", "--to", "2025-02"], "either --period"),
        (["--all"], "there is no monitor in the store"),
    ],
)
def test_a_pack_that_cannot_be_written_says_why(tmp_path, capsys, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    status, _, errors = psi_command(capsys, "report", *arguments, "--out", "pack.html")
    assert (status, words in errors) == (2, True)
