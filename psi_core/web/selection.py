"""What the pages of a monitor and of a column show: a period, one of its revisions, a baseline and a segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import sqlalchemy as sa
from fastapi import Response
from pydantic import BaseModel

from psi_core.alerts.history import AlertRow
from psi_core.reports.links import Links
from psi_core.reports.views.matters import Matters
from psi_core.reports.views.monitors import MonitorState
from psi_core.reports.views.outcomes import latest_outcomes
from psi_core.reports.views.results import Timeline
from psi_core.stats.baseline import BaselineKind
from psi_core.store import history
from psi_core.store.history import JudgedPeriod, NotFoundError, Version
from psi_core.store.revisions import Revision, find_revisions
from psi_core.web.visit import Text, Visit
from psi_core.wording import translatable

_TREND_PERIODS = 156


class Choice(BaseModel):
    period: date | None = None
    revision: int | None = None
    """Its number in the period. Default: the current one."""
    baseline: BaselineKind | None = None
    segment: Text = ""


@dataclass(frozen=True)
class PageSelection:
    state: MonitorState
    timeline: Timeline
    """With the chosen revision in its period's place."""
    judged: JudgedPeriod
    revisions: Sequence[Revision]
    """All of the period's, oldest first."""
    baseline: BaselineKind
    segment: str
    version: Version | None
    """None if the period has no such baseline."""
    alerts: Sequence[AlertRow]
    matters: Matters
    links: Links
    absent: date | None
    """The day that was asked for, if it has no result and the latest period is shown instead."""

    @property
    def revision(self) -> Revision:
        return next(revision for revision in self.revisions if revision.id == self.judged.id)

    def window(self, size: int = _TREND_PERIODS) -> Timeline:
        return self.timeline.around(self.judged, size)


def select(connection: sa.Connection, visit: Visit, name: str, choice: Choice) -> PageSelection | Response:
    """For a monitor with no results, the page that says so."""
    # Only the latest revision of the latest period is sure to have no alert that has ended.
    ended = bool(choice.period or choice.revision)
    state = MonitorState.read(connection, visit.monitor(connection, name), visit.now, ended=ended)
    asked = state.timeline.holding(choice.period)
    if not (judged := asked or state.latest):
        return visit.page("waiting.html", state=state, links=visit.links.of(name), tab="results")
    revisions = find_revisions(connection, name, period_start=judged.period_start)
    if choice.revision:
        ids = [revision.id for revision in revisions if revision.number == choice.revision]
        if not (asked and ids):
            raise NotFoundError(translatable("That period has no such revision."))
        every = history.revisions_by_period(connection, name)
        judged = next(revision for of_period in every for revision in of_period if revision.id in ids)
    baseline = choice.baseline or judged.alerting[0]
    wanted = judged.rolling_version if baseline is BaselineKind.ROLLING else judged.development_version
    kept = {"period": judged.period_start, **choice.model_dump(include={"revision", "baseline", "segment"})}
    timeline = state.timeline.showing(judged)
    outcomes = latest_outcomes(connection, name, judged.period_start, choice.segment)
    return PageSelection(
        state,
        timeline,
        judged,
        revisions,
        baseline,
        choice.segment,
        next((version for version in history.versions(connection, name) if version.version == wanted), None),
        [row for row in state.history.of_revision(judged) if is_shown(row, choice.segment)],
        Matters.read(connection, timeline.around(judged, _TREND_PERIODS), judged, choice.segment, outcomes),
        Links(visit.links.root, name, kept),
        None if asked else choice.period,
    )


def is_shown(row: AlertRow, segment: str) -> bool:
    """A segment's page has all of its findings. The page of all rows leaves out the segments' echoes."""
    return row.stored.key.segment == segment if segment else not row.stored.echo
