"""Rules about one column: drift, missing values and values out of range."""

from collections.abc import Iterator
from functools import partial

from psi_core.privacy import rounded_range
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.binning.bins import OTHER, NumericBins
from psi_core.stats.binning.grid import near_range
from psi_core.stats.binning.rounding import show, tolerance
from psi_core.stats.constants import DIGITS, OUT_OF_RANGE_SHARE, SHARE_PART
from psi_core.stats.noise import rise_p_value
from psi_core.stats.profile import Counts
from psi_core.stats.reasons import Sentence
from psi_core.stats.results import Status
from psi_core.stats.rules import explain
from psi_core.stats.rules.rule import ColumnFacts, ColumnRule, Found, Recheck
from psi_core.stats.rules.shares import new_categories
from psi_core.wording import translatable

OF_ROLLING = Sentence("of_rolling", translatable("The baseline here is the rolling one."), of_rolling=True)
MISSING_DRIVEN = Sentence("missing_driven", translatable("PSI is {psi:.2f}, and under its threshold without them."))


def _drift(baseline: BaselineKind, facts: ColumnFacts) -> Iterator[Found]:
    result = facts.result
    if result.baseline is baseline and (severity := result.drift_severity):
        new = [reason for reason, _ in new_categories(facts)]
        said = {reason.figures["value"] for reason in new} | ({OTHER} if new else set())
        moves = [move for move in explain.moves(result, facts.bins) if move.figures.get("label") not in said]
        details = [
            *new,
            *moves[:1],
            *explain.pace(facts),
            *moves[1:],
            *explain.by_segment(facts),
            *explain.caveats(result),
        ]
        threshold = getattr(result.psi_limits, severity)
        yield Found({"psi": result.psi or 0.0, "limit": threshold}, result.psi, threshold, severity, details)


_drift_rule = partial(
    ColumnRule,
    kind=AlertKind.DRIFT,
    in_segments=True,
    is_clear=Recheck.is_stable,
    is_watched=Recheck.is_compared,
    is_cause=False,
)
DRIFT = _drift_rule(
    "psi", translatable("PSI {psi:.2f} (threshold {limit:g})."), test=partial(_drift, BaselineKind.DEVELOPMENT)
)
ROLLING_DRIFT = _drift_rule(
    "psi_rolling",
    translatable("PSI {psi:.2f} against the rolling baseline (threshold {limit:g})."),
    test=partial(_drift, BaselineKind.ROLLING),
    of_rolling=True,
)


def _missing_rate(facts: ColumnFacts) -> Iterator[Found]:
    result = facts.result
    if severity := result.missing_status.severity:
        before, now = result.missing_rate_baseline or 0.0, result.missing_rate_current or 0.0
        threshold = getattr(result.missing_limits, severity)
        figures = {"before": before, "now": now, "rows": result.current_rows, "limit": threshold}
        details = [MISSING_DRIVEN(psi=result.psi or 0.0)] if result.missing_driven else []
        yield Found(figures, abs(now - before), threshold, severity, details)


MISSING_RATE = ColumnRule(
    "missing_rate",
    translatable("Missing in {now:.1%} of rows, against {before:.1%} in the baseline."),
    kind=AlertKind.MISSING_RATE,
    test=_missing_rate,
    in_segments=True,
    is_clear=lambda recheck: {result.missing_status for result in recheck.results} == {Status.STABLE},
    is_watched=Recheck.is_compared,
    is_cause=False,
)


def _forbidden_missing(facts: ColumnFacts) -> Iterator[Found]:
    if (note := facts.result.note) and note.sentence is MISSING_FORBIDDEN:
        yield Found(note.figures)


MISSING_FORBIDDEN = ColumnRule(
    "missing_forbidden",
    translatable("{count:,} values are missing, and the column is set to missing: raise."),
    kind=AlertKind.QUALITY,
    severity=Severity.CRITICAL,
    test=_forbidden_missing,
)


def _far_outside(counts: Counts, low: float, high: float) -> int:
    """The rows outside the range, less those that the fine counts show to be just outside."""
    if not (counts.outside and counts.cells):
        return counts.outside
    cuts, rows = counts.cells.cuts, counts.cells.rows
    below, above = near_range((low, high), 1.5)  # The cuts at the margin are rounded.
    far = rows[: cuts.searchsorted(below) + 1].sum() + rows[cuts.searchsorted(above, "right") :].sum()
    return min(int(far), counts.outside)


def _out_of_range(facts: ColumnFacts) -> Iterator[Found]:
    bins, before, now = facts.bins, facts.before, facts.now
    if not (now.outside and isinstance(bins, NumericBins) and bins.extent) or facts.result.status is Status.ERROR:
        return
    known, outside = (_far_outside(counts, *bins.extent) for counts in (before, now))
    share = outside / now.rows
    if round(share - known / before.rows, DIGITS) < OUT_OF_RANGE_SHARE:
        return
    # The baseline's own extremes define the range; counting one of them as outside makes the test exact.
    if facts.alpha.passes_rate(rise_p_value(min(known + 1, before.rows), before.rows, outside, now.rows) / SHARE_PART):
        # Without its tolerance, an end that is round already stays as it is.
        start, end = bins.extent
        ends = round(start + 2 * tolerance(start), 8), round(end - 2 * tolerance(end), 8)
        low, high = map(show, rounded_range(*ends))
        yield Found({"share": share, "rows": now.rows, "low": low, "high": high}, share, OUT_OF_RANGE_SHARE)


def _is_in_range(recheck: Recheck) -> bool:
    """A share over the threshold that chance could explain raises no alert, and clears none."""
    counted = recheck.later.counts(recheck.finding.column)
    low, high = (float(recheck.reason.figures[end]) for end in ("low", "high"))
    return bool(counted) and all(
        sum(counts.bins) >= recheck.rows_needed and _far_outside(counts, low, high) < OUT_OF_RANGE_SHARE * counts.rows
        for counts in counted
    )


OUT_OF_RANGE = ColumnRule(
    "out_of_range",
    translatable("{share:.1%} of rows lie outside the baseline's range (lowest {low}, highest {high})."),
    kind=AlertKind.QUALITY,
    test=_out_of_range,
    is_clear=_is_in_range,
)
