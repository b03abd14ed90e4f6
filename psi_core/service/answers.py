"""The shapes of the answers, for the OpenAPI document."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from psi_core.alerts.life import AlertState
from psi_core.periods import Schedule
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.results import ColumnResult, CutoffResult, ScoreMove, Status
from psi_core.stats.settings import Kind, Role


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(Answer):
    detail: str
    """The cause."""


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    meanings = {
        400: "The body is empty or damaged.",
        401: "The bearer token is missing or wrong.",
        404: "There is no such monitor.",
        409: "The monitor's file is broken, or its baseline cannot be made yet.",
        413: "The body is over a limit.",
        415: "The Content-Type or Content-Encoding is not one that the service reads.",
        422: "A parameter or the rows cannot be read.",
        503: "The store or the monitor's source cannot be reached. Try again.",
    }
    return {status: {"model": Problem, "description": meanings[status]} for status in statuses}


@dataclass
class Column(ColumnResult):
    note: str | None = None  # type: ignore[assignment]


class FindingAnswer(Answer):
    column: str | None
    segment: str
    kind: AlertKind
    severity: Severity
    value: float | None
    threshold: float | None
    message: str


class Skipped(Answer):
    name: str
    reason: str


class Compared(Answer):
    """What `psi compare --json` prints, and what the rows were compared with."""

    monitor: str
    baseline_version: str
    rows: int
    columns: list[Column]
    segments: list[Column]
    cutoffs: list[CutoffResult]
    score_moves: list[ScoreMove]
    alerts: list[FindingAnswer]
    """Neither stored nor sent."""
    skipped: list[Skipped]


class Live(Compared):
    window_start: datetime
    window_end: datetime


class Receipt(Answer):
    monitor: str
    baseline_version: str
    rows: int
    duplicate: bool
    """Whether an earlier request with this Idempotency-Key had counted the rows already."""


class PageAnswer[Item](Answer):
    items: list[Item]
    total: int
    next_offset: int | None
    """The `offset` of the next page, or null on the last."""


class MonitorSummary(Answer):
    name: str
    description: str = ""
    schedule: Schedule | None = None
    timezone: str | None = None
    error: str | None = None
    """What is wrong with the monitor's file, if anything."""


class MonitoredColumn(Answer):
    name: str
    role: Role
    kind: Kind


class MonitorDetail(MonitorSummary):
    baseline_version: str | None
    """The development baseline in force. Until it is fitted this is null, and `columns` is empty."""
    columns: list[MonitoredColumn]
    segments: list[str]


class Result(Answer):
    """A row of the view psi_results."""

    monitor: str
    period_start: date
    period_end: date
    revision: int
    baseline: BaselineKind
    baseline_version: str
    segment: str
    column_name: str
    role: Role
    kind: Kind
    psi: float | None
    status: Status
    psi_warning: float
    psi_critical: float
    baseline_rows: int
    current_rows: int
    missing_rate_baseline: float | None
    missing_rate_current: float | None
    missing_status: Status
    score_effect: float | None


class AlertAnswer(Answer):
    """One period of an alert, as in the view psi_alerts."""

    id: int
    monitor: str
    period_start: date
    segment: str
    column_name: str
    kind: AlertKind
    severity: Severity
    value: float | None
    threshold: float | None
    state: AlertState
    label: str
    """The state as the dashboard words it, which also tells of a silence, or of a change that ended the alert."""
    raised_at: datetime | None
    """When the alert was first found."""
    ended_at: datetime | None
    message: str
    echo: bool
    """Whether it is a segment's alert that only repeats one about all rows."""
