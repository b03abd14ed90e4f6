"""The tasks. Each has its function's name, and its docstring as its documentation in Airflow's UI.

They import the pipeline only when they run, so that parsing is quick.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from psi_airflow.operators import Job
from psi_airflow.run_context import Run, task_runtime
from psi_airflow.verdicts import ShownVerdict, set_label
from psi_core.config.copies import CopyError
from psi_core.config.monitor import Monitor
from psi_core.errors import GoneError, InputError, PsiError
from psi_core.periods import Period

log = logging.getLogger("airflow.task")


def results_asset(name: str) -> Asset:
    return Asset(name=f"psi_{name}", uri=f"psi://{name}")


def skip(reason: str) -> NoReturn:
    log.info("%s", reason)  # Airflow logs the exception's text inside a folded group.
    raise AirflowSkipException(reason)


def wait_for_snapshot(job: Job) -> bool:
    """Waits out `wait.delay`, then for the period's data, without holding a worker."""
    from psi_core.pipeline.timing import why_not_judged

    if why := why_not_judged(job.monitor, job.period, job.runtime.clock()):
        set_label(job.context, f"not judged: {why}")
        if job.run.follows_schedule:
            skip(f"Not judged: {why}.")
        raise AirflowFailException(f"Not judged: {why}.")
    set_label(job.context, job.title)
    return _wait_for(job, job.period)


def _wait_for(job: Job, period: Period) -> bool:
    from psi_core.pipeline.timing import is_ready

    def is_closed(period: Period) -> bool:
        from psi_core.pipeline.baselines import rolling  # A period whose wait is over does not need it.

        return rolling.is_closed(job.runtime, job.monitor, period)

    calendar, wait, now = job.monitor.calendar, job.monitor.settings.wait, job.runtime.clock()
    if is_ready(job.runtime, job.monitor, period, is_closed):
        log.info("The wait for %s is over.", calendar.title(period))
        return True
    late_rows_end = calendar.midnight(period.end) + wait.delay
    if now < late_rows_end:
        what, until, then = "late rows", late_rows_end, "`wait.delay`"
    else:
        what, until, then = "the data", late_rows_end + wait.timeout, "`wait.timeout`; what is there is then judged"
    deadline = f"{until.astimezone(calendar.zone):%Y-%m-%d %H:%M} {calendar.zone.key}"
    log.info("Waiting for %s of %s until %s (%s).", what, calendar.title(period), deadline, then)
    return False


def pull_snapshot(job: Job) -> dict[str, Any]:
    """Fits any baseline that is not stored yet, and counts the period. Later tasks get the profile's id, never rows."""
    from psi_core.pipeline import steps
    from psi_core.store.codec import plain

    log.info("Counting %s", job.title)
    return {"pull": plain(steps.pull(job.runtime, job.monitor, job.period)), "clears": job.run.clears}


def check_quality(job: Job) -> dict[str, Any]:
    """Runs your expectations. If you clear it, it counts the period again first."""
    from psi_core.pipeline import steps
    from psi_core.store.codec import load, plain

    counted = _fresh_result(job, pull_snapshot)
    findings = steps.check_quality(job.runtime, job.monitor, load(steps.Pull, counted["pull"]))
    log.info("Failed expectations: %d", len(findings))
    return {**counted, "findings": plain(findings)}


def _fresh_result(job: Job, task: Callable[[Job], dict[str, Any]]) -> dict[str, Any]:
    """An earlier task's result. One from before a clear is made again, since people clear after mending the data."""
    result = job.result_of(task)
    return result if result and result.get("clears") == job.run.clears else task(job)


def evaluate(job: Job) -> dict[str, Any]:
    """Writes the results, the alerts and the messages to send. If you clear it, it counts the period again first."""
    from psi_core.pipeline import steps
    from psi_core.stats.results import Finding
    from psi_core.store.codec import load, plain

    checked, run = _fresh_result(job, check_quality), job.run
    pulled, quality = load(steps.Pull, checked["pull"]), load(list[Finding], checked["findings"])
    evaluation = steps.evaluate(job.runtime, job.monitor, pulled, quality, run=run.run_id, notify=run.notify)
    revision, is_quiet = evaluation.revision, evaluation.is_quiet
    status = revision.outcome.value if is_quiet else _status(job)
    alerts = evaluation.verdict.alerts
    shown = ShownVerdict(
        f"{job.title}: {status}", evaluation.summary, [alert.line for alert in alerts], dashboard_url(job)
    )
    shown.log()
    for period in evaluation.judged_again:
        log.info("Judged again, because its rolling baseline changed: %s", job.monitor.calendar.title(period))
    # A retry, or a scheduled run after `psi backfill`, finds a revision that no event has told of.
    is_untold = not run.clears and (revision.run == run.run_id or run.follows_schedule)
    is_news = (evaluation.is_new or is_untold) and not is_quiet
    details = {"judged_again": plain(evaluation.judged_again), "is_news": is_news, "shown": asdict(shown)}
    job.context["ti"].xcom_push("details", details)  # As one, since each XCom is a request to Airflow's API.
    return {
        "period_start": str(job.period.start),
        "revision": revision.number,
        "outcome": revision.outcome.value,
        "status": status,
        "rows": revision.rows,
        "alerts": [
            {"column": finding.column, "kind": finding.kind.value, "severity": finding.severity.value}
            for finding in alerts
        ],
    }


def _detail(job: Job, name: str) -> Any:
    """Something that `evaluate` has found. None if that task was marked as done and did not run."""
    return (job.result_of(evaluate, "details") or {}).get(name)


def _status(job: Job) -> str:
    """The period's status, as the dashboard shows it."""
    from psi_core.reports.views.results import period_statuses
    from psi_core.store.history import judged_periods

    with job.runtime.store.reading() as connection:
        stored = [judged for judged in judged_periods(connection, job.monitor.name) if judged.period == job.period]
        return period_statuses(connection, stored)[stored[0].id].value


def dashboard_url(job: Job) -> str:
    from psi_core.notify.links import dashboard_links

    links = dashboard_links(job.monitor.settings)
    return replace(links, root=links.root or "/psi").of(job.monitor.name).overview(job.period)


def show_verdict(job: Job) -> None:
    shown = ShownVerdict(**_detail(job, "shown"))
    shown.log()
    shown.publish(job.context)


def write_report(job: Job) -> None:
    """Writes the period's report. Messages wait until it is written, or has failed."""
    from psi_core.pipeline import runs
    from psi_core.store.codec import load

    later = load(list[Period], _detail(job, "judged_again") or [])
    runs.write_report(job.runtime, job.monitor, job.period, notify=job.run.notify, judged_again=later)


def notify(job: Job) -> None:
    """Delivers the monitor's messages and calls the heartbeat. It fails if a message is undelivered."""
    from psi_core.pipeline import delivering

    if not job.run.notify:
        skip("This run is silent. Set the parameter `notify` to yes to send its messages.")
    log.info("Messages sent: %d", delivering.finish(job.runtime, job.monitor))


def update_asset(job: Job) -> None:
    """Updates the monitor's asset, except in a backfill, on a quiet day, or when a rerun has changed nothing."""
    if job.run.is_backfill:
        skip("A backfill leaves the asset alone, or a year of it would start 52 retrainings.")
    if not _detail(job, "is_news"):
        skip("The period's results have not changed, or it is a quiet day, so the asset is left alone.")
    job.context["outlet_events"][results_asset(job.monitor.name)].extra = job.result_of(evaluate)


def wait_for_window(job: Job) -> bool:
    """Waits for the last period of the rolling baseline's window."""
    from psi_core.pipeline.timing import rolling_window

    development = job.monitor.era(period := _refreshed_period(job)).settings.baseline.window
    if development and period.overlaps(development):
        skip("The period lies in the development baseline's window.")
    if development and job.runtime.clock() < job.monitor.calendar.midnight(development.end):
        skip(f"The development baseline's window is not over until {development.end}.")
    window = rolling_window(job.monitor, period)
    if window and job.runtime.clock() < job.monitor.calendar.midnight(window[-1].end):
        skip("The window is not over yet.")
    return not window or (not _awaits_its_own_run(job, window[-1]) and _wait_for(job, window[-1]))


def _awaits_its_own_run(job: Job, period: Period) -> bool:
    """Whether to leave a period to the monitor's own DAG, which starts at the same moment, so that it is read once."""
    from psi_core.pipeline.baselines.rolling import is_counted
    from psi_core.pipeline.timing import why_not_judged

    monitor, wait, now = job.monitor, job.monitor.settings.wait, job.runtime.clock()
    is_due = now < monitor.calendar.midnight(period.end) + wait.longest
    if not (job.run.follows_schedule and is_due) or why_not_judged(monitor, period, now):
        return False
    if awaits := not is_counted(job.runtime, monitor, period):
        log.info("Waiting for psi_%s to count %s.", monitor.name, monitor.calendar.title(period))
    return awaits


def refresh_baseline(job: Job) -> dict[str, str]:
    """Makes the rolling baseline that the next period is compared with."""
    from psi_core.pipeline.baselines.rolling import baselines_for

    baselines = baselines_for(job.runtime, job.monitor, _refreshed_period(job))
    for stored in baselines.values():
        log.info("%s: %s rows from %s", stored.version, f"{stored.rows:,}", stored.recipe.origin)
    return {kind.value: stored.version for kind, stored in baselines.items()}


def _refreshed_period(job: Job) -> Period:
    """A scheduled run's refresh date is the end of its interval; a manual run's is the latest before its date."""
    from psi_core.pipeline.timing import first_period_after_refresh

    end = job.context.get("data_interval_end")
    return first_period_after_refresh(job.monitor, end if end and job.run.follows_schedule else job.run.date)


def send_digest(folder: Path, context: Context) -> None:
    from psi_core.pipeline import digest

    if Run.of(context).is_backfill:
        skip("A digest is about today, so there is none to backfill.")
    log.info("Messages sent: %d", digest.send_digest(task_runtime(), folder))


def send_waiting(monitors: Sequence[Monitor], context: Context) -> None:
    from psi_core.pipeline.delivering import deliver

    log.info("Messages sent: %d", deliver(task_runtime(), monitors))


def mend_the_monitor_file(path: Path, error: InputError, context: Context) -> None:
    from psi_core.pipeline.files.broken import report_broken

    if path.is_file():  # A slip in the digest's settings has no file of its own, and stops no monitor.
        report_broken(task_runtime(), path, error, notify=Run.of(context).notify)
    raise error


def raise_pipeline_alert(monitor: Monitor, context: Context) -> None:
    """Airflow calls this once a task has failed for good: by an error, a timeout, or the death of its worker."""
    from psi_core.pipeline.alerting import after_failure
    from psi_core.pipeline.timing import why_not_judged

    job = Job(monitor, context)
    try:
        if why_not_judged(monitor, job.period, job.runtime.clock()):
            return
    except InputError:  # Whoever mistyped the period is looking at the run.
        return
    if cause := cause_of_failure(job):
        after_failure(job.runtime, monitor, job.period, cause, notify=job.run.notify)


def cause_of_failure(job: Job) -> str | None:
    """The failed task and its error, for a pipeline alert. None if the failure calls for no alert."""
    from psi_core.pipeline.runs import cause_of

    error = job.context.get("exception")
    if isinstance(getattr(error, "__cause__", None), CopyError):
        return None  # The monitor of that name is another file's, and nothing is wrong with it.
    if isinstance(getattr(error, "__cause__", None), GoneError) and job.run.run_type != "scheduled":
        return None  # Nobody was counting on that period, and no run could ever resolve the alert.
    if isinstance(error, BaseException):
        cause = cause_of(error.__cause__ if isinstance(error.__cause__, PsiError) else error)
    else:
        cause = "its worker stopped."
    return f"{job.context['ti'].task_id}: {cause}"
