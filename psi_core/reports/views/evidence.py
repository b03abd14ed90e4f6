"""What a validator asks for: the thresholds, what each bin holds, and where the numbers come from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from psi_core.stats.baseline import BaselineKind
from psi_core.stats.binning.bins import Bins, NumericBins
from psi_core.stats.measures import Measure, all_measures
from psi_core.stats.results import ColumnResult, CutoffResult
from psi_core.stats.settings import MissingMode, Smoothing
from psi_core.store.baselines import StoredBaseline
from psi_core.store.monitors import KnownMonitor
from psi_core.store.revisions import Revision
from psi_core.wording.language import Language
from psi_core.wording.stored import source_in_words

_NAMED = 8


class TextTable(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of[Record](
        cls, title: str, records: Iterable[Record], columns: Mapping[str, Callable[[Record], str]]
    ) -> TextTable:
        """A row for each record. `columns` gives each header the function that makes its cells."""
        return cls(title, list(columns), [[cell(record) for cell in columns.values()] for record in records])


def further_measures() -> Sequence[Measure]:
    """The distances that views list beside the first, which is PSI and is shown in full."""
    return [measure for measure in all_measures()[1:] if measure.is_distance]


def definitions(result: ColumnResult, bins: Bins, language: Language) -> list[tuple[str, str]]:
    """What the labels of a result's bins do not tell: edges that they round, and the members of groups."""
    if isinstance(bins, NumericBins):
        exact = [edge for edge, _ in bins.exact_edges()]
        is_rounded = exact != [float(edge.text) for edge in bins.shown_edges]
        return [(language("Exact edges, which the labels round"), ", ".join(map(repr, exact)))] * is_rounded
    members = dict(zip(bins.labels, map(", ".join, bins.groups), strict=False))
    labels = [bin_.label for bin_ in result.bins]
    return [(language.label(label), members[label]) for label in labels if members.get(label, label) != label]


def rates_of(cutoff: CutoffResult, language: Language) -> str:
    sides = (cutoff.baseline_is_approximate, cutoff.baseline_rate), (cutoff.current_is_approximate, cutoff.current_rate)
    return " → ".join("≈" * is_approximate + language.share(rate, 2) for is_approximate, rate in sides)


def cutoffs(found: Iterable[CutoffResult], language: Language) -> TextTable:
    columns: dict[str, Callable[[CutoffResult], str]] = {
        language("Cut-off"): lambda cutoff: f"{cutoff.name} ({cutoff.condition})",
        language("Segment"): lambda cutoff: language.label(cutoff.segment) or language("all rows"),
        language("Baseline → now"): lambda cutoff: rates_of(cutoff, language),
        language("± rows"): lambda cutoff: "–" if cutoff.rows_change is None else f"{cutoff.rows_change:+,}",
        language("Status"): lambda cutoff: language.name(cutoff.status),
    }
    return TextTable.of(language("Cut-offs"), found, columns)


def smoothing_rule(rule: Smoothing, language: Language) -> str:
    if rule == "half_row":
        return language("half a row over that side's rows, and never more than the other side's share.")
    if rule == "by_size":
        return language("0.000001 above 100,000 rows, 0.0001 from 10,000 rows, and otherwise 0.001.")
    return language("a fixed {share:g}.", share=rule)


def thresholds(results: Iterable[ColumnResult], language: Language) -> TextTable:
    """A line for each set of settings, with the columns that share it."""
    treatments = {
        MissingMode.SEPARATE: language("a bin of their own"),
        MissingMode.DROP: language("left out of PSI"),
        MissingMode.RAISE: language("an error"),
    }

    def settings(result: ColumnResult) -> list[str]:
        psi, missing = result.psi_limits, result.missing_limits
        return [
            f"{psi.warning:g} / {psi.critical:g}",
            f"{missing.warning * 100:g} / {missing.critical * 100:g}",
            treatments[result.missing],
            smoothing_rule(result.smoothing, language),
        ]

    rows = grouped_columns([(result.name, settings(result)) for result in results], language)
    headers = [language("Columns"), language("PSI: warning / critical")]
    headers += [language("Missing rate (pp): warning / critical"), language("Missing values")]
    return TextTable(language("Thresholds"), [*headers, language("Share for an empty bin")], rows)


def grouped_columns(cells_by_column: Iterable[tuple[str, list[str]]], language: Language) -> list[list[str]]:
    """A row for each set of cells, led by the columns that have it. The commonest comes last."""
    sharing = defaultdict(list)
    for name, cells in cells_by_column:
        sharing[tuple(cells)].append(name)
    groups = sorted(sharing.items(), key=lambda pair: len(pair[1]))
    return [[_columns(names, len(groups), index, language), *cells] for index, (cells, names) in enumerate(groups, 1)]


def _columns(names: Sequence[str], groups: int, index: int, language: Language) -> str:
    if groups == 1:
        return language("all columns")
    is_the_rest = index == groups and len(names) > _NAMED
    return language("the other {count:,}", count=len(names)) if is_the_rest else ", ".join(names)


def provenance(
    monitor: KnownMonitor, revision: Revision, baselines: Iterable[StoredBaseline], language: Language
) -> list[tuple[str, str]]:
    days = language("{first} to {last}", first=revision.period_start, last=revision.period_end - timedelta(days=1))
    made = f"({language.name(revision.cause)}), {language.time(revision.created_at)}, {revision.run}"
    return [
        (language("Period"), f"{days} ({monitor.timezone})"),
        (language("Revision"), f"{revision.number} {made}"),
        (language("Source fingerprint"), source_in_words(revision.fingerprint, language)),
        (language("Profile"), revision.profile_id),
        *(_baseline(stored, language) for stored in baselines),
        (language("Judged by"), f"psi-monitor {revision.product_version}"),
        (language("Method version"), f"{revision.method_version}"),
    ]


def _baseline(stored: StoredBaseline, language: Language) -> tuple[str, str]:
    origin, fingerprint = (source_in_words(text, language) for text in (stored.recipe.origin, stored.fingerprint))
    made = {"rows": stored.rows, "origin": origin, "time": language.time(stored.created_at)}
    lines = [stored.version, language("{rows:,} rows from {origin}, stored {time}", **made), fingerprint]
    if stored.reason:
        lines.append(language("Refitted because: {reason}", reason=stored.reason))
    if stored.baseline.notional:
        lines.append(
            language("Only its shares are documented, so its counts are those shares of a stand-in sample size.")
        )
    if stored.baseline.sampled:
        lines.append(language("Its bins were fitted on a sample. Its counts are of every row."))
    is_rolling = stored.recipe.kind is BaselineKind.ROLLING
    return language("Rolling baseline") if is_rolling else language("Development baseline"), "\n".join(lines)
