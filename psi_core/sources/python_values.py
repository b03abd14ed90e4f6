"""Rows of Python values, from a database, a sheet or JSON, as Arrow columns."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from psi_core.sources.reading import Reading
from psi_core.stats.categories import canonical

_NONE = type(None)


def to_array(values: Sequence[Any]) -> pa.Array:
    return to_column("", values, Reading())[1]


def to_column(name: str, values: Sequence[Any], reading: Reading) -> tuple[pa.Field, pa.Array]:
    kinds = set(map(type, values)) - {_NONE}
    if kinds == {Decimal} and (exact := _decimals(values)) is not None:
        return pa.field(name, exact.type), exact
    if kinds <= {int, float, Decimal} and Decimal in kinds:
        values, kinds = [None if value is None else float(value) for value in values], {float}
    if kinds & {date, datetime} and str in kinds and all(one.startswith("0000") for one in values if type(one) is str):
        values, kinds = [None if type(value) is str else value for value in values], kinds - {str}
    if kinds & {dict, list}:
        return pa.field(name, nested := pa.list_(pa.null())), pa.array(
            [None if v is None else [] for v in values], nested
        )
    if kinds == {int, float} or (
        len(kinds) <= 1 and kinds <= {int, float, str, bool, bytes, date, datetime, timedelta}
    ):
        try:
            array = pa.array(values)
            return reading.typed(pa.field(name, array.type)), array
        except (pa.ArrowException, OverflowError):
            pass
    text = pa.array([None if value is None else _text(value) for value in values], pa.string())
    # Where numbers and words share a column, as SQLite and sheets allow, it is read as a CSV file's would be.
    field = reading.untyped(name, ".") if kinds & {int, float} else reading.typed(pa.field(name, pa.string()))
    return field, text


def _decimals(values: Sequence[Decimal | None]) -> pa.Array | None:
    """Whole numbers stay exact, since they may be long codes."""
    present = [value for value in values if value is not None]
    if all(value.is_finite() and value == value.to_integral_value() and abs(value) < 2**63 for value in present):
        return pa.array([None if value is None else int(value) for value in values], pa.int64())
    return None


def _text(value: object) -> str:
    return canonical(value) if isinstance(value, int | float | Decimal) else str(value)
