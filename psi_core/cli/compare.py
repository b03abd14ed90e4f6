"""`psi compare`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from psi_core.cli.arguments import FailOn, LanguageCode, exit_if_reached, with_groups
from psi_core.cli.compare_options import SharedOptions
from psi_core.periods import Schedule, Weekday

if TYPE_CHECKING:
    from psi_core.comparison import Comparison, PeriodComparison


@with_groups
def compare(
    baseline: Annotated[
        str,
        typer.Argument(help="A file, glob or folder: Parquet, CSV and more. Or a saved baseline, or a table of bins."),
    ],
    current: Annotated[str, typer.Argument(help="The data to compare with it.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every bin.")] = False,
    out: Annotated[Path | None, typer.Option(help="Also write a report: an .html or .xlsx file.")] = None,
    language: Annotated[LanguageCode, typer.Option(help="Of the report.")] = LanguageCode.EN,
    schedule: Annotated[Schedule | None, typer.Option(help="Compare each period. It needs --time-column.")] = None,
    week_start: Annotated[Weekday | None, typer.Option(case_sensitive=False, help="Default: monday.")] = None,
    *,
    shared: SharedOptions,
    fail_on: FailOn = None,
) -> None:
    from psi_core import comparison

    options = shared.keywords(with_times=bool(schedule), schedule=schedule, week_start=week_start)
    if out:
        from psi_core.reports.writers.saving import suffix_of

        suffix_of(out, (".html",) if options.get("schedule") else (".html", ".xlsx"))
    result = comparison.compare(baseline, current, **options)
    if out:
        from psi_core.comparison.report import write_comparison

        write_comparison(result, out, baseline, current, language)
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif isinstance(result, comparison.PeriodComparison):
        _print_periods(result)
    else:
        _print(result)
    exit_if_reached(fail_on, result.alerts)


def _print(result: Comparison) -> None:
    from psi_core.cli.terminal import print_outcomes, print_verdict, say

    first = result.columns[0]
    size = "an effective " if result.method.weight else ""
    say(f"{first.current_rows:,} current rows against {size}{first.baseline_rows:,} in the baseline", "bold")
    print_verdict(result.verdict, result.skipped)
    if result.outcomes:
        say()
        print_outcomes(result.outcomes)


def _print_periods(result: PeriodComparison) -> None:
    from psi_core.cli.terminal import print_table, say

    headers, *lines = result.summary()
    print_table([f">{header}" if header.startswith(("rows", "PSI")) else header for header in headers], lines)
    for remark in result.remarks():
        say(remark, "dim")
