"""Results as a terminal shows them. Users' text goes through `plain`, so it is never markup or an escape code."""

import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from psi_core.stats.outcomes.judge import OutcomeVerdict
from psi_core.stats.profile import in_segment
from psi_core.stats.reasons import in_english
from psi_core.stats.results import ColumnResult, CutoffResult, Finding, ScoreMove, Verdict
from psi_core.stats.rules.matters import approximations
from psi_core.stats.rules.outcomes import in_words

STYLES = {"stable": "green", "warning": "yellow", "inconclusive": "cyan", "never_run": "yellow"}
STYLES |= dict.fromkeys(("critical", "error", "failed", "broken", "overdue"), "bold red")

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_STABLE_SHOWN, _EFFECTS_SHOWN = 60, 10


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", str(text)), style)


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    Console(stderr=stderr).print(plain(text, style), soft_wrap=True)


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def progress[Item](items: Sequence[Item], title: str) -> Iterable[Item]:
    """The items, with a progress bar that goes away at the end."""
    from rich.progress import track

    return track(items, title, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header that starts with > is aligned right. A cell that is a status gets its colour."""
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header.lstrip(">"), justify="right" if header.startswith(">") else "left", overflow="fold")
    for row in rows:
        table.add_row(*(plain("" if cell is None else cell, STYLES.get(str(cell), "")) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


def print_verdict(verdict: Verdict, skipped: Mapping[str, str] | None = None) -> None:
    overall = [result for result in verdict.results if not result.segment]
    first = [result for result in overall if result.baseline == overall[0].baseline]
    rolling = {result.name: result for result in overall[len(first) :]}
    statuses = {result.name: verdict.status_shown(result) for result in first}
    stable = {result.name for result in first if statuses[result.name] == result.missing_status == "stable"}
    first.sort(key=lambda result: (result.role != "score", result.name in stable, -(result.psi or 0)))
    shown = [result for index, result in enumerate(first) if index < _STABLE_SHOWN or result.name not in stable]
    headers = ["column", ">PSI", "status", *([">rolling PSI"] if rolling else []), ">missing before", ">now"]
    print_table([*headers, "missing status"], (_row(result, statuses[result.name], rolling) for result in shown))
    if len(shown) < len(first):
        say(f"... and {len(first) - len(shown):,} more columns, all stable.")
    for name, why in (skipped or {}).items():
        say(f"Skipped {name}: {why}.", "dim")
    say()
    _print_cutoffs([cutoff for cutoff in verdict.cutoffs if not cutoff.segment or cutoff.status.severity])
    for move in verdict.score_moves:
        if not move.segment and move.change is not None:
            _print_move(move, move.change)
    _print_notes(first)
    print_alerts(verdict.findings)
    if not verdict.findings:
        say("No alerts.")


def print_outcomes(verdict: OutcomeVerdict) -> None:
    shown = [result for result in verdict.results if not result.segment or result.status.severity]
    names = [in_segment(result.score, result.segment) for result in shown]
    rows = [
        [
            name,
            *(number(count, ",") for count in (result.rows, result.rows_without_outcome, result.events)),
            *(number(value, ".3f") for value in (result.gini, result.baseline_gini, result.ks, result.baseline_ks)),
            *(number(rate, ".2%") for rate in (result.actual_rate, result.predicted_rate or result.expected_rate)),
            result.status,
        ]
        for name, result in zip(names, shown, strict=True)
    ]
    counts, measures = [">rows", ">no outcome", ">events"], [">Gini", ">before", ">KS", ">before"]
    print_table(["score", *counts, *measures, ">event rate", ">expected", "status"], rows)
    for name, result in zip(names, shown, strict=True):
        if not result.status.severity:  # The others are said among the alerts.
            say(f"{name}: {in_english(in_words(result))}", STYLES.get(result.status, ""))


def print_alerts(findings: Iterable[Finding]) -> None:
    for alert in findings:
        if not alert.echo:
            say(alert.line, STYLES[alert.severity])


def _print_cutoffs(cutoffs: Sequence[CutoffResult]) -> None:
    def rate(share: float | None, is_approximate: bool) -> str:
        return "" if share is None else f"{'about ' if is_approximate else ''}{share:.2%}"

    rows = [
        [
            in_segment(cutoff.name, cutoff.segment),
            cutoff.condition,
            rate(cutoff.baseline_rate, cutoff.baseline_is_approximate),
            rate(cutoff.current_rate, cutoff.current_is_approximate),
            number(cutoff.rows_change, "+,"),
            cutoff.status,
        ]
        for cutoff in cutoffs
    ]
    if rows:
        print_table(["cut-off", "condition", ">before", ">now", ">rows", "status"], rows)
        if notes := approximations(max(cutoffs, key=lambda cutoff: len(approximations(cutoff)))):
            say(in_english(notes))
        say()


def _print_move(move: ScoreMove, change: float) -> None:
    # All figures get the same decimals: as many as show the smallest effect that counts.
    decimals = max(2, 1 - math.floor(math.log10(move.negligible or abs(change) / 10 or 1)))
    say(f"The mean of {move.score} moved by {change:+.{decimals}f}, to {move.current_mean:.{decimals}f}.", "bold")
    if move.effects:
        effects = list(move.notable.items())[:_EFFECTS_SHOWN]
        if others := list(move.effects.values())[len(effects) :]:
            effects.append((f"({len(others):,} more)", math.fsum(others)))
        rows = [(name, f"{effect:+z.{decimals}f}") for name, effect in (*effects, ("(unexplained)", move.rest))]
        print_table(["feature", ">estimated effect" if move.is_estimate else ">effect"], rows)
    if move.explained is not None and (move.is_estimate or not move.effects):
        ending = "." if move.effects else ", which is too little to estimate their effects."
        say(f"The features explain {math.floor(100 * move.explained)}% of its variance in the baseline{ending}")
    say()


def _print_notes(results: Sequence[ColumnResult]) -> None:
    unsure: dict[str, list[str]] = {}
    for result in results:
        if result.status == "inconclusive" and result.note:
            unsure.setdefault(in_english([result.note]), []).append(result.name)
    for why, names in unsure.items():
        say(f"Inconclusive: {', '.join(names)}. {why}", STYLES["inconclusive"])


def _row(result: ColumnResult, status: str, rolling: Mapping[str, ColumnResult]) -> list[object]:
    recent = rolling[result.name].psi if result.name in rolling else None
    return [
        f"{result.name} (score)" if result.role == "score" else result.name,
        number(result.psi, ".4f"),
        status,
        *([number(recent, ".4f")] if rolling else []),
        number(result.missing_rate_baseline, ".2%"),
        number(result.missing_rate_current, ".2%"),
        result.missing_status,
    ]
