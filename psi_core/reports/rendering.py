"""The Jinja environment of reports and the dashboard."""

from functools import cache, partial
from pathlib import Path

import jinja2

from psi_core.reports import bin_charts, charts, evidence, trail, views
from psi_core.reports.language import Language
from psi_core.stats.results import AlertKind, Status

SIGNS = {
    Status.STABLE: "✓",
    Status.WARNING: "▲",
    Status.CRITICAL: "◆",
    Status.INCONCLUSIVE: "?",
    Status.NO_DATA: "∅",
    Status.ERROR: "✕",
}
"""So that status never rests on colour alone."""

_MARKS = {AlertKind.MISSING_RATE: "M", AlertKind.NEW_CATEGORY: "N", AlertKind.QUALITY: "Q"}


@cache
def templates(language: str, *folders: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    t = Language.named(language)
    environment.filters["name"] = t.name
    environment.globals |= {"t": t, "charts": charts, "bin_charts": bin_charts, "views": views}
    environment.globals |= {
        "evidence": evidence,
        "trail": trail,
        "SIGNS": SIGNS,
        "MARKS": _MARKS,
        "zip": zip,
        "partial": partial,
    }
    return environment
