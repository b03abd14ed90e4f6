"""Reading `baseline: {table: ...}`: a file with a line per bin, under the headers that its tool gave it."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa

from psi_core.columns.fields import DECIMAL
from psi_core.columns.values import Numbers, as_numbers
from psi_core.engine.fit import fit_development
from psi_core.errors import ColumnError, InputError, did_you_mean, no_such_column
from psi_core.sources.base import Snapshot, match_columns
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import Binning, finite_numbers
from psi_core.stats.binning.documented import (
    ADD_ROWS,
    DocumentedColumn,
    TableLine,
    documented_baseline,
    refuse_unfit_labels,
)
from psi_core.stats.names import bare_values
from psi_core.stats.settings import Method

_HEADERS = {
    "column": "column variable variablename varname var feature featurename characteristic predictor name "
    "变量 变量名 变量名称 特征 特征名 特征名称 指标 字段",
    "bin": "bin bins binlabel attribute range interval band bucket value values label category group "
    "箱区间 分箱区间 分箱 区间 取值 取值范围 分组",
    "count": "count n total frequency freq rows obs 样本数 样本量 样本总数 总数 数量 频数 计数",
    "share": "share share% count% countdistr % percent percentage pct proportion totalprop %oftotal distribution "
    "expected expected% 占比 占比% 样本占比 比例",
    "points": "points point scorecardpoints score 分数 得分 分值 评分",
}
"""Each header's spellings, the likeliest first, without case, spaces or punctuation."""
_NUMBERS = ("count", "share", "points")
_NO_BIN = re.compile(r"(?i)(grand |sub)?totals?|base ?(points|score)|intercept|合计|总计|小计|基础分")
_PROBE_LINES = 1_000


def _headers(snapshot: Snapshot) -> dict[str, str]:
    """The table's spelling of each header that it has, or nothing if it lacks one that is needed."""
    if {"written_by", "sha256", "settings", "baseline"} <= set(snapshot.columns()):
        raise InputError(f"{snapshot.label} is a saved baseline. Give it as `baseline: {{saved: PATH}}`.")
    plain = {re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", name)).lower(): name for name in snapshot.columns()}
    found = {key: plain[word] for key, words in _HEADERS.items() for word in reversed(words.split()) if word in plain}
    return found if {"column", "bin"} < found.keys() else {}


def is_table(snapshot: Snapshot) -> bool:
    """Whether it holds bins and not rows, as an exported CSV does. An export as JSON is neither, and is refused."""
    names = {name.casefold() for name in snapshot.columns()}
    if {"monitor", "version", "binning", "profile"} <= names:
        raise InputError(
            f"{snapshot.label} is a baseline exported as JSON, which cannot be read back. Export it as a table: "
            "`psi baseline export MONITOR --out bins.csv`."
        )
    if not (headers := _headers(snapshot)) or names <= _HEADERS.keys():
        return bool(headers)
    # Rows may have such headers too. In a table, each column has several labels, and each of them once.
    lines = islice(_lines(snapshot, {key: headers[key] for key in ("column", "bin")}), _PROBE_LINES)
    pairs = [(_bare(line["column"]), line["bin"]) for line in lines]
    labels = [label for _, label in pairs]
    return len(pairs) == len(set(pairs)) >= 2 * len(dict(pairs)) and len(finite_numbers(labels)) < len(labels)


def read_table(table: Snapshot, method: Method, rows: int | None) -> Baseline:
    """A baseline of the table's own bins and shares."""
    columns = _columns(table, method)
    if not (headers := _headers(table).keys() & {"share", "count"}):
        raise InputError(f"{table.label} has bins and points, but no share or count to compare with. {ADD_ROWS}.")
    if method.segments:
        raise InputError(f"`segments` need rows, and {table.label} holds only shares. {ADD_ROWS}.")
    for name in (*method.scores, *(method.features or ())):
        if name not in columns:
            hint = did_you_mean(name, columns)
            raise InputError(
                f'column "{name}" is not in {table.label}.{hint} {ADD_ROWS}, or add its bins to the table.'
            )
    for name in method.columns:
        if name not in columns and name not in method.exclude and method.features is None:
            raise no_such_column(name, table.label, columns)
    try:
        return documented_baseline(columns, rows, counted="count" in headers)
    except InputError as error:
        raise InputError(f"{table.label}: {error}") from None


def fit_with_table(
    table: Snapshot, rows: Snapshot, method: Method, leave_out: Sequence[str] = (), during: str = ""
) -> Baseline:
    """A baseline of rows, on the table's bins and with its points. Other columns that the user names are fitted."""
    columns = _columns(table, method)
    features = (*columns, *method.columns) if method.features is None else method.features
    given = {name: column.bins for name, column in columns.items()}
    fitted = fit_development(rows, replace(method, features=features), leave_out, during, given)
    refuse_unfit_labels(replace(fitted, binning=Binning(given)), fitted.profile, rows.label)
    points = {name: column.points for name, column in columns.items()}
    return replace(fitted, points=points, documented=True, table_has_rows=True)


def _columns(table: Snapshot, method: Method) -> dict[str, DocumentedColumn]:
    """The table's columns that are to be monitored, under the names that the user gave them."""
    if not (headers := _headers(table)):
        raise InputError(
            f"{table.label} needs the headers column, bin, and share, count or points. "
            f"It has: {', '.join(table.columns()[:20])}."
        )
    weight = next((key for key in ("count", "share") if key in headers), None)
    used = {key: header for key, header in headers.items() if key in ("column", "bin", "points", weight)}
    lines: dict[str, list[TableLine]] = {}
    found = list(_lines(table, used))
    # Of a name's spellings, the first one wins that has no full-width letters or closing stop.
    written = sorted((line["column"] for line in found), key=lambda name: name.casefold() != _bare(name))
    usual = {_bare(name): name for name in reversed(written)}
    for line in found:
        if not (line["column"] and line["bin"]) or (weight and line[weight] is None):
            lacking = f"its bin or its {weight}" if weight else "its bin"
            raise InputError(f'{table.label}: a line of column "{line["column"]}" lacks {lacking}.')
        lines.setdefault(usual[_bare(line["column"])], []).append(
            TableLine(line["bin"], line.get(str(weight), 0), line.get("points"))
        )
    mentioned = [*method.columns, *method.exclude, *method.scores, *(method.features or ())]
    names = {spelling: name for name, spelling in match_columns(list(lines), mentioned).items()}
    columns = {}
    for spelling, own in lines.items():
        name = names.get(spelling, spelling)
        if name not in method.exclude and (method.features is None or name in (*method.scores, *method.features)):
            try:
                columns[name] = DocumentedColumn.of(spelling, own, method.column(name).fit)
            except InputError as error:
                raise InputError(f'{table.label}: column "{name}": {error}') from None
    if not (columns or method.features):
        raise InputError(f"{table.label} lists no column to monitor.")
    return columns


def _bare(name: str) -> str:
    """What the spellings of a column's name in one table have in common."""
    return next(bare_values([name]))


def _numbers(cells: pa.Array, field: pa.Field, *, is_count: bool) -> Numbers:
    try:
        return as_numbers(cells, field, ("-",))
    except ColumnError:  # Nothing shows what the mark in 1,239 is for. In a count, it groups thousands.
        if not is_count:
            raise
        decimal = "." if any("," in str(cell) for cell in cells.to_pylist()) else ","
        return as_numbers(cells, field.with_metadata({**(field.metadata or {}), DECIMAL: decimal}), ("-",))


def _lines(table: Snapshot, headers: dict[str, str]) -> Iterator[dict[str, Any]]:
    """The lines that stand for bins, by the keys of `headers`."""
    column, wanted = "", list(headers.values())
    for batch in (batch for part in table.parts(wanted) if part.rows for batch in part.read(wanted)):
        cells = {key: batch.column(header).to_pylist() for key, header in headers.items()}
        for key in headers.keys() & _NUMBERS:
            numbers = _numbers(batch.column(headers[key]), batch.field(headers[key]), is_count=key == "count")
            if numbers.unreadable is not None and numbers.unreadable.any():
                raise InputError(
                    f'{table.label}: the {key} "{cells[key][numbers.unreadable.argmax()]}" is not a number.'
                )
            cells[key] = [value if math.isfinite(value) else None for value in numbers.values.tolist()]
        for values in zip(*cells.values(), strict=True):
            line = dict(zip(cells, values, strict=True))
            name, label = (str("" if line[key] is None else line[key]).strip() for key in ("column", "bin"))
            if _NO_BIN.fullmatch(name) and label.lower() in ("", "nan", "na", "-"):
                continue
            # A table copied from a document often names each column only on its first line, or on a line of its own.
            column = name or column
            if not _NO_BIN.fullmatch(label) and (label or any(line[key] for key in line.keys() & _NUMBERS)):
                yield line | {"column": column, "bin": label}
