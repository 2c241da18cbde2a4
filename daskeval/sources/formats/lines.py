"""Opens a text file as UTF-8, whatever its compression and encoding, and names places in it by their lines."""

import re

import numpy as np
import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.formats.detection import (
    COLUMNAR,
    HEAD_BYTES,
    compression_by_content,
    format_by_content,
    may_be_utf16,
)
from daskeval.sources.formats.request import Request

CHUNK = 2 << 20  # bytes that are parsed at once
HEAD = 1 << 18  # bytes that are searched for the header
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")

_HUNDRED_LINES = re.compile(rb"(?:[^\r\n]*+(?:\r\n?+|\n)){100}")
_HEAD_GROWTH = 16  # how far the head is stretched to hold that many
_FETCH = 4 << 20  # bytes in one request to an object store
_LAST_ASCII = 127
_BOM = b"\xef\xbb\xbf"
_LONG_ZEROS = b"\0" * 4  # more than UTF-16 and UTF-32 have in a row


def after_last_line(data: bytes) -> int:
    """Return the offset after the last line end, or 0."""
    newline = data.rfind(b"\n")
    return max(newline, data.rfind(b"\r", newline + 1)) + 1


def line_end(data: bytes, at: int) -> int:
    """Return the offset after the end of the line that `at` lies in."""
    return next(LINE.finditer(data, at)).end()


def count_lines(data: bytes) -> int:
    """Count the line ends, of any kind."""
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


class TextFile:
    """An open text file. `head` holds its first bytes, and `stream` the rest. All offsets are into its UTF-8."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.chunk_bytes = CHUNK // 2 if request.is_sample else CHUNK
        self.stored = request.open()
        if request.is_sample:
            self.expect(0, self.chunk_bytes)
        else:
            self.expect(0, HEAD if request.parts > 1 else request.size)
        self._compression = self._find_compression()
        self.is_splittable = not self._compression and request.text.encoding == "utf-8"
        self.stream = self._decoded(self.stored)
        self.head = b""
        self.is_all_head = False
        self._read_head()
        self.begin = len(_BOM) if self.head.startswith(_BOM) else 0  # where the rows start
        self._check_head()

    def __enter__(self) -> "TextFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.stored.close()

    @property
    def head_lines(self) -> bytes:
        """Return the whole lines of the head, from `begin` on."""
        return self.head[self.begin : None if self.is_all_head else after_last_line(self.head)]

    def expect(self, start: int, stop: int) -> None:
        """Tell an object store which stored bytes will be read."""
        if self.request.expect:
            self.request.expect(range(at, min(at + _FETCH, stop)) for at in range(start, stop, _FETCH))

    def fill(self, stream: pa.NativeFile, space: np.ndarray | bytearray) -> int:
        """Read as many bytes as there is space for, or as are left, and count them."""
        try:
            return stream.readinto(space) if len(space) else 0
        except UnicodeError:
            raise self._undecodable() from None

    def check_zeros(self, data: np.ndarray, offset: int) -> None:
        """Refuse the zeros that a crash or an unfinished download leaves in place of rows."""
        if data.min(initial=1) == 0:
            found = data.tobytes().find(b"\0\0")
            if found >= 0:
                raise self._zero_filled(offset + found)

    def check_decodable(self, data: np.ndarray) -> None:
        if data.max(initial=0) > _LAST_ASCII:
            try:
                str(data.data, "utf-8")
            except UnicodeError:
                raise self._undecodable() from None

    def line_number(self, offset: int) -> int:
        """Find the line of an offset. This reads the file again, so it is for messages only."""
        lines = 1
        last_byte = b""
        with self.request.open() as stored:
            stream = self._decoded(stored)
            while offset > 0:
                data = self._read(stream, min(offset, CHUNK))
                if not data:
                    break
                lines += count_lines(last_byte + data) - count_lines(last_byte)  # a read may split \r\n
                last_byte = data[-1:]
                offset -= len(data)
        return lines

    def at(self, offset: int, lines_on: int = 0) -> str:
        """Name the file and a line for a message: the line of an offset, or some lines on from it."""
        return f"{self.request.origin}, line {self.line_number(offset) + lines_on:,}"

    def _find_compression(self) -> str | None:
        compression = compression_by_content(self.stored.read(HEAD_BYTES))
        self.stored.seek(0)
        if self.request.compression and not compression and self.request.size:
            raise InputError(f"{self.request.origin} is not compressed, though its name says so. Rename it.")
        return compression

    def _decoded(self, stored: pa.NativeFile) -> pa.NativeFile:
        stream = pa.CompressedInputStream(stored, self._compression) if self._compression else stored
        return pa.transcoding_input_stream(stream, self.request.text.encoding, "utf-8")

    def _read(self, stream: pa.NativeFile, size: int) -> bytes:
        space = bytearray(size)
        return bytes(memoryview(space)[: self.fill(stream, space)])

    def _read_head(self) -> None:
        """Read the head, and double it while it holds only a few long lines."""
        size = min(HEAD, CHUNK)
        while True:
            more = self._read(self.stream, size)
            self.head += more
            self.is_all_head = len(more) < size
            size = len(self.head)
            if self.is_all_head or size >= _HEAD_GROWTH * HEAD or _HUNDRED_LINES.match(self.head):
                return

    def _check_head(self) -> None:
        origin = self.request.origin
        start = self.head[:HEAD_BYTES]
        if format_by_content(start, origin, "utf-8") in COLUMNAR:
            raise InputError(f"{origin} is not text but a Parquet, ORC or Arrow file. Rename it.")
        self.check_decodable(np.frombuffer(self.head_lines, np.uint8))
        if b"\0" in self.head and _LONG_ZEROS in self.head:
            raise self._zero_filled(self.head.index(_LONG_ZEROS))
        is_wide = may_be_utf16(start) or start.count(b"\0") * 4 > len(start)  # UTF-16 or 32 may be valid UTF-8 too
        if is_wide and b"\0" in start[: line_end(start, 0)]:
            raise self._undecodable()

    def _undecodable(self) -> InputError:
        return InputError(
            f"{self.request.origin} is not {self.request.text.encoding.upper()} text. "
            "Name its encoding with --encoding, such as cp1252, utf-16 or gb18030."
        )

    def _zero_filled(self, offset: int) -> InputError:
        return InputError(
            f"{self.at(offset)}: there are zero bytes in place of text, as a crash or an unfinished copy leaves them, "
            "so rows may be lost. Write or copy the file again; if they only pad its cells, remove them."
        )
