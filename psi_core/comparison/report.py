"""A comparison as a report, and the periods of one as the reports' heat map."""

from pathlib import Path

from psi_core import __version__
from psi_core.comparison.periods import PeriodComparison
from psi_core.comparison.results import Comparison
from psi_core.reports.views.matters import Matters
from psi_core.reports.views.outcomes import Outcomes
from psi_core.reports.views.overview import AlertLine, Overview
from psi_core.reports.views.report import Judgement, Report
from psi_core.reports.views.results import HeatCell, HeatOrder, HeatRow, Timeline, TimelineEntry, in_order
from psi_core.reports.writers.rendering import templates
from psi_core.reports.writers.saving import save
from psi_core.reports.writers.writing import rendered
from psi_core.sources.opening import open_path
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.settings import Role
from psi_core.wording.language import Language
from psi_core.wording.stored import source_in_words


def write_comparison(result: Comparison | PeriodComparison, out: Path, baseline: str, current: str, code: str) -> None:
    """Writes the report of `psi compare`, given the paths that were compared and the code of its language."""
    language, before, now = Language.named(code), open_path(baseline), open_path(current)
    title = language("{current} against {baseline}", current=now.label, baseline=before.label)
    if isinstance(result, PeriodComparison):
        return save(out, heat_map_html(result, code, title).encode())
    judgement = Judgement(result.verdict)
    matters = Matters.of(result.verdict, Outcomes(result.outcomes) if result.outcomes else None)
    report = Report(
        title,
        "",
        result.status,
        judgement,
        Overview([line.cell for line in judgement.lines], matters, list(map(AlertLine, judgement.alerts))),
        [
            (language("Baseline"), source_in_words(before.fingerprint(), language)),
            (language("Source fingerprint"), source_in_words(now.fingerprint(), language)),
            (language("Judged by"), f"psi-monitor {__version__}"),
        ],
        result.method,
        {BaselineKind.DEVELOPMENT: result.binning},
        result.skipped,
        result.is_documented,
    )
    return save(out, rendered(report, out.suffix.lower(), code))


def heat_map_html(result: PeriodComparison, language: str = "en", title: str | None = None) -> str:
    """A piece of HTML whose styles stay inside it, as a notebook needs. With a `title`, a whole page."""
    by_column = zip(*map(_cells, result.periods.values()), strict=True)
    rows = [HeatRow(own[0].result.column_name, own[0].result.role == Role.SCORE, [*own], own[-1]) for own in by_column]
    template = templates(language, Path(__file__).with_name("templates")).get_template("periods.html")
    return template.render(
        rows=in_order(rows, HeatOrder.PEAK, {}),
        window=Timeline([TimelineEntry(period, None) for period in result.periods]),
        periods=result.periods,
        undated_rows=result.undated_rows,
        title=title,
    )


def _cells(comparison: Comparison) -> list[HeatCell]:
    return list(map(Judgement(comparison.verdict).cell_of, comparison.columns))
