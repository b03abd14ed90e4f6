"""What moved a score, learnt from the baseline's rows alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from psi_core import compare
from psi_core.comparison import Comparison
from psi_core.engine.counting import count
from psi_core.engine.fit import fit_development
from psi_core.sources.memory import MemorySnapshot
from psi_core.stats.rules.matters import ESTIMATED_CAUSE, MAIN_CAUSE, MODEL_CHANGED, UNEXPLAINED
from psi_core.stats.settings import Method

USED, UNUSED = [f"used_{number}" for number in range(6)], [f"unused_{number}" for number in range(4)]


def correlated(random, rows):
    """Every pair of features has a correlation of 0.5, and one unused feature has 0.9 with a used one."""
    values = (random.normal(size=(rows, 1)) + random.normal(size=(rows, 10))) / 2**0.5
    values[:, 6] = 0.9 * values[:, 0] + 0.19**0.5 * random.normal(size=rows)
    return pd.DataFrame(values, columns=USED + UNUSED)


def boosted_trials(seed, trials):
    """For each trial, the feature that was disturbed, and what moved the score."""
    random = np.random.default_rng(seed)
    training = correlated(random, 6000)
    a, b, c, d, e, f = training[USED].to_numpy().T
    log_odds = 0.8 * a - 0.7 * b + np.tanh(2 * c) + 0.6 * np.maximum(d, 0) - 0.5 * e + 0.5 * f + 0.3 * a * c - 1
    model = HistGradientBoostingClassifier(max_iter=40, max_depth=4, random_state=0)
    with threadpool_limits(1):
        model.fit(training[USED], random.random(len(training)) < 1 / (1 + np.exp(-log_odds)))

        def scored(rows):
            return MemorySnapshot(rows.assign(score=model.predict_proba(rows[USED])[:, 1]), "rows")

        method = Method(scores=("score",))
        baseline = fit_development(scored(correlated(random, 10_000)), method)
        for _ in range(trials):
            rows, disturbed = correlated(random, 2000), random.choice(USED)
            rows[disturbed] += random.choice([-0.6, 0.6])
            rows[UNUSED] += random.choice([-2, 2], len(UNUSED))
            yield disturbed, Comparison.of(baseline, count(scored(rows), [baseline.binning])[0], method).score_moves[0]


def test_the_top_effect_on_a_boosted_model_is_the_disturbed_feature_while_unused_ones_drift_hard():
    trials = [trial for seed in range(3) for trial in boosted_trials(seed, 20)]
    assert np.mean([next(iter(move.effects)) == disturbed for disturbed, move in trials]) >= 0.9
    assert all(sum(move.effects.values()) + move.rest == pytest.approx(move.change) for _, move in trials)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_event_probability_is_not_blamed_on_features_that_only_go_with_its_inputs(seed):
    random = np.random.default_rng(seed)

    def scored(rows):
        return rows.assign(score=1 / (1 + np.exp(5.5 - rows[USED[:3]] @ [0.9, 0.4, 0.3])))

    now = correlated(random, 3000)
    now["used_0"] += 0.4
    now[UNUSED] += 3
    (move,) = compare(scored(correlated(random, 10_000)), scored(now), scores=["score"]).score_moves
    assert (next(iter(move.effects)), [name for name in UNUSED if name in move.notable]) == ("used_0", [])


def applicants(seed, debt=30, renting=0.4, gaps=0.05, rows=8000):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "debt": random.normal(debt, 10, rows),
            "age": np.where(random.random(rows) < gaps, np.nan, random.integers(18, 80, rows)),
            "arrears": np.where(random.random(rows) < 0.7, -999, random.integers(1, 60, rows)),
            "housing": np.where(random.random(rows) < renting, "rent", "own"),
            "unused": random.normal(debt, 1, rows),
        }
    )


def points_of(rows):
    """A scorecard whose edges are not the deciles."""
    return pd.DataFrame(
        {
            "debt": np.array([60, 45, 20, 0])[np.digitize(rows.debt, [22, 33, 47])],
            "age": np.where(rows.age.isna(), -25, np.array([0, 15, 30])[np.digitize(rows.age, [26, 50])]),
            "arrears": np.where(rows.arrears == -999, 40, np.where(rows.arrears < 12, 0, 20)),
            "housing": np.where(rows.housing == "rent", 0, 18),
        }
    )


def with_score(rows, offset=500):
    return rows.assign(score=offset + points_of(rows).sum(axis=1))


OPTIONS = {"scores": ["score"], "columns": {"arrears": {"special_values": [-999]}}}


@pytest.mark.parametrize("derived", [False, True])
def test_an_additive_scorecard_leaves_no_rest_even_beside_its_own_grade(derived):
    before, now = with_score(applicants(0)), with_score(applicants(1, debt=37, renting=0.6, gaps=0.15))
    if derived:
        before, now = (rows.assign(grade=rows.score // 20, pd=1 / rows.score) for rows in (before, now))
    result = compare(before, now, **OPTIONS)
    (move,) = result.score_moves
    true = (points_of(now).mean() - points_of(before).mean()).to_dict()
    assert {name: result[name].score_effect for name in true} == pytest.approx(true, abs=0.15)
    assert move.change == pytest.approx(now.score.mean() - before.score.mean())
    assert (abs(move.rest) < 0.15, move.explained > 0.98, move.is_estimate) == (True, True, True)
    assert (list(move.notable), move.has_no_effect("unused")) == (["debt", "age", "housing"], True)
    assert result["unused"].status == "critical"
    assert result.alerts[0].has(ESTIMATED_CAUSE)


def test_given_points_are_used_as_they_are():
    before, now = (
        rows[["debt", "unused"]].assign(score=points_of(rows).debt) for rows in (applicants(0), applicants(1, debt=37))
    )
    columns = {"debt": {"edges": [22, 33, 47], "points": [60, 45, 20, 0]}}
    result = compare(before, now, scores=["score"], columns=columns)
    assert result["debt"].score_effect == result["debt"].points_shift
    assert (result.score_moves[0].rest, result.score_moves[0].is_estimate) == (pytest.approx(0, abs=1e-3), False)
    assert result.alerts[0].has(MAIN_CAUSE)


def test_no_effects_are_shown_where_the_features_explain_little():
    noise = np.random.default_rng(2).normal(0, 60, 8000)
    result = compare(with_score(applicants(0), noise), with_score(applicants(1, debt=45), noise), **OPTIONS)
    (move,) = result.score_moves
    assert (move.effects, move.rest, result["debt"].score_effect) == ({}, None, None)
    assert 0.1 < move.explained < 0.3
    assert not move.model_may_have_changed


def test_many_features_of_noise_explain_nothing():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 100))).add_prefix("x")
    assert compare(rows, rows, scores=["x0"]).score_moves[0].explained < 0.05


def test_a_score_that_moved_alone_is_said_to_have():
    now = with_score(applicants(1), offset=480).assign(unused=lambda rows: rows.unused + 5)
    result = compare(with_score(applicants(0)), now, **OPTIONS)
    assert result.score_moves[0].rest == pytest.approx(-20, abs=0.2)
    assert result.alerts[0].has(MODEL_CHANGED)


def test_small_moves_that_add_up_are_no_change_of_model():
    def rows(seed, shift):
        features = pd.DataFrame(np.random.default_rng(seed).normal(shift, 1, (8000, 9))).add_prefix("x")
        return features.assign(score=features.sum(axis=1))

    result = compare(rows(0, 0), rows(1, 0.2), scores=["score"])
    assert [alert.column for alert in result.alerts] == ["score"]
    assert not result.score_moves[0].model_may_have_changed


def test_each_score_and_segment_has_its_own_effects():
    before, now = (with_score(rows).assign(other=rows.unused) for rows in (applicants(0), applicants(1, debt=37)))
    result = compare(before, now, scores=["score", "other"], segments=["housing"])
    moves = {(move.score, move.segment): move for move in result.score_moves}
    assert [next(iter(moves[score, "housing=own"].effects)) for score in ("score", "other")] == ["debt", "unused"]
    assert result["debt"].score_effect == moves["score", ""].effects["debt"]


def test_no_points_are_those_of_a_few_customers():
    rows = with_score(applicants(0))
    rows.loc[:2, ["debt", "housing", "score"]] = 1000, "R", 9000
    baseline = fit_development(MemorySnapshot(rows, "rows"), Method(scores=("score",)))
    assert max(points for steps in baseline.score_fits["score"].steps.values() for _, points in steps) < 3000


def test_no_cause_is_named_where_much_of_the_move_is_unexplained():
    random = np.random.default_rng(0)

    def rows(debt, offset):
        frame = pd.DataFrame({"debt": random.normal(debt, 10, 5000), "age": random.integers(18, 80, 5000)})
        return frame.assign(score=offset - 2 * frame.debt + 0.5 * frame.age)

    alert = compare(rows(30, 650), rows(35, 690), scores=["score"]).alerts[0]
    assert (alert.column, alert.has(UNEXPLAINED), alert.has(ESTIMATED_CAUSE)) == ("score", True, False)


@pytest.mark.parametrize("seed", range(3))
def test_a_flag_that_outweighs_the_other_inputs_does_not_hide_their_effects(seed):
    random = np.random.default_rng(seed)

    def scored(shift):
        rows = {
            "flag": np.arange(4000) % 3 == 0,
            "debt": random.normal(shift, 1, 4000),
            "age": random.normal(size=4000),
        }
        return {**rows, "score": 600 - 100 * rows["flag"] + 2 * rows["debt"] + 4 * rows["age"]}

    found = compare(scored(0), scored(1), scores=["score"])
    assert found["debt"].score_effect == pytest.approx(2, abs=0.25)
    assert abs(found["flag"].score_effect) < 0.01
