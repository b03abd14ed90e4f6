"""The routes that list monitors, and their official results and alerts."""

from collections.abc import Sequence
from datetime import date
from operator import itemgetter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BeforeValidator, Field

from psi_core.alerts.history import AlertRow, read_history
from psi_core.alerts.life import AlertState
from psi_core.config.monitor import Monitor
from psi_core.errors import InputError
from psi_core.pipeline.baselines.development import stored_development
from psi_core.service import answers
from psi_core.service.answers import (
    AlertAnswer,
    Answer,
    MonitorDetail,
    MonitoredColumn,
    MonitorSummary,
    PageAnswer,
    Result,
)
from psi_core.service.catalog import Catalog, not_the_requests_fault
from psi_core.service.parameters import Name, Options, catalog_of
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.results import Status
from psi_core.store.monitors import known_monitors
from psi_core.store.views import read_results

router = APIRouter(prefix="/v1", responses=answers.problems(404))

_Day = Annotated[date, BeforeValidator(date.fromisoformat)]  # Pydantic would take a number for a Unix time.
_Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]  # PostgreSQL refuses NUL.


class Paging(Options):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=1_000_000_000)


class Filters(Paging):
    """Any other field must equal the view's column of its name."""

    since: _Day | None = None
    """Only periods that start on or after this day."""
    until: _Day | None = None
    """Only periods that start on or before this day."""
    column_name: _Text | None = None
    segment: _Text | None = None
    """Such as channel=app. Empty for all rows."""

    @property
    def days(self) -> tuple[date, date]:
        return self.since or date.min, self.until or date.max

    @property
    def equal(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True, exclude={*Paging.model_fields, "since", "until"})


class ResultFilters(Filters):
    baseline: BaselineKind | None = None
    status: Status | None = None


class AlertFilters(Filters):
    kind: AlertKind | None = None
    severity: Severity | None = None
    state: AlertState | None = None
    echo: bool | None = None
    """With false, leaves out a segment's alerts that only repeat one about all rows."""


@router.get("/monitors")
def monitors(paging: Annotated[Paging, Query()], request: Request) -> PageAnswer[MonitorSummary]:
    """Every monitor, by name."""
    with not_the_requests_fault():
        found = sorted(catalog_of(request).monitors().items())
    return _page([_summary(*pair) for pair in found[paging.offset :][: paging.limit]], len(found), paging)


@router.get("/monitors/{name}")
def monitor(name: Name, request: Request) -> MonitorDetail:
    """A monitor, and the columns that its rows should have."""
    catalog = catalog_of(request)
    found = catalog.monitor(name)
    period = catalog.period(found)
    era, stored = found.era(period), stored_development(catalog.runtime, found, period)
    columns = stored.baseline.binning.columns if stored else {}
    return MonitorDetail(
        **dict(_summary(name, found)),
        baseline_version=stored.version if stored else None,
        columns=[MonitoredColumn(name=key, role=era.method.role(key), kind=bins.kind) for key, bins in columns.items()],
        segments=list(era.method.segments),
    )


@router.get("/monitors/{name}/results")
def results(name: Name, filters: Annotated[ResultFilters, Query()], request: Request) -> PageAnswer[Result]:
    """The current revision of each judged period, newest first."""
    catalog = catalog_of(request)
    equal = filters.equal | {"monitor": catalog.monitor(name).name}
    with catalog.runtime.store.reading() as connection:
        found, total = read_results(connection, Result.model_fields, equal, filters.days, filters.offset, filters.limit)
    return _page(list(map(Result.model_validate, found)), total, filters)


@router.get("/monitors/{name}/alerts")
def alerts(name: Name, filters: Annotated[AlertFilters, Query()], request: Request) -> PageAnswer[AlertAnswer]:
    """A monitor's alerts, newest period first."""
    return _alerts(catalog_of(request), filters, catalog_of(request).monitor(name).name)


@router.get("/alerts")
def all_alerts(filters: Annotated[AlertFilters, Query()], request: Request) -> PageAnswer[AlertAnswer]:
    """Every monitor's alerts, newest period first."""
    return _alerts(catalog_of(request), filters)


def _summary(name: str, found: Monitor | InputError) -> MonitorSummary:
    if isinstance(found, InputError):
        return MonitorSummary(name=name, error=str(found))
    return MonitorSummary.model_validate(found.settings, from_attributes=True)


def _alerts(catalog: Catalog, filters: AlertFilters, name: str | None = None) -> PageAnswer[AlertAnswer]:
    (first, last), wanted = filters.days, filters.equal.items()
    with catalog.runtime.store.reading() as connection:
        names = [name] if name else known_monitors(connection)
        histories = [read_history(connection, monitor, catalog.runtime.clock()) for monitor in names]
    found = [
        ((-row.stored.period_start.toordinal(), history.place_of(row.stored)), row.stored, fields)
        for history in histories
        for row in history.rows
        if (row.stands or row.stored.key.run) and first <= row.stored.period_start <= last
        if wanted <= (fields := _alert_fields(history.monitor, row)).items()
    ]
    shown = sorted(found, key=itemgetter(0))[filters.offset :][: filters.limit]
    return _page([AlertAnswer(**fields, message=row.finding.message) for _, row, fields in shown], len(found), filters)


def _alert_fields(monitor: str, row: AlertRow) -> dict[str, Any]:
    kind, column, segment, _ = row.stored.key
    place = {"monitor": monitor, "kind": kind, "column_name": column, "segment": segment}
    times = {"raised_at": row.alert and row.alert.raised_at, "ended_at": row.alert and row.alert.ended_at}
    return row.stored._asdict() | place | times | {"state": row.state, "label": row.label}


def _page[Row: Answer](items: Sequence[Row], total: int, paging: Paging) -> PageAnswer[Row]:
    end = paging.offset + len(items)
    return PageAnswer(items=list(items), total=total, next_offset=end if end < total else None)
