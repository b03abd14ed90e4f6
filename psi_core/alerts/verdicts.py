"""Whether a revision that lacks an alert has cleared it. Its rules decide, for a later period and a rerun alike."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa

from psi_core.alerts.life import Absence, StoredFinding, WhyAbsent
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.profile import ALL_ROWS, Counts, Profile, is_segment_of
from psi_core.stats.results import CutoffResult, Finding, Status
from psi_core.stats.rules.outcomes import OUTCOMES_MISSING, status_of
from psi_core.stats.rules.rule import Recheck, Rule, rules_behind
from psi_core.store import codec
from psi_core.store.history import JudgedPeriod
from psi_core.store.outcomes import find_outcome_revisions, get_performances
from psi_core.store.profiles import get_profile, pairings_of
from psi_core.store.results import ResultStatus, get_column_cutoffs, get_statuses
from psi_core.store.revisions import PeriodState, Revision, get_revision


def absences(connection: sa.Connection) -> WhyAbsent:
    """A revision is read only as far as an alert that might end in it needs."""
    evidence_of = cache(lambda period: _Evidence(connection, period))

    def why_absent(period: JudgedPeriod, stored: StoredFinding) -> Absence:
        if stored.outcome_revision_id:
            return _in_outcomes(connection, period, stored.finding)
        if period.outcome == PeriodState.QUIET:  # It takes back its own `no_data`, and says nothing of other periods.
            return Absence.CLEARED if period.period_start == stored.period_start else Absence.NO_VERDICT
        finding, later = stored.finding, evidence_of(period)
        answers = {
            _ask(rule, Recheck(finding, reason, stored.period_rows, later), period)
            for rule, reason in rules_behind(finding)
        }
        return min(answers, key=(Absence.NO_VERDICT, Absence.UNWATCHED, Absence.CLEARED).index)

    return why_absent


def _in_outcomes(connection: sa.Connection, period: JudgedPeriod, finding: Finding) -> Absence:
    """A performance alert is cleared by outcomes in which each test that raised it is stable."""
    (revision,) = find_outcome_revisions(connection, None, id=period.id)
    settings, segment = revision.settings, finding.segment
    if finding.has(OUTCOMES_MISSING) and revision.counts_id:
        return Absence.CLEARED if revision.rows else Absence.NO_VERDICT
    is_split = not segment or any(is_segment_of(segment, name) for name in settings.get("segments", ()))
    is_muted = finding.column in settings.get("columns", {})
    if is_muted or not (is_split and finding.column in settings.get("scores", ())):
        return Absence.UNWATCHED
    results = get_performances(connection, [period.id], segment)[period.id]
    statuses = {
        status_of(result, rule)
        for result in results
        if result.score == finding.column
        for rule, _ in rules_behind(finding)
    }
    return Absence.CLEARED if statuses == {Status.STABLE} else Absence.NO_VERDICT


def _ask(rule: Rule, recheck: Recheck, period: JudgedPeriod) -> Absence:
    if rule.needs_results and period.outcome != PeriodState.MEASURED:
        return Absence.NO_VERDICT
    if not rule.is_watched(recheck):
        return Absence.UNWATCHED
    return Absence.CLEARED if rule.is_clear(recheck) else Absence.NO_VERDICT


class _Evidence:
    """The rules' `Evidence`, read from the store when it is first asked for."""

    def __init__(self, connection: sa.Connection, period: JudgedPeriod) -> None:
        self._connection, self._period, self.rows = connection, period, period.rows
        self._results = cache(lambda *place: get_statuses(connection, period.id, period.alerting, *place))

    @cached_property
    def _revision(self) -> Revision:
        return get_revision(self._connection, self._period.id)

    @cached_property
    def _profiles(self) -> list[Profile]:
        if BaselineKind.ROLLING not in self._period.alerting:
            return [get_profile(self._connection, self._revision.profile_id, segments=False).development]
        pairings = pairings_of(self._connection, self._revision, segments=False)
        return [pairings[kind].profile for kind in self._period.alerting]

    def results(self, segment: str, column: str | None) -> Sequence[ResultStatus]:
        return self._results(segment, column)

    def counts(self, column: str) -> list[Counts]:
        return [counts for profile in self._profiles if (counts := profile.column(column))]

    def cutoffs(self, segment: str, column: str) -> Sequence[CutoffResult]:
        return get_column_cutoffs(self._connection, self._period.id, self._period.alerting, segment, column)

    def gate_findings(self) -> list[Finding]:
        return codec.load(list[Finding], self._revision.gate)

    def quality_settings(self) -> Mapping[str, Any]:
        return dict(self._revision.settings.get("quality", {}))

    def is_watched(self, column: str, segment: str) -> bool:
        """Whether the settings let this column, in this segment, raise an alert. Either may be empty."""
        settings = self._revision.settings
        by_role = settings.get("score_defaults", {}) if column in settings.get("scores", ()) else {}
        options = settings.get("defaults", {}) | by_role | settings.get("columns", {}).get(column, {})
        segmenting = settings.get("segments", ())
        if segment and not any(is_segment_of(segment, name) for name in segmenting):
            return False
        is_counted = column in segmenting or bool(self.results(ALL_ROWS, column))
        return not column or (is_counted and options.get("alert", True))
