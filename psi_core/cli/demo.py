"""`psi demo`"""

import os
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from psi_core.alerts.history import read_history
from psi_core.cli.terminal import print_table, progress, say
from psi_core.config.monitor import Monitor
from psi_core.demo.folder import Demo
from psi_core.demo.inbox import inbox
from psi_core.demo.portfolio import BOOKS
from psi_core.pipeline import delivering, runs
from psi_core.store.database import psi_home
from psi_core.store.monitors import known_monitors


def demo(
    folder: Annotated[Path | None, typer.Option(help="Where to keep it. Default: demo, under PSI_HOME.")] = None,
) -> None:
    play(folder, _run_here)


def demo_in(folder: Path | None) -> Demo:
    return Demo((folder or psi_home() / "demo").absolute(), datetime.now(UTC))


def fill_history(played: Demo) -> None:
    """Writes the demo afresh, and judges every period but each monitor's last."""
    say("A simulated lending and payments portfolio. None of this data is real.", "bold")
    played.create()
    runtime = played.runtime()
    history = list(played.history())
    for monitor, period in progress(history, "Filling the history"):
        to_come = [other for its_monitor, other in history if its_monitor.name == monitor.name]
        runs.run(runtime, monitor, period, started_by="psi demo", notify=False, to_come=to_come)
    played.mark_filled()


def play(folder: Path | None, run_latest: Callable[[Demo, Monitor], None]) -> Demo:
    """Fills the history, has `run_latest` judge each monitor's last period, and shows what came of it."""
    fill_history(played := demo_in(folder))
    messages: list[dict[str, Any]] = []
    with inbox(messages.append) as variables:
        os.environ.update(variables)
        for book in BOOKS:
            run_latest(played, played.monitor(book))
    _show_alerts(played)
    for message in messages:
        show_message(message)
    say("To look around:", "bold")
    say("  export " + " ".join(f"{name}={shlex.quote(value)}" for name, value in played.environment.items()))
    say("  psi alerts list")
    say("  psi report demo_payments --out report.html")
    return played


def show_message(message: dict[str, Any]) -> None:
    say(f"Message sent: {message['title']}", "bold")
    for line in [*message["message"].splitlines(), ""]:
        say(f"  {line}")


def _run_here(played: Demo, monitor: Monitor) -> None:
    runtime = played.runtime()
    runs.run(runtime, monitor, monitor.calendar.last_complete(played.now), started_by="psi demo", notify=True)
    delivering.finish(runtime, monitor)


def _show_alerts(played: Demo) -> None:
    stories = {
        (book.name, incident.column, incident.kind): incident.story for book in BOOKS for incident in book.incidents
    }
    runtime, rows = played.runtime(), []
    with runtime.store.reading() as connection:
        for name in reversed(known_monitors(connection)):
            found = [row for row in read_history(connection, name, played.now).rows if row.stands]
            for row in sorted(found, key=lambda row: row.stored.period_start):
                if not (finding := row.stored.finding).echo:
                    place = name, row.stored.period_start, f"{finding.column} {finding.segment}".strip()
                    story = stories.get((name, finding.column, finding.kind))
                    rows.append([*place, finding.kind, finding.severity, f"{finding.value or 0:.3f}", row.state, story])
    say()
    print_table(["monitor", "period", "column", "kind", "severity", ">value", "state", "what was planted"], rows)
    say()
