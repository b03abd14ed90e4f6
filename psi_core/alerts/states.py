"""Alerts and their states: a pure function of the rows, the periods and the trail."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import takewhile
from typing import NamedTuple

from psi_core.alerts.life import Absence, Alert, AlertKey, AlertState, EndedBy, StoredFinding, WhyAbsent
from psi_core.stats.alert_kinds import AlertKind
from psi_core.store.history import JudgedPeriod
from psi_core.store.trail import Action, Entry


def alerts_of(
    monitor: str,
    periods: Sequence[Sequence[JudgedPeriod]],
    findings: Mapping[int, StoredFinding],
    trail: Sequence[Entry],
    absence_of: WhyAbsent,
    now: datetime,
    matured: Sequence[Sequence[JudgedPeriod]] = (),
) -> list[Alert]:
    """Groups findings into alerts, and gives each its state.

    `periods` are in order, each as its revisions in order. `findings` are by id, in order, from every revision.
    `matured` are the revisions of the periods' outcomes, which are those that performance alerts go by.
    """
    by_key: dict[AlertKey, list[StoredFinding]] = defaultdict(list)
    for row in findings.values():
        by_key[row.key].append(row)
    alerts: list[Alert] = []
    for key, rows in by_key.items():
        judged = matured if key.kind is AlertKind.PERFORMANCE else periods
        for alert in _failures(monitor, rows, trail) if key.run else _alerts_of_key(monitor, rows, judged, absence_of):
            alerts.append(replace(alert, first_found_at=min(row.created_at for row in rows if alert.holds(row))))
    return _with_echoes_acknowledged(
        [_with_trail(alert, findings, trail, now) if alert.is_live else alert for alert in alerts]
    )


def _alerts_of_key(
    monitor: str, rows: Sequence[StoredFinding], periods: Sequence[Sequence[JudgedPeriod]], absence_of: WhyAbsent
) -> Iterator[Alert]:
    """One key's alerts. In each period, the last revision with a verdict on the key decides."""
    by_period: dict[date, list[StoredFinding]] = defaultdict(list)
    for row in rows:
        by_period[row.period_start].append(row)
    run: list[StoredFinding] = []
    # The run's latest row, and those whose other causes have had no verdict since.
    unanswered: list[StoredFinding] = []
    earlier = None
    for revisions in periods:
        current = revisions[-1]
        found = by_period.get(current.period_start, [])
        latest = found[-1] if found else None
        if latest:
            reruns = [
                revision
                for revision in revisions
                if revision.id > (latest.revision_id or latest.outcome_revision_id or 0)
            ]
            judged_by = revisions[-len(reruns) - 1]
            if end := _end(judged_by, reruns, [latest], absence_of):
                replaced = tuple(row.id for row in found[:-1])
                yield Alert(monitor, (latest,), AlertState.WITHDRAWN, None, end.at, end.change, replaced)
                latest, revisions = None, reruns
        if run and earlier:
            if current.has_new_baseline(earlier):
                first = next(revision for revision in revisions if revision.has_new_baseline(earlier))
                end = _End(first.created_at, EndedBy.BASELINE)
            else:
                comparable = [revision for revision in revisions if not revision.has_new_baseline(current)]
                end = None if latest else _end(current, comparable, unanswered, absence_of)
            if end:
                # It cannot have ended before it was found, in whatever order the periods ran.
                ended_at = max(end.at, *(by_period[row.period_start][0].created_at for row in run))
                yield Alert(monitor, tuple(run), AlertState.RESOLVED, current.period_start, ended_at, end.change)
                run, unanswered = [], []
        if latest:
            others = [row for row in unanswered if row.causes - latest.causes]
            unanswered = [*(row for row in others if absence_of(current, row) is Absence.NO_VERDICT), latest]
            run.append(latest)
        earlier = current
    if run:
        yield Alert(monitor, tuple(run))


class _End(NamedTuple):
    at: datetime
    change: EndedBy | None
    """None if a verdict ended it."""


def _end(
    start: JudgedPeriod, revisions: Sequence[JudgedPeriod], rows: Sequence[StoredFinding], absence_of: WhyAbsent
) -> _End | None:
    """The first of these revisions to end an alert that has these rows, if one does."""
    for revision in revisions:
        absences = {absence_of(revision, row) for row in rows}
        if Absence.NO_VERDICT not in absences:
            return _End(revision.created_at, EndedBy.SETTINGS if Absence.UNWATCHED in absences else None)
        if revision.has_new_baseline(start):
            return _End(revision.created_at, EndedBy.BASELINE)
    return None


def _failures(monitor: str, rows: Sequence[StoredFinding], trail: Sequence[Entry]) -> Iterator[Alert]:
    recoveries = {entry.alert_id: entry for entry in trail if entry.action is Action.RECOVERED}
    earlier: tuple[int, ...] = ()
    for row in rows:
        if recovery := recoveries.get(row.id):
            yield Alert(monitor, (row,), AlertState.RESOLVED, row.period_start, recovery.created_at, superseded=earlier)
        elif row is rows[-1]:
            yield Alert(monitor, (row,), superseded=earlier)
        earlier = () if recovery else (*earlier, row.id)


def _with_trail(alert: Alert, findings: Mapping[int, StoredFinding], trail: Sequence[Entry], now: datetime) -> Alert:
    entries = [
        entry
        for entry in _since_reopened(alert.key, findings, trail)
        if entry.action is Action.SILENCED
        or (entry.action is Action.ACKNOWLEDGED and (seen := findings.get(entry.alert_id or 0)) and covers(seen, alert))
    ]
    acknowledgement = _in_force(Action.ACKNOWLEDGED, entries, now)
    return replace(
        alert,
        state=AlertState.ACKNOWLEDGED if acknowledgement else AlertState.OPEN,
        acknowledgement=acknowledgement,
        silence=_in_force(Action.SILENCED, entries, now),
        lapsed_at=max(
            (entry.expires_at for entry in entries if entry.expires_at and entry.has_expired(now)), default=None
        ),
    )


def silence_of(
    key: AlertKey, findings: Mapping[int, StoredFinding], trail: Sequence[Entry], now: datetime
) -> Entry | None:
    return _in_force(Action.SILENCED, _since_reopened(key, findings, trail), now)


def is_about(entry: Entry, key: AlertKey, findings: Mapping[int, StoredFinding]) -> bool:
    """Whether an entry of the trail matches a key. One made for a pipeline alert matches that run alone."""
    is_other_run = key.run and entry.alert_id in findings and findings[entry.alert_id or 0].key != key
    return entry.matches(key.kind, key.column, key.segment) and not is_other_run


def _since_reopened(key: AlertKey, findings: Mapping[int, StoredFinding], trail: Sequence[Entry]) -> list[Entry]:
    """The entries that match a key, newest first."""
    matching = (entry for entry in reversed(trail) if is_about(entry, key, findings))
    return list(takewhile(lambda entry: entry.action is not Action.REOPENED, matching))


def _in_force(action: Action, entries: Sequence[Entry], now: datetime) -> Entry | None:
    return next((entry for entry in entries if entry.action is action and not entry.has_expired(now)), None)


def covers(seen: StoredFinding, alert: Alert) -> bool:
    """Whether an acknowledgement of `seen` still holds: the row is this alert's, and no later one is worse."""
    later = (finding for finding in alert.findings if finding.period_start >= seen.period_start)
    return alert.holds(seen) and not any(finding.outgrows([seen]) for finding in later)


def _with_echoes_acknowledged(alerts: Sequence[Alert]) -> list[Alert]:
    """An echo is acknowledged along with the alert that it repeats."""
    overall = {alert.key: alert.acknowledgement for alert in alerts if alert.acknowledgement}
    return [
        replace(alert, state=AlertState.ACKNOWLEDGED, acknowledgement=entry)
        if alert.state is AlertState.OPEN
        and alert.latest.echo
        and (entry := overall.get(alert.key._replace(segment="")))
        else alert
        for alert in alerts
    ]
