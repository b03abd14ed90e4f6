"""The method in words, for a validator: how PSI is worked out, how bins were made, and what raises each alert."""

from collections.abc import Collection, Iterable

from psi_core.reports.views.evidence import TextTable, further_measures, grouped_columns
from psi_core.stats import constants
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.results import ColumnResult
from psi_core.stats.settings import BinSettings, Kind, Method, Strategy
from psi_core.wording.language import Language


def paragraphs(method: Method, kinds: Collection[AlertKind], has_rolling: bool, language: Language) -> list[str]:
    """`kinds` are those of the alerts that the report lists."""
    measures = [(measure.title, measure.description) for measure in further_measures()]
    rolling = language(
        "The development baseline is what the model was built on, and is fitted once. The rolling baseline gets new "
        "edges and counts from recent periods, on the schedule in the monitor file. It shows what is new, while slow "
        "drift shows only against the development baseline."
    )
    return [
        language(
            "PSI is the sum, over a column's bins, of (A − E) × ln(A / E), where A is the bin's share of the current "
            "rows and E its share of the baseline's. Each term is that bin's contribution."
        ),
        language(
            "Bins come from the baseline alone. The outer ranges are open and unseen categories go to (other), so "
            "every row is in exactly one bin. A bin that is empty on both sides adds nothing and is not listed."
        ),
        *[rolling] * has_rolling,
        language(
            "PSI breaches a limit at or above it. The missing rate breaches one when it moves by more, either way. "
            "A PSI breach that vanishes without the missing bin is raised as a missing rate, and not as drift."
        ),
        language("A column's status is the worst of its PSI, its missing rate and its other checks."),
        language("The noise level is the PSI that sampling noise alone could reach, with this many rows and bins."),
        _noise_check(method.noise_check, language),
        *(language("{0}: {1}", language(title), language(text)) for title, text in measures),
        *(
            language("Alerts of the kind “{kind}”: {rules}", kind=language.name(kind), rules=rules)
            for kind, rules in _rules(language).items()
            if kind in kinds
        ),
    ]


def _noise_check(is_on: bool, language: Language) -> str:
    if not is_on:
        return language("The noise check is off: every breach counts, however few the rows.")
    return language(
        "The noise check calls a breach inconclusive, and raises no alert, where sampling noise can explain it. "
        "It is a chi-squared test for PSI and an exact test for rates. Each run may raise a false alarm with a "
        "chance of {0:g}% for scores, {1:g}% for features and {2:g}% for segments. Under {rows} rows, it calls nothing "
        "stable.",
        *(100 * budget for budget in (constants.SCORE_BUDGET, constants.FEATURE_BUDGET, constants.SEGMENT_BUDGET)),
        rows=constants.MIN_ROWS,
    )


def _rules(language: Language) -> dict[AlertKind, str]:
    return {
        AlertKind.DRIFT: language(
            "PSI reaches a threshold, or the share in a score's outer {0:.0%} or {1:.0%} changes {factor:g} times.",
            *constants.TAILS,
            factor=constants.TAIL_SIZE.rise,
        ),
        AlertKind.CUTOFF: language(
            "the odds of a decision grow or shrink by a factor that reaches its threshold, by default {0:g} for a "
            "warning and {1:g} for critical.",
            *constants.CUTOFF_THRESHOLDS,
        ),
        AlertKind.PERFORMANCE: language(
            "the Gini loses a share of the baseline's, by default {0:.0%} for a warning and {1:.0%} for critical, or "
            "the odds of an event are off those that the scores imply by a factor, by default {2:g} and {3:g}.",
            *constants.GINI_THRESHOLDS,
            *constants.EVENT_ODDS_THRESHOLDS,
        ),
        AlertKind.MISSING_RATE: language(
            "the rate moves past a threshold, or grows {size.rise:g} times and by {size.least:.0%} of the rows.",
            size=constants.MISSING_SIZE,
        ),
        AlertKind.NEW_CATEGORY: language(
            "a value that was all but absent from the baseline reaches {share:.0%} of the rows.",
            share=constants.NEW_CATEGORY_SHARE,
        ),
        AlertKind.QUALITY: language(
            "a column is absent, new, unreadable or spelt anew; {outside:.0%} more of the rows lie outside the "
            "baseline's range; {pile.least:.0%} of the rows pile up on one value; a rare value grows {rare.rise:g} "
            "times or shrinks {rare.fall:g} times; the row count is under {0:.0%} or over {1:.0%} of the usual; days "
            "are empty; a period repeats an earlier one; a segment comes or goes; or an expectation fails.",
            *constants.ROW_FACTORS,
            outside=constants.OUT_OF_RANGE_SHARE,
            pile=constants.PILE_SIZE,
            rare=constants.VALUE_SIZE,
        ),
        AlertKind.NO_DATA: language("a period that should have rows has none."),
    }


def binnings(results: Iterable[ColumnResult], method: Method, is_documented: bool, language: Language) -> TextTable:
    """A line for each way to make bins, with its columns. `is_documented` is for a scorecard's table."""
    documented = language("As the baseline's table of bins gives them.")
    ways = [
        (result.name, [documented if is_documented else _binning(result, method.column(result.name).fit, language)])
        for result in results
    ]
    headers = [language("Columns"), language("Bins")]
    return TextTable(language("How the bins were made"), headers, grouped_columns(ways, language))


def _binning(result: ColumnResult, settings: BinSettings, language: Language) -> str:
    is_numeric, count = result.kind is Kind.NUMERIC, settings.bin_count(result.baseline_rows)
    if settings.edges if is_numeric else settings.groups:
        return language("As the settings give them.")
    if not is_numeric:
        if settings.binning is Strategy.WOE:
            return language("Categories, in up to {count} groups by weight of evidence.", count=count)
        return language("A bin for each common category. Many small ones are grouped by frequency.")
    if settings.quantiles:
        way = language("Edges at these quantiles of the baseline: {0}.", ", ".join(map(str, settings.quantiles)))
    elif settings.binning is Strategy.EQUAL_WIDTH:
        way = language(
            "{count} ranges of equal width, between the quantiles {0:g} and {1:g}.", *settings.clip, count=count
        )
    else:
        way = language("About {count} ranges with equal shares of the baseline.", count=count)
    return language.paragraph([way, language("A very common value gets a bin of its own.")])
