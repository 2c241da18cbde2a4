"""An object in a store as a file that fetches ahead, several ranges at once, since each request is slow."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate

import pyarrow as pa

_WINDOW = 32 << 20  # bytes that are fetched ahead of the reader, and kept behind it
_REQUEST = 8 << 20  # the size up to which neighbouring ranges are fetched together
_GAP = 64 << 10  # the longest gap between them, which is fetched too
_SMALL_OBJECT = 2 << 20  # one request for all of it beats several for its columns
_TAIL = 64 << 10  # where Parquet and Arrow files say what they hold
_REQUESTS_AT_ONCE = 16
_READ_AHEAD = 2 << 20  # for reads that were not expected, but follow one another
_MOST_RUNS = 64  # of such reads; ORC's reader takes turns between the streams of its columns


class RemoteFile:
    """A remote file keeps the end of an object, and a window that moves over the ranges that it was told to expect.

    It is for one thread at a time.
    """

    def __init__(self, source: pa.NativeFile) -> None:
        self.size = source.size()
        self._source = source
        self._tail_start = 0 if self.size <= _SMALL_OBJECT else max(self.size - _TAIL, 0)
        self._tail: bytes | None = None
        self._threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        self._fetches: dict[range, Future[pa.Buffer]] = {}
        self._runs: dict[int, memoryview] = {}  # where each read stopped, and what has been fetched from there on
        self.expect([])

    def open(self) -> pa.NativeFile:
        return pa.PythonFile(_Cursor(self), "r")

    def expect(self, ranges: Iterable[range]) -> None:
        """Say what will be read, roughly in the order of the file. Anything else is fetched when asked for."""
        self._pieces = list(_coalesced(ranges)) if self._tail_start else []
        self._starts = [piece.start for piece in self._pieces]
        self._bytes_before = list(accumulate(map(len, self._pieces), initial=0))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._fetches.clear()
        self._runs.clear()

    def read_at(self, at: int, size: int) -> bytes | memoryview:
        end = min(at + size, self.size)
        parts = []
        while at < end:
            start, data = self._around(at, end)
            if at >= start + len(data):  # the object has been cut short
                break
            parts.append(memoryview(data)[at - start : end - start])
            at += len(parts[-1])
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def _around(self, at: int, end: int) -> tuple[int, bytes | memoryview]:
        """Return the start and the bytes of some stretch that holds this offset."""
        index = bisect_right(self._starts, at) - 1
        if index >= 0 and at in self._pieces[index]:
            self._move_window(index)
            return self._starts[index], self._fetches[self._pieces[index]].result()
        if end <= self._tail_start:
            return at, self._unexpected(at, end - at)
        if self._tail is None or at < self._tail_start:
            start = min(at, self._tail_start)
            self._tail = self._source.read_at(self.size - start, start)
            self._tail_start = start
        return self._tail_start, self._tail

    def _unexpected(self, at: int, size: int) -> memoryview:
        """Fetch some bytes, and more if a long read goes on from an earlier one."""
        data = self._runs.pop(at, None)
        if data is None or len(data) < size:
            wanted = size if data is None or size < _GAP else max(size, _READ_AHEAD)
            data = memoryview(self._source.read_at(min(wanted, self.size - at), at))
        self._runs[at + size] = data[size:] or memoryview(b"")  # an empty view would keep all of its bytes
        if len(self._runs) > _MOST_RUNS:
            del self._runs[next(iter(self._runs))]
        return data[:size]

    def _move_window(self, index: int) -> None:
        """Start to fetch the pieces that follow this one, and drop those that are far behind it."""
        first = bisect_right(self._bytes_before, self._bytes_before[index] - _WINDOW)
        last = bisect_right(self._bytes_before, self._bytes_before[index + 1] + _WINDOW)
        known = self._fetches
        self._fetches = {piece: known[piece] for piece in self._pieces[first:index] if piece in known}
        for piece in self._pieces[index:last]:
            self._fetches[piece] = known.get(piece) or self._threads.submit(self._fetch, piece)

    def _fetch(self, piece: range) -> pa.Buffer:
        return self._source.get_stream(piece.start, len(piece)).read_buffer(len(piece))


def _coalesced(ranges: Iterable[range]) -> Iterator[range]:
    """Join the ranges that lie close together into pieces, each of which takes one request."""
    ordered = sorted(filter(None, ranges), key=lambda each: each.start)
    if not ordered:
        return
    piece = ordered[0]
    for each in ordered[1:]:
        if each.start - piece.stop <= _GAP and each.stop - piece.start <= _REQUEST:
            piece = range(piece.start, max(piece.stop, each.stop))
        else:
            yield piece
            piece = each
    yield piece


class _Cursor:
    """A cursor gives a remote file the methods that pyarrow asks of a Python file."""

    closed = False

    def __init__(self, file: RemoteFile) -> None:
        self._file = file
        self._at = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> None:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: self._file.size}
        self._at = origins[whence] + offset

    def tell(self) -> int:
        return self._at

    def read(self, size: int) -> bytes | memoryview:
        data = self._file.read_at(self._at, size)
        self._at += len(data)
        return data

    def close(self) -> None:
        self.closed = True
