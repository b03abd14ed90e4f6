"""The few sentences that say most about one column."""

from collections.abc import Sequence
from typing import NamedTuple

from psi_core.notify.message import MessageAlert
from psi_core.notify.rendering import phrases
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.reasons import Reason
from psi_core.stats.rules import explain, matters
from psi_core.stats.rules.rule import Rule
from psi_core.wording.language import Language

_FINE_PRINT = (explain.EMPTY_BIN, explain.MISSING_SHARE, explain.SEGMENT_WITHIN)
_CAUSES = (matters.MAIN_CAUSE, matters.ESTIMATED_CAUSE, matters.MODEL_CHANGED, matters.UNEXPLAINED)


class Explanation(NamedTuple):
    what: str
    why: str
    """What moved a score, if that is known."""
    driver: str
    """The feature that `why` names."""


def explanation(
    language: Language, alerts: Sequence[MessageAlert], others: Sequence[MessageAlert], most: int
) -> Explanation:
    """The `most` telling reasons of one column's alerts. If one names a feature among `others`, how that moved."""
    reasons = _distinct([reason for alert in alerts for reason in alert.finding.reasons])
    if alerts[0].finding.kind is AlertKind.CUTOFF:  # The rate at the cut-off says how the score's values moved.
        reasons = [reason for reason in reasons if not _is_move(reason)]
    kept = [reasons[0], *sorted(reasons[1:], key=_rank)][:most]
    causes = [reason for reason in kept if reason.sentence in _CAUSES]
    what = phrases.sentences(language, [reason for reason in reasons if reason in kept and reason not in causes])
    driver = str(causes[0].figures.get("column", "")) if causes else ""
    why = [phrases.sentences(language, causes), _move_of(language, driver, alerts[0], others)]
    return Explanation(what, language.paragraph(why), driver)


def _distinct(reasons: Sequence[Reason]) -> list[Reason]:
    """Every failed check, and the first of each other sort of sentence, less the fine print."""
    by_sort: dict[object, Reason] = {}
    for reason in reasons:
        if reason.sentence not in _FINE_PRINT:
            sort = "move" if _is_move(reason) else reason.code
            by_sort.setdefault(id(reason) if isinstance(reason.sentence, Rule) else sort, reason)
    return list(by_sort.values())


def _is_move(reason: Reason) -> bool:
    """Whether it says how the share of some bins changed."""
    return "label" in reason.figures


def _rank(reason: Reason) -> tuple[bool, bool]:
    return reason.sentence not in _CAUSES, not isinstance(reason.sentence, Rule)


def _move_of(language: Language, column: str, score: MessageAlert, others: Sequence[MessageAlert]) -> str:
    place = column, score.finding.segment, score.period_start
    same = (alert for alert in others if (alert.finding.column, alert.finding.segment, alert.period_start) == place)
    moves = [reason for alert in same for reason in alert.finding.reasons if _is_move(reason)]
    move = phrases.sentences(language, moves[:1])
    return move and language("In {column}, {move}", column=phrases.inert(column), move=move[0].lower() + move[1:])
