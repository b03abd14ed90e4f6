"""A text file as numbered blocks of whole records, so that threads can share it and a period can seek to its own."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from psi_core.errors import InputError
from psi_core.sources.listing import File

BLOCK_BYTES = 2 << 20
MAX_RECORD_BYTES = 64 << 20

_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:```\w* *(?:\r\n?|\n))?")
_CLOSING_FENCE = re.compile(rb"(?<![^\r\n])```\s*\Z")
_FENCE_BYTES = 64


@dataclass(frozen=True)
class Block:
    start: int
    data: pa.Buffer
    last: bool


@dataclass
class TextFile:
    file: File
    encoding: str | None
    _places: list[tuple[int, int]] | None = None

    def start(self) -> int:
        with self._stream() as stream:
            return preamble_size(bytes(stream.read(_FENCE_BYTES)))

    def head(self, size: int) -> tuple[bytes, bool]:
        """The first lines as UTF-8, and whether they are the whole file."""
        with self._stream() as stream:
            data = bytes(stream.read(size))
        whole = len(data) < size
        return data[: _text_end(data) if whole else last_line_end(data)], whole

    def blocks(
        self, start: int, size: int, last_end: Callable[[bytes], int], numbers: Sequence[int] | None
    ) -> Iterator[Block]:
        """`last_end` gives where the last whole record of some bytes ends."""
        with self._stream() as stream:
            if numbers is None or self._places is None:
                found = enumerate(self._scan(stream, start, size, last_end))
                yield from (block for number, block in found if numbers is None or number in numbers)
                return
            position = 0
            for first, length in (self._places[number] for number in numbers):
                _advance(stream, position, first)
                yield Block(first, stream.read_buffer(length), first == self._places[-1][0])
                position = first + length

    def line_at(self, offset: int) -> int:
        """The number of the line that starts at this offset."""
        with self._stream() as stream:
            sizes = (min(BLOCK_BYTES, offset - at) for at in range(0, offset, BLOCK_BYTES))
            return 1 + sum(data.count(b"\n") or data.count(b"\r") for data in map(stream.read, sizes))

    def decode(self, data: bytes) -> str:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            raise self.not_text() from None
        if 10 * text.count("\0") > len(text):  # UTF-16 without its mark
            raise self.not_text()
        return text

    def not_text(self) -> InputError:
        return InputError(
            f"{self.file.label} is not {self.encoding or 'UTF-8'} text. "
            "Set `encoding` to the one it was saved in, such as gbk, cp1252 or utf-16."
        )

    def _scan(self, stream: pa.NativeFile, start: int, size: int, last_end: Callable[[bytes], int]) -> Iterator[Block]:
        _advance(stream, 0, start)
        places, rest, ahead, is_last = [], b"", stream.read(size), False
        while not is_last:
            # A short end joins the block before it, so that the last block holds the last row, whatever follows that.
            more, ahead = ahead, stream.read(size) if len(ahead) == size else b""
            is_last = len(ahead) < size
            data = b"".join([rest, more, ahead if is_last else b""])
            end = _text_end(data) if is_last else last_end(data)
            if not end and len(data) > max(MAX_RECORD_BYTES, size):
                raise InputError(
                    f"{self.file.label}, line {self.line_at(start)}: the row does not end within "
                    f"{MAX_RECORD_BYTES >> 20} MiB. Look for a quote that is never closed."
                )
            if end:
                places.append((start, end))
                yield Block(start, pa.py_buffer(data).slice(0, end), is_last)
            start, rest = start + end, data[end:]
        self._places = places

    @contextmanager
    def _stream(self) -> Iterator[pa.NativeFile]:
        with self.file.opened() as stream:
            if self.file.compression:
                stream = pa.CompressedInputStream(stream, self.file.compression)
            try:
                yield pa.transcoding_input_stream(stream, self.encoding or "utf-8", "utf-8")
            except UnicodeError:
                raise self.not_text() from None


def preamble_size(head: bytes) -> int:
    """The size of a BOM, and of the line that opens a Markdown code fence around text that was pasted."""
    return len(_PREAMBLE.findall(head[:_FENCE_BYTES])[0])


def _text_end(last: bytes) -> int:
    fence = _CLOSING_FENCE.search(last, len(last) - _FENCE_BYTES)
    return fence.start() if fence else len(last)


def last_line_end(data: bytes, before: int | None = None) -> int:
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, before) + 1


def _advance(stream: pa.NativeFile, position: int, target: int) -> None:
    if stream.seekable():
        stream.seek(target)
        return
    while position < target and (skipped := stream.read_buffer(min(BLOCK_BYTES, target - position)).size):
        position += skipped
