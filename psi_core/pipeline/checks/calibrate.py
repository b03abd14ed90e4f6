"""Proposing thresholds from stored history, and replaying that history under them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from psi_core.config.monitor import Era, Monitor
from psi_core.errors import InputError
from psi_core.pipeline.runtime import Runtime
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import BaselineKind, alerting_baselines
from psi_core.stats.calibration import propose
from psi_core.stats.constants import MIN_PERIODS
from psi_core.stats.judge import Pairing, judge
from psi_core.stats.results import ColumnResult, Verdict
from psi_core.stats.rules.rule import History
from psi_core.stats.settings import ChosenThresholds, Method, Thresholds
from psi_core.store.profiles import history_of, pairings_of
from psi_core.store.revisions import PeriodState, Revision, find_revisions

_Counted = tuple[Mapping[BaselineKind, Pairing], History]


@dataclass(frozen=True)
class Proposal:
    column: str
    key: str
    """psi or missing_rate, as under `thresholds`."""
    history: Sequence[float]
    present: Thresholds
    proposed: Thresholds


@dataclass(frozen=True)
class Calibration:
    periods: Sequence[Revision]
    proposals: Sequence[Proposal]
    too_short: Sequence[str]
    """Columns that were measured in too few of the periods."""
    present: Sequence[Verdict]
    proposed: Sequence[Verdict]


_KINDS = {"psi": AlertKind.DRIFT, "missing_rate": AlertKind.MISSING_RATE}


def calibrate(
    runtime: Runtime, monitor: Monitor, first: date | None, last: date | None, rate: float, *, tighten: bool = False
) -> Calibration:
    """`rate` is the share of healthy periods that may raise an alert, all columns taken together.

    A PSI threshold is only ever raised, unless `tighten` is set.
    """
    periods, counted = _history(runtime, monitor, first, last)
    era = monitor.era(periods[-1].period)
    present = _replay(counted, era, era.method)
    by_column = _alerting_results(present, era)
    enough = {name: history for name, history in by_column.items() if len(history) >= MIN_PERIODS}
    proposals = [
        proposal
        for name, history in enough.items()
        for proposal in _proposals(name, history, rate / len(enough), tighten)
    ]
    proposed = _replay(counted, era, _with(era.method, proposals))
    return Calibration(periods, proposals, sorted(by_column.keys() - enough.keys()), present, proposed)


def periods_fired(verdicts: Sequence[Verdict], proposal: Proposal | None = None) -> int:
    """How many periods raise an alert on this proposal's threshold, or on any."""
    kinds = [_KINDS[proposal.key]] if proposal else _KINDS.values()
    return sum(
        any(
            finding.kind in kinds and (proposal is None or finding.column == proposal.column)
            for finding in verdict.findings
        )
        for verdict in verdicts
    )


def _history(
    runtime: Runtime, monitor: Monitor, first: date | None, last: date | None
) -> tuple[list[Revision], list[_Counted]]:
    with runtime.store.reading() as connection:
        found = [
            revision
            for revision in find_revisions(connection, monitor.name, is_current=True, outcome=PeriodState.MEASURED)
            if revision.period_end > (first or date.min) and revision.period_start <= (last or date.max)
        ]
        periods = [revision for revision in found if revision.development_version == found[-1].development_version]
        if len(periods) < MIN_PERIODS:
            which = " on its latest development baseline" if len(periods) < len(found) else ""
            raise InputError(
                f"the history is too short: {monitor.name} has {len(periods)} measured periods{which} in that range, "
                f"and calibration needs {MIN_PERIODS}. `psi backfill` can fill it."
            )
        return periods, [(pairings_of(connection, revision), history_of(connection, revision)) for revision in periods]


def _replay(counted: Sequence[_Counted], era: Era, method: Method) -> list[Verdict]:
    return [judge(pairings, method, (), era.settings.baseline.alert_on, history) for pairings, history in counted]


def _alerting_results(verdicts: Sequence[Verdict], era: Era) -> dict[str, list[list[ColumnResult]]]:
    """For each column and period, the results that could alert. A column's segments share its thresholds."""
    alerting = alerting_baselines(era.settings.baseline.alert_on, has_rolling=True)
    by_column: dict[str, list[list[ColumnResult]]] = {}
    for verdict in verdicts:
        found: dict[str, list[ColumnResult]] = {}
        for result in verdict.results:
            if result.psi is None or not era.method.column(result.name).alert or result.baseline not in alerting:
                continue
            if not result.segment or result.psi > (result.noise_level or 0):
                found.setdefault(result.name, []).append(result)
        for name, results in found.items():
            by_column.setdefault(name, []).append(results)
    return by_column


def _proposals(name: str, history: Sequence[Sequence[ColumnResult]], rate: float, tighten: bool) -> list[Proposal]:
    """Missing-rate thresholds are only ever raised, and only where healthy periods pass them."""
    latest = history[-1][0]
    values = [max(result.psi or 0.0 for result in results) for results in history]
    present, fitted = latest.psi_limits, propose(values, rate)
    proposed = (
        fitted if tighten else Thresholds(max(fitted.warning, present.warning), max(fitted.critical, present.critical))
    )
    found = [Proposal(name, "psi", values, present, proposed)]
    changes = [
        max(abs((result.missing_rate_current or 0) - (result.missing_rate_baseline or 0)) for result in results)
        for results in history
    ]
    if max(changes) > latest.missing_limits.warning:
        thresholds = propose(changes, rate)
        shares = Thresholds(min(thresholds.warning, 1), min(thresholds.critical, 1))
        found.append(Proposal(name, "missing_rate", changes, latest.missing_limits, shares))
    return found


def _with(method: Method, proposals: Sequence[Proposal]) -> Method:
    columns = dict(method.columns)
    for proposal in proposals:
        changed: dict[str, Any] = {proposal.key: ChosenThresholds(**vars(proposal.proposed))}
        columns[proposal.column] = replace(columns.get(proposal.column, method.defaults), **changed)
    return replace(method, columns=columns)
