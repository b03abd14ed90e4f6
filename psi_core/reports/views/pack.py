"""The pack: several monitors over a range of days, apart from how HTML or a workbook shows them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from psi_core.alerts.history import AlertHistory, AlertRow, read_history
from psi_core.alerts.life import EVERY_RUN, AlertState
from psi_core.errors import InputError
from psi_core.periods import Period
from psi_core.reports.views import results
from psi_core.reports.views.matters import Matters
from psi_core.reports.views.monitors import MonitorLine, MonitorState, Trouble, monitor_line
from psi_core.reports.views.outcomes import latest_outcomes
from psi_core.reports.views.overview import AlertLine, Overview
from psi_core.reports.views.report import end_of_day
from psi_core.reports.views.results import HeatOrder, HeatRow, Timeline, TimelineEntry, Trend
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import RANK, Status
from psi_core.store.history import JudgedPeriod
from psi_core.store.monitors import KnownMonitor
from psi_core.wording import translatable
from psi_core.wording.language import Language

_DAY = timedelta(days=1)
_USUAL_RANGE = timedelta(days=365)
_LARGEST_EFFECTS = 3
"""So many features have a row in the heat map for their effect, whatever their status."""
_NO_RESULT = Status.NO_DATA, translatable("no result")
_TROUBLES = {
    Trouble.BROKEN: (Status.ERROR, translatable("broken file")),
    Trouble.FAILED: (Status.ERROR, translatable("run failed")),
    Trouble.OVERDUE: (Status.ERROR, translatable("overdue")),
    Trouble.NEVER_RUN: _NO_RESULT,
    Trouble.RETIRED: (Status.NO_DATA, translatable("retired")),
}


@dataclass(frozen=True)
class Chapter:
    """One monitor in the pack, as it stood at the end of the range."""

    line: MonitorLine
    """Without the periods and findings after the range."""
    trouble: Trouble | None
    window: Timeline
    """The range's periods, from the monitor's first result to the last that is due."""
    alerts: Sequence[AlertLine]
    heat: Sequence[HeatRow] = ()
    overview: Overview | None = None
    """The overview of the range's last result, if it has one."""

    @property
    def latest(self) -> JudgedPeriod | None:
        return self.window.holding(None)

    @property
    def monitor(self) -> KnownMonitor:
        return self.line.state.monitor

    @property
    def status(self) -> Status:
        return self.standing[0][0]

    @property
    def standing(self) -> list[tuple[Status, str]]:
        """Its status as words, each with its colour, worst first. One that has stopped is never stable."""
        if not self.trouble:
            return [(self.line.level, self.line.level)] if self.latest else [_NO_RESULT]
        last = [(self.line.status, self.line.status)] if self.latest and self.line.status.severity else []
        return sorted([_TROUBLES[self.trouble], *last], key=lambda pair: RANK[pair[0]])

    @property
    def gaps(self) -> int:
        return self.window.slots.count(0)

    def absence(self, language: Language) -> str:
        """What to say in place of figures, where the range has no result."""
        latest = self.line.latest
        sentences = [
            language("No result in this range."),
            language("The last one: {period}.", period=language.period(latest.period)) if latest else "",
            *(
                language.sentences(line.finding.reasons)
                for line in self.alerts[:1]
                if line.finding.kind is AlertKind.PIPELINE
            ),
        ]
        return language.paragraph(sentences)

    @property
    def alerts_by_answer(self) -> list[list[AlertLine]]:
        """Alerts with the same state, owner and reason, together. The open ones come first."""
        groups = defaultdict(list)
        for line in self.alerts:
            groups[line.label, line.answer and (line.answer.author, line.answer.reason)].append(line)
        return sorted(groups.values(), key=lambda lines: lines[0].label != AlertState.OPEN)

    @property
    def _effects(self) -> Mapping[str, float]:
        return self.overview.matters.notable if self.overview else {}

    def by_effect(self, rows: Iterable[HeatRow]) -> list[HeatRow]:
        """Scores, and then features by their effect on the first score. Those with none keep their order."""
        return sorted(rows, key=lambda row: (not row.is_score, -abs(self._effects.get(row.name, 0.0))))

    def recent_heat(self, periods: int, most: int) -> tuple[Timeline, list[HeatRow]]:
        """The heat map of the periods up to its last result: scores, the largest effects and the worst columns."""
        until_latest = self.window.until(self.latest) if self.latest else self.window
        rows = [row._replace(cells=row.cells[: len(until_latest.entries)][-periods:]) for row in self.heat]
        leading = list(self._effects)[:_LARGEST_EFFECTS]
        worst_first = sorted(
            results.in_order(rows, HeatOrder.PEAK, {}),
            key=lambda row: (
                not row.is_score,
                row.name not in leading,
                RANK[row.now.status if row.now else Status.STABLE],
            ),
        )
        return until_latest.last(periods), self.by_effect(worst_first[:most])


@dataclass(frozen=True)
class Pack:
    first: date
    last: date
    chapters: Sequence[Chapter]
    """Worst first, and the retired last."""
    made_at: datetime
    as_of: date | None

    @property
    def tally(self) -> Counter[tuple[Status, str]]:
        return Counter(chapter.standing[0] for chapter in self.chapters)

    def days(self, language: Language) -> str:
        return language("{first} to {last}", first=self.first, last=self.last)

    def notice(self, language: Language) -> str:
        if self.as_of:
            return language("As known at the end of {day}, in each monitor's time zone.", day=self.as_of)
        return language("As known at {time}.", time=language.time(self.made_at))


def highest_psi(row: HeatRow) -> float | None:
    return max((cell.result.psi for cell in row.cells if cell and cell.result.psi is not None), default=None)


def read_pack(
    connection: sa.Connection,
    monitors: Iterable[KnownMonitor],
    now: datetime,
    *,
    first: date | None = None,
    last: date | None = None,
    as_of: date | None = None,
    broken: Collection[str] = (),
) -> Pack:
    """Covers each period that holds a day from `first` to `last`: by default, of the year up to `as_of` or today.

    `broken` names the monitors whose files cannot be loaded, which the store learns only when they next run.
    """
    last = last or as_of or now.date()
    first = first or last + _DAY - _USUAL_RANGE
    if first > last:
        raise InputError(f"the range starts on {first}, which is after its end on {last}.")
    chapters = [_chapter(connection, monitor, Period(first, last + _DAY), now, as_of) for monitor in monitors]
    chapters = [
        replace(chapter, trouble=Trouble.BROKEN) if chapter.monitor.name in broken else chapter for chapter in chapters
    ]
    return Pack(first, last, sorted(chapters, key=_place), now, as_of)


def _place(chapter: Chapter) -> tuple[bool, int, str]:
    return chapter.trouble is Trouble.RETIRED, RANK[chapter.status], chapter.monitor.name


def _chapter(
    connection: sa.Connection, monitor: KnownMonitor, span: Period, now: datetime, as_of: date | None
) -> Chapter:
    known_at = end_of_day(as_of, monitor, now) if as_of else None
    every = Timeline.read(connection, monitor, known_at).entries
    until_end = Timeline([entry for entry in every if entry.period.start < span.end])
    is_of_today = len(until_end.entries) == len(every) and not as_of
    history = read_history(connection, monitor.name, now, as_of=known_at, live_only=is_of_today)
    due = min(monitor.last_due(known_at or now), monitor.calendar.holding(span.last_day))
    rows = _alerts_at_end(history, span)
    state = MonitorState(monitor, until_end, replace(history, alerts=[row.alert for row in rows if row.alert]), due)
    window, alerts = _window(state, span), [AlertLine.of(row, history) for row in rows]
    latest = window.holding(None)
    line = monitor_line(connection, state, window if latest else until_end)
    if not latest:
        return Chapter(line, line.trouble, window, alerts)
    heat = results.heat_map(results.read_cells(connection, window, latest.alerting[0], ALL_ROWS), window, latest)
    trend = Trend(heat[0].name, window, [cell and cell.result for cell in heat[0].cells])
    outcomes = latest_outcomes(connection, monitor.name, latest.period_start, as_of=known_at)
    matters = Matters.read(connection, window, latest, ALL_ROWS, outcomes)
    overview = Overview([row.now for row in heat if row.now], matters, alerts, latest.period, trend)
    return Chapter(line, line.trouble, window, alerts, heat, overview)


def _window(state: MonitorState, span: Period) -> Timeline:
    entries = list(state.timeline.entries)
    if state.is_overdue:
        missed = state.monitor.calendar.covering(Period(entries[-1].period.end, state.due.end))
        entries += [TimelineEntry(period, None) for period in missed]
    return Timeline([entry for entry in entries if entry.period.overlaps(span)])


def _alerts_at_end(history: AlertHistory, span: Period) -> list[AlertRow]:
    """Those that no period of the range ended, each with its last finding by then. A broken file counts at any time."""
    rows = []
    for alert in history.listed(ended=True):
        found = [row for row in alert.findings if row.period_start < span.end or row.key.run == EVERY_RUN]
        if found and (alert.is_live or (alert.resolved_in or date.min) >= span.end):
            rows.append(AlertRow(found[-1], replace(alert, findings=tuple(found))))
    return sorted(rows, key=lambda row: history.place_of(row.stored))
