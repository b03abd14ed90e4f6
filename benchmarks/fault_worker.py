"""A run that dies where it is told to. benchmarks/faults.py forks these from a process that has imported this."""

import gc
import importlib
import itertools
import logging
import math
import os
import signal
import sys
import tempfile
import threading

import apprise
import sqlalchemy as sa

from psi_core.config.loading import load_monitor
from psi_core.errors import PsiError
from psi_core.notify.channels import attempts
from psi_core.notify.delivery import sending
from psi_core.pipeline import delivering, runs
from psi_core.pipeline.runtime import Runtime
from tests.support.monitors import week

# What each run would otherwise import or set up for itself, done once before the forks.
for _name in ("alembic.command", "psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"):
    importlib.import_module(_name)
for _name in ("pipeline.gate", "sources.opening", "notify.channels.heartbeat"):
    importlib.import_module(f"psi_core.{_name}")
for _url in ("json://127.0.0.1", "mailto://127.0.0.1?from=psi@example.com"):
    apprise.Apprise.instantiate(_url)
gc.freeze()


def work(folder, url, number, death):
    """What `psi run` does. Exits with 3 on an error that the product reports as one clear message.

    `death` may give `seconds`, a `step` or a `step_of_sending`. A step is the moment before or after a SQL statement,
    before a commit, or after a send.
    """
    attempts.BACK_OFF = (0.02, 0.05)
    logging.disable()
    tempfile.tempdir = str(folder)  # A killed worker leaves the folder of its claim behind.
    steps = _plan(death, folder / "journal")
    runtime, monitor = Runtime(url), load_monitor(folder / "loans.yaml")
    try:
        runs.run(runtime, monitor, week(number), started_by="faults", notify=True)
        delivering.finish(runtime, monitor)
    except PsiError:
        sys.exit(3)
    (folder / "steps").write_text(str(next(steps)))


def _plan(death, journal):
    steps, since_send = itertools.count(), []

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def step(*_):
        if since_send:
            since_send.append(None)
        if next(steps) == death.get("step") or (len(since_send) >= death.get("step_of_sending", math.inf)):
            die()

    def note(what, message_id):
        with journal.open("a") as file:
            file.write(f"{what} {message_id} {os.getpid()}\n")

    send, record = sending._send, sending._record

    def noted_send(destination, pace, message, report):
        note("sending", message.id)
        since_send.append(None)
        attempt = send(destination, pace, message, report)
        step()
        return attempt

    def noted_record(runtime, envelope, attempt):
        record(runtime, envelope, attempt)
        note("recorded", envelope.message_id)
        step()

    sending._send, sending._record = noted_send, noted_record
    for event in ("before_cursor_execute", "after_cursor_execute", "commit"):
        sa.event.listen(sa.Engine, event, step)
    if "seconds" in death:
        timer = threading.Timer(death["seconds"], die)
        timer.daemon = True
        timer.start()
    return steps
