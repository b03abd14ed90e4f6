"""The DAGs of a folder of monitor files. Building them reads those files and nothing else."""

import re
import textwrap
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial, update_wrapper
from os import PathLike
from pathlib import Path
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import (
    DAG,
    BaseOperator,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    Param,
    get_parsing_context,
)

from psi_airflow import outcome_tasks, tasks
from psi_airflow.operators import Call, Job, PsiEvaluation, PsiSensor, PsiStep, PsiVerdict
from psi_airflow.verdicts import LABEL_TEMPLATE, VERDICTS, task_options
from psi_core.config.loading import load_digest, monitors_folder
from psi_core.config.monitor import Monitor
from psi_core.config.notify import DigestSettings
from psi_core.errors import InputError
from psi_core.periods import Schedule
from psi_core.pipeline.files.finding import load_folder

_CRON = {
    Schedule.DAILY: "0 0 * * *",
    Schedule.WEEKLY: "0 0 * * {weekday}",
    Schedule.MONTHLY: "0 0 1 * *",
    Schedule.QUARTERLY: "0 0 1 1,4,7,10 *",
}

_FAR_BACK = datetime(1990, 1, 1, tzinfo=UTC)
"""A run dated before a DAG's start succeeds without running a task."""

_SHORT_POLL = timedelta(seconds=30)

_NO_EXPECTATIONS = "This monitor has no expectations to run. `evaluate` makes the built-in checks."

_MONITOR_NOTES = """Measures PSI and missing rates for each {schedule} period, in {timezone}.

A run that finds drift has not failed. Of its four `verdict` tasks, only the one that is true of the period runs. Its
log names the period and links to its page in the dashboard.

**Trigger** judges the last complete period. For another, give `period`, a data interval or a logical date in it.

**Backfill** judges each period that *starts* in the range, so begin the range on or before the first period's first
day. It writes results and alerts, and sends no message unless `notify` is yes.
"""


def build_dags(folder: str | PathLike[str] | None = None) -> dict[str, DAG]:
    """The DAGs by id, for a DAG file's `globals()`. The default folder is PSI_MONITORS."""
    wanted = get_parsing_context().dag_id  # Set when a task starts, which needs its own DAG alone.
    builders: dict[str, Callable[[str], DAG]] = {}
    files = _load(folder)
    names = {loaded.name for loaded in files.values() if isinstance(loaded, Monitor)}
    for path, loaded in files.items():
        if isinstance(loaded, InputError):
            builders[f"psi_{_as_id(path.stem)}.broken"] = partial(_broken_dag, path, loaded)
        elif isinstance(loaded, DigestSettings):
            builders["psi_digest"] = partial(_digest_dag, loaded, path.parent)
        else:
            outcomes_id = None
            if any(era.settings.outcome for era in loaded.eras):
                mark = "." if f"{loaded.name}_outcomes" in names else "_"  # Another monitor may be called that.
                builders[outcomes_id := f"psi_{loaded.name}{mark}outcomes"] = partial(_outcomes_dag, loaded)
            builders[f"psi_{loaded.name}"] = partial(_monitor_dag, loaded, outcomes_id)
            builders[f"psi_{loaded.name}_baseline"] = partial(_baseline_dag, loaded)
    if senders := [loaded for loaded in files.values() if isinstance(loaded, Monitor) and loaded.settings.notify]:
        # Each DAG file that names a folder of its own needs a DAG id of its own.
        builders[f"psi.outbox.{_as_id(Path(folder).name)}" if folder else "psi.outbox"] = partial(_outbox_dag, senders)
    return {dag_id: build(dag_id) for dag_id, build in builders.items() if wanted in (None, dag_id)}


def raise_for_broken_files(folder: str | PathLike[str] | None = None) -> None:
    """For a DAG file of its own, so that broken monitor files show among Airflow's import errors."""
    if errors := dict.fromkeys(str(error) for error in _load(folder).values() if isinstance(error, InputError)):
        raise InputError("\n".join(errors))


def _as_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name)


def _load(folder: str | PathLike[str] | None) -> dict[Path, Monitor | DigestSettings | InputError]:
    place = (Path(folder) if folder else monitors_folder()).absolute()
    loaded: dict[Path, Monitor | DigestSettings | InputError] = {**load_folder(place)}
    try:
        if digest := load_digest(place):
            loaded[place / "digest"] = digest
    except InputError as error:
        loaded[place / "digest"] = error
    return loaded


def _monitor_dag(monitor: Monitor, outcomes_id: str | None, dag_id: str) -> DAG:
    settings = monitor.settings
    dag = _dag(
        monitor,
        dag_id,
        settings.schedule,
        description=settings.description or f"PSI and missing rates, {settings.schedule}",
        doc_md=_MONITOR_NOTES.format(schedule=settings.schedule, timezone=settings.timezone),
        params=_run_parameters(),
    )
    watched: dict[str, Any] = {"on_failure_callback": partial(tasks.raise_pipeline_alert, monitor)}
    last = _sensor(dag, monitor, tasks.wait_for_snapshot, map_index_template=LABEL_TEMPLATE, **watched)
    last = _step(dag, monitor, tasks.pull_snapshot, last, **watched)
    if any(era.settings.quality.expectations or era.settings.quality.suite for era in monitor.eras):
        last = _step(dag, monitor, tasks.check_quality, last, **watched)
    else:  # Each task that `evaluate` waits for costs a second or two.
        last >> EmptyOperator(dag=dag, task_id="check_quality", doc_md=_NO_EXPECTATIONS)
    if outcomes_id and settings.notify:
        waiting = update_wrapper(partial(outcome_tasks.wait_for_count, outcomes_id), outcome_tasks.wait_for_count)
        last >> (last := _sensor(dag, monitor, waiting, poke_interval=min(settings.wait.poll, _SHORT_POLL), **watched))
    last = _step(dag, monitor, tasks.evaluate, last, PsiEvaluation, **watched)
    for verdict in VERDICTS:
        _step(dag, monitor, tasks.show_verdict, last, PsiVerdict, **task_options(verdict))
    _step(dag, monitor, tasks.update_asset, last, outlets=[tasks.results_asset(monitor.name)])
    if settings.report:
        last = _step(dag, monitor, tasks.write_report, last, **watched)
    _step(dag, monitor, tasks.notify, last)
    return dag


def _run_parameters() -> dict[str, Param]:
    return {
        "period": Param(
            None,
            type=["null", "string"],
            format="date",
            description="Any day of the period. Empty: the last complete one. A backfill ignores it.",
        ),
        "notify": Param(
            "auto", enum=["auto", "yes", "no"], description="Send messages? auto: yes, except in a backfill."
        ),
    }


def _outcomes_dag(monitor: Monitor, dag_id: str) -> DAG:
    description = f"Gini, KS and event rates of each period of {monitor.name}, once its outcomes are known"
    dag = _dag(monitor, dag_id, monitor.settings.schedule, description=description, params=_run_parameters())
    watched: dict[str, Any] = {"on_failure_callback": partial(outcome_tasks.raise_outcomes_alert, monitor)}
    arrived = _sensor(dag, monitor, outcome_tasks.wait_for_outcomes, **watched)
    judged = _sensor(dag, monitor, outcome_tasks.wait_for_drift)
    judged.set_upstream(
        _step(
            dag,
            monitor,
            outcome_tasks.count_outcomes,
            arrived,
            PsiVerdict,
            map_index_template=LABEL_TEMPLATE,
            **watched,
        )
    )
    _step(dag, monitor, outcome_tasks.send_messages, judged)
    return dag


def _baseline_dag(monitor: Monitor, dag_id: str) -> DAG:
    """It raises no alert when it fails: the period's own run makes the version that it needs, or alerts."""
    refreshes = [era.settings.baseline.refresh for era in monitor.eras]
    schedules = {refresh.every or monitor.settings.schedule for refresh in refreshes if refresh}
    schedule = next((schedule for schedule in Schedule if schedule in schedules), None)
    dag = _dag(monitor, dag_id, schedule, description=f"Recomputes the bin edges of {monitor.name}'s rolling baseline")
    _step(dag, monitor, tasks.refresh_baseline, _sensor(dag, monitor, tasks.wait_for_window))
    return dag


def _dag(monitor: Monitor, dag_id: str, schedule: Schedule | None, **options: Any) -> DAG:
    airflow = monitor.settings.airflow
    weekday = (monitor.settings.week_start.number + 1) % 7  # In cron, Sunday is 0.
    placed = {key: value for key, value in {"queue": airflow.queue, "pool": airflow.pool}.items() if value}
    return DAG(
        dag_id,
        schedule=schedule
        and CronDataIntervalTimetable(_CRON[schedule].format(weekday=weekday), monitor.settings.timezone),
        start_date=_FAR_BACK.astimezone(monitor.calendar.zone),
        catchup=False,
        tags={"psi", *airflow.tags},
        default_args={
            "owner": airflow.owner,
            "retries": airflow.retries,
            "retry_delay": airflow.retry_delay,
            "execution_timeout": airflow.task_timeout,
            **placed,
        },
        **options,
    )


def _sensor(dag: DAG, monitor: Monitor, function: Callable[[Job], bool], **options: Any) -> BaseOperator:
    wait = monitor.settings.wait
    # The function gives up by itself, so that missing data is a no_data alert. This timeout is a backstop.
    timeout = 2 * (wait.longest + wait.poll + outcome_tasks.LONGEST_HOLD) + monitor.settings.airflow.task_timeout
    options = {"mode": "reschedule", "poke_interval": wait.poll, "timeout": timeout, **options}
    return PsiSensor(
        dag=dag, task_id=function.__name__, doc_md=function.__doc__, call=Call(function, monitor), **options
    )


def _step(
    dag: DAG,
    monitor: Monitor,
    function: Callable[[Job], Any],
    after: BaseOperator,
    operator: type[PsiStep] = PsiStep,
    **options: Any,
) -> BaseOperator:
    options = {"task_id": function.__name__, "doc_md": function.__doc__, **options}
    step = operator(dag=dag, call=Call(function, monitor), **options)
    step.set_upstream(after)
    return step


def _digest_dag(settings: DigestSettings, folder: Path, dag_id: str) -> DAG:
    schedule = CronTriggerTimetable(settings.cron, timezone=settings.timezone)
    dag = DAG(dag_id, description="One message about every monitor", schedule=schedule, catchup=False, tags={"psi"})
    PsiStep(dag=dag, task_id="send_digest", call=partial(tasks.send_digest, folder), retries=2)
    return dag


def _outbox_dag(monitors: list[Monitor], dag_id: str) -> DAG:
    """Without it, a message that a channel was too busy to take would wait for the monitor's next run."""
    dag = DAG(
        dag_id,
        description="Sends the messages that runs could not deliver",
        schedule=CronTriggerTimetable("30 * * * *", timezone="UTC"),
        catchup=False,
        max_active_runs=1,
        is_paused_upon_creation=False,
        tags={"psi"},
    )
    # Only a monitor's own workers may be able to reach its channels.
    for queue in dict.fromkeys(monitor.settings.airflow.queue for monitor in monitors):
        call = partial(tasks.send_waiting, [monitor for monitor in monitors if monitor.settings.airflow.queue == queue])
        placed = {"task_id": f"send_waiting.{_as_id(queue)}", "queue": queue} if queue else {"task_id": "send_waiting"}
        PsiStep(dag=dag, call=call, execution_timeout=timedelta(minutes=50), **placed)
    return dag


def _broken_dag(path: Path, error: InputError, dag_id: str) -> DAG:
    """A DAG that fails each day with the file's error. Raising the error here would stop every other monitor."""
    edits = [file.stat().st_mtime for file in path.parent.glob("*.y*ml") if file.is_file()]
    edited = datetime.fromtimestamp(max(edits, default=0), UTC)
    dag = DAG(
        dag_id,
        description=str(error),
        doc_md=f"Mend the monitor file. This is its error at present:\n\n{textwrap.indent(str(error), '    ')}",
        # Its day ends at the minute of the last edit, so an edit that leaves another error brings a run at once.
        schedule=CronDataIntervalTimetable(f"{edited.minute} {edited.hour} * * *", "UTC"),
        start_date=_FAR_BACK,
        catchup=False,
        is_paused_upon_creation=False,
        tags={"psi", "broken monitor file"},
    )
    PsiStep(dag=dag, task_id="mend_the_monitor_file", call=partial(tasks.mend_the_monitor_file, path, error))
    return dag
