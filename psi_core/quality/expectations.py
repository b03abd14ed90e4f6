"""The user's own expectations, checked on a separate read of the columns that they name."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from psi_core.columns.fields import Piece, is_untyped
from psi_core.columns.guessing import numbers_if_numeric
from psi_core.columns.values import as_categories, is_text, plain_type
from psi_core.config.monitor import Monitor
from psi_core.config.quality import Expectation, QualitySettings
from psi_core.errors import InputError
from psi_core.quality.validation import build, validate
from psi_core.sources.base import Snapshot
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.binning.bins import Binning, Bins
from psi_core.stats.binning.categories import MISSING_MARKERS
from psi_core.stats.reasons import Reason
from psi_core.stats.results import Finding
from psi_core.stats.rules.expectations import (
    BLOCKS,
    EXPECTATION_ERROR,
    EXPECTATION_FAILED,
    EXPECTATION_FAILED_ON_ROWS,
    EXPECTATIONS_SKIPPED,
    EXPECTED,
)
from psi_core.stats.settings import BinSettings, Method

_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_BOUNDS = ("min_value", "max_value", "value", "threshold", "mostly")
_FLAGS = {"true": True, "false": False}


@dataclass(frozen=True)
class LoadedExpectation:
    settings: Expectation
    validator: Any
    """The object that Great Expectations runs."""

    @property
    def arguments(self) -> dict[str, Any]:
        return self.settings.model_extra or {}

    @property
    def columns(self) -> list[str]:
        named = [self.arguments[key] for key in _COLUMN_ARGUMENTS if key in self.arguments]
        return [name for names in named for name in ([names] if isinstance(names, str) else names)]

    @property
    def explanation(self) -> list[Reason]:
        """Its bounds, and that it blocks. Sets and patterns are left out, as they may be long or list customers."""
        bounds = ", ".join(f"{key} {self.arguments[key]}" for key in _BOUNDS if self.arguments.get(key) is not None)
        return [EXPECTED(bounds=bounds)] * bool(bounds) + [BLOCKS()] * self.settings.blocking

    @property
    def is_about_the_table(self) -> bool:
        """Whether it needs only the table's shape, and none of its values."""
        return self.settings.type.startswith(("expect_table_", "expect_column_to_exist")) and not self.condition

    @property
    def condition(self) -> str:
        return str(self.arguments.get("row_condition") or "")

    def needed(self, available: Sequence[str]) -> list[str]:
        """Its own columns, and those that its condition may name."""
        return [*self.columns, *(name for name in available if name in self.condition)]

    @property
    def spelt_columns(self) -> list[str]:
        """Those whose digits it needs. As a float, 123 is spelt 123.0, and long ids run together."""
        is_about_spelling = re.search("regex|lengths|strftime|unique", self.settings.type)
        return [name for name in self.columns if is_about_spelling and name not in self.condition]


def load_expectations(monitor: Monitor, settings: QualitySettings) -> list[LoadedExpectation]:
    expectations = []
    for given in (*settings.expectations, *(_saved_suite(monitor.folder / settings.suite) if settings.suite else ())):
        try:
            expectations.append(LoadedExpectation(given, build(given.type, given.model_extra or {})))
        except InputError as error:
            raise monitor.document.error_at_word(given.type, str(error)) from None
    return expectations


def _saved_suite(path: Path) -> list[Expectation]:
    try:
        return [
            Expectation(
                type=saved["type"],
                severity=Severity.CRITICAL if saved.get("severity") == "critical" else Severity.WARNING,
                blocking=(saved.get("meta") or {}).get("blocking", False),
                **saved["kwargs"],
            )
            for saved in json.loads(path.read_bytes())["expectations"]
        ]
    except OSError as error:
        raise InputError(f"cannot read the suite {path}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path.name} is not a Great Expectations suite saved as JSON.") from None


def failed_expectations(
    expectations: Sequence[LoadedExpectation],
    snapshot: Snapshot,
    rows: int,
    limit: int,
    binning: Binning,
    method: Method,
) -> list[Finding]:
    available = snapshot.columns()
    shape = pd.DataFrame(np.broadcast_to(np.int8(0), (rows, len(available))), columns=available, copy=False)
    found = [
        finding
        for expectation in expectations
        if expectation.is_about_the_table and (finding := _failure(expectation, shape, method))
    ]
    about_rows = [expectation for expectation in expectations if not expectation.is_about_the_table]
    if about_rows and rows > limit:
        why = EXPECTATIONS_SKIPPED(rows=rows, limit=limit)
        return [*found, Finding(AlertKind.QUALITY, Severity.WARNING, (why,), value=rows, threshold=limit)]
    named = dict.fromkeys(name for expectation in about_rows for name in expectation.needed(available))
    pieces = _read(snapshot, list(named)) if named else {}
    values = {name: _series(held, binning.columns.get(name)) for name, held in pieces.items()}
    for expectation in about_rows:
        own = {name: values[name] for name in expectation.needed(available) if name in values}
        for name in expectation.spelt_columns:
            if name in own and own[name].dtype == float:
                own[name] = _as_text(pieces[name], binning.columns.get(name))
        found += filter(None, [_failure(expectation, pd.DataFrame(own, copy=False), method)])
    return found


def _failure(expectation: LoadedExpectation, frame: pd.DataFrame, method: Method) -> Finding | None:
    """Only counts are taken from a result. Its failing values, and an error's text, may be customers' data."""
    result, settings = validate(frame, expectation.validator), expectation.settings
    if result.success:
        return None
    name, figures = settings.type, result.result
    was_run = figures or expectation.is_about_the_table
    why, count = (EXPECTATION_FAILED if was_run else EXPECTATION_ERROR)(expectation=name), None
    if "unexpected_count" in figures:
        count = int(figures["unexpected_count"])
        why = EXPECTATION_FAILED_ON_ROWS(expectation=name, count=count, rows=int(figures["element_count"]))
    column = next(iter(expectation.columns), "")
    role = method.role(column) if column else None
    severity = Severity.CRITICAL if settings.blocking else settings.severity
    reasons = why, *expectation.explanation
    return Finding(AlertKind.QUALITY, severity, reasons, column, role=role, value=count, blocking=settings.blocking)


def _read(snapshot: Snapshot, columns: Sequence[str]) -> Mapping[str, Sequence[Piece]]:
    pieces: dict[str, list[Piece]] = {name: [] for name in columns}
    held: set[str] = set()
    for part in snapshot.parts(columns):
        names = part.held(columns) if part.rows else []
        held.update(names)
        for batch in part.read(names) if names else ():
            for name in names:
                pieces[name].append((batch.field(name), batch.column(name)))
        for name in set(columns) - set(names):
            pieces[name].append((pa.field(name, pa.null()), pa.nulls(part.rows)))
    return {name: pieces[name] for name in columns if name in held}


def _series(pieces: Sequence[Piece], bins: Bins | None) -> pd.Series:
    """Typed columns as they are; a text file's as the monitor reads them. NumPy types, where NaN is null."""
    if not any(is_untyped(field) and is_text(plain_type(array.type)) for field, array in pieces):
        plain = [
            array.cast(pa.float64() if pa.types.is_decimal(array.type) else plain_type(array.type))
            for _, array in pieces
        ]
        return pd.concat([array.to_pandas() for array in plain if len(array)], ignore_index=True)
    settings = BinSettings(kind=bins.kind if bins else None, missing_values=_missing(bins))
    if numeric := numbers_if_numeric(pieces, settings):
        return pd.Series(np.concatenate([numbers.values for numbers in numeric[0]]))
    text = _as_text(pieces, bins)
    return text.map(_FLAGS) if text.dropna().isin(_FLAGS).all() else text


def _as_text(pieces: Sequence[Piece], bins: Bins | None) -> pd.Series:
    values = [as_categories(array) for _, array in pieces]
    text: pd.Series = pa.chunked_array([found.names.take(found.codes) for found in values]).to_pandas()
    return text.mask(text.isin(["", *_missing(bins)]))


def _missing(bins: Bins | None) -> tuple[str, ...]:
    return bins.missing_values if bins else ("", *MISSING_MARKERS)
