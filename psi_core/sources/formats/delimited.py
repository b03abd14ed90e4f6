"""CSV files. Columns come out as text, for the engine to tell numbers from codes, unless they are plainly fractions."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from csv import reader
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from psi_core.columns.buffers import filled, from_numpy, from_texts
from psi_core.columns.text_numbers import bare_number, decimal_shown
from psi_core.errors import InputError, reason_of
from psi_core.sources.base import Part, match_columns, memory_part
from psi_core.sources.formats.blocks import BLOCK_BYTES, Block, TextFile, last_line_end, preamble_size
from psi_core.sources.formats.layout import TableLayout, sniff, total_label
from psi_core.sources.formats.quotes import enclosing_quotes, stray_quote
from psi_core.sources.listing import File
from psi_core.sources.reading import Reader, Reading
from psi_core.stats.binning.categories import MISSING_MARKERS
from psi_core.threads import run_in_order

_HEAD_BYTES = 1 << 16
_LONG_HEAD_BYTES = 4 << 20
_HEAD_LINES = 40
_MARKED_CELLS = 2_000
_FEW_VALUES = 20
"""A column with no more than these may be codes, whose spelling matters."""
_SPARE_LINES = 3
"""So many blank lines at the end of a file are an editor's. More, in a file of one column, are missing values."""
_MAX_FIELDS = 100_000
_MAX_BLOCK_BYTES = 64 << 20
_BYTES_PER_COLUMN = 1 << 14
"""A wide file's blocks are larger, or they would hold too few rows to be worth counting."""


class CsvReader(Reader):
    def __init__(self, file: File, reading: Reading) -> None:
        self._text, self._reading, self._label = TextFile(file, reading.encoding), reading, file.label
        head = self._head()
        lines = head[preamble_size(head) :].splitlines(keepends=True)
        layout = sniff([self._text.decode(line) for line in lines], reading, file.label)
        self._names, self._separator = layout.names, layout.separator
        if len(self._names) > _MAX_FIELDS:
            raise InputError(f"{file.label} has more than {_MAX_FIELDS:,} columns. Is its separator the right one?")
        self._places = [str(place) for place in range(len(self._names))]
        self._start = preamble_size(head) + sum(map(len, lines[: layout.lines]))
        cells = [cell for row in layout.sample for cell in row if "." in cell or "," in cell][:_MARKED_CELLS]
        self._decimal = decimal_shown(from_texts(cells)) or ("?" if self._separator == ";" else None)
        self._mark = reading.decimal or self._decimal or "."
        self._fractions = {str(place): pa.float64() for place in _fraction_columns(layout, self._mark)}

    def names(self) -> list[str]:
        return [name for name in self._names if name.strip()]

    def parts(self, columns: Sequence[str], chunks: Sequence[int] | None = None) -> Iterator[Part]:
        if not self._names:
            return
        actual = match_columns(self._names, columns)
        places = dict(zip(self._names, self._places, strict=True))
        schema = pa.schema(self._reading.untyped(name, self._decimal) for name in actual)
        wanted = [places[spelling] for spelling in actual.values()]
        yield from run_in_order(partial(self._part, block, wanted, schema) for block in self._blocks(chunks))

    def _head(self) -> bytes:
        head, whole = self._text.head(_HEAD_BYTES)
        needed = _HEAD_LINES + (self._reading.header_row or 0)
        if whole or head.count(b"\n") > needed:
            return head
        return b"".join(self._text.head(_LONG_HEAD_BYTES)[0].splitlines(keepends=True)[:needed])

    def _part(self, block: Block, wanted: list[str], schema: pa.Schema) -> Part:
        self._check_text(block)
        table = self._parse(block, list(dict.fromkeys(wanted)) or ["0"], self._fractions)
        if (stray := stray_quote(block.data, self._separator, len(self._names), table.num_rows)) is not None:
            raise InputError(
                f"{self._line(block, stray)}: a quote opens a cell that takes in the rows after it. Remove the quote, "
                'or write the cell as """text" if the quote is part of it.'
            )
        totalled = block.last and bool(self._total_label(block))
        if totalled or _empty_rows(table).any():
            table = self._only_data(self._parse(block, self._places, {}), block, totalled)
        if not wanted:
            return memory_part(table.select([]))
        arrays = [table.column(place) for place in wanted]
        typed = pa.schema(field.with_type(array.type) for field, array in zip(schema, arrays, strict=True))
        return memory_part(pa.Table.from_arrays(arrays, schema=typed))

    def total_row(self) -> str | Literal[False]:
        last = deque(self._blocks(), maxlen=1)
        return bool(last) and self._total_label(last[0])

    def _blocks(self, chunks: Sequence[int] | None = None) -> Iterator[Block]:
        size = max(BLOCK_BYTES, min(_BYTES_PER_COLUMN * len(self._names), _MAX_BLOCK_BYTES))
        return self._text.blocks(self._start, size, self._last_record_end, chunks)

    def _total_label(self, block: Block) -> str | Literal[False]:
        data = block.data.to_pybytes().rstrip(f"{self._separator}\r\n ".encode())
        line = data[last_line_end(data) :].decode(errors="replace")[:_HEAD_BYTES]
        row = next(reader([line], delimiter=self._separator), [])
        return total_label(row, self._reading, lambda label: data.count(label.encode()) == 1)

    def _only_data(self, table: pa.Table, block: Block, totalled: bool) -> pa.Table:
        """Without the total, and without empty rows, unless the file is so narrow that they are missing values."""
        empty = _empty_rows(table)
        keep = ~empty if len(self._names) > 2 else np.ones(len(empty), bool)
        if totalled:
            keep[np.flatnonzero(~empty)[-1] :] = False
        elif block.last and len(self._names) == 1:
            data = block.data.to_pybytes()
            text = data.rstrip(b"\r\n")
            if 0 < (blank := len(data[len(text) :].splitlines()) - bool(text)) <= _SPARE_LINES:
                keep[-blank:] = False
        return table.filter(from_numpy(keep))

    def _parse(self, block: Block, places: list[str], types: dict[str, pa.DataType]) -> pa.Table:
        ragged: list[csv.InvalidRow] = []

        def judge(row: csv.InvalidRow) -> str:
            if not row.text.strip(f"{self._separator} \t\x1a"):
                return "skip"
            ragged.append(row)
            return "error"

        options = {
            "column_types": dict.fromkeys(places, pa.string()) | types,
            "null_values": ["", *MISSING_MARKERS],
            "decimal_point": self._mark,
        }
        try:
            return csv.read_csv(
                block.data,
                csv.ReadOptions(use_threads=False, column_names=self._places, block_size=block.data.size + 1),
                csv.ParseOptions(
                    delimiter=self._separator, ignore_empty_lines=len(self._names) > 1, invalid_row_handler=judge
                ),
                csv.ConvertOptions(check_utf8=False, include_columns=places, **options),
            )
        except pa.ArrowInvalid as error:
            if types and not ragged:
                return self._parse(block, places, {})
            if ragged:
                raise self._ragged(block, ragged[0]) from None
            raise InputError(f"cannot read {self._label}: {reason_of(error)}.") from None

    def _check_text(self, block: Block) -> None:
        if np.frombuffer(block.data, np.uint8).max() > 127:
            self._text.decode(block.data.to_pybytes())
        if block.last and len(quotes := enclosing_quotes(block.data, self._separator)) % 2:
            raise InputError(f"{self._line(block, int(quotes[-1]))}: a quote is never closed. Is the file cut short?")

    def _ragged(self, block: Block, row: csv.InvalidRow) -> InputError:
        data, text = b"\n" + block.data.to_pybytes() + b"\n", row.text.encode()
        offset = max(0, *(data.find(b"\n" + text + ending) for ending in (b"\n", b"\r")))
        fields = f"{row.actual_columns} field{'s' * (row.actual_columns != 1)}"
        return InputError(
            f"{self._line(block, offset)}: the row has {fields}, but the header has {row.expected_columns}. "
            "Mend or remove the row, or set `separator` or `header_row` if the header was misread."
        )

    def _line(self, block: Block, offset: int) -> str:
        return f"{self._label}, line {self._text.line_at(block.start + offset)}"

    def _last_record_end(self, data: bytes) -> int:
        end = last_line_end(data)
        last = data.rfind(b'"', 0, end)
        if last < 0 or (last and data[last - 1] not in f'{self._separator}\r\n"'.encode()):
            return end  # That quote closes a field or is text, whatever came before it.
        quotes = enclosing_quotes(data, self._separator)
        while (before := int(quotes.searchsorted(end))) % 2:
            end = last_line_end(data, int(quotes[before - 1]))
        return end


def _empty_rows(table: pa.Table) -> np.typing.NDArray[np.bool_]:
    empty = np.ones(table.num_rows, bool)
    for column in table.itercolumns():
        if not empty.any():
            break
        array = pa.concat_arrays(column.chunks)
        empty &= (
            filled(array.is_null(), True) if array.type == pa.float64() else filled(pc.binary_length(array), 0) == 0
        )
    return empty


def _fraction_columns(layout: TableLayout, mark: str) -> Iterator[int]:
    """Columns such as 0.25, which Arrow parses faster than it copies. A block with other text there is read as text."""
    number = re.compile(bare_number(mark, leading_zeros=False))
    rows = [row for row in layout.sample if len(row) == len(layout.names)] if mark != "?" else []
    for place, cells in enumerate(zip(*rows, strict=True)):
        present = set(cells).difference(("", *MISSING_MARKERS))
        if len(present) > _FEW_VALUES and mark in "".join(present) and all(map(number.fullmatch, present)):
            yield place
