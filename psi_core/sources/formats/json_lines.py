"""JSON Lines files: an object on each line."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from psi_core.errors import InputError
from psi_core.sources.base import Part, match_columns
from psi_core.sources.formats.blocks import BLOCK_BYTES, Block, TextFile, last_line_end
from psi_core.sources.listing import File
from psi_core.sources.python_values import to_column, to_table
from psi_core.sources.reading import Reader, Reading, chosen_part
from psi_core.threads import run_in_order

_KEY = re.compile(rb'"([^"]*)"\s*:')
_WINDOW_BYTES, _WINDOW_STEP = 512, 8192
_CELLS_PER_BYTE = 4
"""Arrow makes a cell for every key on every line. Lines that share fewer keys than this allows are read in Python."""
_MAX_CELLS = 30_000_000


class JsonLinesReader(Reader):
    def __init__(self, file: File, reading: Reading) -> None:
        self._text, self._reading = TextFile(file, reading.encoding), reading

    def names(self) -> list[str]:
        """The keys of all lines. Any line may bring a new one, so this reads the whole file."""
        found = run_in_order(partial(self._names, block) for block in self._blocks(None))
        return list(dict.fromkeys(name for names in found for name in names))

    def parts(self, columns: Sequence[str], chunks: Sequence[int] | None = None) -> Iterator[Part]:
        yield from run_in_order(partial(self._part, block, columns) for block in self._blocks(chunks))

    def _blocks(self, chunks: Sequence[int] | None) -> Iterator[Block]:
        return self._text.blocks(self._start, BLOCK_BYTES, last_line_end, chunks)

    @cached_property
    def _start(self) -> int:
        return self._text.start()

    def _names(self, block: Block) -> list[str]:
        table = self._arrow_table(block)
        return _keys(self._rows(block)) if table is None else table.column_names

    def _part(self, block: Block, columns: Sequence[str]) -> Part:
        table = self._arrow_table(block)
        table = self._python_table(block, columns) if table is None else self._reading.typed_table(table)
        # A key that these lines lack is a missing value, if other lines of the file have it.
        held = match_columns(table.column_names, columns)
        if lacking := [name for name in columns if name not in held]:
            nulls = pa.nulls(table.num_rows)
            for name in match_columns(self._all_names, lacking):
                table = table.append_column(name, nulls)
        return chosen_part(table, columns)

    @cached_property
    def _all_names(self) -> list[str]:
        return self.names()

    def _arrow_table(self, block: Block) -> pa.Table | None:
        """The block as Arrow reads it. None if the lines share few keys, or if a key holds both numbers and text."""
        data = block.data.to_pybytes()
        self._text.decode(data)
        if _is_sparse(data):
            return None
        options = arrow_json.ReadOptions(use_threads=False, block_size=block.data.size + 1)
        try:
            table = arrow_json.read_json(pa.BufferReader(block.data), options)
            # Arrow would turn text into times and forget whether they had a zone.
            if times := [(field.name, pa.string()) for field in table.schema if pa.types.is_temporal(field.type)]:
                as_text = arrow_json.ParseOptions(explicit_schema=pa.schema(times))
                table = arrow_json.read_json(pa.BufferReader(block.data), options, as_text).select(table.column_names)
        except pa.ArrowInvalid:
            return None
        return table

    def _python_table(self, block: Block, columns: Sequence[str]) -> pa.Table:
        rows, label = self._rows(block), self._text.file.label
        names = dict.fromkeys(match_columns(_keys(rows), columns).values())
        if len(rows) * len(names) > _MAX_CELLS:
            raise InputError(
                f"{label} has thousands of keys, and each line holds few of them. List fewer under `features`."
            )
        try:
            found = [to_column(name, [row.get(name) for row in rows], self._reading) for name in names]
        except UnicodeError:
            raise self._half_a_character() from None
        return to_table(found, len(rows))

    def _rows(self, block: Block) -> list[dict[str, Any]]:
        rows = []
        for number, line in enumerate(block.data.to_pybytes().decode().split("\n")):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except ValueError, RecursionError:
                row = None
            if not isinstance(row, dict):
                raise InputError(
                    f"{self._text.file.label}, line {self._text.line_at(block.start) + number}: "
                    "this is not a whole JSON object. A JSON Lines file has one on each line."
                )
            rows.append(row)
        try:
            "".join(_keys(rows)).encode()
        except UnicodeError:
            raise self._half_a_character() from None
        return rows

    def _half_a_character(self) -> InputError:
        return InputError(f"{self._text.file.label} holds a \\u escape that is only half a character.")


def _keys(rows: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _is_sparse(data: bytes) -> bool:
    """Whether the lines have too many keys between them. Short windows of the data settle that, as a rule."""
    most = _CELLS_PER_BYTE * len(data) / max(int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("{"))), 1)
    seen = {key for at in range(0, len(data), _WINDOW_STEP) for key in _KEY.findall(data, at, at + _WINDOW_BYTES)}
    return bool(len(seen) * _WINDOW_STEP / _WINDOW_BYTES > most and len(set(_KEY.findall(data))) > most)
