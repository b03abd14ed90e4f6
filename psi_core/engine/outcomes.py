"""Counting a snapshot by outcome, with any engine. To an engine, the outcome is one more way to split the rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from psi_core.columns.times import TimeColumn
from psi_core.engine.by_period import count_by_period
from psi_core.engine.counting import count_in_full
from psi_core.engine.local import needed_columns
from psi_core.engine.weights import weigh
from psi_core.errors import ColumnError, InputError, no_such_column
from psi_core.periods import Period
from psi_core.privacy import FEWEST_ROWS
from psi_core.sources.base import Snapshot, match_columns
from psi_core.stats.baseline import WEIGHTED_ROW, Baseline
from psi_core.stats.binning.bins import Binning, NumericBins
from psi_core.stats.cells import is_single_value
from psi_core.stats.outcomes.counts import Group, OutcomeCounts, RowOutcome, Scale, ScoreCounts
from psi_core.stats.outcomes.measures import hides_order
from psi_core.stats.profile import ALL_ROWS, Counts, Profile, sum_of
from psi_core.stats.rolling import counting_bins
from psi_core.stats.settings import Method

_KNOWN = (RowOutcome.EVENT, RowOutcome.NON_EVENT)
_RECOUNTS, _PIECES = 3, 12
"""How often crowded cells are cut again, and into how many pieces."""
_SMALL = 10.0 ** -np.arange(1, 12, 0.25)
_NEAR_ENDS = np.concatenate([_SMALL, 1 - _SMALL])
"""More cuts for a crowded cell. Equal pieces would not part probabilities that have run to 0 or 1."""


class _Sample(NamedTuple):
    """Counts by outcome and segment."""

    profile: Profile
    size: Callable[[Sequence[str]], float] | None = None
    """With weights, the effective size of some of the profile's segments together."""


def count_outcomes(snapshot: Snapshot, baseline: Baseline, method: Method, weight: str | None = None) -> OutcomeCounts:
    """Counts on the baseline's bins. The snapshot needs the outcome and a score, and may lack any other column."""
    binning = _binning(snapshot, baseline, method)
    if weight:
        return _kept(_weighted(snapshot, binning, weight), binning, method)
    return _counted_finely(lambda bins: dict(enumerate(count_in_full(snapshot, [bins]))), binning, method)[0]


def count_outcomes_by_period(
    snapshot: Snapshot, baseline: Baseline, method: Method, time: TimeColumn
) -> dict[Period, OutcomeCounts]:
    binning = _binning(snapshot, baseline, method)
    return _counted_finely(lambda bins: count_by_period(snapshot, bins, time)[0], binning, method)


def baseline_outcomes(snapshot: Snapshot, baseline: Baseline, method: Method) -> OutcomeCounts | None:
    """Counts the baseline's own rows by outcome, if any of them has one."""
    if not has_outcomes(snapshot, method):
        return None
    counts = count_outcomes(snapshot, baseline, method, method.weight)
    return counts if counts.with_outcome[ALL_ROWS] else None


def has_outcomes(snapshot: Snapshot, method: Method) -> bool:
    assert method.outcome
    needed = {method.outcome.column, *filter(None, [method.weight])}
    try:
        return match_columns(snapshot.columns(), needed).keys() == needed
    except InputError:  # Its data is gone.
        return False


def _counted_finely[Key](
    count: Callable[[Binning], Mapping[Key, Profile]], binning: Binning, method: Method
) -> dict[Key, OutcomeCounts]:
    for recounts_left in reversed(range(_RECOUNTS + 1)):
        profiles = count(binning)
        if not (recounts_left and (finer := _finer_bins(sum_of(profiles.values()), binning, _scores(binning, method)))):
            break
        binning = replace(binning, columns={**binning.columns, **finer})
    return {key: _kept(_Sample(profile), binning, method) for key, profile in profiles.items()}


def _scores(binning: Binning, method: Method) -> list[str]:
    return [name for name in method.scores if isinstance(binning.columns.get(name), NumericBins)]


def _binning(snapshot: Snapshot, baseline: Baseline, method: Method) -> Binning:
    assert method.outcome
    binning, outcome = counting_bins(baseline, method), method.outcome.column
    if not (scores := _scores(binning, method)):
        raise ColumnError(outcome, f'outcome "{outcome}" needs a numeric column under `scores`.')
    if available := snapshot.columns():
        held = match_columns(available, [outcome, *scores])
        if outcome not in held or len(held) == 1:
            raise no_such_column(outcome if outcome not in held else scores[0], snapshot.label, available)
        absent = set(scores) - held.keys()
        binning = replace(binning, columns={name: bins for name, bins in binning.columns.items() if name not in absent})
    columns = {
        name: replace(bins, is_summed=True) if name in scores and isinstance(bins, NumericBins) else bins
        for name, bins in binning.columns.items()
    }
    return replace(binning, columns=columns, outcome=outcome)


def _finer_bins(profile: Profile, binning: Binning, scores: Sequence[str]) -> dict[str, NumericBins]:
    """More cuts for each score whose rows have moved to where its cells are wide, since a cell's rows count as ties."""
    finer = {}
    for name in scores:
        bins, sides = binning.columns[name], [profile.column(name, known.within(ALL_ROWS)) for known in _KNOWN]
        cells = [side.cells.rows for side in sides if side and side.cells and side.cells.rows.sum() >= FEWEST_ROWS]
        if not isinstance(bins, NumericBins) or len(cells) < len(sides) or not bins.grid:
            continue
        rows, cuts = cells[0] + cells[1], bins.grid_array
        reach = _PIECES * (cuts[-1] - cuts[0] or 1.0)
        lows, highs = np.r_[cuts[0] - reach, cuts], np.r_[cuts, cuts[-1] + reach]
        is_crowded = hides_order(*cells) & (rows >= FEWEST_ROWS) & ~is_single_value(lows, highs)
        more = np.linspace(lows[is_crowded], highs[is_crowded], _PIECES + 1)[1:-1].ravel()
        more = np.r_[more, _NEAR_ENDS[is_crowded[cuts.searchsorted(_NEAR_ENDS, "right")]]]
        if len(more := more[np.isfinite(more)]):
            finer[name] = replace(bins, fine_cuts=tuple(np.union1d(bins.fine_cuts, more).tolist()))
    return finer


def _weighted(snapshot: Snapshot, binning: Binning, column: str) -> _Sample:
    held = match_columns(snapshot.columns(), binning.columns)
    binning = replace(binning, columns={name: binning.columns[name] for name in held})
    weighted = weigh(snapshot.parts([*needed_columns([binning]), column]), column, binning, {})
    rows = {segment: number for segment, number in weighted.rows.items() if segment != ALL_ROWS}
    counts: dict[str, dict[str, Counts]] = {segment: {} for segment in rows}
    for name, tallies in weighted.tallies.items():
        for segment in rows:
            if units := round(tallies[segment].by_place.sum() / weighted.largest * WEIGHTED_ROW):
                counts[segment][name] = tallies[segment].counts(units, binning.columns[name], Counts(()))
    return _Sample(Profile(rows, counts), weighted.effective_size)


def _kept(sample: _Sample, binning: Binning, method: Method) -> OutcomeCounts:
    """What may be stored. Fewer than ten events, or non-events, are not put in bins, as they could be recognised."""
    profile, segments = sample.profile, _named_segments(sample.profile, binning)
    scores = _scores(binning, method)

    def names_of(segment: str, outcome: RowOutcome) -> list[str]:
        return [name for member in segments[segment] if (name := outcome.within(member)) in profile.rows]

    def rows_of(segment: str, *outcomes: RowOutcome) -> int:
        return sum(profile.rows[name] for outcome in outcomes for name in names_of(segment, outcome))

    def side(column: str, segment: str, outcome: RowOutcome) -> tuple[Group, float | None]:
        names = names_of(segment, outcome)
        if not (found := [counts for name in names if (counts := profile.column(column, name))]):
            return Group(), 0.0
        counts = reduce(add, found)
        cells = counts.cells.rows.tolist() if counts.cells and column in scores else []
        weight = sum(cells) if column in scores else counts.rows
        rows = sample.size(names) * weight / counts.rows if sample.size else weight
        return Group(weight, rows, counts.with_missing, tuple(cells)), counts.total if weight else 0.0

    def score_counts(score: str, segment: str) -> ScoreCounts | None:
        (events, first), (others, second) = (side(score, segment, outcome) for outcome in _KNOWN)
        if events.rows + others.rows < FEWEST_ROWS:
            return None
        mean = None if first is None or second is None else (first + second) / (events.weight + others.weight)
        if min(events.rows, others.rows) < FEWEST_ROWS:
            events, others = (Group(group.weight, group.rows) for group in (events, others))
        return ScoreCounts(events, others, mean and float(f"{mean:.6g}"))

    features = {
        name: (side(name, ALL_ROWS, RowOutcome.EVENT)[0], side(name, ALL_ROWS, RowOutcome.NON_EVENT)[0])
        for name in binning.columns
        if name not in method.scores
    }
    by_segment = {
        segment: {score: counts for score in scores if (counts := score_counts(score, segment))} for segment in segments
    }
    return OutcomeCounts(
        str(binning.outcome),
        {name: _scale(bins) for name in scores if isinstance(bins := binning.columns[name], NumericBins)},
        {segment: found for segment, found in by_segment.items() if found},
        {name: groups for name, groups in features.items() if min(group.rows for group in groups) >= FEWEST_ROWS},
        {segment: rows_of(segment, *_KNOWN) for segment in segments},
        {segment: rows_of(segment, RowOutcome.UNKNOWN) for segment in segments},
    )


def _named_segments(profile: Profile, binning: Binning) -> Mapping[str, list[str]]:
    """The segments under each name that may be shown."""
    rows = {ALL_ROWS: 0}
    for name, held in profile.rows.items():
        if name != ALL_ROWS:
            segment = RowOutcome.segment_of(name)
            rows[segment] = rows.get(segment, 0) + held
    members: dict[str, list[str]] = {}
    for segment, shown in sorted(Profile(rows).private_names(binning.segments, binning.known_segments).items()):
        members.setdefault(shown, []).append(segment)
    return members


def _scale(bins: NumericBins) -> Scale:
    low, high = bins.extent or (min(bins.edges, default=-1.0), max(bins.edges, default=2.0))
    return Scale(bins.grid, bins.labels, round(low, 3) >= 0 and round(high, 3) <= 1)
