"""One baseline column: what kind it is, whether it is worth monitoring, and its bins."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from psi_core import privacy
from psi_core.columns.buffers import from_numpy, from_texts, is_among, values_of
from psi_core.columns.dates import EXCEL_DAYS, is_named_as_time
from psi_core.columns.fields import Piece
from psi_core.columns.guessing import mostly_dates
from psi_core.columns.values import Categories, Numbers, as_categories
from psi_core.stats.binning.bins import CategoricalBins, NumericBins
from psi_core.stats.binning.categorical import fit_categorical
from psi_core.stats.binning.categories import MISSING_MARKERS, na_is_a_place
from psi_core.stats.binning.numeric import fit_numeric, usable_values
from psi_core.stats.constants import EXPECTED_TIES, FEW_VALUES, NEARLY_ALL, OWN_BIN_ROWS, SEQUENCE_SPREAD
from psi_core.stats.settings import BinSettings

_PROBES = 200
"""So many evenly spaced rows tell whether a column holds identifiers."""
OUTCOME = "looks like an outcome, which is known only later"
_OUTCOME = re.compile(
    r"(?i)y|outcome|(is)?(target|label|bad|goodbad|defaulted|chargedoff)(flag|ind|\d+m?)?|is(fraud|default)"
    r"|(fraud|default)(flag|label)|标签"
)
_OUTCOME_VALUES = 2
_PERIOD_KEY = re.compile(r"(199|20[0-4])\d((0[1-9]|[1-4]\d|5[0-3])|(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]))")


class NotPickedError(Exception):
    """The column is not one to monitor by default. The message says why."""


@dataclass(frozen=True)
class FitContext:
    """What the fit of one column needs to know besides its values."""

    name: str
    settings: BinSettings
    baseline_rows: int
    named: bool
    """Whether the user asked for the column, in which case it is never passed over as a serial number or a date."""
    identifiers: bool
    """Whether the column is wanted even if it holds identifiers."""


def in_order(pieces: Sequence[Numbers]) -> Numbers:
    values = np.concatenate([numbers.values for numbers in pieces])
    values.sort()
    unreadable = [numbers.unreadable for numbers in pieces if numbers.unreadable is not None]
    return Numbers(values, np.concatenate(unreadable) if unreadable else None, is_sorted=True)


def is_named_as_outcome(column: str) -> bool:
    return _OUTCOME.fullmatch(re.sub(r"[\W_]", "", column)) is not None


def refuse_serial_numbers(pieces: Sequence[Numbers], ordered: Numbers, context: FitContext) -> None:
    """Passes over distinct integers that lie close together, rise row by row, or repeat too seldom to be amounts."""
    values = usable_values(ordered.values, context.settings)
    if context.named or len(values) <= FEW_VALUES:
        return
    if not all(np.all(np.diff(part) >= 1) and np.all(part == np.floor(part)) for part in (values[:100], values)):
        return
    middle = values.item(len(values) * 3 // 4) - values.item(len(values) // 4)
    is_dense = values.item(-1) - values.item(0) <= SEQUENCE_SPREAD * context.baseline_rows
    rises = np.mean(np.diff(np.concatenate([numbers.values for numbers in pieces])) > 0) >= NEARLY_ALL
    if is_dense or rises or (len(values) / 2) ** 2 / (2 * middle) >= EXPECTED_TIES:
        raise NotPickedError("distinct integers in sequence, like an id")


def fit_numbers(ordered: Numbers, context: FitContext) -> NumericBins:
    if not (context.named and context.identifiers):
        values = usable_values(ordered.values, context.settings)
        probes = values[:: max(len(values) // _PROBES, 1)].tolist()
        if not context.named and probes:
            _refuse_outcome(context.name, len(set(probes)))
            if len(set(probes)) > 1 and all(_PERIOD_KEY.fullmatch(f"{value:.15g}") for value in (*probes, values[-1])):
                raise NotPickedError("keys of periods, like 202603")
            if EXCEL_DAYS.start <= values[0] <= values[-1] < EXCEL_DAYS.stop and is_named_as_time(context.name):
                raise NotPickedError("dates written as Excel's numbers")
        if not context.identifiers and privacy.are_identifier_numbers(context.name, probes):
            raise NotPickedError(privacy.IDENTIFIERS)
    return fit_numeric(ordered.values, context.settings, context.baseline_rows)


def _refuse_outcome(column: str, distinct: int) -> None:
    if distinct <= _OUTCOME_VALUES and is_named_as_outcome(column):
        raise NotPickedError(OUTCOME)


def fit_categories(
    pieces: Sequence[Piece], context: FitContext, target: Sequence[Numbers] | None
) -> tuple[CategoricalBins, list[Categories]]:
    values = [as_categories(array) for _, array in pieces]
    distinct = pa.concat_arrays([categories.names for categories in values]).dictionary_encode()
    names = distinct.dictionary

    def rows_by_name(weights: Sequence[NDArray[np.bool_] | None]) -> NDArray[np.int64]:
        tallies = [
            np.bincount(categories.codes, weight, len(categories.names))
            for categories, weight in zip(values, weights, strict=True)
        ]
        return np.bincount(values_of(distinct.indices), np.concatenate(tallies)).astype(np.int64)

    rows = rows_by_name([None] * len(values))
    markers = _markers(context.name, names.filter(from_numpy(rows > 0)))
    grouped = {value for group in (context.settings.groups or {}).values() for value in group}
    missing = tuple(
        dict.fromkeys((*(word for word in markers if word not in grouped), *context.settings.missing_values))
    )
    rows[is_among(names, missing)] = 0
    count = int(np.count_nonzero(rows))
    if not context.named:
        _refuse_ids_and_dates(names, rows, count)
        _refuse_outcome(context.name, count)
    identifiers = _holds_identifiers(context.name, names, rows, count)
    if identifiers and not context.identifiers:
        raise NotPickedError(privacy.IDENTIFIERS)
    kept = np.flatnonzero(rows >= (1 if count <= FEW_VALUES else OWN_BIN_ROWS))
    candidates = zip(names.take(from_numpy(kept)).to_pylist(), rows[kept].tolist(), strict=True)
    kept = kept[np.array([privacy.may_name(name, held, identifiers=identifiers) for name, held in candidates], bool)]
    kept_names = names.take(from_numpy(kept)).to_pylist()
    events = None
    if target is not None:
        goods, bads = (
            rows_by_name([numbers.values == outcome for numbers in target])[kept].tolist() for outcome in (0, 1)
        )
        events = dict(zip(kept_names, zip(goods, bads, strict=True), strict=True))
    bins = fit_categorical(
        dict(zip(kept_names, rows[kept].tolist(), strict=True)),
        replace(context.settings, missing_values=missing),
        rows=int(rows.sum()),
        distinct=count,
        count=context.settings.bin_count(context.baseline_rows),
        events=events,
    )
    return bins, values


def _markers(column: str, names: pa.Array) -> tuple[str, ...]:
    """The words that mean missing in this column. The format plays no part, so that every format agrees."""
    is_marker = pc.is_in(names, from_texts(["", *MISSING_MARKERS]))
    holds_na = "NA" in names.filter(is_marker).to_pylist()
    is_place = holds_na and na_is_a_place(column, names.filter(pc.invert(is_marker))[:1000].to_pylist())
    return ("", *(marker for marker in MISSING_MARKERS if not (is_place and marker == "NA")))


def _holds_identifiers(column: str, names: pa.Array, rows: NDArray[np.int64], distinct: int) -> bool:
    total = int(rows.sum())
    probes = np.cumsum(rows).searchsorted(np.arange(0, total, max(total // _PROBES, 1)), "right")
    sample = Counter(names.take(from_numpy(probes)).to_pylist())
    return privacy.is_named_as_identifiers(column, distinct) or privacy.mostly_identifiers(sample)


def _refuse_ids_and_dates(names: pa.Array, rows: NDArray[np.int64], distinct: int) -> None:
    if mostly_dates(names, rows):
        raise NotPickedError("dates written as text")
    if distinct > FEW_VALUES and distinct > NEARLY_ALL * rows.sum():
        raise NotPickedError("nearly every value is distinct")
