"""Whether a model still works: the rules about outcomes, and the sentences that say what they found."""

from dataclasses import replace

from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.constants import MIN_EVENTS, MIN_ROWS
from psi_core.stats.outcomes.counts import OutcomeCounts
from psi_core.stats.outcomes.results import Performance
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.reasons import Reason, Sentence
from psi_core.stats.results import Finding, Status
from psi_core.stats.rules.rule import Found, Rule
from psi_core.stats.settings import Role
from psi_core.wording import translatable

RANKS_WORSE = Rule(
    "ranks_worse",
    translatable("It ranks worse: Gini fell from {before:.2f} to {now:.2f}."),
    kind=AlertKind.PERFORMANCE,
)
OTHER_LEVEL = Rule(
    "other_level",
    translatable("Its event rate is {actual:.1%}, where its scores imply {expected:.1%}."),
    kind=AlertKind.PERFORMANCE,
    is_cause=False,
)
OUTCOMES_MISSING = Rule(
    "outcomes_missing",
    translatable('The period has matured, but no row has an outcome in "{column}", so the model was not checked.'),
    kind=AlertKind.PERFORMANCE,
    is_cause=False,
)

RANKS_AS_WELL = Sentence("ranks_as_well", translatable("It ranks as well: Gini {now:.2f}, baseline {before:.2f}."))
WITHIN_NOISE = Sentence(
    "gini_within_noise", translatable("Gini {now:.2f}, baseline {before:.2f}: too few events to tell them apart.")
)
NO_BASELINE_GINI = Sentence("no_baseline_gini", translatable("Gini {now:.2f}. The baseline has no Gini to compare."))
STAND_IN = Sentence("stand_in", translatable("The baseline has no Gini, so the period from {day} stands in for it."))
LEVEL_WITHIN_NOISE = Sentence(
    "level_within_noise",
    translatable("Its event rate is {actual:.1%}, where its scores imply {expected:.1%}, which noise could explain."),
)
FEW_EVENTS = Sentence(
    "few_events", translatable("Too few events to tell: it takes {least} events and as many non-events.")
)
NO_OUTCOMES = Sentence("no_outcomes", translatable("No row has an outcome."))


def performance_finding(result: Performance) -> Finding | None:
    """A score that ranks worse needs retraining whatever its level, so that comes first."""
    if not result.status.severity:
        return None
    rule, value, threshold = RANKS_WORSE, result.gini_fall, result.gini_threshold
    if not result.ranking.severity:
        rule, value, threshold = OTHER_LEVEL, result.odds_factor, result.odds_threshold
    found = Found({}, value, threshold, result.status.severity, (), result.score, result.segment, Role.SCORE)
    return replace(rule.finding(found), reasons=tuple(in_words(result)))


def missing_outcomes(counts: OutcomeCounts) -> Finding | None:
    """A finding if a matured period lacks its outcomes. Among a few rows, each may have been declined."""
    if counts.with_outcome[ALL_ROWS] or 0 < counts.total_rows < MIN_ROWS:
        return None
    return OUTCOMES_MISSING.finding(Found({"column": counts.column}))


def in_words(result: Performance) -> list[Reason]:
    """What the outcomes show of a score, alert or not. What raises an alert comes first."""
    if result.status is Status.NO_DATA:
        return [NO_OUTCOMES()]
    if result.gini is None or min(result.events or 0, result.rows - (result.events or 0)) < MIN_EVENTS:
        return [FEW_EVENTS(least=MIN_EVENTS)]
    if result.baseline_gini is None:
        ranking = NO_BASELINE_GINI(now=result.gini)
    else:
        mild = RANKS_AS_WELL if result.ranking is Status.STABLE else WITHIN_NOISE
        ranking = (RANKS_WORSE if result.ranking.severity else mild)(before=result.baseline_gini, now=result.gini)
    note = [STAND_IN(day=str(result.stand_in))] if result.stand_in else []
    if result.level is Status.STABLE or result.expected_rate is None:
        return [ranking, *note]
    sentence = OTHER_LEVEL if result.level.severity else LEVEL_WITHIN_NOISE
    level = sentence(actual=result.actual_rate or 0.0, expected=result.expected_rate)
    return [level, ranking, *note] if result.level.severity and not result.ranking.severity else [ranking, level, *note]


def status_of(result: Performance, rule: Rule) -> Status:
    """The status of the one test that a rule stands for."""
    return result.ranking if rule is RANKS_WORSE else result.level
