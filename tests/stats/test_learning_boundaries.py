"""The constants behind effects on a score, each pinned by an input on either side of it."""

import numpy as np
import pandas as pd
import pytest

from psi_core import compare
from psi_core.stats.scores.backfitting import Placed, learn_points

NOISE = np.random.default_rng(1).normal(size=4_000)


def steps_of(score, ordered=False, **features):
    """By feature, the points that are learnt. A feature's values are whole numbers from 0."""
    sizes = {name: int(places.max()) + 1 for name, places in features.items()}
    placed = {name: Placed(features[name].astype(np.uint16), size, size * ordered) for name, size in sizes.items()}
    fit = learn_points(np.asarray(score, float), placed)
    return fit.steps if fit else {}


def cycle(values, rows=4_000, each=1):
    return np.arange(rows) // each % values


def rows_teach_points(rows):
    return "x" in steps_of(cycle(2, rows), x=cycle(2, rows))


def a_row_is_learnt_from(place):
    score = cycle(2, 1_000).astype(float)
    score[np.random.default_rng(0).permutation(1_000)[place]] += 1
    (_, low), (_, high) = steps_of(score, x=cycle(2, 1_000))["x"]
    return high - low != pytest.approx(1, abs=1e-4)


def a_feature_stands_out_from_noise(points):
    return "x" in steps_of(NOISE + points * cycle(2), x=cycle(2))


def a_second_step_stands_out_from_noise(points):
    return len(steps_of(NOISE + np.array([5, 0, points])[cycle(3)], ordered=True, x=cycle(3))["x"]) == 3


def extreme_scores_support_points(rows):
    return "x" in steps_of(NOISE + 100 * (np.arange(4_000) < rows), x=np.arange(4_000) < 40)


def is_kept_in_a_sum(points, one_in):
    """Whether a flag gets points in a score whose other two inputs add up, to a standard deviation of about 1."""
    x, y, flag = cycle(5), cycle(7), cycle(one_in) == 0
    return "flag" in steps_of((x + y) / 6**0.5 + points * flag, x=x, y=y, flag=flag)


def a_rare_flag_adds_to_the_others(points):
    return is_kept_in_a_sum(points, 51)


def a_common_flag_has_an_effect(points):
    return is_kept_in_a_sum(points, 2)


def is_kept_in_a_product(curve, points, one_in):
    """Whether a flag gets points in a score whose other two inputs multiply."""
    x, y, flag = cycle(31, 40_000), cycle(37, 40_000), cycle(one_in, 40_000) == 0
    return "flag" in steps_of(np.exp(curve * (x + 0.917 * y + points * flag) / 14), x=x, y=y, flag=flag)


def ranks_choose_the_inputs(curve):
    return not is_kept_in_a_product(curve, 0.4, 2)


def a_common_flag_is_an_input(points):
    return is_kept_in_a_product(0.4, points, 2)


def a_rare_flag_is_an_input(points):
    return is_kept_in_a_product(0.4, points, 500)


def move_of(shift=0.0, offset=0.0, noise=0.0, features=1):
    before = pd.DataFrame(np.random.default_rng(0).normal(size=(4_000, features))).add_prefix("x")
    before["score"] = before.sum(axis=1) + noise * NOISE
    now = (before + shift).assign(score=before.score + features * shift + offset)
    return compare(before, now, scores=["score"]).score_moves[0]


def noise_hides_the_effects(noise):
    return not move_of(noise=noise).effects


def an_offset_is_a_change_of_model(offset):
    return move_of(0.2, offset, features=4).model_may_have_changed


def an_offset_hides_the_cause(offset):
    return move_of(0.5, offset).is_poorly_explained


@pytest.mark.parametrize(
    ("holds", "not_at", "at"),
    [
        (rows_teach_points, 99, 100),
        (a_row_is_learnt_from, 199, 200),
        (a_feature_stands_out_from_noise, 0.215, 0.225),
        (a_second_step_stands_out_from_noise, 0.2, 0.21),
        (extreme_scores_support_points, 10, 11),
        (a_rare_flag_adds_to_the_others, 0.031, 0.0325),
        (a_common_flag_has_an_effect, 0.0095, 0.0105),
        (ranks_choose_the_inputs, 0.295, 0.31),
        (a_common_flag_is_an_input, 0.72, 0.79),
        (a_rare_flag_is_an_input, 6.1, 6.4),
        (noise_hides_the_effects, 0.9, 0.96),
        (an_offset_is_a_change_of_model, 0.78, 0.82),
        (an_offset_hides_the_cause, 0.45, 0.49),
    ],
)
def test_each_boundary(holds, not_at, at):
    assert (holds(not_at), holds(at)) == (False, True)
