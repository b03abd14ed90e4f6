"""Fitting categorical bins to a baseline's value counts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from psi_core.stats.binning.bins import CategoricalBins
from psi_core.stats.constants import FEW_VALUES, GROUPED_ROWS, LIKE_WOE, OWN_BIN_ROWS, OWN_BIN_SHARE
from psi_core.stats.settings import BinSettings


def fit_categorical(
    rows_by_value: Mapping[str, int],
    settings: BinSettings,
    *,
    rows: int,
    distinct: int,
    count: int,
    events: Mapping[str, tuple[int, int]] | None = None,
) -> CategoricalBins:
    """Bins for `rows` values, `distinct` of them different.

    `rows_by_value` holds only those that may be named, and the rest share `(other)`. `events` holds each
    value's rows with a target of 0 and of 1, and asks for grouping by weight of evidence.
    """
    if settings.groups:
        given, labels = tuple(settings.groups.values()), tuple(settings.groups)
        return CategoricalBins(given, labels, count, settings.missing_values, joins_spellings=True)
    ranked = sorted(rows_by_value, key=lambda value: (-rows_by_value[value], value))
    if events is not None:
        groups = _by_evidence([value for value in ranked if sum(events.get(value, ())) >= OWN_BIN_ROWS], events, count)
    elif distinct <= FEW_VALUES:
        groups = [(value,) for value in sorted(ranked)]
    else:
        groups = _by_frequency(ranked, rows_by_value, rows, count)
    return CategoricalBins(
        tuple(groups),
        tuple(map(group_label, groups)),
        count,
        settings.missing_values,
        screened=True,
        joins_spellings=True,
    )


def group_label(values: Sequence[str]) -> str:
    return ", ".join(values) if len(values) <= 4 else f"{', '.join(values[:3])} and {len(values) - 3} more"


def _by_frequency(ranked: list[str], counts: Mapping[str, int], rows: int, count: int) -> list[tuple[str, ...]]:
    common = [value for value in ranked if counts[value] >= max(OWN_BIN_ROWS, OWN_BIN_SHARE * rows)]
    frequent = [value for value in ranked if counts[value] >= GROUPED_ROWS]
    if 2 * sum(counts[value] for value in common) >= rows or len(frequent) <= len(common):
        return [(value,) for value in common]
    groups: list[list[str]] = [[]]
    left, filled = sum(counts[value] for value in frequent), 0
    for value in frequent:
        if filled >= left / (count - len(groups) + 1):
            groups.append([])
            left, filled = left - filled, 0
        groups[-1].append(value)
        filled += counts[value]
    return [tuple(group) for group in groups]


@dataclass(frozen=True)
class _Group:
    values: tuple[str, ...]
    goods: int
    bads: int

    @property
    def log_odds(self) -> float:
        # Weight of evidence is this less a constant, so the two group alike.
        return math.log((self.goods + 0.5) / (self.bads + 0.5))

    def __add__(self, other: _Group) -> _Group:
        return _Group(self.values + other.values, self.goods + other.goods, self.bads + other.bads)

    def distance(self, other: _Group) -> float:
        """The information lost by merging (Ward's criterion), so that small groups merge first."""
        mine, theirs = self.goods + self.bads, other.goods + other.bads
        return (self.log_odds - other.log_odds) ** 2 * mine * theirs / (mine + theirs)


def _by_evidence(values: list[str], events: Mapping[str, tuple[int, int]], count: int) -> list[tuple[str, ...]]:
    groups = sorted((_Group((value,), *events[value]) for value in values), key=lambda group: group.log_odds)
    while len(groups) > 50 * count:  # Close neighbours first, cheaply, where there are thousands.
        groups = [sum(groups[at + 1 : at + 2], groups[at]) for at in range(0, len(groups), 2)]
    while len(groups) > 1:
        pairs = [
            at
            for at in range(len(groups) - 1)
            if len(groups) > count or abs(groups[at].log_odds - groups[at + 1].log_odds) < LIKE_WOE
        ]
        if not pairs:
            break
        at = min(pairs, key=lambda at: groups[at].distance(groups[at + 1]))
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
    return [tuple(sorted(group.values)) for group in groups]
