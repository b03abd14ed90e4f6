from datetime import date, timedelta

import openpyxl
import pytest

from psi_core import compare
from psi_core.alerts import actions
from psi_core.errors import InputError
from psi_core.pipeline import delivering
from psi_core.reports.writers.writing import period_report, write_report
from tests.support import stories
from tests.support.inboxes import webhook
from tests.support.monitors import psi_command, week, week_of_rows
from tests.support.pages import Html, chromium


def report_of(bench, day=None, as_of=None, language="en"):
    write_report(bench.runtime.store, "loans", day, out := bench.folder / "report.html", language, as_of)
    return Html(out.read_text())


def test_a_report_states_its_results_method_and_sources(tmp_path):
    bench = stories.shifted(tmp_path, columns={"score": {"thresholds": {"psi": {"warning": 0.05, "critical": 0.2}}}})
    page = Html(period_report(bench.runtime.store, "loans", week(7).start))
    ((development, rolling, fingerprint),) = bench.query(
        "SELECT development_version, rolling_version, fingerprint FROM psi_history ORDER BY period_start DESC LIMIT 1"
    )
    psis = bench.query(
        f"""SELECT psi FROM psi_results WHERE period_start = '{week(7).start}' AND column_name = 'score'
        AND segment = '' ORDER BY baseline"""
    )
    _, status, psi, limits, _, other, *_ = page.row("score")
    assert (status, limits, [psi, other]) == ("◆ critical", "0.05 / 0.2", [f"{value:.4f}" for (value,) in psis])
    for words in (development, rolling, fingerprint, "(A − E) × ln(A / E)", "time_column: at", "region=east"):
        assert words in page.text
    assert not page.values("src")
    assert {link[1:] for link in page.values("href")} <= set(page.values("id"))


def test_a_report_says_when_the_noise_check_was_off(tmp_path):
    text = report_of(stories.shifted(tmp_path, noise_check=False)).text
    assert ("noise check is off" in text, "chi-squared" in text) == (True, False)


def test_a_report_of_an_earlier_period_shows_nothing_of_later_ones(tmp_path):
    page = report_of(stories.shifted(tmp_path), week(5).start + timedelta(days=3))
    assert page.row("◆ critical")[1:3] == ["income", "missing rate"]
    assert page.row("◆ critical")[-1] == "resolved"
    assert "drift · score" not in page.text
    assert "24 Feb" not in page.text


def test_as_of_gives_what_was_known_then(tmp_path, database_url, monkeypatch):
    with webhook() as inbox:
        monkeypatch.setenv("TEAM", inbox.url())
        bench = stories.early_bench(tmp_path, database_url, timezone="Asia/Shanghai", notify=[{"url": "${TEAM}"}])
        bench.write(4, shift=1.0)
        stories.judge(bench, 4, notify=True)  # At midnight on the 10th in Shanghai, which is still the 9th in UTC.
        delivering.deliver(bench.runtime, [bench.monitor])
    ((alert,),) = bench.query("SELECT id FROM psi_alerts WHERE kind = 'drift'")
    actions.acknowledge(
        bench.runtime.store, "loans", [alert], actions.ActionDetails("ada", "looking", bench.now + timedelta(1))
    )
    bench.now += timedelta(days=2)
    bench.write(4)
    stories.judge(bench, 4)

    with pytest.raises(InputError, match="had no result by the end of 2025-02-09"):
        report_of(bench, as_of=date(2025, 2, 9))
    first, second, third = (report_of(bench, as_of=date(2025, 2, day)) for day in (10, 11, 12))
    assert (first.row("◆ critical")[-1], "looking" in first.text) == ("open", False)
    assert (second.row("◆ critical")[-1], "looking" in second.text) == ("acknowledged", True)
    assert (third.row("score")[1], "withdrawn" in third.text) == ("✓ stable", True)
    assert ("data changed" in second.text, "data changed" in third.text) == (False, True)
    assert inbox.messages()[0]["title"] in first.text

    history = (
        "SELECT revision, cause, superseded_at IS NULL, alerts, messages_sent, messages FROM psi_history ORDER BY 1"
    )
    assert bench.query(history) == [
        (1, "first run", False, 1, 1, f"TEAM: {inbox.messages()[0]['title']}"),
        (2, "data changed", True, 0, 0, None),
    ]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_users_text_stays_text(tmp_path, language):
    page = report_of(stories.oddly_named(tmp_path), language=language)
    assert not {tag for tag, _ in page.elements} & {"script", "r", "t"}
    assert set(stories.ODD_NAMES) <= {row[0] for row in page.rows}


def test_a_report_opens_offline_and_fits_the_printed_page(tmp_path):
    report_of(stories.shifted(tmp_path))
    with chromium() as browser:
        page, asked = browser.new_page(offline=True, viewport={"width": 700, "height": 1000}), []
        page.on("request", lambda request: asked.append(request.url))
        page.emulate_media(media="print")
        page.goto((tmp_path / "report.html").as_uri())
        assert asked == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        assert page.locator("svg").first.bounding_box()["height"] > 80


def test_the_command_needs_the_store_alone(tmp_path, capsys):
    bench = stories.shifted(tmp_path)
    bench.path.unlink()
    out = tmp_path / "new" / "report.HTML"
    status, said, _ = psi_command(capsys, "report", "loans", "--out", out, "--language", "zh")
    assert (status, said.strip().endswith("critical.")) == (0, True)
    assert "属突变" in out.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["loan", "--out", "r.html"], 'Did you mean "loans"?'),
        (["loans", "--out", "r.pdf"], "must end in .html or .xlsx"),
        (["loans", "--out", "loans.yaml/r.html"], "cannot write"),
        (["loans", "--out", "r.html", "--period", "2025-02-18"], "no result for 2025-02-18. Its first period starts"),
    ],
)
def test_a_report_that_cannot_be_written_says_why(tmp_path, capsys, monkeypatch, arguments, words):
    stories.judge(stories.early_bench(tmp_path), 4)
    monkeypatch.chdir(tmp_path)
    status, _, errors = psi_command(capsys, "report", *arguments)
    assert (status, words in errors, list(tmp_path.glob("*r.*"))) == (2, True, [])


def test_the_report_of_two_files_has_their_comparisons_status(tmp_path, capsys):
    files, out = (tmp_path / "train.parquet", tmp_path / "march.parquet"), tmp_path / "report.xlsx"
    for file, gaps in zip(files, (0.02, 0.3), strict=True):
        week_of_rows(0, gaps=gaps).to_parquet(file)
    psi_command(capsys, "compare", *files, "--out", out, "--set", "columns.income={alert: false, missing: drop}")
    compared = compare(*files, columns={"income": {"alert": False, "missing": "drop"}})
    assert (compared["income"].missing_status, compared.status) == ("critical", "stable")
    assert next(row[1] for row in openpyxl.load_workbook(out)["Summary"].values if row[0] == "Status") == "stable"


def test_two_files_get_the_same_report(tmp_path, capsys):
    week_of_rows(0).to_csv(tmp_path / "train.csv", index=False)
    week_of_rows(1, shift=1.0).drop(columns="region").to_parquet(tmp_path / "march.parquet")
    out = tmp_path / "report.html"
    assert psi_command(capsys, "compare", tmp_path / "train.csv", tmp_path / "march.parquet", "--out", out)[0] == 0
    page = Html(out.read_text())
    assert (page.row("score")[1], page.row("region")[1]) == ("◆ critical", "✕ error")
    assert "march.parquet: 1 file" in page.row("Source fingerprint")[1]
    assert "Not monitored: at" in page.text
    assert "The noise check is off" not in page.text
    files = tmp_path / "train.csv", tmp_path / "march.parquet"
    assert psi_command(capsys, "compare", *files, "--out", out, "--set", "noise_check=false")[0] == 0
    assert "The noise check is off" in out.read_text()
