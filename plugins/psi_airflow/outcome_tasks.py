"""The tasks about outcomes. A run of their DAG is for the same period as that of the monitor's own DAG.

The two runs start together, and each waits for the other, so that one message tells of both.
"""

from datetime import datetime, timedelta
from typing import Any

from airflow.sdk import Context

from psi_airflow.operators import Job
from psi_airflow.tasks import cause_of_failure, dashboard_url, log, pull_snapshot, skip
from psi_airflow.verdicts import ShownVerdict, set_label
from psi_core.config.monitor import Monitor
from psi_core.errors import InputError
from psi_core.periods import Period

LONGEST_HOLD = timedelta(minutes=30)
"""How long drift waits to be told with outcomes that are being counted."""
_ACTIVE = {None, "scheduled", "queued", "running"}


def wait_for_outcomes(job: Job) -> bool:
    """Waits out `wait.delay`, then for the outcomes of the period that has just matured."""
    from psi_core.pipeline.outcomes.judging import outcome_source

    wait, waited = job.monitor.settings.wait, _waited(job)
    if waited >= wait.longest or not (due := _due(job)):
        return True
    if waited >= wait.delay and all(outcome_source(job.runtime, job.monitor, old).is_ready(old) for old in due):
        return True
    calendar = job.monitor.calendar
    deadline = (calendar.midnight(job.period.end) + wait.longest).astimezone(calendar.zone)
    what = " and ".join(map(calendar.title, due))
    log.info("Waiting for the outcomes of %s, until %s at most.", what, f"{deadline:%F %R} {calendar.zone.key}")
    return False


def count_outcomes(job: Job) -> list[dict[str, Any]]:
    """Counts the matured period by outcome, and writes its results and alerts. Its drift result is left alone."""
    from psi_core.pipeline.outcomes.judging import evaluate_outcomes, keep_training_outcomes
    from psi_core.stats.outcomes.judge import WORST_FIRST
    from psi_core.stats.reasons import in_english
    from psi_core.stats.rules.outcomes import in_words

    keep_training_outcomes(job.runtime, job.monitor, job.period)
    summaries = []
    for period in _due(job):
        if matured := evaluate_outcomes(job.runtime, job.monitor, period, run=job.run.run_id, notify=job.run.notify):
            status = min((result.status for result in matured.verdict.results), key=WORST_FIRST.index)
            headline = f"outcomes of {job.monitor.calendar.title(period)}: {status}"
            alerts = [finding.line for finding in matured.verdict.findings if not finding.echo]
            verdict = ShownVerdict(headline, matured.summary, alerts, dashboard_url(job))
            verdict.log()
            verdict.publish(job.context)
            for result in (result for result in matured.verdict.results if not result.segment):
                log.info("%s is %s. %s", result.score, result.status, in_english(in_words(result)))
                shown = {"score": result.score, "status": result.status.value, "gini": result.gini, "ks": result.ks}
                summaries.append({"period_start": str(period.start), **shown})
    if not summaries:
        set_label(job.context, "no period with rows has matured")
        skip("No period with rows has matured.")
    return summaries


def wait_for_count(dag_id: str, job: Job) -> bool:
    """Waits up to half an hour while the outcomes are being counted, so that one message tells of both."""
    pulled_at = datetime.fromisoformat(job.result_of(pull_snapshot)["pull"]["pulled_at"])
    if not (job.run.notify and job.run.follows_schedule) or job.runtime.clock() >= pulled_at + LONGEST_HOLD:
        return True
    runs = job.context["ti"].get_task_states(dag_id, logical_dates=[job.run.date])
    # Outcomes that are late, or whose count has failed, hold back nothing.
    is_counting = any(
        states.get(wait_for_outcomes.__name__) in {*_ACTIVE, "success"}
        and states.get(count_outcomes.__name__) in _ACTIVE
        for states in runs.values()
    )
    if is_counting:
        log.info("Waiting for %s to count the outcomes.", dag_id)
    return not is_counting


def wait_for_drift(job: Job) -> bool:
    """Waits while the monitor's own run goes on, because its message tells of the outcomes too."""
    started, dag_id = job.context["dag_run"].start_date, f"psi_{job.monitor.name}"
    is_overdue = started and job.runtime.clock() >= started + job.monitor.settings.wait.longest + LONGEST_HOLD
    if is_overdue or not (job.run.notify and job.run.follows_schedule):
        return True
    if going := job.context["ti"].get_dr_count(dag_id, logical_dates=[job.run.date], states=["queued", "running"]):
        log.info("Waiting for the run of %s to end.", dag_id)
    return not going


def send_messages(job: Job) -> None:
    """Writes and delivers what the channels have not been told."""
    from psi_core.pipeline import alerting, delivering

    if not job.run.notify:
        skip("This run is silent. Set the parameter `notify` to yes to send its messages.")
    alerting.write_messages(job.runtime, job.monitor)
    log.info("Messages sent: %d", delivering.deliver(job.runtime, [job.monitor]))


def raise_outcomes_alert(monitor: Monitor, context: Context) -> None:
    """Airflow calls this once a task has failed for good."""
    from psi_core.pipeline.alerting import after_failure

    job = Job(monitor, context)
    try:
        period = max(_due(job), default=job.period)
    except InputError:  # Whoever mistyped the period is looking at the run.
        return
    if cause := cause_of_failure(job):
        after_failure(job.runtime, monitor, period, cause, notify=job.run.notify, of_outcomes=True)


def _due(job: Job) -> list[Period]:
    from psi_core.pipeline.outcomes.judging import periods_to_count

    return periods_to_count(job.monitor, job.period, job.runtime.clock())


def _waited(job: Job) -> timedelta:
    return job.runtime.clock() - job.monitor.calendar.midnight(job.period.end)
