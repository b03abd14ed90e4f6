"""`psi check`"""

from typing import TYPE_CHECKING, Annotated

import typer

from psi_core.errors import InputError, PsiError

if TYPE_CHECKING:
    from psi_core.config.monitor import Monitor


def check(
    name: Annotated[str | None, typer.Argument(metavar="[MONITOR]", help="A name or a path. Default: all.")] = None,
) -> None:
    """Test a monitor's settings, source, baseline and channels. It stores no baseline and no result."""
    from psi_core.cli.terminal import say
    from psi_core.pipeline.checkup import checkup
    from psi_core.pipeline.runtime import Runtime

    runtime, statuses = Runtime(), [0]
    for monitor in _monitors(name):
        try:
            if isinstance(monitor, InputError):
                raise monitor
            say(f"{monitor.name} ({monitor.settings.schedule}, {monitor.settings.timezone})", "bold")
            for line in checkup(runtime, monitor):
                say(f"  {line}")
            say("  OK", "green")
        except PsiError as error:
            say(f"Error: {error}", stderr=True)
            statuses.append(error.exit_status)
    raise typer.Exit(max(statuses))


def _monitors(name: str | None) -> "list[Monitor | InputError]":
    from psi_core.config.loading import find_monitor, load_folder, monitors_folder

    if name:
        return [find_monitor(name)]
    if not (found := load_folder(monitors_folder())):
        raise InputError(f"there are no monitor files in {monitors_folder()}. `psi init DATA` writes one.")
    return list(found.values())
