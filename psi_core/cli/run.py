"""`psi run`"""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Annotated

import typer

from psi_core.cli.arguments import AllMonitors, FailOn, MonitorOrAll, day_option
from psi_core.cli.each_monitor import run_each
from psi_core.cli.terminal import print_alerts, print_outcomes, print_verdict, say
from psi_core.config.monitor import Monitor
from psi_core.periods import Period
from psi_core.pipeline import delivering, runs
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.steps import Evaluation
from psi_core.pipeline.timing import period_to_run
from psi_core.stats.results import Finding


def run(
    name: MonitorOrAll = None,
    every: AllMonitors = False,
    day: Annotated[
        date | None, day_option("--period", help="A day of the period. Default: the last complete one.")
    ] = None,
    notify: Annotated[bool, typer.Option(help="Send messages.")] = True,
    fail_on: FailOn = None,
) -> None:
    run_each(partial(_run, day=day, notify=notify), name, every, notify=notify, fail_on=fail_on)


def _run(runtime: Runtime, monitor: Monitor, *, day: date | None, notify: bool) -> Sequence[Finding]:
    period = period_to_run(monitor, day, runtime.clock())
    evaluation = runs.run(runtime, monitor, period, started_by="psi run", notify=notify)
    say(headline(monitor, evaluation), "bold")
    if not evaluation.is_quiet:
        print_verdict(evaluation.verdict)
    for matured in evaluation.outcomes:
        say()
        say(f"Outcomes of {monitor.calendar.title(matured.revision.period)}: {matured.summary}", "bold")
        print_outcomes(matured.verdict)
        print_alerts(matured.verdict.findings)
    if evaluation.judged_again:
        say(judged_again_note(evaluation.judged_again), stderr=True)
    if notify and (sent := delivering.finish(runtime, monitor)):
        say(f"Messages sent: {sent}.", stderr=True)
    return evaluation.findings


def judged_again_note(periods: Sequence[Period]) -> str:
    which = (
        f"{periods[0].start}"
        if len(periods) == 1
        else f"{len(periods)} periods, {periods[0].start} to {periods[-1].start}"
    )
    return f"Judged again, because their earlier periods changed: {which}."


def headline(monitor: Monitor, evaluation: Evaluation) -> str:
    return f"{monitor.name}, {monitor.calendar.title(evaluation.revision.period)}: {evaluation.summary}"
