"""Faults that ten bins hide, and what a column's own history says of them."""

import numpy as np
import pandas as pd
import pytest

from psi_core import compare
from psi_core.stats.settings import Method
from tests.support.histories import codes, judged_weeks
from tests.support.monitors import week, week_of_rows

ROWS = 8_000


def scores(random):
    return random.beta(2, 5, ROWS)


def flags(random, share=0.01):
    return (random.random(ROWS) < share) * 1


def countries(random):
    return random.choice(["GB", "US", "DE", "MT"], ROWS, p=[0.6, 0.3, 0.095, 0.005]).astype(object)


def gappy(random):
    return np.where(random.random(ROWS) < 0.002, np.nan, scores(random))


def put(share, value):
    return lambda values: np.where(np.arange(ROWS) < share * ROWS, value, values)


FAULTS = {
    "tail": (scores, put(0.02, np.linspace(0.71, 0.9, ROWS)), "drift", "Scores above 0.70"),
    "frozen": (scores, put(0.08, 0.5), "quality", "Rows pile up at or near 0.5: 8."),
    "capped": (scores, lambda values: values.clip(max=0.535), "quality", "Rows pile up at or near 0.53"),
    "dead flag": (flags, lambda values: values * 0, "quality", '"1" went from 1.0% to 0.0%.'),
    "busy flag": (flags, put(0.03, 1), "quality", '"1" went from 1.0% to '),
    "busy country": (countries, put(0.03, "MT"), "quality", '"MT" went from 0.5% to 3.'),
    "lost country": (countries, lambda values: np.where(values == "MT", "GB", values), "quality", "0.5% to 0.0%"),
    "new country": (countries, put(0.012, "ZZ"), "new_category", '"ZZ" is all but absent'),
    "missing": (gappy, put(0.023, np.nan), "missing_rate", "where 0.2% is usual"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_at_once_and_for_as_long_as_it_lasts(name):
    (draw, plant, kind, words), random = FAULTS[name], np.random.default_rng(3)
    baseline = np.concatenate([draw(random) for _ in range(8)])
    weeks = [plant(draw(random)) if 6 <= number < 21 else draw(random) for number in range(23)]
    found = judged_weeks(baseline, weeks, Method(scores=("x",) if name == "tail" else ()))
    assert [[finding.kind for finding in own] for own in found] == [[]] * 6 + [[kind]] * 15 + [[]] * 2
    assert words in found[6][0].message


def test_a_flag_that_always_wanders_raises_nothing():
    random, found = np.random.default_rng(1), []
    for _ in range(4):
        weeks = [flags(random, 0.01 * random.lognormal(0, 0.5)) for _ in range(48)]
        found += judged_weeks(np.concatenate(weeks[:8]), weeks)[8:]
    assert sum("rare_value" in codes(own) for own in found) <= 0.02 * len(found)


def test_a_fault_that_returns_is_found_again():
    random = np.random.default_rng(1)
    weeks = [flags(random, 0.04 if number in (5, 6, 10) else 0.01) for number in range(12)]
    found = judged_weeks(np.concatenate(weeks[:5]), weeks)
    assert [number for number, own in enumerate(found) if own] == [5, 6, 10]


def test_old_drift_does_not_hide_a_new_pile_and_new_drift_is_told_once():
    random = np.random.default_rng(1)
    weeks = [*(scores(random) + 0.08 for _ in range(12)), put(0.05, 0.3)(scores(random) + 0.08), np.full(ROWS, 0.3)]
    found = judged_weeks(scores(random), weeks)
    assert [sorted(codes(own)) for own in found[-3:]] == [["psi"], ["pile", "psi"], ["psi"]]


def test_thresholds_that_the_user_raised_are_not_undercut():
    random = np.random.default_rng(1)
    loose = {"psi": {"warning": 1}, "missing_rate": {"warning": 0.1}}
    assert not compare(gappy(random), put(0.023, np.nan)(gappy(random)), thresholds=loose).alerts
    before, now = (pd.DataFrame({"x": random.normal(shift, 1, ROWS)}) for shift in (0, 0.7))
    assert not compare(before, now, scores=["x"], thresholds=loose).alerts


def test_a_price_that_moves_a_little_is_no_pile_and_is_in_range_but_a_placeholder_is_not():
    rates = np.repeat(np.linspace(5.32, 30.32, 51).round(2), 200)
    assert not compare(rates, np.where(rates == 5.32, 5.31, rates)).alerts
    assert codes(compare(rates, np.where(rates == 5.32, 0, rates)).alerts) == ["out_of_range"]


@pytest.mark.parametrize("code", [999, 9_999])
def test_a_value_with_its_own_bin_is_not_also_called_a_pile(code):
    before, now = (np.repeat([0, code], [10_000 - rows, rows]) for rows in (100, 400))
    assert codes(compare(before, now).alerts) == ["rare_value"]


def test_a_cluster_that_moves_a_little_is_no_pile():
    even = np.linspace(0, 1, 10_000)
    before, near, far = (np.r_[even, np.linspace(start, start + 0.002, 300)] for start in (0.51, 0.525, 0.755))
    assert [codes(compare(before, now).alerts) for now in (near, far)] == [[], ["pile"]]


def test_an_alert_on_a_pile_ends_when_it_is_mended_and_not_on_a_few_rows(bench):
    bench.configure(quality={"check_row_count": False})
    states = []
    for number, (rows, frozen) in {4: (3_000, 240), 5: (20, 0), 6: (3_000, 0)}.items():
        frame = week_of_rows(number, rows)
        frame.assign(score=frame.score.mask(frame.index < frozen, 0.5)).to_parquet(
            bench.folder / f"data/{number}.parquet"
        )
        bench.run(number)
        states += bench.query("SELECT column_name, kind, state FROM psi_alerts")
    assert states == [("score", "quality", state) for state in ("open", "open", "resolved")]


def pace_of(shifts):
    random = np.random.default_rng(1)
    found = judged_weeks(random.normal(size=40_000), [random.normal(shift, 1, ROWS) for shift in shifts])
    paces = [
        [reason for finding in own for reason in finding.reasons if reason.code in ("jumped", "crept")] for own in found
    ]
    return [own[0].figures.get("start", "gradual") if own else None for own in paces]


def test_a_creep_is_gradual():
    assert set(pace_of(0.06 * np.arange(20))[7:]) == {"gradual"}


def test_a_step_names_its_period_until_that_leaves_the_history():
    assert pace_of([0] * 4 + [0.6] * 14)[4:] == [str(week(4).start)] * 12 + [None] * 2


def test_a_jump_after_an_earlier_spike_is_sudden():
    assert pace_of([0, 0, 0.8, *[0] * 7, 0.6])[-1] == str(week(10).start)


def test_a_sentence_rounds_its_edges_and_gives_the_share_of_the_bin_table():
    def column(counts):
        return np.repeat([0.0001, 0.3, 0.9, np.nan], counts)

    found = compare(
        column([300, 100, 300, 300]), column([200, 290, 210, 300]), edges=[0.000149797, 0.583453], missing="drop"
    )
    assert "Values from 0.00015 to 0.58 went from 14% to 41%." in found.alerts[0].message


@pytest.mark.parametrize("segments", [[], ["channel"]])
@pytest.mark.parametrize("spelling", ["APP", "app.", "ａｐｐ"])
def test_a_new_spelling_counts_as_the_old_and_is_told_once(spelling, segments):
    before, now = (week_of_rows(number).drop(columns="at").rename(columns={"region": "channel"}) for number in (0, 1))
    clean, respelt = (
        compare(before.replace("north", "app"), now.replace("north", name), segments=segments)
        for name in ("app", spelling)
    )
    assert [result.psi for result in respelt.verdict.results] == [result.psi for result in clean.verdict.results]
    assert [alert.line for alert in respelt.alerts] == [
        f'WARNING quality, channel: "app" is now written "{spelling}". They are counted as one.'
    ]


@pytest.mark.parametrize("segments", [[], ["channel"]])
@pytest.mark.parametrize("spelling", ["L'APP - X", "l'app - x.", "ｌ'ａｐｐ - x", "l’app – x"])
def test_a_rare_spelling_counts_as_the_usual_one_on_either_side_and_is_not_named(spelling, segments):
    clean = pd.DataFrame({"channel": ["l'app - x", "web"] * 80, "age": [20, 30, 40, 50, 60] * 32})
    typed = clean.assign(channel=[spelling, *clean.channel[1:]])
    expected = compare(clean, clean, segments=segments).to_dict()
    assert compare(clean, typed, segments=segments).to_dict() == expected
    assert compare(typed, clean, segments=segments).to_dict() == expected


def test_a_small_category_that_is_respelt_as_a_whole_is_told():
    found = compare(["web"] * 9970 + ["fax"] * 30, ["web"] * 9970 + ["FAX"] * 30)
    assert (found.columns[0].psi, codes(found.alerts)) == (0, ["respelt"])


def test_a_spelling_that_the_baseline_had_is_told_only_when_it_spreads():
    def rows(respelt):
        return ["App"] * respelt + ["app"] * (500 - respelt) + ["web"] * 500

    groups = {"app": ["app"], "web": ["web"]}
    assert [codes(compare(rows(40), rows(now), groups=groups).alerts) for now in (50, 500)] == [[], ["respelt"]]


def test_a_word_for_missing_may_be_respelt():
    found = compare(["a", "unknown"] * 99, ["a", "unknown"] * 98 + ["a", "Unknown"], missing_values=["unknown"])
    assert (found.columns[0].psi, found.columns[0].missing_rate_current) == (0, 0.5)


def test_a_respelt_feed_does_not_move_against_the_rolling_baseline(bench):
    bench.write(0, 1, 2, 3)
    for number in range(4, 7):
        rows = week_of_rows(number)
        rows.replace("north", "NORTH" if number > 4 else "north").to_parquet(bench.folder / f"data/{number}.parquet")
        found = bench.run(number)
    assert max(result.psi for result in found.verdict.results if result.name == "region") < 0.02
    assert [finding.reasons[0].code for finding in found.findings] == ["respelt"]


def test_a_curly_apostrophe_is_a_new_spelling():
    assert codes(compare(["Côte d'Or", "Nord"] * 500, ["Côte d’Or", "Nord"] * 500).alerts) == ["respelt"]


@pytest.mark.parametrize(("known", "new"), [(["A", "B"], "A-"), (["ab", "AB"], "Ab")])
def test_a_sign_or_a_doubtful_match_is_no_spelling(known, new):
    assert codes(compare(known * 500, [new, known[1]] * 500).alerts) == ["psi"]
