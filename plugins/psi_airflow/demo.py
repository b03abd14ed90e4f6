"""`make demo` and `make airflow`: the demo, with its latest periods run by the real DAGs."""

import signal
import socket
import sys
import time
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from psi_airflow.local import USER, LocalAirflow
from psi_core.cli import run_app
from psi_core.cli.demo import play, show_message
from psi_core.cli.terminal import say
from psi_core.config.loading import monitors_folder
from psi_core.config.monitor import Monitor
from psi_core.demo.folder import Demo
from psi_core.demo.inbox import inbox
from psi_core.errors import InputError, PsiError

_DAG_FILE = '''"""Airflow DAGs of the demo."""

from psi_airflow import build_dags

for folder in {folders!r}:
    globals().update(build_dags(folder))
'''


def demo(
    folder: Annotated[Path | None, typer.Option(help="Where to keep it. Default: demo, under PSI_HOME.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then start Airflow and its UI, until Ctrl-C.")] = False,
    port: Annotated[int, typer.Option(help="Of the UI, on 127.0.0.1.")] = 8080,
) -> None:
    """Fill the demo's history, and run each monitor's latest period through its Airflow DAG."""
    if serve:
        _refuse_busy(port)

    @cache
    def airflow_for(played: Demo) -> LocalAirflow:
        say("Setting up Airflow", stderr=True)
        return _prepared(played, port)

    def run_dag(played: Demo, monitor: Monitor) -> None:
        airflow = airflow_for(played)
        say(f"Running the DAG psi_{monitor.name}", stderr=True)
        airflow.command("dags", "test", f"psi_{monitor.name}")

    played = play(folder, run_dag)
    if serve:
        _serve(airflow_for(played))


def _prepared(played: Demo, port: int) -> LocalAirflow:
    """The user's own monitors are loaded beside the demo's, so that a first one can be tried here."""
    folders = [str(one.absolute()) for one in (played.folder / "monitors", monitors_folder()) if one.is_dir()]
    dags = played.folder / "dags"
    dags.mkdir()
    (dags / "psi_demo.py").write_text(_DAG_FILE.format(folders=folders))
    airflow = LocalAirflow(played.folder / "airflow", dags, port, played.environment)
    airflow.environment["AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION"] = "false"
    airflow.prepare()
    return airflow


def _serve(airflow: LocalAirflow) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    say()
    say("Starting Airflow", stderr=True)
    with inbox(show_message) as variables:
        airflow.environment |= variables
        with airflow.running() as processes:
            say(f"Airflow is at {airflow.url}. Log in as {USER} with the password {airflow.password}", "bold")
            say(f"The dashboard is at {airflow.url}/psi/. Messages are printed here. Ctrl-C stops it.")
            while all(process.poll() is None for process in processes):
                time.sleep(1)
    raise PsiError(f"a part of Airflow stopped. Its logs are in {airflow.home}.")


def _refuse_busy(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise InputError(f"port {port} is in use. Choose another, as in `make airflow PORT={port + 1}`.") from None


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(demo)
    run_app(app, sys.argv[1:])
