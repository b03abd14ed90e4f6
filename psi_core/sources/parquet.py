"""Parquet files: a part per row group, decoded only when it is counted."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from psi_core.sources.base import BATCH_ROWS, Part, match_columns


class ParquetSnapshot:
    def __init__(self, path: str) -> None:
        self.label = self._path = path

    def columns(self) -> list[str]:
        return [name.strip() for name in pq.read_schema(self._path).names]

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        file = pq.ParquetFile(self._path, coerce_int96_timestamp_unit="ms")
        schema, metadata = file.schema_arrow, file.metadata
        actual = match_columns(schema.names, columns)
        held = pa.schema([schema.field(spelling).with_name(name) for name, spelling in actual.items()])
        text = {field.name for field in schema if field.type in (pa.string(), pa.large_string(), pa.binary())}

        def read(group: int, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
            spellings = [actual[name] for name in names]
            with pq.ParquetFile(
                self._path,
                metadata=metadata,
                read_dictionary=[name for name in spellings if name in text],
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit="ms",
            ) as reader:
                for batch in reader.iter_batches(BATCH_ROWS, [group], spellings, use_threads=False):
                    yield batch.select(spellings).rename_columns(list(names))

        for group in range(metadata.num_row_groups):
            yield Part(held, metadata.row_group(group).num_rows, partial(read, group))

    def fingerprint(self) -> str:
        return self._path
