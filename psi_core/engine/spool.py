"""Rows that are needed twice, and may leave their source only once.

They wait in a temporary file that has no name, so it goes with the process, however that ends. It is encrypted with a
key that is only ever in memory, so what stays on the disk cannot be read.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

import pyarrow as pa

from psi_core.errors import PsiError
from psi_core.sources.base import Part, memory_part


class Spool(ExitStack):
    def __init__(self) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        super().__init__()
        self._cipher = Cipher(algorithms.AES(os.urandom(32)), modes.CTR(os.urandom(16)))
        self._encrypt = self._cipher.encryptor().update
        self._file: IO[bytes] | None = None
        self._written: list[tuple[Part, int]] = []
        """Each part without its rows, and their size in the file."""

    def add(self, part: Part) -> Part:
        """Writes a part. It gives the part back in memory, so that using it does not read its source again."""
        names = part.schema.names
        table = pa.Table.from_batches(part.read(names)) if part.rows and names else part.schema.empty_table()
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        try:
            self._file = self._file or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            size = self._file.write(self._encrypt(sink.getvalue().to_pybytes()))
            self._file.flush()
        except OSError as error:
            raise PsiError(
                f"the baseline's rows cannot wait in {tempfile.gettempdir()} to be counted: {error.strerror}. "
                "Set TMPDIR to a folder with room for them."
            ) from None
        self._written.append((_with_rows(part, pa.table({})), size))
        return _with_rows(part, table)

    def parts(self) -> Iterator[Part]:
        assert self._file
        self._file.seek(0)
        decrypt = self._cipher.decryptor().update
        for part, size in self._written:
            yield _with_rows(part, pa.ipc.open_stream(decrypt(self._file.read(size))).read_all())


def _with_rows(part: Part, table: pa.Table) -> Part:
    return replace(part, read=memory_part(table).read, in_memory=True)
