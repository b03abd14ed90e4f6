"""Counting and judging a period's outcomes once it has matured. Its drift result is left alone."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from psi_core.config.kept import method_among
from psi_core.config.monitor import Era, Monitor
from psi_core.engine.outcomes import count_outcomes
from psi_core.errors import InputError
from psi_core.method_version import METHOD_VERSION
from psi_core.periods import Period
from psi_core.pipeline import alerting
from psi_core.pipeline.baselines.development import development_baseline, pointing_at_line
from psi_core.pipeline.outcomes.baseline import baseline_counts_id
from psi_core.pipeline.outcomes.stand_in import with_stand_in
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.timing import as_stored, why_not_judged
from psi_core.sources.base import Snapshot, Source
from psi_core.stats.constants import MIN_ROWS
from psi_core.stats.outcomes.judge import OutcomeVerdict, judge_outcomes
from psi_core.stats.profile import ALL_ROWS
from psi_core.store.monitors import register_monitor
from psi_core.store.outcomes import (
    OutcomeRevision,
    add_counts,
    add_outcome_revision,
    find_outcome_revisions,
    get_counts,
    get_outcome_verdict,
)
from psi_core.store.revisions import Revision, current_revision


@dataclass(frozen=True)
class OutcomeEvaluation:
    revision: OutcomeRevision
    """The current revision of the period's outcomes, which is an earlier one unless `is_new`."""
    verdict: OutcomeVerdict
    is_new: bool

    @property
    def summary(self) -> str:
        revision = self.revision
        what = " stands" if not self.is_new else f" ({revision.cause})" if revision.number > 1 else ""
        return f"{revision.rows:,} rows with an outcome, revision {revision.number}{what}"


def has_matured(monitor: Monitor, period: Period, now: datetime) -> bool:
    """Whether a period's outcomes are due, and those of its development baseline's window too."""
    settings, calendar = monitor.era(period).settings, monitor.calendar
    if not settings.outcome or why_not_judged(monitor, period, now):
        return False
    last_day = max(period.end, settings.baseline.end or period.end) - timedelta(days=1)
    return now >= calendar.midnight(calendar.shift(calendar.holding(last_day), settings.outcome.after).end)


def maturing_with(monitor: Monitor, period: Period, now: datetime) -> list[Period]:
    """The period whose outcomes fall due when this one ends. A change of `after` can make that none, or two."""
    waits = {era.settings.outcome.after for era in monitor.eras if era.settings.outcome}
    earlier = {after: monitor.calendar.shift(period, -after) for after in waits}
    return sorted(
        due
        for after, due in earlier.items()
        if (outcome := monitor.era(due).settings.outcome) and outcome.after == after and has_matured(monitor, due, now)
    )


def periods_to_count(monitor: Monitor, period: Period, now: datetime, to_come: Collection[Period] = ()) -> list[Period]:
    """For a run of `period`: what matures with it, unless that is `to_come` anyway, and itself if it is old enough."""
    due = {due for due in maturing_with(monitor, period, now) if due not in to_come}
    return sorted(due | {period} if has_matured(monitor, period, now) else due)


def keep_training_outcomes(runtime: Runtime, monitor: Monitor, period: Period) -> None:
    """Counts a training set's outcomes at once, since it may be gone by the time that a period matures."""
    era = monitor.era(period)
    if era.settings.outcome and not era.settings.baseline.window:
        with pointing_at_line(monitor):
            baseline_counts_id(runtime, monitor, era, development_baseline(runtime, monitor, period))
        if not has_matured(monitor, period, runtime.clock()):  # Then only this step can have failed for it.
            with runtime.store.writing(monitor.name) as connection:
                alerting.after_outcomes(connection, monitor, period, notify=False, now=runtime.clock())


def outcome_source(runtime: Runtime, monitor: Monitor, period: Period) -> Source:
    settings = monitor.era(period).settings
    assert settings.outcome
    source = runtime.source(monitor, settings.outcome.source or settings.source)
    if source.overwritten:
        raise InputError(
            f"{monitor.name}: the outcomes' source holds only one period, so it cannot give an earlier one's. "
            "Give `outcome` a `source` that has a `time_column`, or the period in its path or query."
        )
    return source


def outcome_snapshot(runtime: Runtime, monitor: Monitor, period: Period) -> Snapshot:
    return outcome_source(runtime, monitor, period).snapshot([period])


def evaluate_outcomes(
    runtime: Runtime, monitor: Monitor, period: Period, *, run: str, notify: bool
) -> OutcomeEvaluation | None:
    """Counts and judges a matured period. It notes who is owed its alerts, and leaves the messages to the caller.

    It gives None where the outcomes have no rows and the period had hardly any, as before the monitor's data.
    """
    era, development = monitor.era(period), development_baseline(runtime, monitor, period)
    pulled_at, snapshot = runtime.clock(), outcome_snapshot(runtime, monitor, period)
    with pointing_at_line(monitor):
        counts = count_outcomes(snapshot, development.baseline, era.method)
        baseline_id = baseline_counts_id(runtime, monitor, era, development)
    fingerprint = snapshot.fingerprint()
    with runtime.store.writing(monitor.name) as connection:
        now = runtime.clock()
        judged = current_revision(connection, monitor.name, period.start)
        if not (counts.total_rows or (judged and judged.rows >= MIN_ROWS)):
            return None
        register_monitor(connection, as_stored(monitor))
        revision = OutcomeRevision(
            *(monitor.name, period.start, period.end, run, development.version, pulled_at, now),
            rows=counts.with_outcome[ALL_ROWS],
            counts_id=add_counts(connection, monitor.name, counts),
            baseline_counts_id=baseline_id,
            settings=_judging_settings(era),
            fingerprint=fingerprint,
        )
        revision, *later = with_stand_in(connection, revision)
        evaluation = _record(connection, revision)
        for former in later:
            _record(connection, replace(former, run=run, created_at=now, method_version=METHOD_VERSION))
        alerting.after_outcomes(connection, monitor, period, notify=notify, now=now)
        return evaluation


def end_if_removed(connection: sa.Connection, monitor: Monitor, judged: Revision) -> None:
    """Marks where the file stopped having an `outcome`. No period would ever mature to end its alerts."""
    if monitor.era(judged.period).settings.outcome:
        return
    counted = find_outcome_revisions(connection, monitor.name, is_current=True)
    if counted and (last := counted[-1]).counts_id:
        period, now = monitor.calendar.shift(last.period, 1), judged.created_at
        if not monitor.era(period).settings.outcome:
            end = OutcomeRevision(
                monitor.name, period.start, period.end, judged.run, last.development_version, now, now
            )
            add_outcome_revision(connection, end, OutcomeVerdict())


def _record(connection: sa.Connection, revision: OutcomeRevision) -> OutcomeEvaluation:
    """Judges a revision from its stored counts, unless the current one stands."""
    place = {"period_start": revision.period_start, "is_current": True}
    for earlier in find_outcome_revisions(connection, revision.monitor, **place):
        if not (cause := revision.cause_after(earlier)):
            return OutcomeEvaluation(earlier, get_outcome_verdict(connection, earlier.id), is_new=False)
        revision = replace(revision, number=earlier.number + 1, cause=cause)
    before = get_counts(connection, revision.baseline_counts_id) if revision.baseline_counts_id else None
    verdict = judge_outcomes(before, get_counts(connection, revision.counts_id or ""), method_among(revision.settings))
    return OutcomeEvaluation(add_outcome_revision(connection, revision, verdict), verdict, is_new=True)


def _judging_settings(era: Era) -> dict[str, Any]:
    """The settings that a revision of outcomes keeps. Under `columns` are only the scores that raise no alert."""
    kept: Any = {
        "scores": True,
        "segments": True,
        "noise_check": True,
        "outcome": {"column", "probability", "thresholds"},
    }
    muted = {name: {"alert": False} for name in era.method.scores if not era.method.column(name).alert}
    return era.settings.model_dump(mode="json", exclude_defaults=True, include=kept) | {"columns": muted}
