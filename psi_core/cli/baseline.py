"""`psi baseline`"""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from psi_core.cli.arguments import MonitorArgument, day_option, stored_name
from psi_core.cli.terminal import print_table, say
from psi_core.errors import InputError, no_such_column
from psi_core.reports.views.baseline_diff import diff_baselines
from psi_core.reports.views.baselines import named_version, periods_by_version, stored_versions
from psi_core.stats.binning.bins import MISSING
from psi_core.store.baselines import StoredBaseline
from psi_core.store.database import Store
from psi_core.store.history import judged_periods
from psi_core.wording.language import ENGLISH
from psi_core.wording.stored import source_in_words

baseline = typer.Typer(no_args_is_help=True)


_Version = Annotated[str, typer.Argument(help="A version, or `development` or `rolling` for the latest of that kind.")]
_Column = Annotated[str | None, typer.Option(help="Show this column's bins.")]


@baseline.command("list")
def list_versions(name: MonitorArgument) -> None:
    """List the stored versions, and how many periods were judged by each."""
    name = stored_name(name)
    with Store().reading() as connection:
        found, used = stored_versions(connection, name), periods_by_version(judged_periods(connection, name))
    print_table(
        ["version", "made from", ">rows", "stored (UTC)", ">periods", "refitted because"],
        (
            [
                version.version,
                _in_words(version.origin),
                f"{version.rows:,}",
                f"{version.created_at:%F %R}",
                len(used[version.version]),
                version.reason,
            ]
            for version in found
        ),
    )


@baseline.command()
def show(name: MonitorArgument, version: _Version = "development", column: _Column = None) -> None:
    """Show what a version was made from, and its columns or one column's bins."""
    stored = _find(name, version)
    fitted = stored.baseline
    say(stored.version, "bold")
    say(f"{stored.rows:,} rows from {_in_words(stored.recipe.origin)}, stored {stored.created_at:%F %R} UTC.")
    say(f"Data: {stored.fingerprint}")
    if stored.reason:
        say(f"Refitted because: {stored.reason}")
    if fitted.sampled:
        say("The bins were fitted on a sample. The counts are of every row.")
    say()
    if column:
        _print_bins(stored, column)
        return
    rows = [
        [name, bins.kind, len(bins.labels), f"{counts.missing / max(counts.rows, 1):.2%}"]
        for name, bins in fitted.binning.columns.items()
        if (counts := fitted.profile.column(name))
    ]
    print_table(["column", "kind", ">bins", ">missing"], rows)
    for skipped, why in fitted.skipped.items():
        say(f"Skipped {skipped}: {why}.", "dim")


@baseline.command()
def diff(
    name: MonitorArgument, before: _Version = "development", after: _Version = "rolling", column: _Column = None
) -> None:
    """Show how the edges and categories moved from one version to another."""
    old, new = _find(name, before), _find(name, after)
    if column:
        for stored in (old, new):
            say(stored.version, "bold")
            _print_bins(stored, column)
        return
    say(f"From {old.version} ({old.rows:,} rows) to {new.version} ({new.rows:,} rows)", "bold")
    print_table(
        ["column", "change"],
        (
            [column_diff.name, column_diff.in_words(ENGLISH)]
            for column_diff in diff_baselines(old.baseline, new.baseline)
        ),
    )


@baseline.command()
def refit(
    name: MonitorArgument,
    reason: Annotated[str, typer.Option(help="Why, for the audit trail.")],
    rolling: Annotated[bool, typer.Option("--rolling", help="The rolling baseline, not the development one.")] = False,
    day: Annotated[
        date | None,
        day_option("--period", help="The baseline in force on this day. Default: the last complete period."),
    ] = None,
) -> None:
    """Fit a new version from the data as it is now. The old version and its results are kept."""
    from psi_core.pipeline.baselines.development import development_baseline
    from psi_core.pipeline.baselines.rolling import rolling_baseline
    from psi_core.pipeline.files.finding import find_monitor
    from psi_core.pipeline.runtime import Runtime

    if not reason.strip():
        raise InputError("--reason must say why.")
    monitor, runtime = find_monitor(name), Runtime()
    period = monitor.calendar.holding(day) if day else monitor.calendar.last_complete(runtime.clock())
    development = development_baseline(runtime, monitor, period, None if rolling else reason)
    stored = rolling_baseline(runtime, monitor, period, development, reason) if rolling else development
    if stored is None:
        raise InputError(
            f"{monitor.calendar.title(period)} has no rolling baseline: it is off, or its rows are not there."
        )
    say(f"Stored {stored.version}: {stored.rows:,} rows from {_in_words(stored.recipe.origin)}.")
    say("Runs from now on use it. Backfill earlier periods to judge them by it, as new revisions.")


@baseline.command()
def export(
    name: MonitorArgument,
    version: _Version = "development",
    out: Annotated[Path | None, typer.Option(help="A .csv or .json file. Default: print the CSV.")] = None,
) -> None:
    """Write a version as the CSV that `baseline: {table: ...}` reads, or whole as JSON."""
    from psi_core.reports.writers.baseline_export import as_json, as_table
    from psi_core.reports.writers.saving import save, suffix_of

    is_json = out and suffix_of(out, (".csv", ".json")) == ".json"
    stored = _find(name, version)
    text = as_json(stored) if is_json else as_table(stored.baseline)
    if out:
        save(out, text.encode("utf-8" if is_json else "utf-8-sig"))  # Excel needs the mark to read UTF-8.
        say(f"Wrote {stored.version} to {out}.", stderr=True)
    else:
        print(text, end="")


def _in_words(origin: str) -> str:
    return source_in_words(origin, ENGLISH)


def _find(name: str, version: str) -> StoredBaseline:
    with Store().reading() as connection:
        return named_version(connection, stored_name(name), version)


def _print_bins(stored: StoredBaseline, column: str) -> None:
    columns, counts = stored.baseline.binning.columns, stored.baseline.profile.column(column)
    if counts is None:
        raise no_such_column(column, stored.version, columns)
    lines = zip((*columns[column].labels, MISSING), counts.with_missing, strict=True)
    print_table(
        ["bin", ">rows", ">share"], ([label, f"{rows:,}", f"{rows / counts.rows:.2%}"] for label, rows in lines)
    )
