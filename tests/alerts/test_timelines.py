import itertools
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from psi_core.alerts import actions
from psi_core.errors import InputError
from psi_core.pipeline.baselines.development import development_baseline
from psi_core.stats.alert_kinds import AlertKind
from psi_core.store.outbox import sent_messages
from psi_core.store.trail import read_trail
from tests.support.alerting import CALM, CRITICAL, EMPTY, GAPS, TOO_FEW, WARNING, Timeline, news
from tests.support.monitors import week, week_of_rows


def test_an_alert_is_told_when_new_worse_and_resolved_and_reminded_of_while_critical(on_each_store):
    timeline = on_each_store
    assert timeline.told(4, CALM) is None
    assert timeline.told(5, WARNING) == [("score", "new")]
    assert timeline.told(6, WARNING) is None
    assert timeline.told(7, CRITICAL) == [("score", "worse")]
    (reminder,) = timeline.play(8, CRITICAL)
    assert (reminder["reason"], news(reminder)) == ("reminder", [("score", "ongoing")])
    assert "since week of 2025-02-10" in reminder["message"]
    assert timeline.states() == ["open"] * 4
    assert timeline.told(9, CALM) == [("score", "resolved")]
    assert timeline.states() == ["resolved"] * 4
    assert timeline.told(10, CALM) is None
    assert timeline.told(11, WARNING) == [("score", "new")]
    assert [(alert.since, alert.periods) for alert in timeline.alerts()] == [(week(11).start, 1)]


def test_a_rerun_repeats_no_message_even_if_it_adds_a_revision(timeline):
    assert timeline.told(4, CRITICAL) == [("score", "new")]
    assert timeline.told(4) is None
    assert timeline.told(4, CRITICAL | {"seed": 1}) is None
    assert timeline.query("SELECT state FROM psi_alert_history ORDER BY id") == [("superseded",), ("open",)]


def test_an_acknowledgement_stops_reminders_until_the_alert_resolves(on_each_store):
    timeline = on_each_store
    timeline.play(4, CRITICAL)
    timeline.acknowledge()
    assert timeline.told(5, CRITICAL) is None
    assert timeline.told(6, WARNING) is None
    assert timeline.told(7, CRITICAL) is None
    assert timeline.states() == ["acknowledged"] * 4
    assert timeline.alerts()[0].acknowledgement.author == "ana"
    assert timeline.told(8, CALM) == [("score", "resolved")]
    assert timeline.told(9, CRITICAL) == [("score", "new")]
    assert timeline.alerts()[0].state == "open"


def test_an_acknowledgement_ends_for_good_when_the_alert_worsens(timeline):
    timeline.play(4, WARNING)
    timeline.acknowledge()
    assert timeline.told(5, CRITICAL) == [("score", "worse")]
    timeline.play(6, WARNING)
    assert timeline.states() == ["open"] * 3


def test_an_acknowledgement_outlives_a_revision_but_not_one_that_is_worse(timeline):
    timeline.play(4, WARNING)
    timeline.acknowledge()
    timeline.play(4, WARNING | {"seed": 1})
    assert [alert.state for alert in timeline.alerts()] == ["acknowledged"]
    assert timeline.told(4, CRITICAL) == [("score", "worse")]


def test_nobody_acknowledges_worse_than_they_saw(timeline):
    timeline.play(4, WARNING)
    seen = timeline.alerts()[0].id
    timeline.play(5, CRITICAL)
    with pytest.raises(InputError, match="has worsened since"):
        actions.acknowledge(timeline.runtime.store, "loans", [seen], timeline.note())


def test_an_expired_acknowledgement_brings_one_reminder(timeline):
    timeline.play(4, WARNING)
    timeline.acknowledge(days=10)
    assert timeline.told(5, WARNING) is None
    assert timeline.told(6, WARNING) == [("score", "ongoing")]
    assert timeline.told(7, WARNING) is None


def test_a_second_new_category_is_not_hidden_by_the_first(timeline):
    def play(number, *regions):
        rows = week_of_rows(number, rows=3000)
        for at, region in enumerate(regions):
            rows.loc[200 * at : 200 * at + 199, "region"] = region
        rows.to_parquet(timeline.folder / "data" / f"{number}.parquet")
        return timeline.told(number)

    timeline.configure(columns={"region": {"thresholds": {"psi": {"warning": 5, "critical": 6}}}})
    assert play(4, "west") == [("region", "new")]
    timeline.acknowledge()
    assert play(5, "west") is None
    assert play(6, "west", "isles") == [("region", "worse")]


def test_a_silence_covers_later_and_worse_alerts_until_it_expires(on_each_store):
    timeline = on_each_store
    timeline.play(4, CALM)
    actions.silence(timeline.runtime.store, "loans", actions.Scope(column="score"), timeline.note(days=17))
    assert timeline.told(5, WARNING) is None
    (message,) = timeline.play(6, CRITICAL | GAPS)
    assert news(message) == [("income", "new")]
    assert "Silenced alerts: 1." in message["message"]
    assert [alert.label for alert in timeline.alerts()] == ["silenced", "open"]
    assert timeline.told(7, CRITICAL) == [("score", "new"), ("income", "resolved")]


def test_reopening_undoes_both_and_the_trail_keeps_all(timeline):
    timeline.play(4, CRITICAL)
    store, ids = timeline.runtime.store, [timeline.alerts()[0].id]
    timeline.acknowledge()
    actions.silence(store, "loans", actions.Scope(AlertKind.DRIFT), timeline.note(days=90))
    actions.reopen(store, "loans", ids, timeline.note())
    assert timeline.told(5, CRITICAL) == [("score", "ongoing")]
    with store.reading() as connection:
        assert [entry.action for entry in read_trail(connection, "loans")] == ["acknowledged", "silenced", "reopened"]


@pytest.mark.parametrize("no_verdict", [EMPTY, TOO_FEW, "all missing", "blocked", "never run"])
def test_a_period_with_no_verdict_resolves_nothing(timeline, no_verdict):
    timeline.play(4, CRITICAL)
    if no_verdict == "blocked":
        timeline.configure(quality={"min_rows": 500, "check_row_count": False})
        timeline.play(5, {"rows": 400})
    elif no_verdict == "all missing":
        week_of_rows(5, rows=3000).assign(score=np.nan).to_parquet(timeline.folder / "data" / "5.parquet")
        timeline.play(5)
    elif no_verdict != "never run":
        timeline.play(5, no_verdict)
    assert [alert.state for alert in timeline.alerts() if alert.key.kind == "drift"] == ["open"]
    timeline.play(6, CRITICAL)
    assert [(alert.key.kind, alert.since, alert.periods) for alert in timeline.alerts()] == [
        ("drift", week(4).start, 2)
    ]


def test_late_data_withdraws_the_alert_that_its_absence_raised(on_each_store):
    timeline = on_each_store
    assert timeline.told(4, EMPTY) == [("no_data", "new")]
    assert timeline.told(4, CALM) == [("no_data", "withdrawn")]
    assert timeline.states() == []
    assert [alert.state for alert in timeline.alerts(ended=True)] == ["withdrawn"]
    assert timeline.told(4) is None


def test_a_revision_that_removes_a_breach_withdraws_it_and_one_that_restores_it_is_news(timeline):
    timeline.play(4, CRITICAL)
    assert timeline.told(4, CALM) == [("score", "withdrawn")]
    assert timeline.told(4, CRITICAL) == [("score", "new")]


def test_an_older_period_never_resolves_a_newer_alert(timeline):
    timeline.play(6, CRITICAL)
    assert timeline.told(5, CALM) is None
    assert timeline.states() == ["open"]


def test_a_breach_found_after_a_later_period_cleared_it_is_told_once(timeline):
    timeline.play(4, CALM)
    timeline.play(5, CALM)
    (message,) = timeline.play(4, CRITICAL)
    assert news(message) == [("score", "late")]
    assert message["title"] == "CRITICAL loans, week of 2025-02-03: drift in score was found late"
    assert timeline.told(4) is None
    assert timeline.states() == ["resolved"]


def test_a_late_breach_is_told_although_it_joins_an_alert_that_was_told_and_resolved(timeline):
    timeline.play(4, WARNING)
    timeline.play(6, CALM)
    assert timeline.told(5, CRITICAL) == [("score", "late")]
    assert timeline.told(5, CRITICAL | {"seed": 1}) is None
    assert timeline.told(4) is None


def test_a_critical_week_found_inside_an_open_warning_is_told_once(timeline, inbox):
    timeline.configure(notify=[{"url": inbox.url()}, {"url": inbox.url("pager"), "min_severity": "critical"}])
    timeline.play(4, WARNING)
    timeline.play(6, WARNING)
    told = sorted(map(news, timeline.play(5, CRITICAL)))
    assert told == [[("score", "late")], [("score", "late"), ("score", "ongoing")]]
    assert timeline.play(5) == timeline.play(4) == []
    assert sorted(map(news, timeline.play(7, CALM))) == [[("score", "resolved")]]


@pytest.mark.parametrize("edit", [{"columns": {"score": {"alert": False}}}, {"scores": [], "exclude": ["score"]}])
def test_an_alert_on_a_column_that_is_no_longer_watched_ends_and_is_no_recovery(timeline, edit):
    timeline.play(4, CRITICAL)
    timeline.configure(**edit)
    assert timeline.told(5, CRITICAL) == [("score", "ended")]


def test_a_refit_ends_alerts_and_is_no_recovery(timeline):
    timeline.play(4, CRITICAL)
    timeline.write(0, 1, 2, 3, rows=3000, **CRITICAL)
    development_baseline(timeline.runtime, timeline.monitor, week(5), "restated")
    development_baseline(timeline.runtime, timeline.monitor, week(5), "and once more")
    assert timeline.told(5, CRITICAL) == [("score", "ended")]


def test_a_refit_on_the_same_rows_tells_no_alert_anew(timeline):
    timeline.play(4, WARNING)
    timeline.configure(cutoffs={"flagged": {"score": "income", "above": 60_000}})
    development_baseline(timeline.runtime, timeline.monitor, week(5), "for exact rates")
    assert timeline.told(5, WARNING) is None


def test_expectations_that_were_not_checked_resolve_nothing(timeline):
    rule = {"type": "expect_column_values_to_be_between", "column": "score", "max_value": 0}
    timeline.configure(quality={"max_rows": 3000, "expectations": [rule]})
    assert timeline.told(4, CALM) == [("score", "new")]
    assert sorted(timeline.told(5, {"rows": 3100})) == [("quality", "new"), ("score", "ongoing")]


def test_an_alert_goes_on_if_only_its_first_period_is_withdrawn(timeline):
    timeline.play(4, WARNING)
    timeline.play(5, WARNING)
    assert timeline.told(4, CALM) is None
    assert timeline.told(6, CALM) == [("score", "resolved")]


@pytest.mark.parametrize("cleared", [4, 5])
def test_an_alert_that_ended_in_a_silent_run_is_new_when_it_comes_back(timeline, cleared):
    timeline.play(4, WARNING)
    timeline.play(cleared, CALM, notify=False)
    assert timeline.told(6, WARNING) == [("score", "new")]


def test_a_breach_first_found_by_a_silent_backfill_is_told_by_the_next_run(timeline):
    for number, shape in ((4, GAPS), (5, WARNING), (6, WARNING)):
        assert timeline.play(number, shape, notify=False) == []
    assert timeline.query("SELECT * FROM psi_outbox") == []
    (message,) = timeline.play(7, WARNING)
    (alert,) = message["alerts"]
    assert (alert["news"], alert["since"], alert["periods_in_a_row"]) == ("new", str(week(5).start), 3)


def test_the_order_of_runs_changes_no_state(tmp_path, inbox):
    shapes = {4: CRITICAL, 5: CALM, 6: WARNING, 7: EMPTY, 8: CRITICAL}
    for at, order in enumerate(itertools.islice(itertools.permutations(shapes), 0, None, 29)):
        timeline = Timeline(tmp_path / str(at), inbox)
        for number in order:
            timeline.play(number, shapes[number], notify=False)
        found = [(alert.key.kind, alert.state, alert.since, alert.periods) for alert in timeline.alerts(ended=True)]
        assert found == [
            ("drift", "open", week(6).start, 2),
            ("no_data", "resolved", week(7).start, 1),
            ("drift", "resolved", week(4).start, 1),
        ]
        assert timeline.states() == ["resolved", "open", "resolved", "open"]


def test_a_new_development_baseline_ends_old_alerts_but_new_bins_do_not(timeline):
    timeline.play(4, CRITICAL)
    timeline.acknowledge()
    new_bins = {"from": week(5).start, "defaults": {"bins": 8}}
    new_baseline = {"from": week(6).start, "baseline": {"start": week(4).start, "end": week(6).start}}
    timeline.configure(changes=[new_bins, new_baseline])
    assert timeline.told(5, CRITICAL) is None
    assert timeline.told(6, CRITICAL) == [("score", "ended")]
    assert timeline.alerts() == []


def test_a_column_of_rare_values_can_resolve_although_it_is_never_stable(timeline):
    def write(number, common):
        rows = week_of_rows(number, rows=3000)
        rows["region"] = ["main" if at < common else f"shop {at % 1500}" for at in range(3000)]
        rows.to_parquet(timeline.folder / "data" / f"{number}.parquet")

    for number, common in enumerate([600, 600, 600, 600, 2400, 600]):
        write(number, common)
    assert timeline.told(4) == [("region", "new")]
    (message,) = timeline.play(5)
    assert (news(message), message["monitors"][0]["inconclusive"]) == ([("region", "resolved")], ["region"])


def test_echoes_stay_out_of_messages_and_follow_an_acknowledgement(timeline):
    timeline.configure(segments=["region"])
    assert timeline.told(4, CRITICAL) == [("score", "new")]
    assert (len(timeline.alerts()), len(timeline.alerts(echoes=True))) == (1, 4)
    timeline.acknowledge()
    assert timeline.states() == ["acknowledged"] * 4
    assert timeline.told(5, CALM) == [("score", "resolved")]
    assert timeline.states() == ["resolved"] * 4


def test_a_segment_that_is_now_too_small_for_a_verdict_does_not_remind_for_ever(timeline):
    def play(number, east_rows):
        rows = week_of_rows(number, rows=3000)
        east = rows[rows.region == "east"].head(east_rows).assign(score=np.linspace(0.6, 1.4, east_rows))
        pd.concat([rows[rows.region != "east"], east]).to_parquet(timeline.folder / "data" / f"{number}.parquet")
        return timeline.told(number)

    timeline.configure(segments=["region"], features=["income"])
    assert [play(4, 60), play(5, 60), play(6, 2)] == [[("score", "new")], [("score", "ongoing")], None]
    assert [(alert.key.segment, alert.state) for alert in timeline.alerts()] == [("region=east", "open")]


def test_what_was_known_on_a_past_date_can_be_read_back(on_each_store):
    timeline = on_each_store
    timeline.play(4, CRITICAL)
    before_anyone_looked = timeline.now
    timeline.acknowledge()
    before_the_rerun = timeline.now + timedelta(seconds=1)
    timeline.play(4, CALM)
    assert [alert.state for alert in timeline.alerts(as_of=before_anyone_looked)] == ["open"]
    assert [alert.state for alert in timeline.alerts(as_of=before_the_rerun)] == ["acknowledged"]
    assert timeline.alerts() == []
    with timeline.runtime.store.reading() as connection:
        assert [len(sent_messages(connection, "loans", moment)) for moment in (before_the_rerun, None)] == [1, 2]
