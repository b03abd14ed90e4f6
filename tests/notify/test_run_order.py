"""What a channel is told does not depend on the order of runs."""

import random
from datetime import date
from itertools import takewhile

import pytest

from psi_core.alerts import actions
from psi_core.errors import PsiError
from psi_core.pipeline import alerting, delivering, steps
from psi_core.pipeline.digest import send_digest
from tests.support.alerting import CALM, CRITICAL, EMPTY, GAPS, TOO_FEW, WARNING, Timeline, news
from tests.support.monitors import week


def test_a_breach_that_a_backfill_cuts_off_from_an_open_alert_is_told_at_once(on_each_store):
    timeline = on_each_store
    assert timeline.told(6, CRITICAL) == [("score", "new")]
    assert timeline.told(4, CRITICAL) is None
    (message,) = timeline.play(5, CALM)
    late = [alert["period_start"] for alert in message["alerts"] if alert["news"] == "late"]
    assert late == [str(week(4).start)]
    assert [timeline.told(number) for number in (4, 5, 6)] == [None] * 3


def test_a_silent_backfill_of_history_floods_no_later_message(timeline):
    timeline.play(9, CALM)
    for number, shape in enumerate([CRITICAL, CALM, GAPS, CALM, WARNING], 4):
        timeline.play(number, shape, notify=False)
    assert timeline.told(10, CALM) is None
    assert timeline.told(4) == [("score", "late")]


def test_neither_a_new_channel_nor_a_silence_that_ends_brings_up_the_past(timeline, inbox):
    timeline.play(7, CALM)
    timeline.play(4, GAPS)
    actions.silence(timeline.runtime.store, "loans", actions.Scope(column="score"), timeline.note(days=1))
    timeline.play(5, CRITICAL)
    timeline.configure(notify=[{"url": inbox.url()}, {"url": inbox.url("added")}])
    assert timeline.play(8, CALM) == []


def test_a_pager_hears_that_its_alert_is_over_although_a_warning_follows(timeline, inbox):
    timeline.configure(notify=[{"url": inbox.url(), "min_severity": "critical"}])
    timeline.play(4, CRITICAL)
    timeline.play(6, WARNING)
    assert timeline.told(5, CALM) == [("score", "resolved")]


def test_a_breach_that_was_withdrawn_and_comes_back_behind_a_later_period_is_told(timeline):
    timeline.play(4, CRITICAL)
    timeline.play(4, CALM)
    timeline.play(5, CALM)
    assert timeline.told(4, CRITICAL) == [("score", "late")]


def test_the_digest_names_a_breach_that_was_found_after_it_was_over(timeline, inbox):
    (timeline.folder / "_shared.yaml").write_text(f"digest: {{notify: [{{url: '{inbox.url('digest')}'}}]}}")
    timeline.play(5, CALM)
    send_digest(timeline.runtime, timeline.folder)
    timeline.play(4, CRITICAL)
    timeline.play(6, CALM)
    send_digest(timeline.runtime, timeline.folder)
    assert news(inbox.messages("digest")[-1]) == [("score", "resolved")]


def test_a_report_that_cannot_be_written_is_one_message_and_its_mending_another(timeline, inbox):
    timeline.configure(report="blocked/{start}.html", notify=[{"url": inbox.url(), "all_clear": True}])
    (timeline.folder / "blocked").write_text("a file, where a folder should be")
    for _ in range(3):
        with pytest.raises(PsiError):
            timeline.play(4, CALM)
        timeline.deliver()
    assert [news(message) for message in inbox.messages()] == [[("pipeline", "new")]]
    (timeline.folder / "blocked").unlink()
    assert timeline.told(4) == [("pipeline", "resolved")]


def test_a_report_that_cannot_be_written_holds_back_no_other_alert(timeline, inbox):
    timeline.configure(report="blocked/{start}.html", notify=[{"url": inbox.url(), "kinds": "drift"}])
    (timeline.folder / "blocked").write_text("a file, where a folder should be")
    with pytest.raises(PsiError):
        timeline.play(4, CRITICAL)
    assert [news(message) for message in inbox.messages()] == [[("score", "new")]]


def test_a_run_that_is_killed_before_its_report_loses_no_breach(timeline):
    timeline.configure(report="reports/{start}.html")
    timeline.write(4, **CRITICAL)
    timeline.run(4, notify=True)
    assert timeline.told(5, CALM) == [("score", "late")]


ROUTES = {
    "everyone": {"all_clear": True},
    "pager": {"min_severity": "critical"},
    "modellers": {"kinds": ["drift"], "roles": ["score"]},
    "data": {"kinds": ["missing_rate", "no_data", "pipeline"]},
}
SHAPES = [CALM, CALM, CALM, WARNING, WARNING, CRITICAL, CRITICAL, GAPS, CRITICAL | GAPS, EMPTY, TOO_FEW]
RANKS = {"warning": 1, "critical": 2}
ENDINGS = ("resolved", "withdrawn", "ended")


class Shuffle(Timeline):
    """Plays runs in a random order. It checks them by the stored results and the messages, not by alerting's code."""

    def __init__(self, folder, inbox, seed):
        super().__init__(folder, inbox)
        self.configure(notify=[{"url": inbox.url(name), **route} for name, route in ROUTES.items()])
        self.is_mostly_in_order = seed % 2
        self.random, self.loaded = random.Random(seed), self.monitor
        self.pulls, self.failed, self.notified, self.known = {}, set(), set(), set()

    def step(self):
        number, act = self.random.randrange(4, 10), self.random.random()
        if self.is_mostly_in_order and self.random.random() < 0.6:  # So that alerts come and go.
            number = min(max(self.pulls, default=3) + 1, 15)
        self.note()
        self.now = max(self.now, self.loaded.calendar.midnight(week(number).end))
        if act < 0.12:
            alerting.after_failure(self.runtime, self.loaded, week(number), "the source is down.", notify=True)
            self.failed.add(number)
        else:
            if number not in self.pulls or act < 0.75:  # A first run, or late rows.
                self.write(number, **{"rows": 3000, "seed": self.random.randrange(99)} | self.random.choice(SHAPES))
                pulled = steps.pull(self.runtime, self.loaded, week(number))
                self.pulls[number] = pulled, steps.check_quality(self.runtime, self.loaded, pulled)
            is_silent = self.random.random() < 0.15
            self.evaluate(number, notify=not is_silent)
            if is_silent:
                self.notified.discard(number)
                return
        self.inbox.status = 500 if self.random.random() < 0.1 else 200
        try:
            delivering.finish(self.runtime, self.loaded)
        except PsiError:
            self.inbox.status = 200
            delivering.finish(self.runtime, self.loaded)
        self.inbox.status = 200
        self.check_that_breaches_are_told()
        self.check_that_only_verdicts_end_alerts()
        self.check_that_reruns_send_nothing()

    def evaluate(self, number, notify):
        steps.evaluate(self.runtime, self.loaded, *self.pulls[number], run="test", notify=notify)
        self.failed.discard(number)
        self.notified.add(number)

    def verdicts(self, kind, column):
        """By period: the status in the last revision that gave one."""
        status = {"drift": "status", "missing_rate": "missing_status"}.get(kind)
        if status:
            found = self.query(
                f"SELECT v.period_start, r.{status} FROM psi_result_history r"
                " JOIN psi_revisions v ON v.id = revision_id"
                f" WHERE column_name = '{column}' AND r.{status} IN ('stable', 'warning', 'critical')"
                f" AND NOT (missing_driven AND '{kind}' = 'drift') ORDER BY v.id"
            )
        else:
            found = self.query(
                "SELECT period_start, CASE rows WHEN 0 THEN 'critical' ELSE 'stable' END FROM psi_revisions ORDER BY id"
            )
        return dict(sorted(dict(found).items()))

    def told(self, name, kind, column):
        alerts = [alert for message in self.inbox.messages(name) for alert in message["alerts"]]
        return [alert for alert in alerts if (alert["kind"], alert["column"]) == (kind, column)]

    def is_said_to_return(self, name, kind):
        return kind == "drift" and any("Keeps returning" in sent["message"] for sent in self.inbox.messages(name))

    def takers(self, kind, column, severity):
        role = {"score": "score", "": None}.get(column, "feature")
        return [
            name
            for name, route in ROUTES.items()
            if kind in route.get("kinds", [kind]) and role in (None, *route.get("roles", [role]))
            if RANKS[severity] >= RANKS[route.get("min_severity", "warning")]
        ]

    def check_that_breaches_are_told(self):
        """In its own period or another of the same streak, or as part of an alert that was open when it was found."""
        notified = {str(week(number).start) for number in self.notified}
        for kind, column in (("drift", "score"), ("missing_rate", "income"), ("no_data", "")):
            verdicts = self.verdicts(kind, column)
            for start in notified.intersection(verdicts):
                if (severity := verdicts[start]) == "stable":
                    continue
                healthy = [other for other, status in verdicts.items() if status == "stable"]
                after = max((other for other in healthy if other < start), default="")
                before = min((other for other in healthy if other > start), default="9")
                for name in self.takers(kind, column, severity):
                    told = [
                        alert for alert in self.told(name, kind, column) if RANKS[alert["severity"]] >= RANKS[severity]
                    ]
                    if (name, kind, start, severity) not in self.known:
                        is_open = before == "9" and told and self.told(name, kind, column)[-1]["news"] not in ENDINGS
                        is_latest = start == max(verdicts)
                        assert (is_open and is_latest) or any(after < alert["period_start"] < before for alert in told)
                        if is_latest:
                            self.known.add((name, kind, start, severity))
        for number in self.failed:
            for name in self.takers("pipeline", "", "critical"):
                told = [
                    alert
                    for alert in self.told(name, "pipeline", "")
                    if alert["period_start"] == str(week(number).start)
                ]
                assert told[-1]["news"] in ("new", "ongoing")

    def check_that_only_verdicts_end_alerts(self):
        expected = {("pipeline", "", week(number).start) for number in self.failed}
        for kind, column in (("drift", "score"), ("missing_rate", "income"), ("no_data", "")):
            start, status = max(self.verdicts(kind, column).items(), default=("", "stable"))
            if status != "stable":
                expected.add((kind, column, date.fromisoformat(start)))
            for name in self.takers(kind, column, "critical"):
                alerts = [alert for alert in self.told(name, kind, column) if alert["news"] != "late"]
                told = [alert["news"] for alert in alerts]
                if status == "stable":
                    assert not told or told[-1] in ENDINGS or self.is_said_to_return(name, kind)
                elif name in self.takers(kind, column, status):
                    since_ended = takewhile(lambda alert: alert["news"] not in ENDINGS, reversed(alerts))
                    raised = [alert["severity"] for alert in since_ended if alert["news"] in ("new", "worse")]
                    assert max(map(RANKS.get, raised)) >= RANKS[status]
        assert {(*alert.key[:2], alert.latest.period_start) for alert in self.alerts()} == expected

    def check_that_reruns_send_nothing(self):
        before = self.query("SELECT COUNT(*) FROM psi_outbox")
        unchanged = sorted(self.notified - self.failed)
        for number in self.random.sample(unchanged, min(len(unchanged), 2)):
            self.evaluate(number, notify=True)
        assert self.query("SELECT COUNT(*) FROM psi_outbox") == before


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.faults) for seed in range(3, 10))])
def test_in_any_order_breaches_are_told_reruns_are_quiet_and_only_verdicts_end_alerts(tmp_path, inbox, seed):
    shuffle = Shuffle(tmp_path, inbox, seed)
    for _ in range(20):
        shuffle.step()
    assert len(shuffle.pulls) > 3
