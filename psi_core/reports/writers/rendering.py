"""The Jinja environment of reports and the dashboard."""

from functools import cache, partial
from pathlib import Path

import jinja2

from psi_core.reports.charts import bins, trends
from psi_core.reports.views import evidence, overview, pack, results, trail
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.measures import all_measures
from psi_core.stats.results import Status
from psi_core.stats.rules.matters import approximations, cause_of
from psi_core.wording.language import Language, text_width
from psi_core.wording.stored import source_in_words

SIGNS = {
    Status.STABLE: "✓",
    Status.WARNING: "▲",
    Status.CRITICAL: "◆",
    Status.INCONCLUSIVE: "?",
    Status.NO_DATA: "∅",
    Status.ERROR: "✕",
}
"""A sign for each status, so that it never rests on colour alone."""

_MARKS = {
    AlertKind.MISSING_RATE: "M",
    AlertKind.NEW_CATEGORY: "N",
    AlertKind.QUALITY: "Q",
    AlertKind.CUTOFF: "C",
    AlertKind.DRIFT: "D",
}


@cache
def templates(language: str, *folders: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["name"] = Language.named(language).name
    environment.filters["origin"] = partial(source_in_words, language=Language.named(language))
    environment.globals |= {"language": Language.named(language), "charts": trends, "bin_charts": bins}
    environment.globals |= {"views": results, "evidence": evidence, "trail": trail, "measures": all_measures}
    environment.globals |= {"SIGNS": SIGNS, "MARKS": _MARKS, "zip": zip, "partial": partial, "text_width": text_width}
    environment.globals |= {"approximations": approximations, "cause_of": cause_of}
    environment.globals |= {"subjects": overview.subjects, "highest_psi": pack.highest_psi}
    return environment
