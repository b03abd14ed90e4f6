"""The built-in checks that a period's columns are present and readable. `volume` has those of its rows."""

from collections.abc import Iterator
from functools import partial

from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.names import column_key
from psi_core.stats.profile import Profile
from psi_core.stats.reasons import Reason
from psi_core.stats.results import Finding
from psi_core.stats.rules.rule import Found, PeriodFacts, PeriodRule, Rule, all_rules
from psi_core.wording import translatable

_quality_rule = partial(PeriodRule, kind=AlertKind.QUALITY)


def period_findings(facts: PeriodFacts) -> list[Finding]:
    return [rule.finding(found) for rule in all_rules(PeriodRule) for found in rule.test(facts)]


UNDATED = _quality_rule(
    "undated",
    translatable(
        "{rows:,} rows of the source have an empty or unreadable time, or one outside the days that "
        "their file is named for, and so are in no period."
    ),
    test=lambda facts: [Found({"rows": facts.profile.undated})] if facts.profile.undated else [],
)


def column_fault(profile: Profile, name: str) -> Reason | None:
    """Why a column cannot be measured at all, if it cannot."""
    if name in profile.unusable:
        return COLUMN_UNUSABLE(type=profile.unusable[name])
    if (counts := profile.column(name)) is None:
        return COLUMN_ABSENT()
    return UNREADABLE(count=counts.unreadable, rows=counts.rows) if counts.unreadable > sum(counts.bins) else None


def _watched_columns(facts: PeriodFacts) -> list[str]:
    names = dict.fromkeys((*facts.binning.columns, *facts.binning.segments)) if facts.profile.total_rows else ()
    return [name for name in names if facts.method.column(name).alert and not facts.method.is_outcome(name)]


def _absent_columns(facts: PeriodFacts) -> Iterator[Found]:
    for name in _watched_columns(facts):
        if name in facts.binning.columns:
            is_there = name in facts.profile.unusable or facts.profile.column(name) is not None
        else:
            is_there = bool(facts.profile.segments(name))
        if not is_there:
            yield Found(column=name, role=facts.method.role(name))


def _unusable_columns(facts: PeriodFacts) -> Iterator[Found]:
    for name in _watched_columns(facts):
        if name in facts.binning.columns and name in facts.profile.unusable:
            yield Found({"type": facts.profile.unusable[name]}, column=name, role=facts.method.role(name))


def _unreadable_values(facts: PeriodFacts) -> Iterator[Found]:
    for name in _watched_columns(facts):
        if (counts := facts.profile.column(name)) and counts.unreadable:
            figures = {"count": counts.unreadable, "rows": counts.rows}
            severity = Severity.CRITICAL if column_fault(facts.profile, name) else Severity.WARNING
            yield Found(figures, counts.unreadable, severity=severity, column=name, role=facts.method.role(name))


COLUMN_ABSENT = _quality_rule(
    "column_absent", translatable("The column is not in the data."), test=_absent_columns, severity=Severity.CRITICAL
)
COLUMN_UNUSABLE = _quality_rule(
    "column_unusable",
    translatable("The column arrived as {type}, which cannot be counted."),
    test=_unusable_columns,
    severity=Severity.CRITICAL,
)
UNREADABLE = _quality_rule(
    "unreadable",
    translatable("{count:,} of {rows:,} values are not numbers. They count as missing."),
    test=_unreadable_values,
)


def _new_columns(facts: PeriodFacts) -> Iterator[Found]:
    """Against the oldest recent period, so that the finding lasts a while and is told once."""
    known = next((profile.column_names for _, profile in facts.history if profile.column_names), ())
    passed_over = set(map(column_key, (*known, *facts.binning.columns, *facts.left_out, *facts.method.exclude)))
    names = [name for name in facts.profile.column_names or () if not facts.method.is_outcome(name)]
    if known and (new := [name for name in names if column_key(name) not in passed_over]):
        yield Found({"names": ", ".join(new[:5]) + ", …" * (len(new) > 5)})


NEW_COLUMN = _quality_rule(
    "new_column", translatable("New in the data, and not monitored: {names}."), test=_new_columns
)
RESPELT = Rule(
    "respelt",
    translatable('"{known}" is now written "{new}". They are counted as one.'),
    kind=AlertKind.QUALITY,
    is_cause=False,
)
"""`judge` raises it, because that is where the spellings are joined."""
NOTHING_COMPARED = Rule(
    "nothing_compared", translatable("No column has values to compare, so nothing was checked."), kind=AlertKind.QUALITY
)
"""`judge` raises it, because it applies only where no other rule found anything."""
