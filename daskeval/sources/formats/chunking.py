"""Cuts a text file, or one part of it, into chunks of whole rows.

Chunks and parts both stop at multiples of the chunk size. The row that such a cut falls in opens the next chunk, so a
file has the same chunks however many parts it is read in.
"""

from collections.abc import Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.formats.lines import TextFile
from daskeval.sources.formats.scanning import PaddedBytes

LONGEST_ROW = 32 << 20
_LOOK_BACK = 1 << 20  # bytes before a part that are searched for the start of its first row


class TextChunk(NamedTuple):
    """A chunk starts with a row, and may stop in the middle of one."""

    content: PaddedBytes  # the last chunk is given a final line end
    offset: int
    stop: int  # the offset after the last byte that came from the file
    is_last: bool


class WholeRows(Protocol):
    """What a format finds in a chunk, which includes where its last whole row ends."""

    @property
    def end(self) -> int: ...


R = TypeVar("R", bound=WholeRows, covariant=True)


class RowFinder(Protocol[R]):
    """A row finder knows where the rows of one format end."""

    def whole_rows(self, content: PaddedBytes) -> R:
        """Find the rows in text that starts with one."""

    def guess_end(self, data: bytes) -> int | None:
        """Find where the last whole row ends in text that starts anywhere, unless that depends on what came before."""


class Chunker(Generic[R]):
    """Iterates over the requested part of a file, giving each chunk with the rows that were found in it."""

    def __init__(self, file: TextFile, finder: RowFinder[R]) -> None:
        self._file = file
        self._finder = finder
        self._step = file.chunk_bytes

    def __iter__(self) -> Iterator[tuple[TextChunk, R]]:
        file = self._file
        request = file.request
        if file.is_splittable and request.parts > 1:
            yield from self._part(request.part, request.parts)
        elif request.part == 0:
            if request.parts > 1:
                file.expect(0, request.size)
            yield from self._chunks(file.stream, file.begin, file.head[file.begin :])

    def _part(self, part: int, parts: int) -> Iterator[tuple[TextChunk, R]]:
        file = self._file
        size = file.request.size
        head_steps = len(file.head) // self._step  # the first part holds the head, and the last at least a chunk
        shared_steps = max(size // self._step - head_steps - 1, 0)
        first = shared_steps * part // parts
        last = shared_steps * (part + 1) // parts
        is_last_part = part == parts - 1
        if first == last and not is_last_part:
            return
        stop = size if is_last_part else (head_steps + last) * self._step
        if first:
            cut = (head_steps + first) * self._step
            offset = self._row_start(cut)
            carried = file.stored.read_at(cut - offset, offset) if offset < cut else b""
        else:
            offset = file.begin
            carried = file.head[offset:]
        start = offset + len(carried)
        file.expect(start, stop)
        for chunk, rows in self._chunks(file.stored.get_stream(start, stop - start), offset, carried):
            yield chunk, rows
            if chunk.stop == stop and not is_last_part:
                if self._row_start(stop) != chunk.offset + rows.end:  # the next part would start within a row
                    raise self._too_long(chunk.offset + rows.end)
                return

    def _chunks(self, stream: pa.NativeFile, offset: int, carried: bytes) -> Iterator[tuple[TextChunk, R]]:
        """Cut the text that starts at `offset`, of which `carried` is read already, and `stream` holds the rest."""
        while True:
            chunk = self._read_chunk(stream, offset, carried)
            data = chunk.content.data
            self._file.check_zeros(data, offset)
            rows = self._finder.whole_rows(chunk.content)
            self._file.check_decodable(data[: rows.end])
            yield chunk, rows
            if chunk.is_last:
                return
            offset += rows.end
            carried = data[rows.end :].tobytes()
            if len(carried) > LONGEST_ROW:
                raise self._too_long(offset)

    def _read_chunk(self, stream: pa.NativeFile, offset: int, carried: bytes) -> TextChunk:
        start = offset + len(carried)
        wanted = 0 if self._file.is_all_head else self._step - start % self._step
        content = PaddedBytes.allocate(len(carried) + wanted + 1)
        content.data[: len(carried)] = np.frombuffer(carried, np.uint8)
        count = self._file.fill(stream, content.data[len(carried) : -1])
        size = len(carried) + count
        is_last = self._file.is_all_head or count < wanted
        if is_last:
            content.data[size] = ord("\n")
            size += 1
        return TextChunk(content.shortened(size), offset, start + count, is_last)

    def _row_start(self, cut: int) -> int:
        """Find the start of the row that a cut falls in."""
        file = self._file
        start = cut - _LOOK_BACK
        if start > file.begin:
            end = self._finder.guess_end(file.stored.read_at(_LOOK_BACK, start))
            if end:
                return start + end
        stream = file.stored.get_stream(file.begin, cut - file.begin)  # rarely, only all that came before can tell
        chunks = self._chunks(stream, file.begin, b"")
        return next(chunk.offset + rows.end for chunk, rows in chunks if chunk.stop >= cut)

    def _too_long(self, offset: int) -> InputError:
        return InputError(
            f"{self._file.at(offset)}: this row goes on for megabytes. Look for missing line ends, or for an unclosed "
            "quote; if quotes are ordinary characters in this file, add --quoting none."
        )
