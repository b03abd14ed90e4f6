"""What a report says, apart from how HTML or a workbook shows it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from psi_core.alerts.history import AlertHistory, read_history
from psi_core.alerts.order import place_of
from psi_core.config.kept import method_among
from psi_core.reports.views import evidence, method, results, trail
from psi_core.reports.views.evidence import TextTable
from psi_core.reports.views.matters import Matters
from psi_core.reports.views.outcomes import latest_outcomes
from psi_core.reports.views.overview import AlertLine, Overview
from psi_core.reports.views.results import HeatCell, HeatRow, SegmentSummary, Timeline, Trend
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.binning.bins import Binning
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import RANK, ColumnResult, Finding, Status, Verdict
from psi_core.stats.settings import Method, Role
from psi_core.store.baselines import get_baseline
from psi_core.store.history import FindingSummary, JudgedPeriod, NotFoundError, ResultSummary, stored_monitor
from psi_core.store.monitors import KnownMonitor
from psi_core.store.results import get_results
from psi_core.store.revisions import Revision, get_revision
from psi_core.wording.language import Language

_HEAT_PERIODS = 13
_TREND_PERIODS = 52
_CHARTED = 30
"""Columns past these have their bin table and no chart, which keeps a wide report small enough to email."""


@dataclass(frozen=True)
class ReportHistory:
    """The history in a monitor's report. A report on two files has none."""

    judged: JudgedPeriod
    recent: Timeline
    heat: Sequence[HeatRow]
    longer: Timeline
    trends: Mapping[tuple[str, str, str], Trend]
    """By baseline, segment and column, for the first column and those that are charted."""
    trail: Sequence[TextTable]
    monitor_file: str


class ReportLine(NamedTuple):
    """A line of the table of columns."""

    cell: HeatCell
    result: ColumnResult
    other: ColumnResult | None
    """The same column against the other baseline."""


@dataclass(frozen=True)
class Judgement:
    """A verdict in the order in which a reader wants it."""

    verdict: Verdict
    alerting: Sequence[BaselineKind] = (BaselineKind.DEVELOPMENT,)

    @cached_property
    def alerts(self) -> list[Finding]:
        return sorted(self.verdict.alerts, key=lambda finding: place_of(finding, self.matters.moves))

    @cached_property
    def matters(self) -> Matters:
        return Matters.of(self.verdict)

    @cached_property
    def lines(self) -> list[ReportLine]:
        """Scores first, then the worst."""
        overall = [result for result in self.verdict.results if result.segment == ALL_ROWS]
        leading = [result for result in overall if result.baseline is self.alerting[0]]
        others = {result.name: result for result in overall if result.baseline is not self.alerting[0]}
        lines = [ReportLine(self.cell_of(result), result, others.get(result.name)) for result in leading]
        return sorted(
            lines,
            key=lambda line: (
                line.result.role is not Role.SCORE,
                RANK[line.cell.status],
                _order(line.result),
            ),
        )

    def cell_of(self, result: ColumnResult) -> HeatCell:
        """A result with all that is wrong with it. Wherever a report gives a status, it is this one."""
        findings = self._findings.get((result.name, result.segment), []) if result.baseline in self.alerting else []
        return results.cells([_summary(result)], findings)[0]

    @cached_property
    def _findings(self) -> dict[tuple[str, str], list[FindingSummary]]:
        by_place = defaultdict(list)
        for finding in self.verdict.findings:
            summary = FindingSummary(0, finding.segment, finding.column, finding.kind, finding.severity)
            by_place[finding.column, finding.segment].append(summary)
        return by_place

    @cached_property
    def charted(self) -> list[ColumnResult]:
        return self._notable[:_CHARTED]

    @property
    def tabled(self) -> list[ColumnResult]:
        """The other results that stand out, which are shown by their bin table alone."""
        return self._notable[_CHARTED:]

    @cached_property
    def calm(self) -> list[ColumnResult]:
        return [line.result for line in self.lines if line.result.bins and not _stands_out(line)]

    @cached_property
    def _notable(self) -> list[ColumnResult]:
        """Scores, columns that are not stable, and a segment's or the other baseline's result that raised an alert."""
        places = {(finding.column, finding.segment) for finding in self.alerts}
        more = [
            result
            for result in self.verdict.results
            if result.baseline in self.alerting
            and (result.segment or result.baseline is not self.alerting[0])
            and (result.name, result.segment) in places
            and (result.status.severity or result.missing_status.severity)
        ]
        first = [line.result for line in self.lines if _stands_out(line)]
        return [result for result in (*first, *sorted(more, key=_order)) if result.bins]

    @property
    def segments(self) -> list[SegmentSummary]:
        return results.segments(
            _summary(result) for result in self.verdict.results if result.baseline is self.alerting[0]
        )

    @property
    def tally(self) -> dict[Status, int]:
        return results.tally(line.cell.status for line in self.lines)


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    status: Status
    judgement: Judgement
    overview: Overview
    provenance: Sequence[tuple[str, str]]
    """Labelled lines that say where its numbers come from."""
    method: Method
    binnings: Mapping[BaselineKind, Binning]
    skipped: Mapping[str, str] = field(default_factory=dict)
    is_documented: bool = False
    """Whether its bins come from a scorecard's table."""
    notice: str = ""
    past: ReportHistory | None = None

    def definitions(self, result: ColumnResult, language: Language) -> list[tuple[str, str]]:
        return evidence.definitions(result, self.binnings[result.baseline].columns[result.name], language)

    def method_in_words(self, language: Language) -> list[str]:
        kinds = {finding.kind for finding in self.judgement.alerts}
        kinds |= {AlertKind.PERFORMANCE} if self.overview.performance else set()
        return method.paragraphs(self.method, kinds, BaselineKind.ROLLING in self.binnings, language)

    def settings(self, language: Language) -> list[TextTable]:
        columns = [line.result for line in self.judgement.lines]
        return [
            evidence.thresholds(columns, language),
            method.binnings(columns, self.method, self.is_documented, language),
        ]


def end_of_day(day: date, monitor: KnownMonitor, now: datetime) -> datetime:
    """In the monitor's time zone, and no later than now."""
    return min(datetime.combine(day, time.max, monitor.calendar.zone), now)


def read_report(
    connection: sa.Connection, name: str, day: date | None, as_of: date | None, now: datetime, language: Language
) -> Report:
    """Reports on the period that holds `day`, or the latest. With `as_of`, from what was stored by then."""
    monitor = stored_monitor(connection, name)
    known_at = end_of_day(as_of, monitor, now) if as_of else None
    timeline = Timeline.read(connection, monitor, known_at)
    if not (judged := timeline.holding(day)):
        raise _no_result(name, timeline, day, as_of)
    revision = get_revision(connection, judged.id)
    alerts = read_history(connection, name, now, as_of=known_at)
    lines = [AlertLine.of(row, alerts) for row in alerts.of_revision(judged)]
    verdict = Verdict(tuple(get_results(connection, judged.id)), tuple(line.finding for line in lines))
    judgement = Judgement(verdict, judged.alerting)
    baselines = {kind: get_baseline(connection, name, version) for kind, version in revision.versions.items()}
    development = baselines[BaselineKind.DEVELOPMENT].baseline
    past = _past(connection, timeline.until(judged), revision, judgement, alerts, language)
    first = judgement.lines[0].result
    outcomes = latest_outcomes(connection, name, judged.period_start, as_of=known_at)
    overview = Overview(
        [line.cell for line in judgement.lines],
        Matters.read(connection, past.longer, judged, ALL_ROWS, outcomes),
        [line for line in lines if not line.finding.echo],
        judged.period,
        past.trends[first.baseline, ALL_ROWS, first.name],
    )
    return Report(
        f"{name}, {language.period(judged.period)}",
        monitor.description,
        results.period_statuses(connection, [judged])[judged.id],
        judgement,
        overview,
        evidence.provenance(monitor, revision, baselines.values(), language),
        method_among(revision.settings),
        {kind: stored.baseline.binning for kind, stored in baselines.items()},
        development.skipped,
        development.documented,
        _as_known_at(known_at, monitor, language) if known_at else "",
        past,
    )


def _as_known_at(moment: datetime, monitor: KnownMonitor, language: Language) -> str:
    when = {"day": monitor.calendar.day(moment), "zone": monitor.timezone}
    return language("As known at the end of {day} ({zone}). What was stored or done later is left out.", **when)


def _past(
    connection: sa.Connection,
    timeline: Timeline,
    revision: Revision,
    judgement: Judgement,
    alerts: AlertHistory,
    language: Language,
) -> ReportHistory:
    judged, recent, longer = timeline.judged[-1], timeline.last(_HEAT_PERIODS), timeline.last(_TREND_PERIODS)
    return ReportHistory(
        judged,
        recent,
        results.heat_map(results.read_cells(connection, recent, judged.alerting[0], ALL_ROWS), recent, judged),
        longer,
        _trends(connection, longer, [judgement.lines[0].result, *judgement.charted]),
        trail.tables(connection, revision, alerts, recent.entries[0].period.start, language),
        revision.monitor_file,
    )


def _no_result(name: str, timeline: Timeline, day: date | None, as_of: date | None) -> NotFoundError:
    has, known = ("had", f" by the end of {as_of}") if as_of else ("has", "")
    starts = [judged.period_start for judged in timeline.judged]
    others = f" Its first period starts on {starts[0]} and its latest on {starts[-1]}." if starts else ""
    return NotFoundError(f"{name} {has} no result{f' for {day}' if day else ''}{known}.{others}")


def _trends(
    connection: sa.Connection, window: Timeline, charted: Sequence[ColumnResult]
) -> dict[tuple[str, str, str], Trend]:
    wanted = defaultdict(list)
    for result in charted:
        wanted[result.baseline, result.segment].append(result.name)
    return {
        (*place, trend.name): trend
        for place, names in wanted.items()
        for trend in results.trends(connection, window, *place, names)
    }


def _stands_out(line: ReportLine) -> bool:
    return line.result.role is Role.SCORE or line.cell.status is not Status.STABLE


def _order(result: ColumnResult) -> tuple[bool, int, float]:
    return result.role is not Role.SCORE, RANK[result.status], -(result.psi or 0.0)


def _summary(result: ColumnResult) -> ResultSummary:
    thresholds = {
        f"{what}_{level}": value
        for what, both in (("psi", result.psi_limits), ("missing", result.missing_limits))
        for level, value in vars(both).items()
    }
    alike = {name: getattr(result, name) for name in ResultSummary._fields if hasattr(result, name)}
    return ResultSummary(revision_id=0, column_name=result.name, **thresholds, **alike)
