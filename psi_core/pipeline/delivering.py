"""Sending what runs have put in the outbox. Most have put nothing there, so this loads little else."""

import logging
from collections.abc import Sequence

from psi_core.config.monitor import Monitor
from psi_core.pipeline.runtime import Runtime
from psi_core.store.outbox import waiting_messages

log = logging.getLogger(__name__)


def deliver(runtime: Runtime, monitors: Sequence[Monitor]) -> int:
    """Sends what waits in these monitors' outbox and says how many. Raises PsiError if a message is undelivered."""
    with runtime.store.reading() as connection:
        if not any(waiting_messages(connection, monitor.name) for monitor in monitors):
            return 0
    from psi_core.notify.delivery.addressing import addressed, send_waiting

    return send_waiting(runtime, [pair for monitor in monitors for pair in addressed(runtime, monitor)])


def finish(runtime: Runtime, monitor: Monitor) -> int:
    """Delivers the monitor's outbox, and says how many messages went."""
    sent = deliver(runtime, [monitor])
    after_good_run(runtime, monitor)
    return sent


def after_good_run(runtime: Runtime, monitor: Monitor) -> None:
    """Calls the heartbeat URL. If that fails the run does not, as the watcher will raise its own alarm."""
    if monitor.settings.heartbeat is None:
        return
    from psi_core.notify.channels.heartbeat import beat

    if problem := beat(monitor, runtime.secrets):
        log.warning("The heartbeat of %s failed: %s.", monitor.name, problem)
