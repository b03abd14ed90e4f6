"""A whole run outside Airflow, and what every run does when it ends well or badly."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from psi_core.config.copies import CopyError
from psi_core.config.monitor import Monitor
from psi_core.errors import GoneError, PsiError
from psi_core.periods import Period
from psi_core.pipeline import alerting
from psi_core.pipeline.outcomes.judging import evaluate_outcomes, keep_training_outcomes, periods_to_count
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.steps import Evaluation, run_period
from psi_core.store.revisions import PeriodState, current_revision


def run(
    runtime: Runtime,
    monitor: Monitor,
    period: Period,
    *,
    started_by: str,
    notify: bool,
    to_come: Collection[Period] = (),
) -> Evaluation:
    """Judges a period and fills the outbox. A failure raises a pipeline alert, and goes on to the caller.

    Outcomes that are due come first, so that one message tells of both. If they fail, the period is still judged.
    """
    matured, failure, counting = [], None, period
    try:
        keep_training_outcomes(runtime, monitor, period)
        for counting in periods_to_count(monitor, period, runtime.clock(), to_come):
            matured.append(evaluate_outcomes(runtime, monitor, counting, run=started_by, notify=notify))
    except Exception as error:
        failure = error
    evaluation = _run_drift(runtime, monitor, period, started_by, notify, to_come)
    if failure:
        alerting.after_failure(runtime, monitor, counting, cause_of(failure), notify=notify, of_outcomes=True)
        raise failure
    if counting == period and matured[-1:] == [None]:  # Only its drift result shows that its outcomes are missing.
        matured.append(evaluate_outcomes(runtime, monitor, period, run=started_by, notify=notify))
    return replace(evaluation, outcomes=tuple(filter(None, matured)))


def _run_drift(
    runtime: Runtime, monitor: Monitor, period: Period, started_by: str, notify: bool, to_come: Collection[Period]
) -> Evaluation:
    try:
        evaluation = run_period(runtime, monitor, period, run=started_by, notify=notify, to_come=to_come)
        write_report(runtime, monitor, period, notify=notify, judged_again=evaluation.judged_again)
        return evaluation
    except GoneError, CopyError:  # Whoever asked for it sees the refusal, and no run could ever resolve an alert.
        raise
    except Exception as error:
        alerting.after_failure(runtime, monitor, period, cause_of(error), notify=notify)
        raise


def write_report(
    runtime: Runtime, monitor: Monitor, period: Period, *, notify: bool, judged_again: Sequence[Period] = ()
) -> None:
    if monitor.settings.report:
        from psi_core.reports.writers import writing

        for judged in (period, *judged_again):
            path = monitor.folder / monitor.settings.report.format(start=judged.start, end=judged.end)
            with runtime.store.reading() as connection:
                revision = current_revision(connection, monitor.name, judged.start)
            if not (revision and revision.outcome is PeriodState.QUIET):
                writing.write_report(runtime.store, monitor.name, judged.start, path, monitor.settings.language)
        alerting.after_report(runtime, monitor, period, notify=notify)


def cause_of(error: BaseException) -> str:
    """An error in words for a message. Only our own are quoted: a library's may hold a secret or a customer's value."""
    return str(error) if isinstance(error, PsiError) else f"{type(error).__name__}; the run's log has the details."
