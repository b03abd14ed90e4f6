"""The pages of a monitor and of one of its columns."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response

from psi_core.reports.views import results
from psi_core.reports.views.results import HeatOrder, HeatRow
from psi_core.store.results import get_results
from psi_core.web.selection import Choice, select
from psi_core.web.visit import Page, Text, Visiting

_HEAT_PERIODS = 20
_HEAT_COLUMNS = 40
_TRENDS = 3

router = APIRouter()


class MonitorChoice(Choice):
    find: str = ""
    sort: HeatOrder | None = None
    page: int = 1


class ColumnChoice(Choice):
    name: Text


@router.get("/monitors/{monitor}")
def monitor_page(visit: Visiting, monitor: str, choice: Annotated[MonitorChoice, Query()]) -> Response:
    with visit.site.store.reading() as connection:
        if isinstance(selection := select(connection, visit, monitor, choice), Response):
            return selection
        window, place = selection.window(_HEAT_PERIODS), (selection.baseline, selection.segment)
        rows = results.heat_map(results.read_cells(connection, window, *place), window, selection.judged)
        find, effects = choice.find.strip(), selection.matters.notable
        order = choice.sort or (HeatOrder.EFFECT if effects else HeatOrder.NOW)
        found = [row for row in results.in_order(rows, order, effects) if find.casefold() in row.name.casefold()]
        return visit.page(
            "monitor.html",
            selection=selection,
            state=selection.state,
            links=selection.links,
            status=results.period_statuses(connection, [selection.judged])[selection.judged.id],
            window=window,
            current=[row for row in rows if row.now],
            find=find,
            order=order,
            page=Page.of(found, choice.page, _HEAT_COLUMNS),
            trends=results.trends(connection, selection.window(), *place, _leading(rows)),
            segments=results.read_segments(connection, selection.judged, selection.baseline),
        )


def _leading(rows: Sequence[HeatRow]) -> list[str]:
    """The scores; or, where a monitor names none, its worst column."""
    return [row.name for row in rows[:_TRENDS] if row.is_score] or [row.name for row in rows[:1]]


@router.get("/monitors/{monitor}/column")
def column_page(visit: Visiting, monitor: str, choice: Annotated[ColumnChoice, Query()]) -> Response:
    with visit.site.store.reading() as connection:
        if isinstance(selection := select(connection, visit, monitor, choice), Response):
            return selection
        found = get_results(connection, selection.judged.id, segment=selection.segment, column=choice.name)
        by_baseline = {result.baseline: result for result in found}
        place = selection.window(), selection.baseline, selection.segment
        return visit.page(
            "column.html",
            selection=selection,
            state=selection.state,
            links=selection.links,
            name=choice.name,
            result=by_baseline.pop(selection.baseline, None),
            other=next(iter(by_baseline.values()), None),
            trend=results.trends(connection, *place, [choice.name])[0],
            measured=results.measure_trends(connection, *place, choice.name),
            segments=results.read_segments(connection, selection.judged, selection.baseline, choice.name),
        )
