"""Running a command on one monitor, or with `--all` on each monitor of the folder, where a failure stops no other."""

import gc
import traceback
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import typer

from psi_core.cli.arguments import exit_if_reached
from psi_core.cli.terminal import print_table, say
from psi_core.config.loading import monitors_folder
from psi_core.config.monitor import Monitor
from psi_core.errors import InputError, NotDueError, PsiError
from psi_core.pipeline.files.broken import monitor_to_run, report_broken
from psi_core.pipeline.files.finding import load_folder
from psi_core.pipeline.runs import cause_of
from psi_core.pipeline.runtime import Runtime
from psi_core.stats.alert_kinds import Severity
from psi_core.stats.results import Finding

type Work = Callable[[Runtime, Monitor], Sequence[Finding]]


def run_each(work: Work, name: str | None, every: bool, *, notify: bool, fail_on: Severity | None) -> None:
    """Does the work for the named monitor or for all, and exits with the status that `psi --help` gives."""
    if bool(name) == every:
        raise InputError("give either a monitor or --all.")
    if name:
        runtime = Runtime()
        return exit_if_reached(fail_on, work(runtime, monitor_to_run(runtime, name, notify=notify)))
    if not (files := load_folder(monitors_folder())):
        raise InputError(f"there is no monitor file in {monitors_folder()}. PSI_MONITORS names another folder.")
    rows, failures, worst_findings = [], [], []
    for path, loaded in files.items():
        label = loaded.name if isinstance(loaded, Monitor) else path.name
        try:
            alerts = [finding for finding in _run_file(work, path, loaded, notify) if not finding.echo]
            worst_findings += sorted(alerts, key=lambda finding: finding.severity.rank)[-1:]
            rows.append([label, "ran", _by_severity(alerts)])
        except NotDueError as reason:
            rows.append([label, "skipped", str(reason).removeprefix(f"{label}: ")])
        except Exception as error:
            if not isinstance(error, PsiError):
                traceback.print_exc()
            say(f"Error in {label}: {cause_of(error)}", stderr=True)
            failures.append(error.exit_status if isinstance(error, PsiError) else PsiError.exit_status)
            rows.append([label, "failed", cause_of(error)])
        say()
        gc.collect()  # Sources hold their cached rows in cycles, which Python counts as a few small objects.
    rows.sort(key=lambda row: row[1] == "failed")  # What needs mending is the last thing on the screen.
    print_table(["monitor", "run", "found"], rows)
    skipped = sum(row[1] == "skipped" for row in rows)
    say(f"Ran: {len(rows) - skipped - len(failures)}. Skipped: {skipped}. Failed: {len(failures)}.", "bold")
    if failures:
        raise typer.Exit(min(failures))
    return exit_if_reached(fail_on, worst_findings)


def _run_file(work: Work, path: Path, loaded: Monitor | InputError, notify: bool) -> Sequence[Finding]:
    """Each monitor has a runtime of its own, so that its sources and their caches are freed before the next."""
    runtime = Runtime()
    with closing(runtime.store):
        if isinstance(loaded, InputError):
            report_broken(runtime, path, loaded, notify=notify)
            raise loaded
        return work(runtime, monitor_to_run(runtime, str(path), notify=notify))


def _by_severity(alerts: Sequence[Finding]) -> str:
    counts = {severity: sum(alert.severity is severity for alert in alerts) for severity in reversed(Severity)}
    return ", ".join(f"{count} {severity}" for severity, count in counts.items() if count) or "no alerts"
