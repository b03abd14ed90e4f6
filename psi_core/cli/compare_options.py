"""The options that `psi compare` and `psi fit` share."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from psi_core.errors import InputError

_Names = list[str] | None
_SIDES = {"<": "below", "<=": "at_most", ">=": "at_least", ">": "above"}


@dataclass(frozen=True)
class SharedOptions:
    scores: Annotated[_Names, typer.Option("--score", "--scores", help="A score column. May be repeated.")] = None
    features: Annotated[_Names, typer.Option("--feature", "--features", help="Only these. May be repeated.")] = None
    exclude: Annotated[_Names, typer.Option(help="A column to leave out. May be repeated.")] = None
    segments: Annotated[_Names, typer.Option("--segment", "--segments", help="A column to split by.")] = None
    cutoffs: Annotated[_Names, typer.Option("--cutoff", help="As in 'declined: score < 593'. May be repeated.")] = None
    outcome: Annotated[str | None, typer.Option(help="The column that the scores predict, for Gini and KS.")] = None
    weight: Annotated[str | None, typer.Option(help="The baseline's column of sample weights.")] = None
    bins: Annotated[str | None, typer.Option(metavar="N|auto", help="Default: 10.")] = None
    binning: Annotated[str | None, typer.Option(metavar="equal_frequency|equal_width")] = None
    missing: Annotated[str | None, typer.Option(metavar="separate|drop|raise")] = None
    smoothing: Annotated[str | None, typer.Option(metavar="half_row|by_size|SHARE")] = None
    encoding: Annotated[str | None, typer.Option(help="Of text files. Default: utf-8.")] = None
    time_column: Annotated[str | None, typer.Option(help="The column that puts a row in a period.")] = None
    config: Annotated[Path | None, typer.Option(help="A monitor file, or YAML with some of its keys.")] = None
    settings: Annotated[
        _Names, typer.Option("--set", metavar="KEY=VALUE", help="Any setting, as in 'columns.age.edges=[25, 40]'.")
    ] = None

    def keywords(self, *, with_times: bool, **more: object) -> dict[str, Any]:
        """These options and a command's own, as the keywords of `psi_core.compare`."""
        given = vars(self) | more | {"cutoffs": dict(map(_cutoff, self.cutoffs or ()))}
        options = {key: value for key, value in given.items() if value and key not in ("config", "settings")}
        return _with_files(options, self.config, self.settings, with_times) if self.config or self.settings else options


def _cutoff(text: str) -> tuple[str, dict[str, str]]:
    match = re.fullmatch(r"(?:(?P<name>[^:]+):)?(?P<score>.+?)(?P<sign>[<>]=?)(?P<value>[^<>]+)", text)
    if not match:
        raise InputError(f"--cutoff takes a name and a condition, as in 'declined: score < 593', not \"{text}\".")
    return (match["name"] or text).strip(), {
        "score": match["score"].strip(),
        _SIDES[match["sign"]]: match["value"].strip(),
    }


def _with_files(options: dict[str, Any], config: Path | None, settings: _Names, with_times: bool) -> dict[str, Any]:
    from psi_core.config.document import parse_value
    from psi_core.config.monitor import overlay
    from psi_core.config.options import options_in_file

    merged = options_in_file(config, with_times=with_times) if config else {}
    for setting in settings or ():
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f'--set takes KEY=VALUE, as in bins=20, not "{setting}".')
        value = parse_value(text)
        for step in reversed(key.strip().split(".")):
            value = {step: value}
        merged = overlay(merged, value)
    return overlay(merged, options)
