"""Cuts a text file, or one part of it, into chunks of whole rows."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.formats.cells import PADDING
from daskeval.sources.formats.detection import HEAD_BYTES, compression_by_content, format_by_content
from daskeval.sources.formats.request import Request

CHUNK = 2 << 20
LONGEST_ROW = 32 << 20
HEAD = 1 << 18  # searched for the header
_LOOK_BACK = 1 << 20
_FETCH = 4 << 20
_LAST_ASCII = 127
_BOM = b"\xef\xbb\xbf"
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")


class Chunk(NamedTuple):
    data: np.ndarray  # padded
    offset: int
    size: int  # the bytes that came from the file
    is_last: bool  # of the file


class Split(Protocol):
    @property
    def end(self) -> int: ...


S = TypeVar("S", bound=Split)


def after_last_line(data: bytes) -> int:
    newline = data.rfind(b"\n")
    return max(newline, data.rfind(b"\r", newline + 1)) + 1


def undecodable(request: Request) -> InputError:
    return InputError(
        f"{request.origin} is not {request.encoding.upper()} text. "
        "Name its encoding with --encoding, such as cp1252, utf-16 or gb18030."
    )


class Text:
    """A text file as UTF-8. `head` is its start; `begin` is the offset at which its rows start."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.step = CHUNK // 2 if request.is_sample else CHUNK
        self._source = request.open()
        self._expect(0, self.step if request.is_sample else HEAD if request.parts > 1 else request.size)
        self._stream = self._decoded(self._source)
        self.head = self._read(self._stream, min(HEAD, CHUNK))
        self._is_whole = len(self.head) < min(HEAD, CHUNK)
        while not self._is_whole and len(self.head) < LONGEST_ROW and self._lacks_lines():
            more = self._read(self._stream, len(self.head))
            self.head, self._is_whole = self.head + more, len(more) < len(self.head)
        self.begin = len(_BOM) if self.head.startswith(_BOM) else 0

    def __enter__(self) -> "Text":
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()

    @property
    def head_lines(self) -> bytes:
        """The whole lines of the head, from `begin` on."""
        return self.head[self.begin : None if self._is_whole else after_last_line(self.head)]

    def _expect(self, start: int, stop: int) -> None:
        if self._request.expect:
            self._request.expect(range(at, min(at + _FETCH, stop)) for at in range(start, stop, _FETCH))

    def _lacks_lines(self) -> bool:
        return re.match(rb"(?:[^\r\n]*+(?:\r\n?+|\n)){100}", self.head) is None and len(self.head) < 16 * HEAD

    def _decoded(self, source: pa.NativeFile) -> pa.NativeFile:
        request = self._request
        compression = compression_by_content(source.read(HEAD_BYTES))
        source.seek(0)
        if request.compression and not compression and request.size:
            raise InputError(f"{request.origin} is not compressed, though its name says so. Rename it.")
        self._is_splittable = not compression and request.encoding == "utf-8"
        stream = pa.CompressedInputStream(source, compression) if compression else source
        return pa.transcoding_input_stream(stream, request.encoding, "utf-8")

    def _read(self, stream: pa.NativeFile, size: int) -> bytes:
        try:
            return stream.read(size)
        except UnicodeError:
            raise undecodable(self._request) from None

    def check_is_text(self) -> None:
        kind = format_by_content(self.head[:HEAD_BYTES], self._request.origin, "utf-8")
        if kind in ("parquet", "ipc"):
            raise InputError(f"{self._request.origin} is not text but a Parquet or Arrow file. Rename it.")
        try:
            self.head_lines.decode()
        except UnicodeError:
            raise undecodable(self._request) from None
        if self.head[:256].count(b"\0") * 4 > len(self.head[:256]):
            raise undecodable(self._request)

    def chunks(
        self, split: Callable[[Chunk], S], guess_last_row: Callable[[bytes], int | None] = after_last_line
    ) -> Iterator[tuple[Chunk, S]]:
        """The requested part, a chunk at a time, with what `split` makes of each.

        A chunk starts with a row and stops at a multiple of `step`. What lies past the `end` of its last whole row
        opens the next. `guess_last_row` finds such an end in data that starts anywhere, or returns None if it cannot.
        """
        request = self._request
        parts = request.parts if self._is_splittable else 1
        lowest = len(self.head) // self.step + 1  # the first part holds the head, and the last at least a chunk
        cuts = max(request.size // self.step - lowest, 0)
        first, last = (lowest + cuts * part // parts for part in (request.part, request.part + 1))
        stop = None if request.part == parts - 1 else (last - 1) * self.step
        if request.part >= parts or (first == last and stop is not None):
            return
        stream, offset, rest = self._stream, self.begin, self.head[self.begin :]
        if first > lowest:
            offset, rest = self._row_start((first - 1) * self.step, split, guess_last_row), b""
        if parts > 1:
            at = offset + len(rest)
            stream = self._source.get_stream(at, (stop or request.size) - at)
            self._expect(at, stop or request.size)
        elif request.parts > 1:
            self._expect(0, request.size)
        for chunk, rows in self._cut(stream, offset, rest, first * self.step, split):
            yield chunk, rows
            if chunk.offset + chunk.size == stop:
                if self._row_start(stop, split, guess_last_row) != chunk.offset + rows.end:  # the next part's start
                    raise self.too_long(chunk.offset + rows.end)
                return

    def _cut(
        self, stream: pa.NativeFile, offset: int, rest: bytes, target: int, split: Callable[[Chunk], S]
    ) -> Iterator[tuple[Chunk, S]]:
        while True:
            wanted = 0 if self._is_whole else target - offset - len(rest)
            data = np.empty(len(rest) + wanted + 1 + PADDING, np.uint8)
            data[: len(rest)] = np.frombuffer(rest, np.uint8)
            size = len(rest) + self._fill(stream, data[len(rest) :][:wanted])
            if is_last := offset + size < target:
                data[size] = ord("\n")  # which the last row may lack
            data = data[: size + is_last + PADDING]
            data[-PADDING:] = 0
            chunk = Chunk(data, offset, size, is_last)
            rows = split(chunk)
            self._check_decodable(data[: rows.end])
            yield chunk, rows
            if is_last:
                return
            offset, rest, target = offset + rows.end, data[rows.end : size].tobytes(), target + self.step
            if len(rest) > LONGEST_ROW:
                raise self.too_long(offset)

    def _fill(self, stream: pa.NativeFile, space: np.ndarray) -> int:
        try:
            return stream.readinto(space) if len(space) else 0
        except UnicodeError:
            raise undecodable(self._request) from None

    def _check_decodable(self, data: np.ndarray) -> None:
        if data.max(initial=0) > _LAST_ASCII:
            try:
                str(data.data, "utf-8")
            except UnicodeError:
                raise undecodable(self._request) from None

    def _row_start(self, cut: int, split: Callable[[Chunk], S], guess_last_row: Callable[[bytes], int | None]) -> int:
        """Where the row that a cut falls in begins."""
        start = max(cut - _LOOK_BACK, self.begin)
        if start > self.begin and (end := guess_last_row(self._source.read_at(cut - start, start))):
            return start + end
        stream = self._source.get_stream(self.begin, cut - self.begin)  # rarely, only all that came before can tell
        chunks = self._cut(stream, self.begin, b"", (self.begin // self.step + 1) * self.step, split)
        return next(chunk.offset + rows.end for chunk, rows in chunks if chunk.offset + chunk.size >= cut)

    def too_long(self, offset: int) -> InputError:
        return InputError(
            f"{self.at(offset)}: this row goes on for megabytes. Look for an unclosed quote, or for missing line ends."
        )

    def line_number(self, offset: int) -> int:
        """Reads the file again, so it is for messages only."""
        lines, previous = 1, b""
        with self._request.open() as source:
            stream = self._decoded(source)
            while offset > 0 and (data := self._read(stream, min(offset, CHUNK))):
                lines += data.count(b"\n") + data.count(b"\r") - (previous + data).count(b"\r\n")
                offset, previous = offset - len(data), data[-1:]
        return lines

    def at(self, offset: int, lines_on: int = 0) -> str:
        return f"{self._request.origin}, line {self.line_number(offset) + lines_on:,}"
