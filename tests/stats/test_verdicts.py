import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, fisher_exact

from psi_core import InputError, compare
from psi_core.reports.views.report import Judgement
from psi_core.stats import noise
from psi_core.stats.measures.psi import psi, terms


def gaps(missing, rows=100_000):
    return np.where(np.arange(rows) < missing * rows, np.nan, 1.0)


def population(rows, seed, app_share=0.5, app_shift=0.0, shift=0.0):
    random = np.random.default_rng(seed)
    app = random.random(rows) < app_share
    score = random.normal(size=rows) + 2 * app + app_shift * app + shift
    return pd.DataFrame({"channel": np.where(app, "app", "web"), "score": score})


@pytest.mark.parametrize(
    ("smoothing", "rows", "share"),
    [
        ("half_row", 200, 0.0025),
        (0.01, 200, 0.01),
        ("by_size", 9_999, 1e-3),
        ("by_size", 10_000, 1e-4),
        ("by_size", 100_001, 1e-6),
    ],
)
def test_the_stand_in_for_an_empty_bin(smoothing, rows, share):
    assert terms([50, 50, 0], [rows, 0, 0], smoothing)[1:] == [
        (0.5, share, (share - 0.5) * math.log(share / 0.5)),
        (0, 0, 0),
    ]


@pytest.mark.parametrize(
    ("options", "limits"),
    [
        ({"bins": 5}, (0.1, 0.25)),
        ({"bins": 15}, (0.11, 0.275)),
        ({"bins": 20}, (0.12, 0.3)),
        ({"bins": 50}, (0.14, 0.35)),
        ({"edges": list(range(19))}, (0.12, 0.3)),
        ({"bins": 20, "thresholds": {"psi": {"warning": 0.05}}}, (0.05, 0.3)),
        ({"thresholds": {"psi": {"warning": 0.4}}}, (0.4, 1.0)),
        ({"thresholds": {"psi": {"critical": 0.05}}}, (0.05, 0.05)),
    ],
)
def test_thresholds_follow_the_bins_unless_set(options, limits):
    found = compare([1.0] * 40, [1.0] * 40, **options)["value"].psi_limits
    assert (found.warning, found.critical) == limits


def test_a_columns_settings_win_over_its_roles_and_those_over_the_defaults():
    frame = pd.DataFrame(np.ones((40, 3)), columns=["a", "b", "c"])
    result = compare(
        frame,
        frame,
        scores=["a", "b"],
        thresholds={"psi": {"warning": 0.2, "critical": 0.5}},
        score_defaults={"thresholds": {"psi": {"warning": 0.05}}},
        columns={"a": {"thresholds": {"psi": {"critical": 0.07}}}},
    )
    assert [(column.psi_limits.warning, column.psi_limits.critical) for column in result.columns] == [
        (0.05, 0.07),
        (0.05, 0.5),
        (0.2, 0.5),
    ]


def test_psi_alerts_at_its_threshold():
    baseline, current = ["a"] * 5000 + ["b"] * 5000, ["a"] * 7000 + ["b"] * 3000
    exactly = round(psi([5, 5], [7, 3]), 12)
    assert compare(baseline, current, thresholds={"psi": {"critical": exactly}})["value"].status == "critical"


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        (0.01, 0.04, "stable"),
        (0.01, 0.041, "warning"),
        (0.1, 0.15, "warning"),
        (0.1, 0.151, "critical"),
        (0.3, 0.2, "critical"),
    ],
)
def test_the_missing_rate_alerts_above_its_threshold_either_way(before, now, status):
    assert compare(gaps(before), gaps(now))["value"].missing_status == status


def test_missing_raise_makes_the_column_an_error():
    result = compare(gaps(0), gaps(0.001), missing="raise")
    assert result["value"].status == "error"
    assert [(alert.kind, alert.severity) for alert in result.alerts] == [("quality", "critical")]


def test_noise_makes_a_breach_inconclusive_unless_the_check_is_off():
    random = np.random.default_rng(3)
    baseline, current = random.normal(size=10_000), random.normal(size=50)
    current[:2] = np.nan
    baseline[:50] = np.nan
    result = compare(baseline, current)
    assert 0.1 < result["value"].psi < result["value"].noise_level
    assert (result["value"].status, result["value"].missing_status, result.alerts) == (
        "inconclusive",
        "inconclusive",
        [],
    )
    assert "missing_rate" in {alert.kind for alert in compare(baseline, current, noise_check=False).alerts}


def test_under_30_rows_nothing_is_stable():
    assert compare(["a"] * 100, ["a"] * 29)["value"].status == "inconclusive"
    assert compare(["a"] * 29, ["a"] * 100)["value"].missing_status == "inconclusive"
    assert compare(["a"] * 100, ["a"] * 30)["value"].status == "stable"


def test_more_features_and_segments_never_blunt_the_scores_test():
    frame = population(500, 1)
    wide = frame.assign(**{f"f{n}": frame.score for n in range(40)})
    alone = compare(frame[["score"]], frame[["score"]], scores=["score"])["score"].noise_level
    assert compare(wide, wide, scores=["score"], segments=["channel"])["score"].noise_level == alone


@pytest.mark.parametrize(
    "table",
    [
        (0, 100, 5, 100),
        (10, 1000, 3, 30),
        (500, 10_000, 700, 10_000),
        (20_000, 10**6, 40_900, 2 * 10**6),
        (9, 10, 10, 10),
    ],
)
def test_the_exact_test_agrees_with_scipy(table):
    before, m, now, n = table
    expected = fisher_exact([[now, n - now], [before, m - before]], alternative="greater").pvalue
    assert noise.rise_p_value(*table) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("bins", [2, 3, 10, 11, 200])
@pytest.mark.parametrize("alpha", [0.5, 0.01, 1e-9])
def test_the_noise_level_agrees_with_scipy(bins, alpha):
    assert noise.noise_level(100, 100, bins, alpha) == pytest.approx(chi2.isf(alpha, bins - 1) / 50, rel=1e-8)


def test_no_rows_is_one_no_data_alert():
    frame = population(100, 1)
    result = compare(frame, frame[:0])
    assert [(alert.kind, alert.column) for alert in result.alerts] == [("no_data", "")]
    assert {column.status for column in result.columns} == {"no_data"}


def test_a_new_category_that_psi_misses_is_its_own_alert():
    baseline = ["a"] * 8000 + [f"rare{n}" for n in range(200)] * 10
    result = compare(baseline, ["a"] * 8000 + baseline[8000:9400] + ["new"] * 600)
    assert result["value"].status == "stable"
    assert [(alert.kind, alert.severity, alert.value) for alert in result.alerts] == [("new_category", "warning", 0.06)]


def test_a_rare_value_that_surges_inside_its_group_is_a_new_category():
    baseline = [f"m{n:03}" for n in range(400)] * 60
    result = compare(baseline, baseline + ["m007"] * 1500)
    assert result["value"].status == "stable"
    assert [(alert.kind, alert.reasons[0].figures["value"]) for alert in result.alerts] == [("new_category", "m007")]
    assert not compare(["a", "b"] * 500, ["a", "b"] * 500, groups=[["a", "b"]]).alerts


def test_a_watched_column_is_measured_and_raises_nothing():
    result = compare(population(2000, 1), population(2000, 2, shift=3), columns={"score": {"alert": False}})
    assert (result["score"].status, result.alerts) == ("critical", [])


def test_drift_is_explained_by_the_ranges_that_moved():
    baseline, current = np.repeat([0.1, 0.6, 0.9], [700, 200, 100]), np.repeat([0.1, 0.6, 0.9], [400, 300, 300])
    assert compare(baseline, current, edges=[0.5, 0.8]).alerts[0].message == (
        "PSI 0.43 (threshold 0.25). Values from 0.5 up went from 30% to 60%."
    )


def test_a_segment_is_compared_with_the_same_segment_on_the_same_bins():
    baseline, current = population(4000, 1), population(4000, 2, app_shift=1)
    result = compare(baseline, current, segments=["channel"])
    cuts = [bin_.upper for bin_ in result["score"].bins[:-1]]
    assert [segment.segment for segment in result.segments] == ["channel=app", "channel=web"]
    for segment, channel in zip(result.segments, ("app", "web"), strict=True):
        alone = compare(*(frame.score[frame.channel == channel] for frame in (baseline, current)), edges=cuts)
        assert segment.psi == pytest.approx(alone["score"].psi)
    (alert,) = [alert for alert in result.alerts if alert.kind == "drift"]
    assert "Mostly in channel=app" in alert.message


def test_drift_in_all_rows_is_said_once():
    result = compare(population(4000, 1), population(4000, 2, shift=1), segments=["channel"])
    assert [segment.status for segment in result.segments] == ["critical", "critical"]
    assert [alert.segment for alert in result.alerts if alert.kind == "drift"] == [""]
    assert "changed within each channel" in result.alerts[0].message


def test_drift_in_one_small_segment_alerts_although_all_rows_look_stable():
    result = compare(population(20_000, 1, 0.03), population(20_000, 2, 0.03, app_shift=-1), segments=["channel"])
    assert [(alert.column, alert.segment) for alert in result.alerts] == [("score", "channel=app")]


def test_a_change_of_mix_is_told_from_a_change_within():
    result = compare(population(4000, 1, 0.2), population(4000, 2, 0.8), segments=["channel"], features=["score"])
    assert {segment.status for segment in result.segments} == {"stable"}
    assert "The mix of channel changed" in result.alerts[0].message


def test_segments_that_are_new_or_gone_are_reported():
    baseline = population(2000, 1)
    result = compare(baseline, baseline.replace("web", "store"), segments=["channel"], features=["score"])
    assert {segment.segment: segment.status for segment in result.segments} == {
        "channel=app": "stable",
        "channel=store": "no_data",
        "channel=web": "no_data",
    }
    assert {alert.segment: alert.reasons[0].code for alert in result.alerts} == {
        "channel=store": "segment_new",
        "channel=web": "segment_gone",
    }


def test_too_many_segment_values_are_refused():
    baseline = population(2000, 1)
    many = baseline.assign(channel=np.arange(2000) % 51)
    for pair in ((many, baseline), (baseline, many)):
        with pytest.raises(InputError, match='"channel" has more than 50 values'):
            compare(*pair, segments=["channel"])


def test_edges_on_another_scale_are_never_stable():
    scores = np.linspace(0, 1, 500)
    result = compare(scores, scores**2, edges=[300, 600])["value"]
    assert (result.psi, result.status, result.note.code) == (0, "inconclusive", "one_bin")
    assert compare(np.full(500, 0.7), np.full(500, 0.7), edges=[300, 600])["value"].status == "stable"
    assert compare(scores, scores + 300, edges=[300, 600])["value"].status == "critical"


def test_the_bands_of_pandas_cut_are_categories():
    bands = pd.cut(pd.Series(range(100), name="band"), [-1, 49, 99])
    assert [bin_.label for bin_ in compare(bands, bands)["band"].bins] == ["(-1, 49]", "(49, 99]"]


def test_a_sentence_says_which_side_of_an_edge_its_value_is_on():
    zeros, some = [0] * 500, [0] * 200 + [1] * 300
    assert "Values above 0 went from 0% to 60%." in compare(zeros, some).alerts[0].message
    low, high = [1] * 100 + [2] * 400, [1] * 400 + [2] * 100
    assert "Values up to 1 went from 20% to 80%." in compare(low, high, edges=[1], closed="right").alerts[0].message


@pytest.mark.parametrize(("before", "now", "said"), [(8, 140, "0.04% to 0.7%"), (19_220, 19_930, "96.1% to 99.7%")])
def test_rates_at_a_cut_off_are_rounded_but_not_away(before, now, said):
    sides = [{"score": (np.arange(20_000) < rows).astype(int)} for rows in (before, now)]
    found = compare(*sides, scores=["score"], cutoffs={"flagged": {"score": "score", "at_least": 1}})
    assert any(said in alert.message for alert in found.alerts)


def test_a_score_with_only_a_tail_alert_does_not_look_stable():
    before, now = np.random.default_rng(0).normal(size=(2, 20_000))
    now[:700] = np.random.default_rng(1).uniform(2.4, 3.4, 700)
    days = pd.DataFrame({"score": now, "at": pd.Timestamp("2026-01-05")})
    periods = compare({"score": before}, days, scores=["score"], time_column="at", schedule="weekly")
    found = periods["2026-01-05"]
    assert (found["score"].status, [alert.kind for alert in found.alerts]) == ("stable", ["drift"])
    assert repr(found).splitlines()[1].split()[3] == "warning"
    assert "<sup>D</sup>" in periods._repr_html_()


def test_a_column_has_one_status_in_the_summary_and_in_the_report():
    before, now = np.random.default_rng(0).normal(size=(2, 20_000))
    now[:8_000] = np.nan
    found = compare({"income": before}, {"income": now + 0.4}, missing="drop")
    assert (found["income"].status, found["income"].missing_status) == ("warning", "critical")
    assert repr(found).splitlines()[1].split()[3] == "critical"
    assert Judgement(found.verdict).cell_of(found["income"]).status == "critical"
