"""Judging a period from stored counts, and recording the revision."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from psi_core import __version__
from psi_core.config.monitor import Era, Monitor
from psi_core.method_version import METHOD_VERSION
from psi_core.periods import Period
from psi_core.pipeline import alerting
from psi_core.pipeline.baselines.development import stored_development
from psi_core.pipeline.baselines.profiles import PeriodProfiles
from psi_core.pipeline.baselines.rolling import profiles_for, rolling_of, rolling_pairing, window_ids
from psi_core.pipeline.gate import built_in_findings
from psi_core.pipeline.outcomes.judging import OutcomeEvaluation, end_if_removed
from psi_core.pipeline.quiet import has_quiet_periods, note_quiet_periods
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.timing import as_stored, may_rest_on
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.judge import Pairing, judge
from psi_core.stats.results import Finding, Verdict
from psi_core.stats.rules.rule import PeriodRule
from psi_core.store import codec
from psi_core.store.baselines import get_baseline
from psi_core.store.monitors import register_monitor
from psi_core.store.profiles import StoredProfile, get_history, get_profile
from psi_core.store.results import add_alerts, add_results, get_verdict
from psi_core.store.revisions import PeriodState, Revision, add_revision, current_revision, revisions_after


@dataclass(frozen=True)
class Pull:
    """All that passes from the pull to later tasks."""

    profile_id: str
    fingerprint: str
    pulled_at: datetime


@dataclass(frozen=True)
class Evaluation:
    revision: Revision
    """The period's current revision, which is an earlier one unless `is_new`."""
    verdict: Verdict
    is_new: bool
    judged_again: tuple[Period, ...] = ()
    """The later periods that got a new revision because this one's counts changed."""
    outcomes: tuple[OutcomeEvaluation, ...] = ()
    """The outcomes of the matured periods that the same run counted."""

    @property
    def findings(self) -> list[Finding]:
        """All that the run found, in the period and in those outcomes."""
        return [*self.verdict.findings, *(found for matured in self.outcomes for found in matured.verdict.findings)]

    @property
    def what_happened(self) -> str:
        revision = self.revision
        if not self.is_new:
            return f"revision {revision.number} stands"
        return f"revision {revision.number}" + (f" ({revision.cause})" if revision.number > 1 else "")

    @property
    def is_quiet(self) -> bool:
        return self.revision.outcome is PeriodState.QUIET

    @property
    def summary(self) -> str:
        if self.is_quiet:
            return "no rows, as expected, so nothing was checked"
        return f"{self.revision.rows:,} rows, {self.what_happened}"


def judge_period(
    runtime: Runtime,
    monitor: Monitor,
    profile: StoredProfile,
    pulled: Pull,
    expectations: Sequence[Finding],
    *,
    run: str,
    notify: bool,
    is_own_run: bool = True,
) -> Evaluation:
    """Judges a pulled period. Its results, its alerts and any messages are committed in one transaction."""
    period = profile.period
    with runtime.store.reading() as connection:
        profiles = profiles_for(runtime, monitor, period, get_baseline(connection, monitor.name, profile.version))
    window, recent = profiles.window(period), profiles.recent(period)
    while True:
        kept = profiles.complete(window, recent)
        revision, verdict = _judged(profiles, profile, pulled, expectations, _earlier(window, recent, kept), run)
        habits = profiles.habits(period) if has_quiet_periods(monitor, period) else None
        with runtime.store.writing(monitor.name) as connection:
            if profiles.kept(connection, {*window, *recent}) != kept:
                continue  # Another run has pulled an earlier period meanwhile, and cannot see this revision.
            register_monitor(connection, as_stored(monitor))
            note_quiet_periods(connection, monitor, period, habits)
            evaluation, now = _record(connection, revision, verdict), revision.created_at
            if is_own_run:
                end_if_removed(connection, monitor, revision)
                alerting.after_evaluation(connection, monitor, evaluation.revision, notify=notify, now=now)
            elif evaluation.is_new:
                alerting.after_judging_again(connection, monitor, evaluation.revision, notify=notify, now=now)
            return evaluation


def judge_later_periods_again(
    runtime: Runtime, monitor: Monitor, period: Period, *, run: str, notify: bool, to_come: Collection[Period]
) -> tuple[Period, ...]:
    """Judges again, from their stored counts, the periods that rest on other counts of this one than it has now."""
    with runtime.store.reading() as connection:
        later = revisions_after(connection, monitor.name, period.start, {coming.start for coming in to_come})
    judged = []
    for revision in later:
        if _is_outdated(runtime, monitor, revision, period, to_come):
            with runtime.store.reading() as connection:
                profile = get_profile(connection, revision.profile_id)
            pulled = Pull(revision.profile_id, revision.fingerprint, revision.pulled_at)
            gate = codec.load(list[Finding], revision.gate)
            failed = [finding for finding in gate if not isinstance(finding.reasons[0].sentence, PeriodRule)]
            if judge_period(runtime, monitor, profile, pulled, failed, run=run, notify=notify, is_own_run=False).is_new:
                judged.append(revision.period)
    return tuple(judged)


def _is_outdated(
    runtime: Runtime, monitor: Monitor, revision: Revision, changed: Period, to_come: Collection[Period]
) -> bool:
    """Whether to judge a revision's period again now, and not after another of its earlier periods that is to come.

    One of a former development baseline or method needs a run of its own.
    """
    period = revision.period
    if not may_rest_on(monitor, period, changed):
        return False
    development = stored_development(runtime, monitor, period)
    is_same_method = revision.method_version == METHOD_VERSION
    if not (development and development.version == revision.development_version and is_same_method):
        return False
    profiles = profiles_for(runtime, monitor, period, development)
    window, recent = profiles.window(period), profiles.recent(period)
    rests_on = {*window, *recent}
    if changed not in rests_on or any(earlier > changed and earlier in to_come for earlier in rests_on):
        return False
    with runtime.store.reading() as connection:
        kept = profiles.kept(connection, rests_on)
    return _earlier(window, recent, kept) != revision.earlier_profiles


def _earlier(window: Sequence[Period], recent: Sequence[Period], kept: Mapping[Period, str]) -> dict[str, list[str]]:
    return {"window": window_ids(window, kept), "history": [kept[period] for period in recent if period in kept]}


def _judged(
    profiles: PeriodProfiles,
    profile: StoredProfile,
    pulled: Pull,
    expectations: Sequence[Finding],
    earlier: dict[str, list[str]],
    run: str,
) -> tuple[Revision, Verdict]:
    runtime, monitor, development = profiles.runtime, profiles.monitor, profiles.development
    era, rows = monitor.era(profile.period), profile.development.total_rows
    pairings = {BaselineKind.DEVELOPMENT: Pairing(development.baseline, profile.development)}
    if rolling := rolling_of(profiles, profile.period, earlier["window"]):
        pairings[BaselineKind.ROLLING] = rolling_pairing(profiles, rolling, pulled.profile_id, profile.development)
    with runtime.store.reading() as connection:
        history = get_history(connection, earlier["history"])
    baselines = {stored.recipe.kind: stored for stored in (development, rolling) if stored}
    quality = [*built_in_findings(runtime, monitor, profile, baselines, history), *expectations]
    verdict = judge(pairings, era.method, quality, era.settings.baseline.alert_on, history, profile.period.start)
    revision = Revision(
        monitor=monitor.name,
        period_start=profile.period.start,
        period_end=profile.period.end,
        outcome=_state(rows, quality),
        run=run,
        rows=rows,
        profile_id=pulled.profile_id,
        development_version=development.version,
        rolling_version=rolling.version if rolling else None,
        settings=_judging_settings(era, development.baseline.binning.columns),
        gate=codec.plain(quality),
        monitor_file=monitor.document.redacted(),
        fingerprint=pulled.fingerprint,
        product_version=__version__,
        pulled_at=pulled.pulled_at,
        created_at=runtime.clock(),
        earlier_profiles=earlier,
    )
    return revision, verdict


def _state(rows: int, quality: Sequence[Finding]) -> PeriodState:
    if not rows:
        return (
            PeriodState.NO_DATA if any(finding.kind is AlertKind.NO_DATA for finding in quality) else PeriodState.QUIET
        )
    return PeriodState.BLOCKED if any(finding.blocking for finding in quality) else PeriodState.MEASURED


def _record(connection: sa.Connection, revision: Revision, verdict: Verdict) -> Evaluation:
    if earlier := current_revision(connection, revision.monitor, revision.period_start):
        if not (cause := revision.cause_after(earlier)):
            return Evaluation(earlier, get_verdict(connection, earlier.id), is_new=False)
        revision = replace(revision, number=earlier.number + 1, cause=cause)
    revision = replace(revision, id=add_revision(connection, revision))
    add_results(connection, revision.id, verdict.results, revision.versions)
    add_alerts(connection, revision.id, revision.monitor, revision.period_start, verdict.findings, revision.created_at)
    return Evaluation(revision, verdict, is_new=True)


def _judging_settings(era: Era, fitted: Collection[str]) -> dict[str, Any]:
    """The settings that a revision keeps. Its profile and versions already stand for the source and the baselines."""
    elsewhere = {"source", "engine", "baseline", "outcome"}
    settings = era.settings.model_dump(mode="json", exclude_defaults=True, exclude=elsewhere)
    if outcome := next(filter(era.method.is_outcome, fitted), None):  # Only then does naming it change the results.
        settings["outcome"] = outcome
    return settings | {"alert_on": era.settings.baseline.alert_on.value}
