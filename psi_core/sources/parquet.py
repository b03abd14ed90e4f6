"""Parquet files: a part per row group, decoded only when it is counted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from psi_core.engine.buffers import from_numpy
from psi_core.errors import InputError
from psi_core.sources.base import BATCH_ROWS, Part, match_columns, memory_part
from psi_core.sources.listing import File
from psi_core.sources.reading import Reading
from psi_core.sources.spans import Extent
from psi_core.sources.times import DayReader

_SMALL_ROWS = 20_000
_SMALL_CELLS = 500_000
_TEXT = (pa.string(), pa.large_string(), pa.binary())


@dataclass(frozen=True)
class ParquetReader:
    """It keeps no footer, since a source may hold many thousands of files."""

    file: File
    reading: Reading
    share: tuple[int, int] = (0, 1)
    """With (i, n), its chunks are every nth row group from the ith, so that machines can share a file."""

    def names(self) -> list[str]:
        schema = self._footer()[0]
        # pandas stores an index that has no name, such as what filtering leaves, as a column.
        return [name for name in schema.names if not name.startswith("__index_level_")]

    def parts(self, columns: Sequence[str], chunks: Sequence[int] | None = None) -> Iterator[Part]:
        with self._reader() as reader:
            schema, metadata = reader.schema_arrow, reader.metadata
            actual = match_columns(schema.names, columns)
            groups: Sequence[int] = self._groups(metadata)
            groups = groups if chunks is None else [groups[number] for number in chunks]
            # Opening a small file again for each few columns would cost more than decoding it.
            small = metadata.num_rows <= _SMALL_ROWS and 0 < len(actual) * metadata.num_rows <= _SMALL_CELLS
            whole = [self._decoded(reader, group, actual) for group in groups] if small else []
        yield from whole if small else self._lazy_parts(schema, metadata, actual, groups)

    def _decoded(self, reader: pq.ParquetFile, group: int, actual: dict[str, str]) -> Part:
        spellings = list(actual.values())
        table = reader.read_row_group(group, list(dict.fromkeys(spellings)), use_threads=False)
        table.validate(full=True)
        if table.column_names != list(actual):
            table = table.select(spellings).rename_columns(list(actual))
        return memory_part(self.reading.typed_table(table))

    def _lazy_parts(
        self, schema: pa.Schema, metadata: pq.FileMetaData, actual: dict[str, str], groups: Sequence[int]
    ) -> Iterator[Part]:
        fields = {name: self.reading.typed(schema.field(spelling).with_name(name)) for name, spelling in actual.items()}
        held = pa.schema(fields.values())

        def read(group: int, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
            spellings = list(dict.fromkeys(actual[name] for name in names))
            text = [actual[name] for name in names if fields[name].type in _TEXT]
            with self.file.opened() as stream:
                reader = self._open(stream, metadata=metadata, read_dictionary=text)
                for batch in reader.iter_batches(BATCH_ROWS, [group], spellings, use_threads=False):
                    # Arrow does not check a damaged file's text, or that its dictionary codes are in range.
                    batch.validate(full=True)
                    arrays = [batch.column(actual[name]) for name in names]
                    found = [fields[name].with_type(array.type) for name, array in zip(names, arrays, strict=True)]
                    yield pa.RecordBatch.from_arrays(arrays, schema=pa.schema(found))

        for group in groups:
            yield Part(held, metadata.row_group(group).num_rows, partial(read, group))

    def extents(self, column: str, times: DayReader) -> list[Extent | None]:
        """What the statistics say of each row group's days, where they are enough."""
        schema, metadata = self._footer()
        kind = schema.field(column).type
        leaves = [number for number in range(metadata.num_columns) if metadata.schema.column(number).path == column]
        ordered = pa.types.is_temporal(kind) or (pa.types.is_integer(kind) and times.column.numbers_in_order)
        groups = [metadata.row_group(number) for number in self._groups(metadata)]
        return [_extent(one.column(leaves[0]).statistics, kind, times) if ordered else None for one in groups]

    def _groups(self, metadata: pq.FileMetaData) -> range:
        return range(self.share[0], metadata.num_row_groups, self.share[1])

    def _footer(self) -> tuple[pa.Schema, pq.FileMetaData]:
        with self._reader() as reader:
            return reader.schema_arrow, reader.metadata

    @contextmanager
    def _reader(self) -> Iterator[pq.ParquetFile]:
        with self.file.opened() as stream:
            try:
                reader = self._open(stream)
            except (pa.ArrowInvalid, UnicodeDecodeError):
                raise InputError(f"{self.file.label} is cut short or is not a Parquet file.") from None
            yield reader

    def _open(self, stream: pa.NativeFile, **options: Any) -> pq.ParquetFile:
        remote = bool(self.file.store.scheme)
        return pq.ParquetFile(
            stream, buffer_size=1 << 20, pre_buffer=remote, coerce_int96_timestamp_unit="ms", **options
        )


def _extent(statistics: pq.Statistics | None, kind: pa.DataType, times: DayReader) -> Extent | None:
    if statistics is None or not (statistics.has_min_max and statistics.has_null_count):
        return None
    if statistics.physical_type not in ("INT32", "INT64"):
        return None
    ends = from_numpy(np.array([statistics.min_raw, statistics.max_raw], statistics.physical_type.lower()))
    if pa.types.is_temporal(kind):
        if ends.type.byte_width != kind.byte_width:
            return None
        ends = ends.view(kind)
    elif len(str(statistics.min_raw)) != len(str(statistics.max_raw)):
        return None
    extent = Extent.of(times.days(ends))
    # Between two good keys there may be a bad one, such as 20260231, which only reading them all would show.
    one_month = pa.types.is_temporal(kind) or (extent.days and len({day.replace(day=1) for day in extent.days}) == 1)
    return None if extent.undated else Extent(extent.days, statistics.null_count, exact=bool(one_month))
