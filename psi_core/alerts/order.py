"""The one order in which findings and alerts are listed."""

from collections.abc import Sequence
from math import inf
from typing import Any

from psi_core.stats.alert_kinds import Severity
from psi_core.stats.results import Finding, ScoreMove


def place_of(finding: Finding, moves: Sequence[ScoreMove]) -> tuple[Any, ...]:
    """A sort key: scores, a critical fault of the whole period, features by their effect, then the rest by severity.

    `moves` are those of all rows in the finding's period, the first score first.
    """
    is_feature, *rest = finding.order
    if not finding.column and finding.severity is Severity.CRITICAL:
        return is_feature, -inf, *rest
    effect = moves[0].effects.get(finding.column) if moves and not finding.segment else None
    return is_feature, -abs(effect) if effect and not moves[0].has_no_effect(finding.column) else 0.0, *rest


def has_no_effect(feature: str, moves: Sequence[ScoreMove]) -> bool:
    """Whether it is known to have none on any score."""
    return bool(moves) and all(move.has_no_effect(feature) for move in moves)
