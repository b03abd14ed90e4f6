"""Arguments that several commands take."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from datetime import date
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psi_core.stats.alert_kinds import Severity

if TYPE_CHECKING:
    from psi_core.stats.results import Finding


class LanguageCode(StrEnum):
    EN = "en"
    ZH = "zh"


def parse_day(text: str) -> date:
    """A day, or a month standing for its first day."""
    try:
        day = date.fromisoformat(f"{text}-01" if len(text) == len("2026-03") else text)
    except ValueError:
        day = date.min
    if not 1900 <= day.year <= 2999:
        raise typer.BadParameter(f'"{text}" is not a date such as 2026-03-02.')
    return day


def day_option(*names: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, parser=parse_day, metavar="DATE", help=help)
    return option


MonitorArgument = Annotated[str, typer.Argument(metavar="MONITOR", help="A monitor's name, or its file's path.")]
MonitorOrAll = Annotated[str | None, typer.Argument(metavar="[MONITOR]", help="A monitor's name, or its file's path.")]
AllMonitors = Annotated[bool, typer.Option("--all", help="Every monitor of the folder. A failure stops no other.")]
FailOn = Annotated[Severity | None, typer.Option(help="Exit with status 3 if an alert is this severe.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options as a dataclass. Typer is shown its fields, and the command gets one object."""
    own = signature(command).parameters
    groups: dict[str, Any] = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}

    @wraps(command)
    def call(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    shown = (signature(groups[name]).parameters.values() if name in groups else [own[name]] for name in own)
    flat = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for some in shown for parameter in some]
    vars(call)["__signature__"] = Signature(flat)
    return call


def exit_if_reached(level: Severity | None, findings: Iterable[Finding]) -> None:
    if level and any(finding.severity.rank >= level.rank for finding in findings):
        raise typer.Exit(3)


def stored_name(name_or_path: str) -> str:
    """A name needs no file, because the store is all that is read."""
    if Path(name_or_path).suffix.lower() not in (".yaml", ".yml"):
        return name_or_path
    from psi_core.config.loading import load_monitor

    return load_monitor(Path(name_or_path)).name
