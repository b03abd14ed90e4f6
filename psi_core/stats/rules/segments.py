"""Rules about segments that are new or gone, where chance cannot explain it."""

from collections.abc import Iterator

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.noise import rise_p_value
from psi_core.stats.profile import OTHER, Profile, segment_name
from psi_core.stats.rules.rule import Found, Recheck, SegmentFacts, SegmentRule
from psi_core.wording import translatable


def _only_in(holder: Profile, other: Profile, facts: SegmentFacts, unnamed_rows: int = 0) -> Iterator[Found]:
    shared = other.segments(facts.column)
    for segment in sorted(set(holder.segments(facts.column)).difference(shared)) if shared else ():
        rows = holder.rows[segment]
        if facts.alpha.passes_rate(rise_p_value(unnamed_rows, other.total_rows, rows, holder.total_rows)):
            yield Found({"share": rows / holder.total_rows}, rows / holder.total_rows, segment=segment)


def _new(facts: SegmentFacts) -> Iterator[Found]:
    """The baseline may hold a few of a segment's rows without their name."""
    unnamed_rows = min(facts.before.rows.get(segment_name(facts.column, OTHER), 0), FEWEST_ROWS - 1)
    return _only_in(facts.now, facts.before, facts, unnamed_rows)


def _is_on_both_sides(recheck: Recheck) -> bool:
    results = recheck.later.results(recheck.finding.segment, None)
    return recheck.has_enough_rows and all(result.baseline_rows and result.current_rows for result in results)


SEGMENT_NEW = SegmentRule(
    "segment_new",
    translatable("This segment is not in the baseline. It holds {share:.1%} of the rows."),
    kind=AlertKind.QUALITY,
    test=_new,
    is_clear=_is_on_both_sides,
)
SEGMENT_GONE = SegmentRule(
    "segment_gone",
    translatable("This segment has no rows. It held {share:.1%} of the baseline."),
    kind=AlertKind.QUALITY,
    test=lambda facts: _only_in(facts.before, facts.now, facts),
    is_clear=_is_on_both_sides,
)
