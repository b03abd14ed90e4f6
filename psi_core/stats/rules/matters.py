"""Whether a score's move matters, and why it moved: the rule about cut-offs, and the sentences about effects."""

from collections.abc import Iterator, Sequence

from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.binning.rounding import plain
from psi_core.stats.reasons import Figure, Reason, Sentence
from psi_core.stats.results import CutoffResult, ScoreMove, Status
from psi_core.stats.rules.rule import ColumnFacts, ColumnRule, Found, Recheck
from psi_core.wording import translatable

APPROXIMATE_BASELINE = Sentence(
    "approximate_baseline",
    translatable("The baseline's rate is approximate: its rows were not counted on this cut-off."),
)
APPROXIMATE_PERIOD = Sentence(
    "approximate_period", translatable("The current rate is approximate: its rows were not counted on this cut-off.")
)
HOW_TO_JUDGE = Sentence(
    "how_to_judge",
    translatable(
        "So only a large move can be seen. To judge every move, run psi baseline refit on the baseline's rows, "
        "or set baseline.alert_on to both, which also compares with recent periods."
    ),
)
MODEL_CHANGED = Sentence(
    "model_changed",
    translatable("The score moved while its features did not: the model or its scoring may have changed."),
)
MAIN_CAUSE = Sentence(
    "main_cause", translatable("The mean moved by {change:+.3g}, and {column} has the largest effect: {effect:+.3g}.")
)
ESTIMATED_CAUSE = Sentence(
    "estimated_cause",
    translatable("The mean moved by {change:+.3g}, and {column} has the largest effect: an estimated {effect:+.3g}."),
)
UNEXPLAINED = Sentence(
    "unexplained", translatable("The mean moved by {change:+.3g}, and its features do not show why.")
)


def cause_of(move: ScoreMove | None) -> list[Reason]:
    """Why a score moved, if that can be told."""
    if move and move.model_may_have_changed:
        return [MODEL_CHANGED()]
    if not (move and move.notable and move.change):
        return []
    if move.is_poorly_explained:
        return [UNEXPLAINED(change=move.change)]
    column, effect = next(iter(move.notable.items()))
    return [(ESTIMATED_CAUSE if move.is_estimate else MAIN_CAUSE)(change=move.change, column=column, effect=effect)]


def approximations(cutoff: CutoffResult) -> list[Reason]:
    sides = {APPROXIMATE_BASELINE: cutoff.baseline_is_approximate, APPROXIMATE_PERIOD: cutoff.current_is_approximate}
    sides[HOW_TO_JUDGE] = cutoff.baseline_is_approximate and cutoff.status is Status.INCONCLUSIVE
    return [sentence() for sentence, applies in sides.items() if applies]


def _cutoffs(facts: ColumnFacts) -> Iterator[Found]:
    for cutoff in facts.result.cutoffs:
        if severity := cutoff.status.severity:
            rates = {"before": cutoff.baseline_rate or 0.0, "now": cutoff.current_rate or 0.0}
            rows = {"rows": cutoff.current_rows, "change": cutoff.rows_change or 0}
            threshold = getattr(cutoff.thresholds, severity)
            figures: dict[str, Figure] = {
                "name": cutoff.name,
                "condition": cutoff.condition,
                **rates,
                **rows,
                "limit": threshold,
            }
            figures["percent_before"], figures["percent_now"] = _percents(*rates.values())
            yield Found(figures, cutoff.odds_factor, threshold, severity, approximations(cutoff))


def _percents(*rates: float) -> list[str]:
    """With two significant digits, or as many more as keep them apart, and short of 100."""
    for digits in range(2, 9):
        shown = [plain(100 * rate, digits) for rate in rates]
        if len({*shown, "100"}) == len({*rates, 1.0}):
            break
    return shown


def _later(recheck: Recheck) -> Sequence[CutoffResult]:
    found = recheck.later.cutoffs(recheck.finding.segment, recheck.finding.column)
    return [cutoff for cutoff in found if cutoff.name == recheck.reason.figures["name"]]


def _is_back(recheck: Recheck) -> bool:
    """A rate inside a wide bin is never `stable`. It is back when no move is seen and the score itself is stable."""
    is_score_stable = {result.status for result in recheck.results} == {Status.STABLE}
    return all(
        cutoff.status is Status.STABLE
        or (is_score_stable and approximations(cutoff) and (cutoff.odds_factor or 1) < cutoff.thresholds.warning)
        for cutoff in _later(recheck)
    )


CUTOFF = ColumnRule(
    "cutoff",
    translatable(
        '"{name}" ({condition}) went from {percent_before}% to {percent_now}% of {rows:,} rows: {change:+,} rows.'
    ),
    kind=AlertKind.CUTOFF,
    test=_cutoffs,
    in_segments=True,
    is_clear=_is_back,
    is_watched=lambda recheck: recheck.is_watched() and bool(_later(recheck)),
    named_by="name",
)
