"""The operators, which run a step of the pipeline as a task."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, BaseOperatorLink, BaseSensorOperator, Context, SkipMixin
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from airflow.sdk.execution_time.xcom import XCom

from psi_airflow.run_context import Run, task_runtime
from psi_airflow.verdicts import task_id_for
from psi_core.config.monitor import Monitor
from psi_core.errors import InputError, PsiError
from psi_core.periods import Period
from psi_core.startup import tune_process

if TYPE_CHECKING:
    from psi_core.pipeline.runtime import Runtime


@dataclass(frozen=True)
class Job:
    """What a task's function is given."""

    monitor: Monitor
    context: Context

    @cached_property
    def runtime(self) -> Runtime:
        return task_runtime()

    @property
    def run(self) -> Run:
        return Run.of(self.context)

    @property
    def period(self) -> Period:
        return self.run.period(self.monitor)

    @property
    def title(self) -> str:
        return self.monitor.calendar.title(self.period)

    def result_of(self, task: Callable[[Job], Any], key: str = "return_value") -> Any:
        return self.context["ti"].xcom_pull(task_ids=task.__name__, key=key)


@dataclass(frozen=True)
class Call:
    """A task's function with its monitor."""

    function: Callable[[Job], Any]
    monitor: Monitor

    def __deepcopy__(self, memo: object) -> Call:
        return self  # Airflow copies an operator's attributes, and a monitor is large and never changes.

    def __call__(self, context: Context) -> Any:
        tune_process()
        return self.function(Job(self.monitor, context))


class PsiStep(BaseOperator):
    def __init__(self, *, call: Callable[[Context], Any], **options: Any) -> None:
        super().__init__(**options)
        self._call = call

    def execute(self, context: Context) -> Any:
        with _as_airflow_errors():
            return self._call(context)


class DashboardLink(BaseOperatorLink):
    """A button to the period's page, whose address the task has put in its XCom."""

    name = "PSI dashboard"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key="dashboard") or "")


class PsiVerdict(PsiStep):
    """A task that shows a verdict, with a link to its page."""

    operator_extra_links = (DashboardLink(),)


class PsiEvaluation(PsiStep, SkipMixin):
    """A step whose result has a `status`. It skips the verdict tasks of the other statuses."""

    def execute(self, context: Context) -> None:
        result = super().execute(context)
        context["ti"].xcom_push("return_value", result)  # Skipping ends the task before it can return.
        chosen = task_id_for(result["status"])
        verdicts = [task for task in self.downstream_list if isinstance(task, PsiVerdict)]
        self.skip(context["ti"], [task for task in verdicts if task.task_id != chosen])


class PsiSensor(BaseSensorOperator):
    def __init__(self, *, call: Callable[[Context], Any], **options: Any) -> None:
        super().__init__(**options)
        self._call = call

    def poke(self, context: Context) -> bool:
        with _as_airflow_errors():
            return bool(self._call(context))


@contextmanager
def _as_airflow_errors() -> Iterator[None]:
    """Wrong settings or input fail the task for good. Anything else may be tried again."""
    try:
        yield
    except PsiError as error:
        kind = AirflowFailException if isinstance(error, InputError) else AirflowException
        raise kind(str(error)) from error.with_traceback(None)
