"""A listener that puts a finished run's period, verdict and link in its note.

It runs in the scheduler, because a task cannot read the note and would overwrite what people wrote there.
"""

from typing import TYPE_CHECKING

from airflow.listeners import hookimpl

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance
    from sqlalchemy.orm import Session

_START = "PSI, "
_NOTE_LENGTH = 1000


@hookimpl
def on_dag_run_success(dag_run: DagRun) -> None:
    _write_note(dag_run)


@hookimpl
def on_dag_run_failed(dag_run: DagRun) -> None:
    _write_note(dag_run)


def _write_note(run: DagRun) -> None:
    from sqlalchemy.orm import object_session

    if not (run.dag_id.startswith("psi_") and (session := object_session(run))):
        return
    tasks = {task.task_id: task for task in run.get_task_instances(session=session)}
    for name, task in tasks.items():
        if name.startswith("verdict_") and task.state != "success":
            task._rendered_map_index = None  # Clearing a task keeps its label, which would show the old verdict.
    if line := _line(tasks, session):
        written = "\n".join(text for text in (run.note or "").splitlines() if not text.startswith(_START))
        if len(note := f"{_START}{line}\n\n{written.strip()}".strip()) <= _NOTE_LENGTH:
            _save(run, note, session)


def _save(run: DagRun, note: str, session: Session) -> None:
    """Writes under a savepoint, so that a failure leaves the scheduler's own transaction whole.

    It is the connection's savepoint, because Airflow 3.3 takes the session's for a commit and refuses it.
    """
    import sqlalchemy as sa
    from airflow.models.dagrun import DagRunNote

    change = sa.update(DagRunNote).where(DagRunNote.dag_run_id == run.id)
    write = change if run.dag_run_note else sa.insert(DagRunNote).values(dag_run_id=run.id)
    with (connection := session.connection()).begin_nested():
        connection.execute(write.values(content=note))
    session.expire(run, ["dag_run_note"])


def _line(tasks: dict[str, TaskInstance], session: Session) -> str | None:
    """The label of the task that has the verdict, as a link; or else one that names the period, or says why not."""
    for name, task in tasks.items():
        if name.startswith(("verdict_", "count_outcomes")) and task.state == "success" and task.rendered_map_index:
            return f"[{task.rendered_map_index}](<{task.xcom_pull(name, key='dashboard', session=session)}>)"
    return next(
        (tasks[name].rendered_map_index for name in ("wait_for_snapshot", "count_outcomes") if name in tasks), None
    )
