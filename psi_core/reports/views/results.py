"""The store's results arranged for looking at: over time, by column and by segment."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from psi_core.periods import Period
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import COLUMN_KINDS, RANK, WORST_FIRST, Status, overall_status, worst
from psi_core.stats.settings import Role
from psi_core.store import history
from psi_core.store.history import FindingSummary, JudgedPeriod, ResultSummary
from psi_core.store.monitors import KnownMonitor
from psi_core.store.revisions import PeriodState

_CALM = RANK[Status.NO_DATA]
"""From this rank on, a status raises no alert."""
_UNMEASURED: dict[str, Status] = {
    PeriodState.NO_DATA: Status.NO_DATA,
    PeriodState.QUIET: Status.NO_DATA,
    PeriodState.BLOCKED: Status.ERROR,
}


def tally(statuses: Iterable[str]) -> dict[Status, int]:
    counts = Counter(statuses)
    return {status: counts[status] for status in WORST_FIRST if counts[status]}


def period_statuses(connection: sa.Connection, periods: Sequence[JudgedPeriod]) -> dict[int, Status]:
    """Each revision's status: the worst of its results and findings, unless nothing was measured."""
    found = history.statuses(connection, periods)
    return {judged.id: _UNMEASURED.get(judged.outcome) or worst(found[judged.id]) for judged in periods}


class TimelineEntry(NamedTuple):
    period: Period
    judged: JudgedPeriod | None
    """None for a period that was never run."""


@dataclass(frozen=True)
class Timeline:
    """Every period from a monitor's first result to its last, so that a gap shows as one. Quiet ones are left out."""

    entries: Sequence[TimelineEntry]

    @classmethod
    def read(cls, connection: sa.Connection, monitor: KnownMonitor, as_of: datetime | None = None) -> Timeline:
        entries: list[TimelineEntry] = []
        stored = history.judged_periods(connection, monitor.name, as_of)
        quiet = monitor.quiet_periods | {
            judged.period_start for judged in stored if judged.outcome == PeriodState.QUIET
        }
        for judged in (judged for judged in stored if judged.outcome != PeriodState.QUIET):
            gap = Period(entries[-1].period.end if entries else judged.period_start, judged.period_start)
            entries += [
                TimelineEntry(period, None)
                for period in monitor.calendar.covering(gap)
                if period.start >= gap.start and period.start not in quiet
            ]
            entries.append(TimelineEntry(judged.period, judged))
        return cls(entries)

    @property
    def judged(self) -> list[JudgedPeriod]:
        return [entry.judged for entry in self.entries if entry.judged]

    @property
    def ids(self) -> list[int]:
        return [judged.id for judged in self.judged]

    @property
    def slots(self) -> list[int]:
        """The revision of each entry, or 0 for a gap."""
        return [entry.judged.id if entry.judged else 0 for entry in self.entries]

    @property
    def rows(self) -> list[int | None]:
        return [entry.judged and entry.judged.rows for entry in self.entries]

    def holding(self, day: date | None) -> JudgedPeriod | None:
        """The result of the period that holds `day`; by default, the latest."""
        return next(
            (judged for judged in reversed(self.judged) if not day or judged.period_start <= day < judged.period_end),
            None,
        )

    def beside(self, judged: JudgedPeriod, step: int) -> JudgedPeriod | None:
        index = self.judged.index(judged) + step
        return self.judged[index] if 0 <= index < len(self.judged) else None

    def showing(self, judged: JudgedPeriod) -> Timeline:
        """With this revision in place of its period's current one."""
        shown = TimelineEntry(judged.period, judged)
        return Timeline([shown if entry.period == judged.period else entry for entry in self.entries])

    def until(self, judged: JudgedPeriod) -> Timeline:
        return Timeline([entry for entry in self.entries if entry.period.start <= judged.period_start])

    def last(self, size: int) -> Timeline:
        return Timeline(self.entries[-size:])

    def around(self, judged: JudgedPeriod, size: int) -> Timeline:
        """At most `size` periods: the latest if `judged` is among them, or else with it in the middle."""
        if judged in self.last(size).judged:
            return self.last(size)
        return Timeline(self.entries[: max(len(self.until(judged).entries) + size // 2, size)]).last(size)


class HeatCell(NamedTuple):
    """One column in one period, with all that is wrong with it."""

    result: ResultSummary
    status: Status
    marks: tuple[AlertKind, ...]
    """What is wrong besides PSI."""

    @property
    def digits(self) -> int:
        """How many decimals to show: two, unless that would round a PSI up to a threshold that it is under."""
        psi, thresholds = self.result.psi or 0.0, (self.result.psi_warning, self.result.psi_critical)
        return 3 if any(psi < threshold <= round(psi, 2) for threshold in thresholds) else 2

    @property
    def is_near(self) -> bool:
        """Stable, but over half way to a warning. Shading these shows a creep before it alerts."""
        return self.status is Status.STABLE and 2 * (self.result.psi or 0.0) >= self.result.psi_warning


class HeatOrder(StrEnum):
    """How a heat map's rows are sorted. Scores come first in each."""

    NOW = "now"
    """By status and then PSI, in the chosen period."""
    PEAK = "peak"
    """The same, in each column's worst period."""
    NAME = "name"
    EFFECT = "effect"
    """By the size of the effect on the first score. Those with none follow, as for NOW."""


class HeatRow(NamedTuple):
    name: str
    is_score: bool
    cells: list[HeatCell | None]
    now: HeatCell | None
    """The cell of the chosen period."""

    @property
    def was_always_stable(self) -> bool:
        """Whether it was stable in every period that has rows."""
        return all(cell.status is Status.STABLE for cell in self.cells if cell and cell.result.current_rows)


def read_cells(connection: sa.Connection, window: Timeline, baseline: str, segment: str) -> list[HeatCell]:
    alerting = [judged.id for judged in window.judged if baseline in judged.alerting]
    findings = history.finding_summaries(connection, alerting, segment=segment, kind=COLUMN_KINDS)
    return cells(history.result_summaries(connection, window.ids, baseline=baseline, segment=segment), findings)


def cells(found: Iterable[ResultSummary], findings: Iterable[FindingSummary]) -> list[HeatCell]:
    marks: defaultdict[tuple[int, str, str], dict[AlertKind, str]] = defaultdict(dict)
    for finding in findings:
        marks[finding.revision_id, finding.segment, finding.column_name][AlertKind(finding.kind)] = finding.severity
    return [_cell(result, marks.get((result.revision_id, result.segment, result.column_name), {})) for result in found]


def _cell(result: ResultSummary, severities: Mapping[AlertKind, str]) -> HeatCell:
    return HeatCell(result, *overall_status(result.status, result.missing_status, severities))


def heat_map(found: Iterable[HeatCell], window: Timeline, chosen: JudgedPeriod) -> list[HeatRow]:
    """A row per column: scores first, then the worst in the chosen period."""
    by_column: defaultdict[str, dict[int, HeatCell]] = defaultdict(dict)
    for cell in found:
        by_column[cell.result.column_name][cell.result.revision_id] = cell
    rows = [
        HeatRow(
            name,
            (its_cells.get(chosen.id) or next(iter(its_cells.values()))).result.role == Role.SCORE,
            [its_cells.get(entry.judged.id) if entry.judged else None for entry in window.entries],
            its_cells.get(chosen.id),
        )
        for name, its_cells in by_column.items()
    ]
    return in_order(rows, HeatOrder.NOW, {})


def in_order(rows: Iterable[HeatRow], order: HeatOrder, effects: Mapping[str, float]) -> list[HeatRow]:
    def key(row: HeatRow) -> tuple[bool, float, tuple[int, float], str]:
        effect = abs(effects.get(row.name, 0.0)) if order is HeatOrder.EFFECT else 0.0
        cells = {HeatOrder.NAME: [], HeatOrder.PEAK: row.cells}.get(order, [row.now])
        badness = min(map(_badness, filter(None, cells)), default=(len(RANK), 0.0))
        return not row.is_score, -effect, badness, row.name.casefold()

    return sorted(rows, key=key)


def _badness(cell: HeatCell) -> tuple[int, float]:
    """Sorts the worst first."""
    return RANK[cell.status], -(cell.result.psi or 0.0)


class Trend(NamedTuple):
    """One column against one baseline, with an entry for each period of `window`."""

    name: str
    window: Timeline
    results: list[ResultSummary | None]

    @property
    def rows(self) -> list[int | None]:
        return [result and result.current_rows for result in self.results]


def trends(
    connection: sa.Connection, window: Timeline, baseline: str, segment: str, columns: Sequence[str]
) -> list[Trend]:
    found = history.result_summaries(connection, window.ids, baseline=baseline, segment=segment, column_name=columns)
    by_place = {(result.revision_id, result.column_name): result for result in found}
    return [Trend(name, window, [by_place.get((id_, name)) for id_ in window.slots]) for name in columns]


def measure_trends(
    connection: sa.Connection, window: Timeline, baseline: str, segment: str, column: str
) -> dict[str, list[float | None]]:
    """Each measure that a column has besides PSI, with an entry for each period of `window`."""
    found = history.measure_values(connection, window.ids, baseline=baseline, segment=segment, column_name=column)
    return {name: [found.get((id_, name)) for id_ in window.slots] for name in {name for _, name in found}}


class SegmentSummary(NamedTuple):
    name: str
    rows: int
    share_before: float | None
    share_now: float | None
    worst_cell: HeatCell
    score: HeatCell | None
    tally: dict[Status, int]


def segments(found: Iterable[ResultSummary]) -> list[SegmentSummary]:
    """Sums up each segment. `found` is one revision's results against one baseline, with those of all rows."""
    by_segment: defaultdict[str, list[HeatCell]] = defaultdict(list)
    for result in found:
        by_segment[result.segment].append(_cell(result, {}))
    whole = by_segment.pop(ALL_ROWS, None)
    if not (whole and whole[0].result.current_rows):
        return []
    rows = [_segment(name, its_cells, whole[0].result) for name, its_cells in by_segment.items()]
    return sorted(rows, key=_segment_order)


def _segment_order(segment: SegmentSummary) -> tuple[int, bool, float, int]:
    """By status, then by the score's PSI. A PSI of too few rows says nothing, so those segments go last."""
    lead = segment.score or segment.worst_cell
    is_unsure = lead.status in (Status.INCONCLUSIVE, Status.NO_DATA)
    return min(RANK[segment.worst_cell.status], _CALM), is_unsure, -(lead.result.psi or 0.0), -segment.rows


def read_segments(
    connection: sa.Connection, judged: JudgedPeriod, baseline: str, column: str | None = None
) -> list[SegmentSummary]:
    return segments(history.result_summaries(connection, [judged.id], baseline=baseline, column_name=column))


def _segment(name: str, its_cells: list[HeatCell], whole: ResultSummary) -> SegmentSummary:
    first = its_cells[0].result
    return SegmentSummary(
        name,
        first.current_rows,
        first.baseline_rows / whole.baseline_rows if whole.baseline_rows else None,
        first.current_rows / whole.current_rows if whole.current_rows else None,
        min(its_cells, key=_badness),
        next((cell for cell in its_cells if cell.result.role == Role.SCORE), None),
        tally(cell.status for cell in its_cells),
    )
