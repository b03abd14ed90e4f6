"""The small parts that messages are made of, and the one way in which users' text enters them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

from psi_core.notify.message import MessageAlert
from psi_core.periods import Calendar, Schedule, Weekday
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.reasons import Reason, Sentence
from psi_core.stats.results import Finding
from psi_core.stats.rules import columns, outcomes, runs, shares, volume
from psi_core.wording import translatable
from psi_core.wording.language import Language

_LONGEST = {"cause": 400}
_LONGEST_NAME = 100

# Chat services have no common way to escape these, so each is changed into something that only looks like it.
_LIVE_TEXT = {r"<(?![ =])": "＜", r"@": "＠", r"\]\(": "] (", r"(?i)(https?)://": r"\1[:]//"}

_PROBLEMS: dict[Sentence | AlertKind, str] = {
    **dict.fromkeys((volume.EMPTY_DAY, volume.GAP, volume.STOPS_EARLY), translatable("a gap in the data")),
    **dict.fromkeys((volume.REPEATED, volume.UNCHANGED), translatable("repeated data")),
    shares.PILE: translatable("a pile-up on one value"),
    shares.RARE_VALUE: translatable("an unusual share of one value"),
    volume.ROW_COUNT: translatable("an unusual number of rows"),
    columns.OUT_OF_RANGE: translatable("out-of-range data"),
    outcomes.RANKS_WORSE: translatable("worse ranking"),
    outcomes.OTHER_LEVEL: translatable("a miscalibration"),
    outcomes.OUTCOMES_MISSING: translatable("a lack of outcomes"),
    runs.OUTCOMES_FAILED: translatable("the failed count of outcomes"),
    AlertKind.CUTOFF: translatable("a change at the cut-off"),
    AlertKind.MISSING_RATE: translatable("missing data"),
    AlertKind.NEW_CATEGORY: translatable("a new category"),
    AlertKind.QUALITY: translatable("a data problem"),
    AlertKind.NO_DATA: translatable("the lack of data"),
    AlertKind.PIPELINE: translatable("the failed run"),
}
"""Everyday words for an alert, by its first rule or else its kind. Other kinds go by their own names."""


def inert(value: str, longest: int = _LONGEST_NAME) -> str:
    """Puts users' text on one line, where it cannot be a tag, a mention or a link. A long one loses its middle."""
    if not value.isprintable():
        value = "".join(letter if letter.isprintable() else " " for letter in value)
    for pattern, harmless in _LIVE_TEXT.items():
        value = re.sub(pattern, harmless, value)
    tail = longest // 4
    return value if len(value) <= longest else f"{value[: longest - tail - 1]}…{value[-tail:]}"


def commas(language: Language, *parts: str) -> str:
    return language(", ").join(filter(None, parts))


def clauses(language: Language, *parts: str) -> str:
    return language("; ").join(filter(None, parts))


def labelled(language: Language, label: str, text: str) -> str:
    return language("{0}: {1}", label, text) if label and text else text


def note(language: Language, label: str, text: str) -> str:
    """A labelled sentence, or nothing if there is nothing to say."""
    return text and language("{0}.", labelled(language, label, text))


def with_remark(language: Language, text: str, remark: str) -> str:
    return language("{0} ({1})", text, remark) if remark else text


def period(language: Language, schedule: Schedule, start: date) -> str:
    return language.period(Calendar(schedule, ZoneInfo("UTC"), Weekday.of(start)).holding(start))


def subject(language: Language, finding: Finding) -> str:
    column, segment = inert(finding.column), inert(finding.segment)
    return (
        language("{column} for {segment}", column=column, segment=segment) if column and segment else column or segment
    )


def problem(language: Language, finding: Finding, subjects: str = "") -> str:
    """Such as "missing data in income"."""
    words = _PROBLEMS.get(finding.reasons[0].sentence) or _PROBLEMS.get(finding.kind)
    figures = finding.reasons[0].figures
    if finding.has(columns.MISSING_RATE) and float(figures.get("now", 0)) < float(figures.get("before", 0)):
        words = translatable("a fall in missing values")
    name = language(words) if words else language.name(finding.kind)
    return language("{problem} in {subjects}", problem=name, subjects=subjects) if subjects else name


def decisions(language: Language, cutoff: Reason) -> str:
    """The name of a cut-off comes from the monitor's file, and not from the data."""
    before, now = (float(cutoff.figures[side]) for side in ("percent_before", "percent_now"))
    rose, fell = translatable('"{0}" rose from {1:g}% to {2:g}%'), translatable('"{0}" fell from {1:g}% to {2:g}%')
    return language(rose if now > before else fell, inert(str(cutoff.figures["name"])), before, now)


def rounded(number: float) -> float:
    """To two significant digits."""
    return float(f"{number:.2g}")


def some(language: Language, names: Sequence[str], most: int) -> str:
    """The first few names, and a count of the rest."""
    most += len(names) == most + 1  # One more name is as short as its count.
    shown, rest = language.in_context("list", ", ").join(names[:most]), len(names) - most
    return language("{names} and {count} more", names=shown, count=rest) if rest > 0 else shown


def problems(
    language: Language, alerts: Iterable[MessageAlert], most: int, remark: Callable[[MessageAlert], str]
) -> str:
    """Alerts by kind, with the first few of each named: "missing data in income; drift in age, job and 4 more"."""
    alike: dict[tuple[str, bool], list[MessageAlert]] = defaultdict(list)
    for alert in alerts:
        alike[problem(language, alert.finding), bool(alert.finding.subject)].append(alert)
    parts = []
    for (name, has_subjects), group in alike.items():
        if has_subjects:
            names = [with_remark(language, subject(language, alert.finding), remark(alert)) for alert in group]
            parts.append(problem(language, group[0].finding, some(language, names, most)))
        else:
            parts.append(with_remark(language, name, some(language, list(filter(None, map(remark, group))), most)))
    return clauses(language, *parts)


def sentences(language: Language, reasons: Iterable[Reason]) -> str:
    return language.sentences(map(_with_inert_figures, reasons))


def _with_inert_figures(reason: Reason) -> Reason:
    figures = {
        name: inert(value, _LONGEST.get(name, _LONGEST_NAME)) if isinstance(value, str) else value
        for name, value in reason.figures.items()
    }
    return replace(reason, figures=figures)
