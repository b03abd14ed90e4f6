"""A baseline from a model's documentation, where only bins, shares and perhaps points remain."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from psi_core.errors import InputError
from psi_core.privacy import shape
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import MISSING, OTHER, Binning, Bins, CategoricalBins, NumericBins
from psi_core.stats.binning.categorical import group_label
from psi_core.stats.binning.categories import MISSING_MARKERS, canonical, na_is_a_place
from psi_core.stats.binning.labels import Range, likely_list, read_list, read_range, without_ordinals
from psi_core.stats.binning.numeric import given_bins
from psi_core.stats.constants import NEARLY_ALL, NOTIONAL_ROWS, OWN_BIN_ROWS
from psi_core.stats.profile import ALL_ROWS, Counts, Profile
from psi_core.stats.settings import BinSettings, Closed, Kind

ADD_ROWS = "Give `baseline` rows as well, by `start` and `end` or by `source`"
_RANGES = "a range such as [10, 20), < 10 or >= 20"
_MISSING = re.compile(r"(?i)[(_<]?(missing( values?)?|nan|n/?a|null|blank|缺失值?|空值?|\.)[)_>]?")
_NO_NUMBER = re.compile(r"(?i)none|unknown|empty|未知|\.[a-z_]")
_OTHER = re.compile(r"(?i)others|all others?|else|_unknown_|其他|其它")
_SPECIAL = re.compile(r"(?i)special( values?)?|特殊值")


@dataclass(frozen=True)
class TableLine:
    """One line of the table. `weight` is a count or a share."""

    bin: str
    weight: float = 0
    points: float | None = None


@dataclass(frozen=True)
class DocumentedColumn:
    bins: Bins
    lines: Sequence[tuple[TableLine, Sequence[str]]]
    """Each line, with the labels of the bins that it covers."""

    @classmethod
    def of(cls, name: str, lines: Sequence[TableLine], settings: BinSettings) -> DocumentedColumn:
        full = [line.bin for line in lines]
        written = full if OTHER in full else without_ordinals(full)
        if len(set(written)) < len(written):
            raise InputError("a bin is listed twice.")
        lists = [read_list(label) for label in written]
        parts = [part for listed in lists for part in listed]
        readings = ({part: read_range(part, name, decimal) for part in parts} for decimal in ".,")
        ranges = max(readings, key=lambda found: sum(map(bool, found.values())))
        spans = OTHER not in full and any(found and found.low < found.high for found in ranges.values())
        bins: Bins
        if settings.kind is Kind.NUMERIC or (spans and not settings.kind):
            bins, covered = _numeric(ranges, settings)
        else:
            bins, lists, covered = _categorical(name, full, lists, settings)
        labels = [list(dict.fromkeys(label for part in listed for label in covered[part])) for listed in lists]
        return cls(bins, list(zip(lines, labels, strict=True)))

    @property
    def points(self) -> dict[str, float]:
        return {label: line.points for line, labels in self.lines for label in labels if line.points is not None}

    def weights(self) -> list[float]:
        """The count or share of each bin, and then of missing values."""
        weights = dict.fromkeys((*self.bins.labels, MISSING), 0.0)
        for line, labels in self.lines:
            if line.weight and not labels:
                raise InputError(f'"{line.bin}" does not say which values it holds. List them as `special_values`.')
            if line.weight and len(labels) > 1:
                raise InputError(
                    f'"{line.bin}" gives one share for {" and ".join(labels)}, which are counted apart. '
                    f"{ADD_ROWS}, or give each a line."
                )
            for label in labels:
                weights[label] += line.weight
        return list(weights.values())


def documented_baseline(columns: Mapping[str, DocumentedColumn], rows: int | None, counted: bool) -> Baseline:
    """`counted` says that weights are counts. Shares are turned into counts of `rows`."""
    counts = {}
    totals = {name: round(sum(line.weight for line, _ in column.lines)) for name, column in columns.items()}
    if counted and len(set(totals.values())) > 1:
        most, least = max(totals, key=totals.__getitem__), min(totals, key=totals.__getitem__)
        raise InputError(f'"{most}" counts {totals[most]:,} rows and "{least}" {totals[least]:,}. Is a bin left out?')
    total = max(totals.values()) if counted else rows or NOTIONAL_ROWS
    for name, column in columns.items():
        try:
            *binned, missing = _apportion(column.weights() if counted else _checked_shares(column.weights()), total)
        except InputError as error:
            raise InputError(f'column "{name}": {error}') from None
        counts[name] = Counts(tuple(binned), missing)
    return Baseline(
        Binning({name: column.bins for name, column in columns.items()}),
        Profile({ALL_ROWS: total}, {ALL_ROWS: counts}),
        points={name: column.points for name, column in columns.items()},
        documented=True,
        notional=not (counted or rows),
    )


def refuse_unfit_labels(baseline: Baseline, profile: Profile, where: str, *, stored_as: str = "") -> None:
    """Refuses a table whose labels do not describe these rows, which would otherwise pass for drift.

    `stored_as` is the monitor whose data the table has fitted before. A label that then loses its rows is drift.
    """
    remedy = stored_as and f" Once the table is mended, use `psi baseline refit {stored_as}`."
    for name, bins in baseline.binning.columns.items():
        table = None if stored_as else baseline.profile.column(name)
        for problem in _misfits(bins, counts, table) if (counts := profile.column(name)) else ():
            raise InputError(f'the table of bins does not fit column "{name}" of {where}: {problem}{remedy}')


def _misfits(bins: Bins, counts: Counts, table: Counts | None) -> Iterator[str]:
    if isinstance(bins, NumericBins):
        if counts.unreadable >= max(OWN_BIN_ROWS, NEARLY_ALL * (counts.unreadable + sum(counts.bins))):
            yield f'"{bins.labels[0]}" is a range, but the column holds text. For categories, set `kind: categorical`.'
        return
    *listed, others = counts.bins
    *expected, expected_others = [held * counts.rows / table.rows for held in table.bins] if table else counts.bins
    for label, rows, due in zip(bins.group_labels, listed, expected, strict=True) if others >= OWN_BIN_ROWS else ():
        inside = (re.search(rf"(?<![\w.]){re.escape(value)}(?![\w.])", label) for value in counts.others)
        is_misspelt = OWN_BIN_ROWS <= due <= 2 * (others - expected_others)
        if not rows and (is_misspelt or not any(listed) or any(inside)):
            example = max(counts.others, key=counts.others.__getitem__, default=None)
            yield (
                f'no row has the label "{label}", and {others:,} have no label'
                + (f', such as one shaped like "{shape(example)}". ' if example else ". ")
                + f"A label is {_RANGES}, or categories spelt as in the data, such as own | rent."
            )


def _checked_shares(shares: list[float]) -> list[float]:
    """Each share may be rounded to a whole percent."""
    if not any(abs(sum(shares) / whole - 1) <= 0.005 * len(shares) for whole in (1, 100)):
        raise InputError(f"its shares add up to {sum(shares):g}, not to 1 or 100%. Is a bin left out?")
    return shares


def _apportion(weights: list[float], total: int) -> list[int]:
    """Whole counts in proportion that add up to `total`: the largest remainders are rounded up."""
    if min(weights) < 0 or not sum(weights):
        raise InputError("its shares or counts must be positive.")
    exact = [round(weight * total / sum(weights), 6) for weight in weights]
    counts = [int(value) for value in exact]
    for at in sorted(range(len(exact)), key=lambda at: counts[at] - exact[at])[: total - sum(counts)]:
        counts[at] += 1
    return counts


_Covered = dict[str, Sequence[str]]
"""The labels of the bins that each part of a line stands for."""


def _categorical(
    name: str, full: list[str], lists: list[list[str]], settings: BinSettings
) -> tuple[CategoricalBins, list[list[str]], _Covered]:
    # A table that joins its categories in a sure way, as an exported one does, means a comma as part of a name.
    is_sure = [OTHER] in lists or any(len(listed) > 1 for listed in lists)
    likely = lists if is_sure else [likely_list(label) for (label,) in lists]
    if max(Counter(part for listed in likely for part in listed).values()) > 1:
        likely = lists
    parts = [part for listed in likely for part in listed]
    is_place = na_is_a_place(name, [part for part in parts if not _MISSING.fullmatch(part)])
    words = [part for part in parts if _MISSING.fullmatch(part) and not (is_place and part == "NA")]
    missing = [MISSING] if MISSING in parts else words[:1]
    # In a list, "other" is a category. Alone it may also stand for the rest, whose bin takes that category too.
    alone = [listed[0] for listed in likely if len(listed) == 1 and listed[0].casefold() == "other"]
    other = [OTHER] if OTHER in parts else [*filter(_OTHER.fullmatch, parts), *alone][:1]
    covered: _Covered = {"Special": [], **dict.fromkeys(missing, (MISSING,)), **dict.fromkeys(other, (OTHER,))}
    if OTHER in parts or "Missing" not in missing:  # OptBinning writes both lines for every column.
        del covered["Special"]
    groups: dict[str, tuple[str, ...]] = {}
    for listed, whole in zip(likely, full, strict=True):
        if own := [part for part in listed if part not in covered]:
            label = group_label(values := [canonical(part) for part in own])
            # The whole label may be one category, with its commas and its ordinal.
            groups[label] = tuple(dict.fromkeys(values if is_sure or "[" in whole else [*values, canonical(whole)]))
            covered |= dict.fromkeys(own, (label,))
    named = [value for group in groups.values() for value in group]
    if len(set(named)) < len(named) or len(set(parts)) < len(parts):
        raise InputError("a category is in more than one bin.")
    markers = [word for word in (*MISSING_MARKERS, *missing) if word not in named and word != MISSING]
    absent = tuple(dict.fromkeys(("", *markers, *settings.missing_values)))
    bins = CategoricalBins(tuple(groups.values()), tuple(groups), settings.bin_count(0), absent, joins_spellings=True)
    return bins, likely, covered


def _numeric(ranges: Mapping[str, Range | None], settings: BinSettings) -> tuple[NumericBins, _Covered]:
    spans = {part: found for part, found in ranges.items() if found}
    words = [part for part in ranges if part not in spans and not _SPECIAL.fullmatch(part)]
    for word in words:
        if not (_MISSING.fullmatch(word) or _NO_NUMBER.fullmatch(word) or word in settings.missing_values):
            raise InputError(
                f'"{word}" is not {_RANGES}, nor a value such as = -999. If it stands for no number, list it under '
                "`missing_values`. If the column holds categories, set `kind: categorical`."
            )
    # A single value that does not adjoin a range is a special value.
    special = {}
    for part, value in [(part, span) for part, span in spans.items() if span.low == span.high]:
        inside = any(other.low < value.low < other.high for other in spans.values())
        if inside or not any(_edge(value, other) or _edge(other, value) for other in spans.values() if other != value):
            special[part] = spans.pop(part).low
    ordered = sorted(spans, key=lambda part: (spans[part].low, spans[part].high))
    edges = []
    for lower, upper in pairwise(ordered):
        if not (edge := _edge(spans[lower], spans[upper])):
            raise InputError(f'"{lower}" and "{upper}" overlap or leave a gap.')
        edges.append(edge)
    sides = {side for at, side in edges if side and any(span.high == at for span in spans.values())}
    usual = sides.pop() if len(sides) == 1 else settings.closed
    unnamed = any(map(_SPECIAL.fullmatch, ranges))
    values = tuple(dict.fromkeys((*special.values(), *(settings.special_values if unnamed else ()))))
    absent = tuple(dict.fromkeys((*settings.missing_values, *(word for word in words if word != MISSING))))
    closed = [(at, side or usual) for at, side in edges]
    bins = given_bins(closed, replace(settings, special_values=values, missing_values=absent))
    own_labels = dict(zip(values, bins.labels[len(bins.range_labels) :], strict=True))
    covered: _Covered = dict.fromkeys(ranges, list(own_labels.values())[len(special) :])
    covered |= dict.fromkeys(words, (MISSING,)) | {part: (own_labels[value],) for part, value in special.items()}
    return bins, covered | {part: (label,) for part, label in zip(ordered, bins.range_labels, strict=False)}


def _edge(lower: Range, upper: Range) -> tuple[float, Closed | None] | None:
    """Where two ranges meet, and the side on which they are closed there if their labels show it."""
    below, above = lower.has_high, upper.has_low
    if lower.high == upper.low and math.isfinite(upper.low):
        if below == above:
            return (upper.low, None) if below is None else None
        return upper.low, "right" if below or above is False else "left"
    is_a_step = math.isclose(upper.low - lower.high, min(lower.step, upper.step))
    return (upper.low, "left") if is_a_step and False not in (below, above) else None
