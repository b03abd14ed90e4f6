"""Fitting a baseline to a snapshot. Every source and engine is fitted here."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from psi_core import privacy
from psi_core.columns.fields import Piece
from psi_core.columns.guessing import numbers_if_numeric
from psi_core.columns.values import Categories, Numbers, UnusableTypeError, as_categories, as_numbers, plain_type
from psi_core.engine.counting import count_in_full, refuse_too_wide
from psi_core.engine.fit_column import (
    FitContext,
    NotPickedError,
    fit_categories,
    fit_numbers,
    in_order,
    refuse_serial_numbers,
)
from psi_core.engine.kernel import Split, count_values, split_batch
from psi_core.engine.local import count_parts, needed_columns
from psi_core.engine.places import ColumnRows, numbered_batches
from psi_core.engine.sampling import rows_to_learn_from, sample_in_one_pass
from psi_core.engine.spool import Spool
from psi_core.engine.weights import WeightedCounts, Weights, WeightSums, weigh
from psi_core.errors import ColumnError, InputError, no_such_column
from psi_core.sources.base import Part, Snapshot, match_columns
from psi_core.sources.files.snapshot import FileSnapshot
from psi_core.sources.memory import MemorySnapshot
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import Binning, Bins, NumericBins
from psi_core.stats.binning.numeric import fit_numeric
from psi_core.stats.cells import Floats
from psi_core.stats.profile import ALL_ROWS, Profile, ProfileSum, segment_name, segment_value
from psi_core.stats.scores.backfitting import Placed, learn_points
from psi_core.stats.scores.cutoffs import with_cutoffs, with_cuts
from psi_core.stats.settings import MAX_COLUMNS, BinSettings, Kind, Method, Strategy
from psi_core.threads import column_groups, run_in_order

SAMPLE_ROWS = 2_000_000
"""Above this many rows, bins are fitted on a seeded sample of about this size."""
LARGE_CSV_BYTES = 256 << 20

_TASK_CELLS = 1_000_000


def fit_development(
    snapshot: Snapshot,
    method: Method,
    leave_out: Sequence[str] = (),
    during: str = "",
    given: Mapping[str, Bins] | None = None,
) -> Baseline:
    """Picks the columns and their kinds, and fits them.

    `leave_out` holds the time column, `during` the window, and `given` the bins of a scorecard's table.
    """
    wanted, named = _pick(snapshot, method, leave_out)
    asked = frozenset(wanted) if len(wanted) == 1 == len(snapshot.columns()) else named
    job = _BaselineFit(method, wanted, named if len(wanted) > 1 else frozenset(wanted), asked, given or {})
    with Spool() if _needs_spool(snapshot, method) else nullcontext() as spool:
        baseline = job.run(snapshot, spool)
    if baseline is None:
        raise InputError(f"the baseline has no rows in {snapshot.label}{during}.")
    if not baseline.binning.columns:
        reasons = "; ".join(f'"{name}": {why}' for name, why in list(baseline.skipped.items())[:10])
        raise InputError(f"no column of {snapshot.label} can be monitored. {reasons}".strip())
    for column in method.segments:
        if not baseline.profile.segments(column):
            raise ColumnError(column, f'segment column "{column}" must hold text, numbers or booleans.')
    return baseline


def _pick(snapshot: Snapshot, method: Method, leave_out: Sequence[str]) -> tuple[list[str], frozenset[str]]:
    """The columns to try, and those of them that the user named."""
    available = snapshot.columns()
    asked = [*method.scores, *(method.columns if method.features is None else method.features)]
    never = [*method.exclude, *filter(None, [method.target, method.weight])]
    mentioned = [*asked, *method.columns, *method.segments, *never]
    actual = match_columns(available, mentioned)
    for name in mentioned:
        if name not in actual:
            raise no_such_column(name, snapshot.label, available)
    if method.weight and actual[method.weight] in map(actual.get, (*method.scores, *method.segments)):
        raise ColumnError(method.weight, f'weight column "{method.weight}" cannot also be a score or a segment column.')
    dropped = {*match_columns(available, [*never, *leave_out]).values(), *filter(method.is_outcome, available)}
    named = [name for name in dict.fromkeys(asked) if actual[name] not in dropped or name in method.scores]
    wanted = named
    if method.features is None:
        spelling = {actual[name]: name for name in (*method.segments, *named)}
        wanted = [spelling.get(name, name) for name in available if name not in dropped or spelling.get(name) in named]
    if len(wanted) > MAX_COLUMNS:
        raise InputError(f"{len(wanted):,} columns is over the limit of {MAX_COLUMNS:,}. List fewer under `features`.")
    return wanted, frozenset(named)


def _needs_spool(snapshot: Snapshot, method: Method) -> bool:
    """Whether counting every row would fetch it again, out of a database or onto Spark's driver."""
    if snapshot.engine in ("sql", "spark"):  # They count in place, but without weights.
        return bool(method.weight)
    return not isinstance(snapshot, FileSnapshot | MemorySnapshot)


def _in_turns(columns: Sequence[str], snapshot: Snapshot) -> tuple[Sequence[str], Sequence[str]]:
    """The columns to fit from a first read, and from a second. A CSV file's rows are held in memory meanwhile."""
    is_large = isinstance(snapshot, FileSnapshot) and snapshot.local_csv_bytes() > LARGE_CSV_BYTES
    first = (len(columns) + 1) // 2 if is_large else len(columns)
    return columns[:first], columns[first:]


@dataclass(frozen=True)
class _Rows:
    """The rows that bins are fitted on."""

    parts: Sequence[Part]
    total: int
    """The rows of the whole snapshot, which the parts may be a sample of."""
    weights: Weights | None
    for_learning: NDArray[np.intp] | None
    """The numbers of the rows that points are learnt from, if there is a score."""


@dataclass(frozen=True)
class _Fitted:
    """What the fit has found of some columns."""

    profile: ProfileSum
    bins: dict[str, Bins] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    scores: dict[str, Floats] = field(default_factory=dict)
    features: dict[str, Placed] = field(default_factory=dict)
    """This and `scores` are of the rows that points are learnt from."""
    tallies: dict[str, dict[str, WeightSums]] = field(default_factory=dict)

    def add(self, more: _Fitted) -> None:
        self.profile.add(more.profile.total)
        self.bins.update(more.bins)
        self.skipped.update(more.skipped)
        self.scores.update(more.scores)
        self.features.update(more.features)
        self.tallies.update(more.tallies)


@dataclass(frozen=True)
class _BaselineFit:
    method: Method
    columns: Sequence[str]
    named: frozenset[str]
    with_identifiers: frozenset[str]
    """The columns that are wanted even if they hold identifiers."""
    given: Mapping[str, Bins]

    @property
    def _shared(self) -> list[str]:
        return [*self.method.segments, *filter(None, [self.method.target])]

    def run(self, snapshot: Snapshot, spool: Spool | None) -> Baseline | None:
        segments, weight = self.method.segments, self.method.weight
        first, rest = _in_turns(self.columns, snapshot)
        parts, total = self._sample(snapshot, first, spool)
        if not total:
            return None
        held, sampled = sum(part.rows for part in parts), total > SAMPLE_ROWS
        learning = rows_to_learn_from(held, len(self.columns)) if self.method.scores else None
        rows = _Rows(parts, total, Weights.read(parts, weight, Binning({}, segments)) if weight else None, learning)
        fitted = _Fitted(ProfileSum(segments))
        fitted.profile.add(count_parts(parts, [Binning({}, segments)])[0])
        refuse_too_wide(len(fitted.profile.total.rows) - 1, len(self.columns))
        self._add_columns(fitted, rows, first)
        if rest:
            parts.clear()  # `rows` has the same list.
            parts += self._sample(snapshot, rest)[0]
            self._add_columns(fitted, rows, rest)
        binning = Binning(fitted.bins, segments)
        counted_on = with_cutoffs(binning, self.method)
        if sampled:
            parts.clear()
            profile, weighted = self._count_every_row(snapshot, spool, counted_on)
        else:
            profile = fitted.profile.total.settled()
            weighted = WeightedCounts(fitted.tallies).add_rows(rows.weights) if rows.weights else None
        known = self._known_segments(profile)
        names, profile, weighting = profile.private_names(segments, known), profile.private(segments, known), None
        if weighted and fitted.bins:
            profile, weighting = weighted.applied(profile, counted_on.columns, names)
        weights = rows.weights.values[learning] if rows.weights else None
        fits = {
            name: fit for name, score in fitted.scores.items() if (fit := learn_points(score, fitted.features, weights))
        }
        return Baseline(binning, profile, fitted.skipped, sampled=sampled, score_fits=fits, weighting=weighting)

    def _count_every_row(
        self, snapshot: Snapshot, spool: Spool | None, binning: Binning
    ) -> tuple[Profile, WeightedCounts | None]:
        (profile,) = count_parts(spool.parts(), [binning]) if spool else count_in_full(snapshot, [binning])
        if not (weight := self.method.weight):
            return profile, None
        plain = profile.counts[ALL_ROWS]
        binning = replace(binning, columns={name: binning.columns[name] for name in plain})
        parts = spool.parts() if spool else snapshot.parts([*needed_columns([binning]), weight])
        return profile, weigh(parts, weight, binning, plain)

    def _sample(self, snapshot: Snapshot, columns: Sequence[str], spool: Spool | None = None) -> tuple[list[Part], int]:
        """The same rows, whichever columns are asked for."""
        reading = list(dict.fromkeys([*columns, *self._shared, *filter(None, [self.method.weight])]))
        return sample_in_one_pass(snapshot.parts(reading), SAMPLE_ROWS, spool.add if spool else None)

    def _add_columns(self, fitted: _Fitted, rows: _Rows, columns: Sequence[str]) -> None:
        groups = column_groups(columns, sum(part.rows for part in rows.parts), _TASK_CELLS)
        for some in run_in_order(partial(self._fit_columns, rows, group) for group in groups):
            fitted.add(some)

    def _known_segments(self, profile: Profile) -> Sequence[str]:
        """The segments that may be named though they are identifiers: the user chose to split by their column."""
        known = []
        for column in self.method.segments:
            rows = {segment_value(segment, column): profile.rows[segment] for segment in profile.segments(column)}
            if privacy.mostly_identifiers(rows):
                named = (value for value in rows if privacy.may_name(value, rows[value], identifiers=True))
                known += [segment_name(column, value) for value in named]
        return known

    def _fit_columns(self, rows: _Rows, columns: Sequence[str]) -> _Fitted:
        numbered = list(numbered_batches(rows.parts, (*columns, *self._shared)))
        batches = [batch for _, batch in numbered]
        splits = [split_batch(batch, self.method.segments) for batch in batches]
        places = [{name: at for at, name in enumerate(batch.schema.names)} for batch in batches]
        fitted = _Fitted(ProfileSum())
        for name in columns:
            holding = [number for number, place in enumerate(places) if name in place]
            pieces = [(batches[at].field(places[at][name]), batches[at].column(places[at][name])) for at in holding]
            try:
                bins, values, ordered = self._fit_column(name, pieces, rows.total, [batches[at] for at in holding])
            except NotPickedError as why:
                fitted.skipped[name] = str(why)
                continue
            except UnusableTypeError as error:
                fitted.skipped[name] = self._unusable(name, pieces, error)
                continue
            column = ColumnRows(values, [numbered[at][0] for at in holding])
            if rows.weights and ordered and isinstance(bins, NumericBins):
                settings = replace(self.method.column(name).fit, missing_values=bins.missing_values)
                weighted = fit_numeric(ordered.values, settings, rows.total, rows.weights.resampled(column))
                bins = replace(weighted, is_summed=bins.is_summed)
            fitted.bins[name] = bins
            counted_on = with_cuts(bins, name, self.method)
            for piece, at in zip([ordered] if ordered and not self.method.segments else values, holding, strict=False):
                fitted.profile.add(_column_profile(name, piece, counted_on, splits[at]))
            if rows.weights and rows.total <= SAMPLE_ROWS:
                others = fitted.profile.total.counts[ALL_ROWS][name].others
                fitted.tallies[name] = rows.weights.tallies(column, counted_on, others)
            if rows.for_learning is not None and name not in self.method.scores:
                fitted.features[name] = column.placed(rows.for_learning, bins)
            elif rows.for_learning is not None and isinstance(bins, NumericBins):
                fitted.scores[name] = column.scores(rows.for_learning, bins)
        return fitted

    def _fit_column(
        self, name: str, pieces: Sequence[Piece], rows: int, batches: Sequence[pa.RecordBatch]
    ) -> tuple[Bins, Sequence[Numbers | Categories], Numbers | None]:
        """The bins, the values of each piece, and all of them in order if edges were fitted to them."""
        if not pieces:
            raise NotPickedError("not in the data")
        given = self.given.get(name)
        settings = self.method.column(name).fit
        settings = replace(settings, kind=given.kind if given else self._given_kind(settings))
        if given and given.kind is Kind.NUMERIC:
            settings = replace(settings, missing_values=given.missing_values)
        context = FitContext(name, settings, rows, name in self.named, name in self.with_identifiers)
        if numeric := numbers_if_numeric(pieces, settings):
            numbers, settings = numeric
            ordered, context = in_order(numbers), replace(context, settings=settings)
            refuse_serial_numbers(numbers, ordered, context)
            bins = replace(fit_numbers(ordered, context), is_summed=name in self.method.scores)
            if isinstance(given, NumericBins):
                finer = replace(given, fine_cuts=bins.fine_cuts, extent=bins.extent, is_summed=bins.is_summed)
                return finer, numbers, None
            return bins, numbers, ordered
        if given:
            return given, [as_categories(array) for _, array in pieces], None
        by_evidence = settings.binning is Strategy.WOE
        return *fit_categories(pieces, context, self._target(name, batches) if by_evidence else None), None

    def _given_kind(self, settings: BinSettings) -> Kind | None:
        is_own = len(self.columns) == 1 or settings.implied_kind != self.method.defaults.fit.implied_kind
        return settings.implied_kind if is_own else settings.kind

    def _target(self, name: str, batches: Sequence[pa.RecordBatch]) -> list[Numbers]:
        target = self.method.target
        if not target:
            raise ColumnError(
                name, f'column "{name}" has binning: woe, which needs `target`, a 0/1 column of the baseline.'
            )
        outcomes = [as_numbers(batch.column(target), batch.field(target), ()) for batch in batches]
        for numbers in outcomes:
            unreadable = numbers.unreadable is not None and numbers.unreadable.any()
            if unreadable or not np.isin(numbers.values[numbers.values == numbers.values], (0, 1)).all():
                raise ColumnError(target, f'target column "{target}" must hold only 0 and 1.')
        return outcomes

    def _unusable(self, name: str, pieces: Sequence[Piece], error: UnusableTypeError) -> str:
        data_type = plain_type(pieces[0][0].type)
        what = (
            "times" if pa.types.is_temporal(data_type) else "nested values" if pa.types.is_nested(data_type) else error
        )
        if name in self.named and len(self.columns) > 1:
            raise ColumnError(name, f'column "{name}" holds {what}, and PSI needs numbers or categories.')
        return f"holds {what}"


def _column_profile(name: str, values: Numbers | Categories, bins: Bins, splits: Sequence[Split]) -> Profile:
    return Profile(counts={segment: {name: counts} for segment, counts in count_values(values, bins, splits).items()})
