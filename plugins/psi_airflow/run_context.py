"""What an Airflow run means to a monitor: which period, and whether to send messages."""

import os
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING

from airflow.sdk import Context

from psi_core.config.monitor import Monitor
from psi_core.errors import InputError
from psi_core.periods import Period

if TYPE_CHECKING:
    from psi_core.pipeline.runtime import Runtime


@dataclass(frozen=True)
class Run:
    run_id: str
    run_type: str
    date: datetime
    """The logical date. A manual run may have none, and is then dated by when it was to start."""
    period_parameter: str | None = None
    notify_parameter: object = "auto"

    @classmethod
    def of(cls, context: Context) -> "Run":
        run, parameters = context["dag_run"], context["params"]
        run_type = getattr(run.run_type, "value", run.run_type)
        return cls(
            run.run_id, run_type, run.logical_date or run.run_after, parameters.get("period"), parameters.get("notify")
        )

    @property
    def is_backfill(self) -> bool:
        return self.run_type == "backfill"

    @property
    def follows_schedule(self) -> bool:
        return self.is_backfill or self.run_type == "scheduled"

    @property
    def notify(self) -> bool:
        return {"yes": True, "no": False}.get(str(self.notify_parameter), not self.is_backfill)

    def period(self, monitor: Monitor) -> Period:
        # The data interval is no guide: a reprocessed run keeps its old one, and a manual run may have none.
        calendar = monitor.calendar
        if self.follows_schedule:
            return calendar.holding(calendar.day(self.date))
        if not self.period_parameter:
            return calendar.last_complete(self.date)
        try:
            return calendar.holding(date.fromisoformat(self.period_parameter))
        except ValueError:
            raise InputError(f'the period "{self.period_parameter}" is not a date such as 2026-03-02.') from None


def task_runtime() -> "Runtime":
    from airflow.sdk.configuration import conf
    from airflow.sdk.log import mask_secret

    from psi_airflow.connections import connection_url
    from psi_core.pipeline.runtime import Runtime
    from psi_core.secrets import Secrets

    if base_url := conf.get("api", "base_url", fallback=""):
        os.environ.setdefault("PSI_DASHBOARD_URL", f"{base_url.rstrip('/')}/psi")
    return Runtime(secrets=Secrets(connection_url, mask_secret))
