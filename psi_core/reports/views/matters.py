"""Whether a period's drift matters: the decisions at each cut-off, what moved each score, and its outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import floor, log10
from typing import NamedTuple

import sqlalchemy as sa

from psi_core.alerts.order import has_no_effect
from psi_core.reports.views.outcomes import Outcomes
from psi_core.reports.views.results import Timeline
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.results import RANK, CutoffResult, ScoreMove, Verdict
from psi_core.store.history import JudgedPeriod
from psi_core.store.results import get_cutoffs, get_score_moves

_NAMED_EFFECTS = 6


class Decision(NamedTuple):
    """One cut-off, in the period, over time and by segment."""

    now: CutoffResult
    past: Sequence[CutoffResult | None]
    """An entry for each period of the window. None where the cut-off was not there, or had another condition."""
    segments: Sequence[CutoffResult]
    """The worst first, then by how many rows they add or lose."""


@dataclass(frozen=True)
class Causes:
    """A score's move as lines that add up: the largest effects, the other features together, and the rest."""

    move: ScoreMove

    @property
    def largest(self) -> dict[str, float]:
        return dict(list(self.move.notable.items())[:_NAMED_EFFECTS])

    @property
    def others(self) -> list[float]:
        largest = self.largest
        return [effect for name, effect in self.move.effects.items() if name not in largest]

    @property
    def scale(self) -> float:
        """The size of the longest line."""
        return max(map(abs, [*self.largest.values(), sum(self.others), self.move.rest or 0, self.move.change or 0]))

    def points(self, value: float | None, sign: str = "+") -> str:
        """Every figure of one move has the same decimals, enough for three digits of the longest line."""
        size = max(self.scale, self.move.negligible * 10) or 1.0
        return "–" if value is None else f"{value:{sign}z,.{min(max(2 - floor(log10(size)), 0), 8)}f}"


@dataclass(frozen=True)
class Matters:
    """The answers for one period and segment. They are always against the development baseline."""

    decisions: Sequence[Decision]
    causes: Sequence[Causes]
    """The first score first."""
    window: Timeline = field(default_factory=lambda: Timeline([]))
    outcomes: Outcomes | None = None
    """The outcomes of the latest period, up to this one, that has matured."""

    @classmethod
    def of(cls, verdict: Verdict, outcomes: Outcomes | None = None) -> Matters:
        """For all rows, with no history."""
        moves = [move for move in verdict.score_moves if move.segment == ALL_ROWS]
        return cls(_decisions(verdict.cutoffs, ALL_ROWS, []), _causes(moves), outcomes=outcomes)

    @classmethod
    def read(
        cls,
        connection: sa.Connection,
        window: Timeline,
        judged: JudgedPeriod,
        segment: str,
        outcomes: Outcomes | None = None,
    ) -> Matters:
        past = get_cutoffs(connection, window.ids, segment)
        cutoffs = get_cutoffs(connection, [judged.id]).get(judged.id, [])
        decisions = _decisions(cutoffs, segment, [past.get(revision_id, []) for revision_id in window.slots])
        return cls(decisions, _causes(get_score_moves(connection, [judged.id], segment)[judged.id]), window, outcomes)

    @property
    def moves(self) -> list[ScoreMove]:
        return [causes.move for causes in self.causes]

    @property
    def effects(self) -> Mapping[str, float]:
        """Each feature's effect on the first score, where it is known."""
        return self.causes[0].move.effects if self.causes else {}

    @property
    def notable(self) -> Mapping[str, float]:
        return self.causes[0].move.notable if self.causes else {}

    def has_no_effect(self, feature: str) -> bool:
        return has_no_effect(feature, self.moves)


def _causes(moves: Sequence[ScoreMove]) -> list[Causes]:
    return [Causes(move) for move in moves if move.change is not None or move.effects]


def _decisions(cutoffs: Sequence[CutoffResult], segment: str, past: Sequence[Sequence[CutoffResult]]) -> list[Decision]:
    def decision(now: CutoffResult) -> Decision:
        def same(found: Sequence[CutoffResult]) -> list[CutoffResult]:
            return [cutoff for cutoff in found if (cutoff.name, cutoff.condition) == (now.name, now.condition)]

        parts = [cutoff for cutoff in same(cutoffs) if cutoff.segment and cutoff.current_rate is not None]
        parts.sort(key=lambda cutoff: (RANK[cutoff.status], -abs(cutoff.rows_change or 0)))
        return Decision(now, [next(iter(same(found)), None) for found in past], [] if segment else parts)

    return [decision(cutoff) for cutoff in cutoffs if cutoff.segment == segment]
