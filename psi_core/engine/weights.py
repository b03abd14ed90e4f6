"""Sample weights: a baseline's counts as its population would give them, at the effective sample size."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from psi_core.columns.values import UnusableTypeError, as_numbers
from psi_core.engine.kernel import decode, split_batch
from psi_core.engine.places import ColumnRows, numbered_batches
from psi_core.errors import ColumnError
from psi_core.sources.base import Part
from psi_core.stats.baseline import WEIGHTED_ROW, Weighting
from psi_core.stats.binning.bins import Binning, Bins, NumericBins
from psi_core.stats.cells import Floats
from psi_core.stats.profile import ALL_ROWS, Counts, Profile, is_small_segment
from psi_core.threads import column_groups, run_in_order

_RESAMPLED_ROWS = 100_000


@dataclass(frozen=True)
class WeightSums:
    """The weights of one column's rows in one segment."""

    by_place: Floats
    total: float | None
    others: Mapping[str, float]

    def __add__(self, more: WeightSums) -> WeightSums:
        others = {name: weight + more.others[name] for name, weight in self.others.items()}
        return WeightSums(
            self.by_place + more.by_place, None if self.total is None else self.total + (more.total or 0), others
        )

    def counts(self, rows: int, bins: Bins, plain: Counts) -> Counts:
        """As counts that add up to `rows`. `plain` are those of the same rows without weights."""
        *by_place, missing = _whole(self.by_place, rows).tolist()
        if not isinstance(bins, NumericBins):
            scale = rows / self.by_place.sum()
            others = {name: held for name in plain.others if (held := int(self.others.get(name, 0) * scale))}
            respelt = {name: held * rows // plain.rows for name, held in plain.respelt.items()}
            return Counts(tuple(by_place), missing, others=others, respelt=respelt)
        cells = len(bins.grid) + 1
        weight = float(self.by_place[:cells].sum())
        total = self.total and self.total / weight * sum(by_place[:cells])
        counts = bins.counts(by_place[:cells], missing, missing * plain.unreadable // max(plain.missing, 1), total)
        return replace(counts, bins=(*counts.bins[: len(bins.range_labels)], *by_place[cells:]))


@dataclass(frozen=True)
class Weights:
    """The weights of rows that are held together."""

    values: Floats
    """One for each row."""
    segments: Mapping[str, NDArray[np.intp]]
    """The numbers of each segment's rows, beginning with all rows."""

    @classmethod
    def read(cls, parts: Sequence[Part], column: str, binning: Binning) -> Weights:
        ((_, weights),) = _read_weights([parts], column, binning)
        return weights

    @cached_property
    def _all_rows(self) -> NDArray[np.intp]:
        return self.segments[ALL_ROWS]

    def resampled(self, column: ColumnRows) -> Floats:
        """A column's numbers in order, each repeated in proportion to its weight, to take quantiles from."""
        values = column.numbers(self._all_rows)
        order = values.argsort()
        return np.repeat(values[order], _whole(self.values[order], max(len(values), _RESAMPLED_ROWS)))

    def tallies(self, column: ColumnRows, bins: Bins, others: Iterable[str]) -> dict[str, WeightSums]:
        """By segment. `others` are the categories in shared bins whose own weights are wanted."""
        placed, names = column.placed(self._all_rows, bins), {name: number for number, name in enumerate(others)}
        scores = own = None
        if not isinstance(bins, NumericBins):
            own = column.looked_up(self._all_rows, bins, names, len(names))
        elif bins.is_summed:
            scores = np.nan_to_num(column.scores(self._all_rows, bins))

        def tally(rows: NDArray[np.intp]) -> WeightSums:
            weights = self.values[rows]
            by_name = [] if own is None else np.bincount(own[rows], weights, len(names)).tolist()
            total = None if scores is None else float((scores[rows] * weights).sum())
            by_place = np.asarray(np.bincount(placed.places[rows], weights, placed.size), float)
            return WeightSums(by_place, total, dict(zip(names, by_name, strict=False)))

        return {segment: tally(rows) for segment, rows in self.segments.items()}


@dataclass
class WeightedCounts:
    """The sums of the weights of any number of rows, by segment."""

    tallies: dict[str, dict[str, WeightSums]] = field(default_factory=dict)
    """By column, and then by segment."""
    rows: Counter[str] = field(default_factory=Counter)
    largest: float = 0.0
    _sums: dict[str, Floats] = field(default_factory=dict)
    """Of the weights, and of their squares."""

    def add_rows(self, weights: Weights) -> WeightedCounts:
        self.largest = max(self.largest, float(weights.values.max()))
        for segment, rows in weights.segments.items():
            values = weights.values[rows]
            self.rows[segment] += len(rows)
            self._sums[segment] = self._sums.get(segment, 0) + np.array([values.sum(), np.square(values).sum()])
        return self

    def add_tallies(self, tallies: Mapping[str, Mapping[str, WeightSums]]) -> None:
        for name, by_segment in tallies.items():
            totals = self.tallies.setdefault(name, {})
            for segment, sums in by_segment.items():
                totals[segment] = totals[segment] + sums if segment in totals else sums

    def effective_size(self, segments: Iterable[str]) -> float:
        """How many rows without weights would give shares as certain as these segments' together (Kish)."""
        total, squares = np.sum([self._sums[segment] for segment in segments], axis=0)
        return float(total**2 / squares) if squares else 0.0

    def applied(
        self, profile: Profile, columns: Mapping[str, Bins], names: Mapping[str, str]
    ) -> tuple[Profile, Weighting]:
        """A private profile, weighted. The rows as they are have settled its values, and its segments' `names`."""
        members = defaultdict(list)
        for segment, shown in names.items():
            members[shown].append(segment)
        sizes = {segment: self.effective_size(members[segment]) for segment in sorted(members)}

        def in_units(unit: int) -> Profile:
            rows = {segment: round(size * unit) for segment, size in sizes.items() if size}
            counts: dict[str, dict[str, Counts]] = {}
            for segment in rows:
                if segment in profile.counts and not is_small_segment(segment, round(sizes[segment])):
                    counts[segment] = {}
                    for name, plain in profile.counts[segment].items():
                        first, *rest = (self.tallies[name][member] for member in members[segment])
                        counts[segment][name] = sum(rest, first).counts(rows[segment], columns[name], plain)
            return replace(profile, rows=rows, counts=counts)

        plain = {name: replace(counts, cells=None) for name, counts in profile.counts[ALL_ROWS].items()}
        return in_units(1), Weighting(
            in_units(WEIGHTED_ROW), Profile({ALL_ROWS: profile.total_rows}, {ALL_ROWS: plain})
        )


def weigh(parts: Iterable[Part], column: str, binning: Binning, plain: Mapping[str, Counts]) -> WeightedCounts:
    """Weighs every row, a part at a time. `plain` has the columns' counts without weights, if `others` are wanted."""
    found = WeightedCounts()

    def tally(part: Part, weights: Weights, names: Sequence[str]) -> dict[str, dict[str, WeightSums]]:
        tallies = {}
        for name in names:
            bins, batches = binning.columns[name], list(numbered_batches([part], [name]))
            pieces = [decode(batch.column(0), batch.field(0), bins) for _, batch in batches]
            values = ColumnRows(pieces, [start for start, _ in batches])
            tallies[name] = weights.tallies(values, bins, plain[name].others if name in plain else ())
        return tallies

    def tasks() -> Iterator[partial[dict[str, dict[str, WeightSums]]]]:
        for (part,), weights in _read_weights(([part] for part in parts if part.rows), column, binning):
            found.add_rows(weights)
            yield from (partial(tally, part, weights, names) for names in column_groups([*binning.columns], part.rows))

    for tallies in run_in_order(tasks()):
        found.add_tallies(tallies)
    return found


def _read_weights(
    groups: Iterable[Sequence[Part]], column: str, binning: Binning
) -> Iterator[tuple[Sequence[Part], Weights]]:
    """Each group of parts with its weights, on one scale. Bad weights are refused at the end, to say how many."""
    faults, rows, scale = Counter[str](), 0, 0.0
    for parts in groups:
        values = np.full(sum(part.rows for part in parts), np.nan)
        places = defaultdict(list, {ALL_ROWS: [np.arange(len(values))]})
        for start, batch in numbered_batches(parts, [column, *binning.splitting]):
            try:
                if column in batch.schema.names:
                    numbers = as_numbers(batch.column(column), batch.field(column), ())
                    values[start : start + batch.num_rows] = numbers.values
            except UnusableTypeError as error:
                raise ColumnError(column, f'weight column "{column}" holds {error}, and not numbers.') from None
            for split in split_batch(batch, binning.segments, binning.outcome):
                for segment, within in zip(split.segments, split.places, strict=True):
                    places[segment].append(start + within)
        rows += len(values)
        tests = {"missing or not a number": np.isnan(values), "negative": values < 0, "infinite": np.isinf(values)}
        faults.update({fault: int(is_bad.sum()) for fault, is_bad in tests.items()})
        if not faults.total():
            scale = scale or values.max()
            yield parts, Weights(values / (scale or 1), {name: np.concatenate(at) for name, at in places.items()})
    for fault, bad in (+faults).items():
        where = f"{bad:,} of {rows:,} rows"
        raise ColumnError(column, f'weight column "{column}" is {fault} in {where}. Each needs a weight of 0 or more.')
    if rows and not scale:
        raise ColumnError(column, f'weight column "{column}" is 0 in every row.')


def _whole(weights: Floats, total: int) -> NDArray[np.int64]:
    """Whole numbers in proportion that add up to `total`. No run of them is off by more than 1."""
    running = weights.cumsum()
    return np.asarray(np.diff(np.rint(running / running[-1] * total), prepend=0), np.int64)
