"""Two operators that run a step of the pipeline as a task."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, BaseSensorOperator, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from psi_airflow.run_context import Run, task_runtime
from psi_core.config.monitor import Monitor
from psi_core.errors import InputError, PsiError
from psi_core.periods import Period

if TYPE_CHECKING:
    from psi_core.pipeline.runtime import Runtime


@dataclass(frozen=True)
class Job:
    """What a task's function is given."""

    monitor: Monitor
    context: Context

    @cached_property
    def runtime(self) -> "Runtime":
        return task_runtime()

    @property
    def run(self) -> Run:
        return Run.of(self.context)

    @property
    def period(self) -> Period:
        return self.run.period(self.monitor)

    def result_of(self, task: Callable[["Job"], Any]) -> Any:
        return self.context["ti"].xcom_pull(task_ids=task.__name__)


class _Uncopied:
    """Airflow copies an operator's attributes, and a monitor is large and never changes."""

    def __init__(self, function: Callable[[Job], Any], monitor: Monitor) -> None:
        self._function, self._monitor = function, monitor

    def __deepcopy__(self, memo: object) -> "_Uncopied":
        return self

    def __call__(self, context: Context) -> Any:
        try:
            return self._function(Job(self._monitor, context))
        except InputError as error:
            raise AirflowFailException(str(error)) from error.with_traceback(None)
        except PsiError as error:
            raise AirflowException(str(error)) from error.with_traceback(None)


class PsiStep(BaseOperator):
    def __init__(self, *, function: Callable[[Job], Any], monitor: Monitor, **options: Any) -> None:
        super().__init__(**options)
        self._call = _Uncopied(function, monitor)

    def execute(self, context: Context) -> Any:
        return self._call(context)


class PsiSensor(BaseSensorOperator):
    def __init__(self, *, function: Callable[[Job], bool], monitor: Monitor, **options: Any) -> None:
        super().__init__(**options)
        self._call = _Uncopied(function, monitor)

    def poke(self, context: Context) -> bool:
        return bool(self._call(context))
