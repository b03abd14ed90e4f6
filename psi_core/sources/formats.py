"""Which reader a file needs."""

from psi_core.errors import InputError
from psi_core.sources.listing import FORMATS, File
from psi_core.sources.parquet import ParquetReader
from psi_core.sources.reading import Reader, Reading


def open_reader(file: File, reading: Reading) -> Reader:
    kind = FORMATS.get(file.suffix) or _by_content(file)
    if kind == "parquet":
        return ParquetReader(file, reading)
    from psi_core.sources.delimited import CsvReader

    return CsvReader(file, reading)


def _by_content(file: File) -> str:
    with file.opened() as stream:
        start = stream.read(4)
    if start.startswith((b"PK\x03", b"ORC", b"Obj\x01", b"ARRO", b"\x80")):
        raise InputError(f"{file.label} is not a Parquet, CSV, JSON Lines, Excel or SAS file.")
    return "parquet" if start == b"PAR1" else "csv"
