"""Learning how many points of a score each feature's values are worth: an additive fit, one feature at a time."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats import constants
from psi_core.stats.baseline import ScoreFit
from psi_core.stats.cells import Floats

_PASSES, _ROUNDS = 3, 10
"""How often the features without points are tried, and how often after each those with points are fitted again."""
_BESIDE = 5
"""A gap is wider than so many steps between scores on each side, together. One step in a thousand is, by chance."""
_SETTLED = 0.002
"""A round that takes less than this part off the unexplained variance is the last."""


@dataclass(frozen=True)
class Placed:
    """Where each of some rows lies in one column. Places are numbered as in `effects.rows_by_place`."""

    places: NDArray[np.uint16]
    size: int
    ordered: int
    """So many of the first places are cells, whose neighbours have like values."""


def learn_points(score: Floats, features: Mapping[str, Placed], weights: Floats | None = None) -> ScoreFit | None:
    """The fit of a score, which is NaN where a row has none. None if there is too little to learn from."""
    weights = np.ones(len(score)) if weights is None else weights
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(score) & (weights > 0)))
    if len(rows) < constants.LEARNING_ROWS or not features:
        return None
    unseen, seen = np.split(rows, [int(constants.HELD_OUT * len(rows))])
    with np.errstate(all="ignore"):
        mean, spread = np.average(score[seen], weights=weights[seen]), _spread(score[rows], weights[rows])
    if not 1e-12 * abs(mean) < spread < math.inf:
        return None
    if np.ptp(score[seen]) == 0:
        return None
    standard = (score - mean) / spread
    # On this scale the weights add up to the effective sample size, which the tests of noise need.
    seen_weights = weights[seen] * weights[seen].sum() / np.square(weights[seen]).sum()
    terms = [_Term(name, placed, seen, seen_weights) for name, placed in features.items()]
    inputs = _fit_inputs(standard[seen], seen_weights, terms)
    points = {
        term.name: term.points[term.group_of] for term in inputs if np.ptp(term.points) > constants.NEGLIGIBLE_EFFECT
    }
    left = standard[unseen] - sum(worth[features[name].places[unseen]] for name, worth in points.items())
    whole = _spread(standard[unseen], weights[unseen])
    explained = max(1 - (_spread(left, weights[unseen]) / whole) ** 2, 0.0) if whole else 0.0
    steps = {name: _steps(worth * spread) for name, worth in points.items()}
    return ScoreFit(steps, round(explained, 4), float(f"{spread:.6g}"))


def _spread(values: Floats, weights: Floats) -> float:
    return math.sqrt(np.average(np.square(values - np.average(values, weights=weights)), weights=weights))


def _steps(points: Floats) -> tuple[tuple[int, float], ...]:
    starts = np.flatnonzero(np.r_[True, np.abs(np.diff(points)) > 1e-6 * np.ptp(points)])
    return tuple((start, float(f"{points[start]:.6g}")) for start in starts.tolist())


def _fit_inputs(score: Floats, weights: Floats, terms: Sequence[_Term]) -> Sequence[_Term]:
    """The terms that the score depends on, with their points.

    In a probability, inputs multiply, and features that only go with them then seem to help. So where the score's
    ranks are nearer to a sum than the score is, they choose the terms.
    """
    unexplained = _backfit(score, weights, terms)
    if unexplained < constants.NEARLY_ADDITIVE:
        return terms
    on_ranks = [copy(term) for term in terms]
    if _backfit(_bell_shaped(score, weights), weights, on_ranks) >= unexplained:
        return terms
    inputs = [term for term in on_ranks if term.is_substantial()]
    _backfit(score, weights, inputs)
    return inputs


def _bell_shaped(score: Floats, weights: Floats) -> Floats:
    """Each score's rank as a nearly normal value, by Tukey's lambda distribution."""
    _, tie = np.unique(score, return_inverse=True)
    held = np.bincount(tie, weights)
    below = np.clip((held.cumsum() - held / 2) / held.sum(), 0, 1)
    values = (below**0.14 - (1 - below) ** 0.14)[tie]
    return np.asarray((values - np.average(values, weights=weights)) / _spread(values, weights), float)


def _backfit(score: Floats, weights: Floats, terms: Sequence[_Term]) -> float:
    """Gives each term new points for a standardised score, and returns the variance that is left."""
    for term in terms:
        term.points = np.zeros(len(term.points))
    left = score * weights  # What is still unexplained, times each row's weight.

    def fit_each(some: Sequence[_Term]) -> float:
        noise = _variance(left, weights)
        for term in some:
            term.fit(left, weights, noise)
        return _variance(left, weights)

    # A grade or a decision follows from the score, and would take the points of the score's real inputs.
    by_score = score.argsort()
    derived = [term for term in terms if term.follows(score, by_score)]
    inputs = sorted((term for term in terms if term not in derived), key=lambda term: -term.strength(left))
    for _ in range(_PASSES):
        unused = [term for term in inputs if not term.points.any()]
        variance = fit_each(unused)
        if not any(term.points.any() for term in unused):
            break
        for _ in range(_ROUNDS):
            _rescale(score, left, weights, [term for term in inputs if term.points.any()])
            before, variance = variance, fit_each([term for term in inputs if term.points.any()])
            if before - variance < _SETTLED * variance + 1e-7:
                break
    fit_each(derived)
    for term in terms:
        term.drop_if_by_luck(left, weights)
    return _variance(left, weights)


def _rescale(score: Floats, left: Floats, weights: Floats, terms: Sequence[_Term]) -> None:
    """Scales all terms' points at once, and takes them from a term that adds nothing to the others.

    Fitted one at a time, near copies of a feature would keep a share of its points for thousands of rounds.
    """
    if len(terms) < 2:
        return
    shapes = np.array([term.by_row() for term in terms])
    weighted = shapes * (weights / weights.sum())
    # Not `@`: its threads wait for each other, which on a busy machine takes ten times as long as the sums do.
    products, wanted = np.einsum("ir,jr->ij", weighted, shapes), np.einsum("ir,r->i", weighted, score)
    products += np.diag(1e-9 * products.diagonal() + 1e-30)
    least = max(constants.FEATURE_GAIN * _variance(left, weights) / weights.sum(), constants.LEAST_OWN_PART)
    kept, scales = np.arange(len(terms)), np.zeros(len(terms))
    while len(kept):
        inverse = np.linalg.inv(products[np.ix_(kept, kept)])
        best = inverse @ wanted[kept]
        own_parts = np.square(best) / inverse.diagonal()
        if own_parts.min() >= least:
            scales[kept] = best
            break
        kept = np.delete(kept, np.flatnonzero(own_parts <= own_parts.min() + 1e-7)[-1])  # Of copies, the first stays.
    for term, scale in zip(terms, scales, strict=True):
        term.points = term.points * scale
    left[:] = (score - np.einsum("i,ir->r", scales, shapes)) * weights


def _variance(left: Floats, weights: Floats) -> float:
    return float(np.einsum("i,i", left, left / weights) / weights.sum())


class _Term:
    """One feature's points. Its places are joined into groups of enough rows, so that no points are one customer's."""

    def __init__(self, name: str, placed: Placed, rows: NDArray[np.intp], weights: Floats) -> None:
        places = placed.places.take(rows)
        self.name = name
        self.group_of, self._ordered, count = _groups(np.bincount(places, minlength=placed.size), placed.ordered)
        self._groups = self.group_of.astype(np.uint16).take(places)
        self._weights = np.maximum(np.bincount(self._groups, weights, count + 1), 1e-300)
        self.points = np.zeros(count + 1)

    def by_row(self) -> Floats:
        return self.points.take(self._groups)

    def strength(self, left: Floats) -> float:
        return float((np.square(self._sums(left)) / self._weights).sum())

    def follows(self, score: Floats, by_score: NDArray[np.intp]) -> bool:
        """Whether its groups cut the scores into stretches. An input that outweighs the others leaves gaps instead."""
        rows = by_score[:: max(len(by_score) // 4000, 1)]
        groups = self._groups.take(rows)
        ends = np.flatnonzero(np.diff(groups))
        if len(ends) >= np.count_nonzero(np.bincount(groups)):
            return False
        values = np.unique(score[rows])
        last = values.searchsorted(score[rows[ends]])
        below, low, high, above = (values.take(last + step, mode="clip") for step in (-_BESIDE, 0, 1, 1 + _BESIDE))
        return len(values) <= 2 * _BESIDE or not (high - low > (low - below) + (above - high)).all()

    def fit(self, left: Floats, weights: Floats, noise: float) -> None:
        """Takes the points that best fit what the other terms leave, and updates `left`."""
        points = self._best(self._sums(left) + self.points * self._weights, noise)
        if points.any() or self.points.any():
            left -= (points - self.points).take(self._groups) * weights
            self.points = points

    def drop_if_by_luck(self, left: Floats, weights: Floats) -> None:
        """Forgets points that rest on a few extreme scores. A feature that drifted onto them would get the blame."""
        if self.points.any():
            own = self.by_row()
            support = own * (left + own * weights)
            if support.sum() < constants.LEAST_SUPPORT * math.sqrt(np.square(support).sum()):
                left += own * weights
                self.points = np.zeros(len(self.points))

    def is_substantial(self) -> bool:
        """Whether its points move many rows a little, or a few rows far."""
        spread = _spread(self.points, self._weights)
        return bool(spread > constants.INPUT_SPREAD or np.ptp(self.points) > constants.INPUT_RANGE)

    def _sums(self, left: Floats) -> Floats:
        return np.asarray(np.bincount(self._groups, left, len(self.points)), float)

    def _best(self, sums: Floats, noise: float) -> Floats:
        """Each group's mean, or all zeros if noise could explain them. Cells differ only where a step is clear."""
        ordered, weights = self._ordered, self._weights
        points = sums / weights
        gains = [sums[ordered:-1] * points[ordered:-1]]
        if ordered:
            points[:ordered], step_gains = _with_clear_steps(
                sums[:ordered], weights[:ordered], constants.STEP_GAIN * noise
            )
            gains.append(step_gains)
        points[-1] = 0
        return (
            points if np.concatenate(gains).max(initial=0) > constants.FEATURE_GAIN * noise else np.zeros(len(points))
        )


def _groups(rows: NDArray[np.intp], ordered: int) -> tuple[NDArray[np.intp], int, int]:
    """Each place's group, how many groups hold cells, and how many there are. One more has the rare places."""
    of_cells, count, held = [], 0, 0
    for cell_rows in rows[:ordered].tolist():
        of_cells.append(count)
        if (held := held + cell_rows) >= FEWEST_ROWS:
            count, held = count + 1, 0
    is_common = rows[ordered:] >= FEWEST_ROWS
    group_of = np.r_[np.minimum(of_cells, count - 1), np.where(is_common, count + is_common.cumsum() - 1, -1)]
    total = count + int(is_common.sum())
    return np.where(group_of < 0, total, group_of).astype(np.intp), count, total


def _with_clear_steps(sums: Floats, weights: Floats, least_gain: float) -> tuple[Floats, Floats]:
    """Means of groups in order, and the squared error that each step between them would save.

    The groups are halved again and again. Two halves get different means only if that saves `least_gain`.
    """
    start, middle, stop = _halvings(len(sums))
    running, running_weights = np.append(0, sums.cumsum()), np.append(0, weights.cumsum())
    lower, upper = (
        np.maximum(running_weights[b] - running_weights[a], 1e-12) for a, b in ((start, middle), (middle, stop))
    )
    steps = (running[stop] - running[middle]) / upper - (running[middle] - running[start]) / lower
    gains = np.square(steps) * lower * upper / (lower + upper)
    steps[gains <= least_gain] = 0
    lower_part = lower / (lower + upper)
    jumps = np.concatenate([steps * (lower_part - 1), steps, -steps * lower_part])
    means = np.bincount(np.concatenate([start, middle, stop]), jumps, len(sums) + 1).cumsum()[:-1]
    return means + running[-1] / running_weights[-1], gains


@cache
def _halvings(count: int) -> NDArray[np.intp]:
    """The start, middle and end of the whole range, of its halves, of theirs, and so on."""
    ranges, found = [(0, count)], []
    for start, stop in ranges:
        if stop - start > 1:
            found.append((start, middle := (start + stop) // 2, stop))
            ranges += [(start, middle), (middle, stop)]
    return np.array(found, np.intp).reshape(-1, 3).T
