"""What the pipeline, the `psi` command and the DAG tasks ask of alerting."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from psi_core.config.monitor import Monitor
from psi_core.periods import Period
from psi_core.pipeline.runtime import Runtime
from psi_core.store.revisions import Revision


def after_evaluation(
    connection: sa.Connection, monitor: Monitor, revision: Revision, *, notify: bool, now: datetime
) -> None:
    """Inside the period's transaction, whether or not the revision is new: updates states and fills the outbox."""


def deliver(runtime: Runtime, monitors: Sequence[Monitor]) -> int:
    """Sends what waits in these monitors' outbox and says how many. Raises PsiError if a message is undelivered."""
    return 0


def after_good_run(runtime: Runtime, monitor: Monitor) -> None:
    """Calls the heartbeat URL."""


def after_failure(runtime: Runtime, monitor: Monitor, period: Period, cause: str, *, notify: bool) -> None:
    """Raises a pipeline alert and sends it, directly if the store is what failed. It never raises itself."""
