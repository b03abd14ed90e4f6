"""What moved a score: each feature's change in shares, times the points that its values are worth."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import Bins, NumericBins
from psi_core.stats.cells import Floats
from psi_core.stats.constants import EXPLAINED_MOVE, LEAST_EXPLAINED, NEGLIGIBLE_EFFECT
from psi_core.stats.profile import Counts, Profile
from psi_core.stats.results import ColumnResult, ScoreMove, Status


def score_move(
    score: ColumnResult,
    features: Sequence[ColumnResult],
    baseline: Baseline,
    earlier: Profile,
    profile: Profile,
    *,
    is_first: bool,
) -> ScoreMove:
    """One score in one segment. A scorecard's given points are the first score's, and come before learnt ones.

    `baseline` is the development one, which has the learnt points. The move is from `earlier` to `profile`.
    """
    fit, segment = baseline.score_fits.get(score.name), score.segment
    learnt = fit.steps if fit and fit.explained >= LEAST_EXPLAINED else None
    given = {
        feature.name: feature.points_shift for feature in features if is_first and feature.points_shift is not None
    }
    estimated = {}
    for name in (feature.name for feature in features if feature.name not in given):
        before, now = earlier.column(name, segment), profile.column(name, segment)
        if learnt is not None and before and now:
            estimated[name] = _effect(learnt.get(name), baseline.binning.columns[name], before, now)
    known = given | {name: effect for name, effect in estimated.items() if effect is not None}
    effects = dict(sorted(known.items(), key=lambda pair: (-abs(pair[1]), pair[0])))
    before_mean, mean = (_mean(side.column(score.name, segment)) for side in (earlier, profile))
    change = None if before_mean is None or mean is None else mean - before_mean
    negligible = NEGLIGIBLE_EFFECT * fit.spread if fit else 0.0
    return ScoreMove(
        score.name,
        segment,
        before_mean,
        mean,
        change,
        effects,
        rest=None if change is None or not effects else change - math.fsum(effects.values()),
        explained=fit.explained if fit else None,
        is_estimate=any(abs(effect) > negligible or not given for name, effect in effects.items() if name not in given),
        negligible=negligible,
        model_may_have_changed=_moved_alone(score, features, change, effects, negligible),
    )


def _mean(counts: Counts | None) -> float | None:
    rows = int(counts.cells.rows.sum()) if counts and counts.cells else 0
    return counts.total / rows if counts and counts.total is not None and rows else None


def rows_by_place(bins: Bins, counts: Counts) -> Floats | None:
    """A column's rows in the finest places that it is counted in: its cells or categories, special values, missing.

    The counts may be on a rolling baseline's bins, which have other edges and more categories.
    """
    if not isinstance(bins, NumericBins):
        known = len(bins.groups)
        return np.array([*counts.bins[:known], sum(counts.bins[known:]), counts.missing], float)
    if not (counts.cells.has_cuts(bins.grid_array) if counts.cells else not any(counts.bins)):
        return None
    return np.concatenate([bins.cells_of(counts).rows, counts.with_missing[-1 - len(bins.special_values) :]])


def _effect(steps: Sequence[tuple[int, float]] | None, bins: Bins, baseline: Counts, current: Counts) -> float | None:
    if not steps:
        return 0.0
    before, now = rows_by_place(bins, baseline), rows_by_place(bins, current)
    if before is None or now is None:
        return None
    starts, points = zip(*steps, strict=True)
    return float(np.add.reduceat(now / now.sum() - before / before.sum(), starts) @ points)


def _moved_alone(
    score: ColumnResult,
    features: Sequence[ColumnResult],
    change: float | None,
    effects: Mapping[str, float],
    negligible: float,
) -> bool:
    """Whether the score has moved, while no feature that counts has, and small moves do not add up to it either."""
    if not (score.drift_severity or any(cutoff.status.severity for cutoff in score.cutoffs)):
        return False
    total = math.fsum(effects.values())
    if abs(total) > negligible and (change is None or total / (change or total) >= EXPLAINED_MOVE):
        return False
    moved = [
        feature.name
        for feature in features
        if feature.status.severity or feature.missing_status.severity or feature.status is Status.ERROR
    ]
    return any(feature.status is Status.STABLE for feature in features) and all(
        abs(effects.get(name, math.inf)) <= negligible for name in moved
    )
