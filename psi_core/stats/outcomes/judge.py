"""Whether a model still works: a matured period's counts by outcome, judged against the baseline's."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats import constants
from psi_core.stats.outcomes.counts import OutcomeCounts, ScoreCounts
from psi_core.stats.outcomes.measures import Estimate, expected_rate, gini, information_value, ks
from psi_core.stats.outcomes.results import Band, InformationValue, Performance
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import Finding, Status, with_echoes
from psi_core.stats.rules.outcomes import missing_outcomes, performance_finding
from psi_core.stats.settings import Method, OutcomeMethod, Thresholds

_NORMAL = NormalDist()
_REACH = _NORMAL.inv_cdf(0.975)
"""An interval reaches this many standard errors either way."""
WORST_FIRST = (Status.CRITICAL, Status.WARNING, Status.INCONCLUSIVE, Status.NO_DATA, Status.STABLE)


@dataclass(frozen=True)
class OutcomeVerdict:
    results: tuple[Performance, ...] = ()
    """For all rows and then by segment, the first score first."""
    information: tuple[InformationValue, ...] = ()
    """The strongest feature first."""
    findings: tuple[Finding, ...] = ()


def judge_outcomes(
    baseline: OutcomeCounts | None, period: OutcomeCounts, method: Method, *, has_matured: bool = True
) -> OutcomeVerdict:
    assert method.outcome
    segments = sorted(period.with_outcome)
    results = []
    for segment in segments:
        budget = constants.SEGMENT_BUDGET / (len(segments) - 1) if segment else constants.SCORE_BUDGET
        alpha = budget / len(period.scales) / 2 if method.noise_check else 1.0  # Half each for ranking and level.
        results += [
            _ScoreJudge(baseline, period, score, segment, method.outcome, alpha).result() for score in period.scales
        ]
    found = [performance_finding(result) for result in results if method.column(result.score).alert]
    found += [missing_outcomes(period)] if found and has_matured else []
    return OutcomeVerdict(tuple(results), _information(baseline, period), tuple(with_echoes([*filter(None, found)])))


@dataclass(frozen=True)
class _ScoreJudge:
    """One score in one segment."""

    baseline: OutcomeCounts | None
    period: OutcomeCounts
    score: str
    segment: str
    settings: OutcomeMethod
    alpha: float

    def result(self) -> Performance:
        known, unknown = self.period.with_outcome[self.segment], self.period.without_outcome[self.segment]
        status = Status.INCONCLUSIVE if known else Status.NO_DATA
        result = Performance(self.score, self.segment, status, status, status, known, unknown)
        before = self.baseline.score(self.score, self.segment) if self.baseline else None
        if self.baseline and before:
            result = replace(result, stand_in=self.baseline.stands_in_from)
            result = replace(result, baseline_rate=before.rate, baseline_predicted_rate=self._predicted(before))
        if before and before.events.cells:
            result = replace(result, baseline_gini=self._gini(before).value, baseline_ks=ks(before).value)
        if not (now := self.period.score(self.score, self.segment)):
            return result
        rows, events = round(now.rows), round(now.events.rows)
        result = replace(result, rows=rows, events=events, actual_rate=now.rate, predicted_rate=self._predicted(now))
        if not now.events.cells:
            return result
        result = self._measured(result, before, now)
        if not _has_enough(now):
            return result
        result = self._with_level(result, before, now)
        if before and _has_enough(before):
            result = self._with_ranking(result, self._gini(before), self._gini(now))
        return replace(result, status=min(result.ranking, result.level, key=WORST_FIRST.index))

    @property
    def _direction(self) -> int:
        """1 if events have the higher scores, and -1 if the lower. The baseline decides, if it has outcomes."""
        sides = (counts.score(self.score) for counts in (self.baseline, self.period) if counts)
        return next((1 if gini(side).value >= 0 else -1 for side in sides if side and side.events.cells), 1)

    def _gini(self, counts: ScoreCounts) -> Estimate:
        value, error = gini(counts)
        return Estimate(value * self._direction, error)

    def _predicted(self, counts: ScoreCounts) -> float | None:
        """A probability that falls as events rise is that of a non-event."""
        if counts.mean is None or not (self.settings.probability and self.period.scales[self.score].is_within_one):
            return None
        return min(max(counts.mean if self._direction > 0 else 1 - counts.mean, 0.0), 1.0)

    def _measured(self, result: Performance, before: ScoreCounts | None, now: ScoreCounts) -> Performance:
        ranked, apart = self._gini(now), ks(now)
        labels = self.period.scales[self.score].bands
        has_same_bands = (
            self.baseline and before and before.events.bins and self.baseline.scales[self.score].bands == labels
        )
        past = _band_rates(before) if before and has_same_bands else [None] * len(labels)
        bands = (
            Band(label, round(events + others), rate, baseline_rate)
            for label, events, others, rate, baseline_rate in zip(
                labels, now.events.bins, now.non_events.bins, _band_rates(now), past, strict=False
            )
        )
        return replace(
            result,
            gini=ranked.value,
            gini_low=max(ranked.value - _REACH * ranked.error, -1.0),
            gini_high=min(ranked.value + _REACH * ranked.error, 1.0),
            ks=apart.value,
            ks_low=max(apart.value - _REACH * apart.error, 0.0),
            ks_high=min(apart.value + _REACH * apart.error, 1.0),
            bands=tuple(band for band in bands if band.rows or band.baseline_rate is not None),
        )

    def _with_ranking(self, result: Performance, before: Estimate, now: Estimate) -> Performance:
        if before.value <= _REACH * before.error:  # A score that never ranked has nothing to lose.
            return result
        fall = round(1 - now.value / before.value, constants.DIGITS)
        p_value = _NORMAL.cdf((now.value - before.value) / (math.hypot(now.error, before.error) or 1e-12))
        status, threshold = self._status(fall, self.settings.gini, p_value)
        return replace(result, ranking=status, gini_fall=fall, gini_threshold=threshold, ranking_p_value=p_value)

    def _with_level(self, result: Performance, before: ScoreCounts | None, now: ScoreCounts) -> Performance:
        """The rate has moved only if neither the baseline's rates nor a probability's own value foresaw it."""
        foreseen = [] if result.predicted_rate is None else [Estimate(result.predicted_rate, 0.0)]
        # A period that stands in may itself be off, so it cannot excuse a probability.
        if self.baseline and before and _has_enough(before) and not (foreseen and self.baseline.stands_in_from):
            foreseen.append(expected_rate(self.baseline, self.period, self.score, self.segment))
        if not foreseen:
            return result
        actual, floor = now.events.rows / now.rows, 0.5 / now.rows
        rate, error = min(foreseen, key=lambda estimate: abs(estimate.value - actual))
        rate = min(max(rate, floor), 1 - floor)
        # On the scale of log odds, where a small rate's error is nearly symmetric.
        distance = abs(math.log(actual / (1 - actual) * (1 - rate) / rate))
        spread = math.sqrt(1 / now.events.rows + 1 / now.non_events.rows + (error / (rate * (1 - rate))) ** 2)
        factor, p_value = round(math.exp(distance), constants.DIGITS), 2 * _NORMAL.cdf(-distance / spread)
        status, threshold = self._status(factor, self.settings.odds, p_value)
        return replace(
            result,
            level=status,
            expected_rate=rate,
            odds_factor=factor,
            odds_threshold=threshold,
            level_p_value=p_value,
        )

    def _status(self, value: float, thresholds: Thresholds, p_value: float) -> tuple[Status, float]:
        """The status, and the threshold that it goes by."""
        if value < thresholds.warning:
            return Status.STABLE, thresholds.warning
        if p_value > self.alpha:
            return Status.INCONCLUSIVE, thresholds.warning
        is_critical = value >= thresholds.critical
        return (Status.CRITICAL, thresholds.critical) if is_critical else (Status.WARNING, thresholds.warning)


def has_gini(counts: OutcomeCounts) -> bool:
    """Whether there are enough events in all rows to compare a score's ranking with."""
    return any(map(_has_enough, counts.scores.get(ALL_ROWS, {}).values()))


def _has_enough(counts: ScoreCounts) -> bool:
    return bool(counts.events.cells) and min(counts.events.rows, counts.non_events.rows) >= constants.MIN_EVENTS


def _band_rates(counts: ScoreCounts) -> list[float | None]:
    """A band of very few rows has no rate."""
    events, others = counts.events, counts.non_events
    return [
        some / (some + rest)
        if some * events.rows / events.weight + rest * others.rows / others.weight >= FEWEST_ROWS
        else None
        for some, rest in zip(events.bins, others.bins, strict=True)
    ]


def _information(baseline: OutcomeCounts | None, period: OutcomeCounts) -> tuple[InformationValue, ...]:
    if not period.with_outcome[ALL_ROWS]:
        return ()
    before = {name: information_value(*groups) for name, groups in (baseline.features if baseline else {}).items()}
    values = [
        InformationValue(name, before.get(name), information_value(*groups)) for name, groups in period.features.items()
    ]
    return tuple(sorted(values, key=lambda value: (-max(value.baseline or 0.0, value.current), value.feature)))
