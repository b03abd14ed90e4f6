"""Where each monitor stands: its periods, its alerts, and whether it is running."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from psi_core.alerts.history import AlertHistory, read_history
from psi_core.alerts.life import Alert, AlertState
from psi_core.config.loading import monitors_folder, names_in
from psi_core.periods import Period
from psi_core.reports.views.results import Timeline, period_statuses
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import RANK, Status, worst
from psi_core.stats.rules.runs import FILE_BROKEN
from psi_core.stats.settings import Role
from psi_core.store.history import JudgedPeriod, ResultSummary, result_summaries
from psi_core.store.monitors import KnownMonitor

_RECENT = 12


class Trouble(StrEnum):
    """Why a monitor's latest result, if it has one, does not say how things are today."""

    BROKEN = "broken"
    FAILED = "failed"
    OVERDUE = "overdue"
    NEVER_RUN = "never_run"
    RETIRED = "retired"


@dataclass(frozen=True)
class MonitorState:
    """A monitor's periods and alerts, and the period that is due."""

    monitor: KnownMonitor
    timeline: Timeline
    history: AlertHistory
    due: Period

    @classmethod
    def read(
        cls, connection: sa.Connection, monitor: KnownMonitor, now: datetime, *, ended: bool = False
    ) -> MonitorState:
        """`ended` reads the alerts that have ended too, which takes longer."""
        history = read_history(connection, monitor.name, now, live_only=not ended)
        return cls(monitor, Timeline.read(connection, monitor), history, monitor.last_due(now))

    @cached_property
    def alerts(self) -> list[Alert]:
        """The live ones."""
        return self.history.listed()

    @property
    def latest(self) -> JudgedPeriod | None:
        return self.timeline.holding(None)

    @property
    def _is_behind(self) -> bool:
        return self.latest is not None and self.latest.period_end < self.due.end

    @property
    def is_overdue(self) -> bool:
        return self._is_behind and not self.is_retired

    @cached_property
    def is_retired(self) -> bool:
        """Whether it has stopped and its file is gone. Where this machine cannot see its folder, it is overdue."""
        file = Path(self.monitor.file)
        folder = file.parent if self.monitor.file else monitors_folder()
        if not self._is_behind or file.is_file() or not folder.is_dir():
            return False
        names = names_in(folder).values()
        return self.monitor.name not in names and bool(self.monitor.file or names)  # A store from 0.1.0 names no file.

    @property
    def open(self) -> list[Alert]:
        """The alerts that nobody has acknowledged or silenced."""
        return [alert for alert in self.alerts if alert.label == AlertState.OPEN]

    @property
    def failures(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.key.kind is AlertKind.PIPELINE]


@dataclass(frozen=True)
class MonitorLine:
    """A monitor in the list of all."""

    state: MonitorState
    recent: Timeline
    statuses: Mapping[int, Status]
    """The status of each recent period, by revision."""
    score: ResultSummary | None
    """The latest result of its worst score."""

    @property
    def latest(self) -> JudgedPeriod | None:
        return self.state.latest

    @property
    def status(self) -> Status:
        return self.statuses[self.latest.id] if self.latest else Status.NO_DATA

    @property
    def level(self) -> Status:
        """The worst of its latest period, its live alerts, and being overdue."""
        late = [Status.ERROR] * self.state.is_overdue
        return worst([self.status, *late, *(alert.latest.severity for alert in self.state.alerts)])

    @property
    def trouble(self) -> Trouble | None:
        state = self.state
        if state.is_retired:
            return Trouble.RETIRED
        if state.failures:
            return Trouble.BROKEN if any(alert.finding.has(FILE_BROKEN) for alert in state.failures) else Trouble.FAILED
        return Trouble.OVERDUE if state.is_overdue else None if state.latest else Trouble.NEVER_RUN

    @property
    def shows_status(self) -> bool:
        """A monitor that is not running is never shown as stable."""
        return not (self.state.is_retired or (self.trouble and self.status is Status.STABLE))

    @property
    def is_alarming(self) -> bool:
        return not self.state.is_retired and RANK[self.level] <= RANK[Status.WARNING]

    @property
    def order(self) -> tuple[bool, int, int, str]:
        state = self.state
        return state.is_retired, RANK[self.level], -len(state.open), state.monitor.name


def monitor_lines(connection: sa.Connection, monitors: Iterable[KnownMonitor], now: datetime) -> list[MonitorLine]:
    """Worst first, and the retired last."""
    states = (MonitorState.read(connection, monitor, now) for monitor in monitors)
    lines = [monitor_line(connection, state, state.timeline.last(_RECENT)) for state in states]
    return sorted(lines, key=lambda line: line.order)


def monitor_line(connection: sa.Connection, state: MonitorState, recent: Timeline) -> MonitorLine:
    latest = state.latest
    place = {"baseline": latest and latest.alerting[0], "segment": ALL_ROWS, "role": Role.SCORE}
    scores = result_summaries(connection, [latest.id], **place) if latest else []
    score = min(scores, key=lambda result: (RANK[result.status], -(result.psi or 0.0)), default=None)
    return MonitorLine(state, recent, period_statuses(connection, recent.judged), score)
