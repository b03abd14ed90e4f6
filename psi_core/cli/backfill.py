"""`psi backfill`"""

from collections import Counter
from datetime import date
from functools import partial
from typing import Annotated

import typer

from psi_core.cli.arguments import AllMonitors, FailOn, MonitorOrAll, day_option
from psi_core.cli.each_monitor import run_each
from psi_core.cli.run import judged_again_note
from psi_core.cli.terminal import print_table, progress, say
from psi_core.config.monitor import Monitor
from psi_core.errors import InputError, NotDueError
from psi_core.periods import Period
from psi_core.pipeline import delivering, runs
from psi_core.pipeline.outcomes.judging import OutcomeEvaluation
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.timing import periods_between, why_not_judged
from psi_core.stats.results import Finding


def backfill(
    first: Annotated[date, day_option("--from", help="A day of the first period.")],
    last: Annotated[date, day_option("--to", help="A day of the last period.")],
    name: MonitorOrAll = None,
    every: AllMonitors = False,
    notify: Annotated[bool, typer.Option("--notify", help="Send messages too.")] = False,
    fail_on: FailOn = None,
) -> None:
    if first > last:
        raise InputError(f"the range starts ({first}) after it ends ({last}).")
    work = partial(_backfill, first=first, last=last, notify=notify, titled=every)
    run_each(work, name, every, notify=notify, fail_on=fail_on)


def _backfill(
    runtime: Runtime, monitor: Monitor, *, first: date, last: date, notify: bool, titled: bool
) -> list[Finding]:
    reasons = {
        period: why_not_judged(monitor, period, runtime.clock()) for period in periods_between(monitor, first, last)
    }
    periods = [period for period, why in reasons.items() if not why]
    left_out = [why for why in reasons.values() if why]
    if not periods:
        raise NotDueError(f"{monitor.name}: no period of that range can be judged: {left_out[0]}.")
    rows, findings, judged_again = [], [], set[Period]()
    matured: list[OutcomeEvaluation] = []
    for period in progress(periods, monitor.name):
        evaluation = runs.run(runtime, monitor, period, started_by="psi backfill", notify=notify, to_come=periods)
        alerts = [finding for finding in evaluation.findings if not finding.echo]
        found = "quiet: no rows expected" if evaluation.is_quiet else _counted(alerts)
        rows.append([period.start, f"{evaluation.revision.rows:,}", evaluation.what_happened, found])
        findings += alerts
        matured += evaluation.outcomes
        judged_again.update(evaluation.judged_again)
    if titled:
        say(monitor.name, "bold")
    print_table(["period", ">rows", "stored", "alerts"], rows)
    if matured:
        say()
        print_table(["outcomes of", "stored", ">Gini", "status"], list(map(_outcomes_row, matured)))
    if judged_again:
        say(judged_again_note(sorted(judged_again)), stderr=True)
    if left_out:
        say(f"Not judged: {left_out[0]}{f', and {len(left_out) - 1} more' if left_out[1:] else ''}.", stderr=True)
    if notify:
        say(f"Messages sent: {delivering.finish(runtime, monitor)}.", stderr=True)
    return findings


def _outcomes_row(matured: OutcomeEvaluation) -> list[object]:
    first = matured.verdict.results[0]
    return [matured.revision.period_start, matured.summary, first.gini and f"{first.gini:.3f}", first.status]


def _counted(alerts: list[Finding]) -> str:
    if len(alerts) > 3:
        return ", ".join(f"{count} {kind}" for kind, count in Counter(finding.kind for finding in alerts).most_common())
    return ", ".join(f"{finding.kind} {finding.subject}".strip() + f" ({finding.severity})" for finding in alerts)
