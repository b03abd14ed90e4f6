"""Recomputing stored results of outcomes, from their stored counts or from the source. Nothing is written."""

from collections.abc import Iterator

from psi_core.config.kept import method_among
from psi_core.config.monitor import Monitor
from psi_core.engine.outcomes import count_outcomes
from psi_core.errors import InputError
from psi_core.method_version import METHOD_VERSION
from psi_core.pipeline.checks.verify import DAMAGED, UNREADABLE, differences
from psi_core.pipeline.outcomes.judging import outcome_snapshot
from psi_core.pipeline.runtime import Runtime
from psi_core.stats.outcomes.judge import OutcomeVerdict, judge_outcomes
from psi_core.stats.profile import in_segment
from psi_core.store.baselines import get_baseline
from psi_core.store.outcomes import OutcomeRevision, get_counts, get_outcome_verdict


def verified_outcomes(
    runtime: Runtime, revision: OutcomeRevision, monitor: Monitor | None = None
) -> tuple[int, list[str]]:
    """As `verify.verified` does for drift. What another version of the method judged is only read."""
    try:
        with runtime.store.reading() as connection:
            stored = get_outcome_verdict(connection, revision.id)
            counts = get_counts(connection, revision.counts_id or "")
            before = get_counts(connection, revision.baseline_counts_id) if revision.baseline_counts_id else None
            baseline = get_baseline(connection, revision.monitor, revision.development_version).baseline
    except UNREADABLE:
        return 0, [DAMAGED]
    if revision.method_version != METHOD_VERSION:
        return 0, []
    method = method_among(revision.settings)
    found = list(_differences(stored, judge_outcomes(before, counts, method)))
    if monitor and revision.is_current and monitor.era(revision.period).settings.outcome:
        try:
            again = count_outcomes(outcome_snapshot(runtime, monitor, revision.period), baseline, method)
            found += [f"source: {line}" for line in _differences(stored, judge_outcomes(before, again, method))]
        except InputError as error:
            found.append(f"source: the period cannot be read: {error}")
    return len(stored.results), found


def _differences(stored: OutcomeVerdict, recomputed: OutcomeVerdict) -> Iterator[str]:
    return differences(_by_place(stored), _by_place(recomputed))


def _by_place(verdict: OutcomeVerdict) -> dict[str, object]:
    return {
        **{in_segment(result.score, result.segment): result for result in verdict.results},
        **{f"information value of {value.feature}": value for value in verdict.information},
        **{f"{finding.kind} alert {finding.subject}": finding for finding in verdict.findings},
    }
