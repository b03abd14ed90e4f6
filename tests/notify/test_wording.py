"""What a message says, and in which order."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime
from statistics import median

import numpy as np
import pytest

from benchmarks import messages as benchmark
from psi_core import compare
from psi_core.notify.channels import mail
from psi_core.notify.message import Bar, Message, MessageAlert, Section
from psi_core.notify.news import MessageReason, News
from psi_core.notify.rendering import text
from psi_core.periods import Schedule
from psi_core.pipeline import alerting
from psi_core.pipeline.digest import send_digest
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.results import Finding
from psi_core.stats.rules.runs import RUN_FAILED
from tests.support import messages
from tests.support.alerting import CALM, CRITICAL, EMPTY, GAPS, news
from tests.support.histories import judged_weeks
from tests.support.monitors import week, week_of_rows


def write(timeline, number, rows):
    rows.to_parquet(timeline.folder / "data" / f"{number}.parquet")


def test_columns_that_go_missing_together_are_one_item_and_come_before_the_drift(timeline):
    rows = week_of_rows(4, rows=3000, **CRITICAL)
    rows.loc[:900, ["income", "region"]] = None
    write(timeline, 4, rows)
    (message,) = timeline.play(4)
    fault, drift, step, command = message["message"].splitlines()
    assert message["title"].endswith(": missing data in income and region; drift in score")
    assert fault.startswith("income: ")
    assert fault.endswith("Also affected: region.")
    assert drift.startswith("At the same time, score moved: ")
    assert step.startswith("Next step: check the data first")
    assert command == "To acknowledge: psi alerts ack 1 2 3"
    assert len(message["alerts"]) == len(timeline.states()) == 3


def test_a_run_of_an_old_week_names_and_links_that_week(timeline):
    timeline.configure(dashboard_url="https://airflow.example.com/psi")
    timeline.play(5, CALM)
    (found,), _ = timeline.play(4, EMPTY), timeline.play(6, GAPS)
    assert "week of 2025-02-03" in found["title"]
    assert "?period=2025-02-03" in found["message"]
    timeline.play(7, {"rows": 12})
    (mended,) = timeline.play(6, CALM)
    assert mended["title"] == "loans, week of 2025-02-17: missing data in income is withdrawn"


def test_an_empty_week_or_a_failed_run_comes_before_old_alerts_and_quotes_no_old_figures(timeline, inbox):
    timeline.play(4, CRITICAL)
    (empty,) = timeline.play(5, EMPTY)
    alerting.after_failure(timeline.runtime, timeline.monitor, week(4), "the source is down.", notify=True)
    failed = inbox.messages()[-1]
    assert empty["title"] == "CRITICAL loans, week of 2025-02-10: no data"
    assert empty["message"].endswith("Still open: score (since week of 2025-02-03).")
    assert failed["title"] == "CRITICAL loans, week of 2025-02-03: the run failed"
    assert failed["message"].startswith("The run failed: the source is down.")
    assert not re.search("PSI|3,000", empty["message"] + failed["message"])


def test_old_figures_stand_under_their_own_date(timeline, mailbox):
    timeline.configure(notify=[{"url": mailbox.url(), "kinds": ["drift"]}])
    timeline.play(4, CRITICAL)
    timeline.play(5, EMPTY)
    reminder = mailbox.messages[-1]
    assert reminder["Subject"].endswith("week of 2025-02-10: no data; drift in score is still open")
    assert reminder.get_body(["plain"]).get_content().startswith("score moved (as of week of 2025-02-03)")
    assert "</span> week of 2025-02-03</td>" in reminder.get_body(["html"]).get_content()


def test_a_blocking_check_says_that_it_blocked(timeline):
    timeline.configure(quality={"min_rows": 500, "check_row_count": False})
    (message,) = timeline.play(4, {"rows": 400})
    assert message["title"].endswith(": not judged; a data problem")
    assert message["message"].startswith("There are 400 rows")


def test_a_digest_gives_an_alert_one_state(timeline, inbox):
    (timeline.folder / "_shared.yaml").write_text(f"digest: {{notify: [{{url: '{inbox.url('digest')}'}}]}}")
    timeline.play(4, CALM)
    send_digest(timeline.runtime, timeline.folder)
    for number, shape in [(5, CRITICAL), (6, CRITICAL), (6, CALM)]:
        timeline.play(number, shape)
    send_digest(timeline.runtime, timeline.folder)
    assert news(inbox.messages("digest")[-1]) == [("score", "resolved")]


def test_the_cutoff_is_in_the_title_and_features_follow_by_their_effect(timeline):
    def rows(number, moved):
        random, table = np.random.default_rng(number), week_of_rows(number, rows=3000)
        table["contact"] = np.where(random.random(3000) < (0.9 if moved else 0.45), "cellular", "landline")
        table["age"], table["unused"] = random.normal(0.6 * moved, 1, 3000), random.normal(1.5 * moved, 1, 3000)
        return table.assign(score=600 - 16 * (table["contact"] == "cellular") - 4 * table["age"])

    for number in range(5):
        write(timeline, number, rows(number, moved=number == 4))
    timeline.configure(cutoffs={"declined": {"score": "score", "below": 583}})
    (message,) = timeline.play(4)
    assert re.search(r': "declined" rose from 1\d% to 5\d%$', message["title"])
    assert re.search(
        r'^score moved: .*\n.*contact .*-7.*In contact, "cellular" went from 4\d.*\n'
        r"Also moved: age \(estimated effect -2(\.\d)?\)\. "
        r"Moved with no effect on the score: unused\.\n",
        message["message"],
    )


def crowd(name):
    day, reasons = date(2026, 3, 2), (RUN_FAILED(cause="a few words " * 40),) * 3
    alerts = [
        MessageAlert(news, at, Finding(kind, Severity.CRITICAL, reasons, f"{name} {at}"), day, day, 1, "Ana B")
        for at in range(30)
        for kind in AlertKind
        if kind is not AlertKind.CUTOFF
        for news in News
    ]
    section = Section("cards", Schedule.WEEKLY, day, tuple(alerts), "measured", inconclusive=((name, 0.3),) * 50)
    return Message("1", MessageReason.CHANGE, "en", datetime(2026, 3, 9, tzinfo=UTC), (section,))


@pytest.mark.parametrize("name", ["income", "a name of very many words " * 9])
def test_no_number_of_alerts_takes_a_message_over_200_words(name):
    assert len(f"{text.title(crowd(name))} {text.body(crowd(name))}".split()) <= 200


def test_an_emails_chart_tells_long_labels_apart():
    labels = [f"{'Wells Fargo Bank, National Association ' * 3}{branch}" for branch in ("East", "West")]
    message = crowd("lender")
    alert = replace(message.items[0], bars=tuple(Bar(label, 0.5, 0.5) for label in labels))
    html = mail.html(replace(message, sections=(replace(message.sections[0], items=(alert,)),)))
    assert (html.count("Association East<"), html.count("Association West<")) == (1, 1)


def test_messages_about_real_loans_are_short(shared_data):
    messages, _ = benchmark.play("ppp", *benchmark.ppp_loans(shared_data))
    lengths = [benchmark.words(message) for message in messages]
    assert median(lengths) < 120
    assert max(lengths) <= 200


def test_a_jump_is_not_dated_to_a_period_without_rows(timeline):
    timeline.play(4, CALM)
    timeline.play(5, EMPTY)
    (message,) = timeline.play(6, CRITICAL)
    assert f"Sudden: it jumped in the period of {week(6).start}." in message["message"]


def test_two_large_steps_are_not_called_gradual():
    random = np.random.default_rng(1)
    weeks = [random.normal(shift, 1, 20_000) for shift in (0, 0, 0.3, 0.65, 1)]
    assert "Gradual" not in judged_weeks(random.normal(size=20_000), weeks)[-1][0].message


@pytest.mark.parametrize(
    ("counts", "said"), [([400, 300, 300], "Values below 2 went"), ([100, 700, 200], "Values from 2 to under 999 went")]
)
def test_a_whole_edge_is_said_exactly(counts, said):
    before, now = (np.repeat([1, 2, 999], own) for own in ([100, 300, 600], counts))
    assert said in compare(before, now, edges=[2, 999]).alerts[0].message


def test_fewer_missing_values_are_not_called_missing_data(timeline):
    timeline.write(0, 1, 2, 3, rows=3000, **GAPS)
    (message,) = timeline.play(4, CALM)
    assert message["title"].endswith(": a fall in missing values in income")


def test_a_column_with_news_is_not_also_listed_as_inconclusive():
    sent = messages.message(messages.item("age"))
    section = replace(sent.sections[0], inconclusive=(("age", None), ("job", None)))
    assert text.body(replace(sent, sections=(section,))).endswith("Inconclusive: job.")
