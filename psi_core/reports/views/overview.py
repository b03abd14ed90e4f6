"""One period as a manager reads it. It is a report's first page, and a monitor's first page in the pack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from psi_core.alerts.history import AlertHistory, AlertRow
from psi_core.alerts.life import Alert, AlertState
from psi_core.periods import Period
from psi_core.reports.views import results
from psi_core.reports.views.matters import Decision, Matters
from psi_core.reports.views.outcomes import Outcomes
from psi_core.reports.views.results import HeatCell, Trend
from psi_core.stats.outcomes.results import Performance
from psi_core.stats.results import RANK, Finding, Status
from psi_core.stats.settings import Role
from psi_core.store.history import ResultSummary
from psi_core.store.trail import Action, Entry
from psi_core.wording.language import Language

_ANSWERS = (Action.ACKNOWLEDGED, Action.SILENCED)


class AlertLine(NamedTuple):
    """A period's finding, with what became of it. One in a comparison of two files has no alert."""

    finding: Finding
    label: str = ""
    alert: Alert | None = None
    answer: Entry | None = None
    """The acknowledgement or silence in force. Of an alert that has ended, its last one."""

    @classmethod
    def of(cls, row: AlertRow, history: AlertHistory) -> AlertLine:
        alert = row.alert
        if alert and not alert.is_live:
            answers = [entry for entry in reversed(history.trail_of(alert)) if entry.action in _ANSWERS]
        else:
            answers = list(filter(None, (alert.acknowledgement, alert.silence))) if alert else []
        answer = min(answers, key=lambda entry: not entry.reason, default=None)
        return cls(row.stored.finding, row.label, alert, answer)

    def subject(self, language: Language) -> str:
        finding = self.finding
        return " · ".join(filter(None, (finding.column, language.label(finding.segment)))) or language("all data")

    def answer_in_words(self, language: Language) -> str:
        """Its state, who answered it, and why."""
        state = language.name(self.label)
        if not self.answer:
            return state
        owner = language("{state} ({author})", state=state, author=self.answer.author)
        quoted = f"“{self.answer.reason}”"
        return language("{0}: {1}", owner, quoted) if self.answer.reason else owner


def subjects(lines: Sequence[AlertLine], language: Language) -> str:
    """What some alerts are about, with a count of those that are not named."""
    names = [line.subject(language) if line.finding.column else language.name(line.finding.kind) for line in lines]
    return language.some_of(list(dict.fromkeys(names)))


@dataclass(frozen=True)
class Overview:
    cells: Sequence[HeatCell]
    """Each column, in all rows: scores first, then the worst."""
    matters: Matters
    alerts: Sequence[AlertLine]
    period: Period | None = None
    trend: Trend | None = None
    """The first column's PSI over time."""

    @property
    def score(self) -> ResultSummary | None:
        """The worst score."""
        return next((cell.result for cell in self.cells if cell.result.role == Role.SCORE), None)

    @property
    def driver(self) -> str:
        """The feature that moved the first score most. Empty if none is known to have moved it."""
        return next(iter(self.matters.notable), "")

    @property
    def performance(self) -> Performance | None:
        """How the first score did, in the latest period whose outcomes are known."""
        return next(iter(self.matters.outcomes.results), None) if self.matters.outcomes else None

    @property
    def tally(self) -> dict[Status, int]:
        return results.tally(cell.status for cell in self.cells)

    @property
    def decisions(self) -> list[Decision]:
        """The worst first."""
        return sorted(self.matters.decisions, key=lambda decision: RANK[decision.now.status])

    def in_words(self, language: Language) -> str:
        """How the score stands, whether it still works, what else changed, and whether anyone has to act."""
        effects = self.matters.notable
        by_effect = sorted(
            self.cells,
            key=lambda cell: (cell.result.role != Role.SCORE, -abs(effects.get(cell.result.column_name, 0))),
        )
        changed = [
            cell.result.column_name
            for cell in by_effect
            if RANK[cell.status] <= RANK[Status.WARNING]
            and (cell.result is not self.score or cell.status != cell.result.status)
        ]
        unanswered = sum(line.label == AlertState.OPEN for line in self.alerts)
        sentences = [
            _score_in_words(self.score, language) if self.score else "",
            _performance_in_words(self.performance, language) if self.performance else "",
            language("Columns that need a look: {names}.", names=language.some_of(changed)) if changed else "",
            language("Alerts that nobody has answered: {count:,}.", count=unanswered) if unanswered else "",
            "" if self.alerts else language("This period has no alert."),
        ]
        return language.paragraph(sentences)


def _performance_in_words(result: Performance, language: Language) -> str:
    return language("Does {score} still work? {answer}.", score=result.score, answer=language(Outcomes.answer(result)))


def _score_in_words(score: ResultSummary, language: Language) -> str:
    figures = {"name": score.column_name, "psi": language.psi(score.psi)}
    match score.status:
        case Status.STABLE:
            return language("As a whole, {name} is stable (PSI {psi}).", **figures)
        case Status.WARNING:
            return language("{name} has shifted (PSI {psi}).", **figures)
        case Status.CRITICAL:
            return language("{name} has shifted a lot (PSI {psi}).", **figures)
    return language("{name} could not be judged: {status}.", name=score.column_name, status=language.name(score.status))
