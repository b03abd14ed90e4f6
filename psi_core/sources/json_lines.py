"""JSON Lines files: an object on each line."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import pyarrow as pa
from pyarrow import json as arrow_json

from psi_core.engine.threads import run_in_order
from psi_core.errors import InputError
from psi_core.sources.base import Part, match_columns
from psi_core.sources.blocks import BLOCK_BYTES, Block, TextFile, last_line_end
from psi_core.sources.listing import File
from psi_core.sources.python_values import to_column, to_table
from psi_core.sources.reading import Reading, chosen_part


class JsonLinesReader:
    def __init__(self, file: File, reading: Reading) -> None:
        self._text, self._reading = TextFile(file, reading.encoding), reading

    def names(self) -> list[str]:
        """Any line may bring a new key, so this reads the whole file."""
        tables = run_in_order(partial(self._table, block) for block in self._blocks(None))
        return list(dict.fromkeys(name for table in tables for name in table.column_names))

    def parts(self, columns: Sequence[str], chunks: Sequence[int] | None = None) -> Iterator[Part]:
        yield from run_in_order(partial(self._part, block, columns) for block in self._blocks(chunks))

    def _blocks(self, chunks: Sequence[int] | None) -> Iterator[Block]:
        return self._text.blocks(self._start, BLOCK_BYTES, last_line_end, chunks)

    @cached_property
    def _start(self) -> int:
        return self._text.bom_size()

    def _part(self, block: Block, columns: Sequence[str]) -> Part:
        table = self._table(block)
        # A key that these lines lack is a missing value, if other lines of the file have it.
        if lacking := [name for name in columns if not match_columns(table.column_names, [name])]:
            for name in match_columns(self._all_names, lacking):
                table = table.append_column(name, pa.nulls(table.num_rows))
        return chosen_part(table, columns)

    @cached_property
    def _all_names(self) -> list[str]:
        return self.names()

    def _table(self, block: Block) -> pa.Table:
        text = self._text.decode(block.data.to_pybytes())
        options = arrow_json.ReadOptions(use_threads=False, block_size=block.data.size + 1)
        try:
            table = arrow_json.read_json(pa.BufferReader(block.data), options)
            # Arrow would turn text into times and forget whether they had a zone.
            if times := [(field.name, pa.string()) for field in table.schema if pa.types.is_temporal(field.type)]:
                as_text = arrow_json.ParseOptions(explicit_schema=pa.schema(times))
                table = arrow_json.read_json(pa.BufferReader(block.data), options, as_text).select(table.column_names)
        except pa.ArrowInvalid:
            return self._mixed_table(block, text)
        return self._reading.typed_table(table)

    def _mixed_table(self, block: Block, text: str) -> pa.Table:
        """Arrow refuses a key that holds a number on one line and "NA" on the next."""
        rows = []
        for number, line in enumerate(text.split("\n")):
            try:
                row = json.loads(line) if line.strip() else None
            except (ValueError, RecursionError):
                row = line
            if not isinstance(row, dict | None):
                raise InputError(
                    f"{self._text.file.label}, line {self._text.line_at(block.start) + number}: "
                    "this is not a whole JSON object. A JSON Lines file has one on each line."
                )
            rows += [] if row is None else [row]
        names = dict.fromkeys(name for row in rows for name in row)
        try:
            return to_table([to_column(name, [row.get(name) for row in rows], self._reading) for name in names])
        except UnicodeError:
            raise InputError(f"{self._text.file.label} holds a \\u escape that is only half a character.") from None
