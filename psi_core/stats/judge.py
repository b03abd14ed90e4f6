"""A profile against its baselines: every column's result, and the findings that follow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats import constants
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import Baseline, BaselineKind, alerting_baselines
from psi_core.stats.binning.bins import MISSING, OTHER, Bins, CategoricalBins, NumericBins
from psi_core.stats.measuring import measure_column
from psi_core.stats.noise import Alpha
from psi_core.stats.profile import ALL_ROWS, Counts, Profile, is_segment_of, is_small_segment
from psi_core.stats.reasons import Reason
from psi_core.stats.results import (
    ColumnResult,
    CutoffResult,
    Finding,
    ResultsByPlace,
    Status,
    Verdict,
    merged,
    with_echoes,
)
from psi_core.stats.rules import notes
from psi_core.stats.rules.columns import OF_ROLLING
from psi_core.stats.rules.matters import cause_of
from psi_core.stats.rules.period import NOTHING_COMPARED, RESPELT, column_fault
from psi_core.stats.rules.rule import ColumnFacts, ColumnRule, Found, History, SegmentFacts, SegmentRule, all_rules
from psi_core.stats.rules.volume import NO_ROWS
from psi_core.stats.scores.cutoffs import measure_cutoff, unmeasured
from psi_core.stats.scores.effects import score_move
from psi_core.stats.settings import AlertOn, Kind, Method, Role
from psi_core.stats.spellings import as_known, new_spellings, spellings_to_tell

_BUDGETS = {Role.SCORE: constants.SCORE_BUDGET, Role.FEATURE: constants.FEATURE_BUDGET}
_OF_A_MOVE = (AlertKind.DRIFT, AlertKind.CUTOFF)


@dataclass(frozen=True)
class Pairing:
    """A baseline, and a period's counts on that baseline's bins."""

    baseline: Baseline
    profile: Profile


def judge(
    pairings: Mapping[BaselineKind, Pairing],
    method: Method,
    quality: Sequence[Finding] = (),
    alert_on: AlertOn = AlertOn.DEVELOPMENT,
    history: History = (),
    start: date | None = None,
) -> Verdict:
    """Measures every column against each baseline, and applies the rules. `quality` is what the gate found.

    `start` is the first day of the period that is judged. Default: the day after `history`, which has no empty periods.
    """
    start = start or (history[-1][0].end if history else None)
    alerting = alerting_baselines(alert_on, has_rolling=BaselineKind.ROLLING in pairings)
    blocked = any(finding.blocking for finding in quality)
    development = pairings.get(BaselineKind.DEVELOPMENT)
    points_for = dict.fromkeys((BaselineKind.DEVELOPMENT, *alerting), development.baseline) if development else {}
    judges = {
        kind: _Judge(kind, pairing, method, len(alerting), blocked, points_for.get(kind))
        for kind, pairing in pairings.items()
    }
    results = {kind: judge.results() for kind, judge in judges.items()}
    found: dict[tuple[str, str, str], Finding] = {}
    for kind in alerting if not blocked else ():
        for finding in judges[kind].findings(results[kind], history, start):
            key = finding.column, finding.segment, finding.kind
            if key not in found or finding.severity.rank > found[key].severity.rank:
                found[key] = finding
    if not (found or quality) and _nothing_compared(results.get(alerting[0], {}), method):
        quality = [NOTHING_COMPARED.finding(Found())]
    return Verdict(
        tuple(result for by_place in results.values() for result in by_place.values()),
        merged([*quality, *with_echoes(list(found.values()))]),
    )


def _nothing_compared(results: ResultsByPlace, method: Method) -> bool:
    watched = [result for (segment, name), result in results.items() if not segment and method.column(name).alert]
    return bool(watched) and all(result.current_rows and result.status is Status.NO_DATA for result in watched)


def _without_private_names(baseline: Baseline, method: Method) -> Baseline:
    """Masks the private category names that a baseline from 0.1.0 may hold, so that no new result shows them."""
    if baseline.documented or method.defaults.fit.groups:
        return baseline
    masked = {
        name: bins.masked(name, counts)
        for name, bins in baseline.binning.columns.items()
        if isinstance(bins, CategoricalBins)
        and not (bins.screened or method.is_named(name))
        and (counts := baseline.profile.column(name))
    }
    return replace(baseline, binning=replace(baseline.binning, columns={**baseline.binning.columns, **masked}))


class _Judge:
    def __init__(
        self,
        kind: BaselineKind,
        pairing: Pairing,
        method: Method,
        baselines: int,
        blocked: bool,
        development: Baseline | None,
    ) -> None:
        """`development` has the points of the features. Without it, no effects are worked out."""
        self._kind, self._method, self._blocked, self._development = kind, method, blocked, development
        self._baseline, binning = _without_private_names(pairing.baseline, method), pairing.baseline.binning
        profile = pairing.profile.private(binning.segments, binning.known_segments)
        self._spellings = new_spellings(self._baseline, profile)
        self._profile = as_known(self._baseline, profile, self._spellings)
        order = {name: place for place, name in enumerate(method.scores)}
        # A baseline that was fitted before the outcome was named may have it as a feature.
        judged = (name for name in binning.columns if not method.is_outcome(name))
        names = sorted(judged, key=lambda name: order.get(name, len(order)))
        self._segments = sorted({*self._baseline.profile.rows, *self._profile.rows} - {ALL_ROWS})
        self._places = [(ALL_ROWS, name) for name in names] + [
            (segment, name) for segment in self._segments for name in names if not is_segment_of(segment, name)
        ]
        # A cut-off takes a share of the budget, as one more column would.
        on_cutoffs = [cutoff.score for cutoff in method.cutoffs.values()]
        tests = {role: sum(method.role(name) is role for name in (*names, *on_cutoffs)) for role in Role}
        in_segments = len(self._places) - len(names) + len(self._segments) * len(on_cutoffs)
        self._alphas = {role: self._alpha(_BUDGETS[role] / baselines, tests[role]) for role in Role}
        self._segment_alpha = self._alpha(constants.SEGMENT_BUDGET / baselines, in_segments)

    def _alpha(self, budget: float, columns: int) -> Alpha:
        each = budget / max(columns, 1)
        return Alpha(each * constants.PSI_PART, each * constants.RATE_PART, self._method.noise_check)

    def _alpha_for(self, segment: str, role: Role) -> Alpha:
        return self._alphas[role] if segment == ALL_ROWS else self._segment_alpha

    def results(self) -> ResultsByPlace:
        results = {place: self._result(*place) for place in self._places}
        by_segment: dict[str, list[ColumnResult]] = {}
        for result in results.values():
            result.cutoffs = tuple(self._cutoffs(result)) if self._method.cutoffs else ()
            by_segment.setdefault(result.segment, []).append(result)
        if self._development:
            for of_segment in by_segment.values():
                self._add_effects(of_segment, self._development)
        return results

    def _cutoffs(self, column: ColumnResult) -> Iterator[CutoffResult]:
        baseline, place = self._baseline, (column.name, column.segment)
        for name, cutoff in self._method.cutoffs.items():
            if cutoff.score == column.name and isinstance(bins := baseline.binning.columns[column.name], NumericBins):
                result = unmeasured(name, cutoff, column)
                before, now = baseline.exact.column(*place), self._profile.column(*place)
                if before and now and column.bins:
                    alpha = self._alpha_for(column.segment, column.role)
                    result = measure_cutoff(result, cutoff, bins, before, now, alpha, baseline.unit)
                yield result

    def _add_effects(self, of_segment: Sequence[ColumnResult], development: Baseline) -> None:
        features = [result for result in of_segment if result.role is Role.FEATURE]
        # A scorecard's documentation may give points and leave out the score.
        effects = {feature.name: feature.points_shift for feature in features if feature.points_shift is not None}
        for score in of_segment:
            if score.role is Role.SCORE and score.kind is Kind.NUMERIC and score.bins:
                is_first, earlier = score.name == self._method.scores[0], self._baseline.exact
                score.score_move = score_move(score, features, development, earlier, self._profile, is_first=is_first)
                effects |= score.score_move.effects if is_first else {}
        for feature in features if self._kind is BaselineKind.DEVELOPMENT else ():
            feature.score_effect = effects.get(feature.name)

    def _result(self, segment: str, name: str) -> ColumnResult:
        bins, settings = self._baseline.binning.columns[name], self._method.column(name)
        result = ColumnResult(
            name=name,
            segment=segment,
            baseline=self._kind,
            role=self._method.role(name),
            kind=bins.kind,
            status=Status.NO_DATA,
            baseline_rows=self._baseline.profile.rows.get(segment, 0),
            current_rows=self._profile.rows.get(segment, 0),
            psi_limits=settings.psi_thresholds(bins.nominal),
            missing_limits=settings.missing_thresholds(),
            smoothing=settings.smoothing,
            missing=settings.missing,
        )
        before, now = self._baseline.profile.column(name, segment), self._profile.column(name, segment)
        if not result.current_rows:
            result.note = NO_ROWS()
        elif fault := notes.BLOCKED() if self._blocked else column_fault(self._profile, name):
            result.status, result.missing_status, result.note = Status.ERROR, Status.ERROR, fault
        elif result.baseline_rows and is_small_segment(segment, min(result.baseline_rows, result.current_rows)):
            result.status = result.missing_status = Status.INCONCLUSIVE
            result.note = notes.SMALL_SEGMENT(minimum=FEWEST_ROWS)
        elif before is None or now is None:
            result.note = notes.NO_BASELINE_ROWS()
        else:
            documented = (self._development or self._baseline).points.get(name, {})
            points = points_by_label(bins, settings.points) if settings.points else documented
            exact = self._baseline.exact.column(name, segment)
            measure_column(result, bins, before, now, self._alpha_for(segment, result.role), points, exact)
            whole = self._baseline.profile.counts[ALL_ROWS][name]
            if result.status is Status.STABLE and (why := _blind_spot(bins, before, whole)):
                result.status, result.note = Status.INCONCLUSIVE, why
        return result

    def findings(self, results: ResultsByPlace, history: History, start: date | None) -> list[Finding]:
        baseline, profile, column_rules = self._baseline, self._profile, all_rules(ColumnRule)
        found: list[Finding] = []
        for (segment, name), result in results.items():
            before, now = baseline.profile.column(name, segment), profile.column(name, segment)
            if before and now and result.missing_rate_current is not None and self._method.column(name).alert:
                bins, alpha = baseline.binning.columns[name], self._alpha_for(segment, result.role)
                past = self._past(name, bins, history) if segment == ALL_ROWS else {}
                facts = ColumnFacts(result, bins, before, now, alpha, baseline, profile, results, past, start)
                found += _column_findings(column_rules, facts)
        for column in baseline.binning.segments:
            sides = SegmentFacts(column, baseline.profile, profile, self._segment_alpha)
            found += merged(rule.finding(answer) for rule in all_rules(SegmentRule) for answer in rule.test(sides))
        counted = spellings_to_tell(baseline, profile)
        for name in counted | self._spellings:
            spellings = counted.get(name, {}) | self._spellings.get(name, {})
            first, *more = ({"known": known, "new": new} for new, known in list(spellings.items())[:3])
            respelt = Found(
                first, details=[RESPELT(**pair) for pair in more], column=name, role=self._method.role(name)
            )
            found += [RESPELT.finding(respelt)] if self._method.column(name).alert else []
        return list(merged(found))

    def _past(self, name: str, bins: Bins, history: History) -> dict[date, Counts]:
        past = {period.start: counts for period, profile in history if (counts := profile.column(name))}
        if self._kind is BaselineKind.DEVELOPMENT:
            return past
        if isinstance(bins, NumericBins):
            cuts = (*bins.cuts, *(bins.extent or ()))
            past = {start: counts for start, counts in past.items() if counts.cells and counts.cells.has_cuts(cuts)}
        return {start: bins.view(counts) for start, counts in past.items()}


def _column_findings(rules: Sequence[ColumnRule], facts: ColumnFacts) -> Iterator[Finding]:
    result = facts.result
    rules = rules if result.segment == ALL_ROWS else [rule for rule in rules if rule.in_segments]
    for finding in merged(rule.finding(found) for rule in rules for found in rule.test(facts)):
        must_say_so = result.baseline is BaselineKind.ROLLING and not finding.is_of_rolling
        reasons = (*finding.reasons, OF_ROLLING()) if must_say_so else finding.reasons
        if finding.kind in _OF_A_MOVE:
            reasons = (*reasons, *cause_of(result.score_move))
        yield replace(finding, reasons=reasons, column=result.name, segment=result.segment, role=result.role)


def _blind_spot(bins: Bins, segment: Counts, whole: Counts) -> Reason | None:
    """Why a shift could hide inside one of the baseline's bins, if it could."""
    if isinstance(bins, NumericBins):
        return notes.ONE_BIN() if bins.hides_spread(whole) else None
    return notes.MOSTLY_OTHER() if segment.bins[-1] > constants.MOSTLY_OTHER * sum(segment.bins) else None


def points_by_label(bins: Bins, points: Sequence[float] | Mapping[str, float]) -> Mapping[str, float]:
    """Points by label. A list follows the bins' order, and may go on to the missing bin."""
    if isinstance(points, Mapping):
        named = {"missing": MISSING, "other": OTHER}
        return {label if label in bins.labels else named.get(label, label): value for label, value in points.items()}
    return dict(zip((*bins.labels, MISSING), points, strict=False))
