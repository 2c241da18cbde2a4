"""Keeps the rows of a local shuffle: in memory while they are few, else in files that have no name.

The system frees a nameless file when it is closed, so not even a killed process leaves one behind.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import IO

import numpy as np

from daskeval.chunks import Chunk, Columns
from daskeval.compiled import pooled
from daskeval.errors import InputError, RunError
from daskeval.execution.shards import StoredChunk
from daskeval.execution.tasks import check_cancelled
from daskeval.record import Record

IN_MEMORY_BYTES = 128 << 20
_MOST_BUFFERS = 1024  # in one system call (IOV_MAX)


class _SpilledChunk(Record):
    """A chunk on disk. A shard's columns lie one after another, so that one call reads them all."""

    file: IO[bytes]
    position: int
    offsets: np.ndarray
    dtypes: dict[str, np.dtype]
    row_bytes: int

    def read_into(self, out: Columns, start: int) -> None:
        stored = {  # a column that is wider in another chunk is read aside, and then widened
            name: out[name] if out[name].dtype == dtype else pooled(len(out[name]), dtype)
            for name, dtype in self.dtypes.items()
        }
        buffers = [column.data for column in stored.values()]
        try:
            count = os.preadv(self.file.fileno(), buffers, self.position + start * self.row_bytes)
        except OSError as error:
            raise RunError(f"Cannot read spilled rows back: {error.strerror}. Try another --temp-dir.") from error
        if count < sum(buffer.nbytes for buffer in buffers):
            raise RunError("A file of spilled rows was cut short. Try another --temp-dir.")
        for name, column in stored.items():
            if column is not out[name]:
                out[name][:] = column


class Spill:
    """A spill stores the chunks of one local shuffle, which are expected to take `nbytes`, if that is known."""

    def __init__(self, folder: str | None, nbytes: int | None) -> None:
        self._folder = os.path.expanduser(folder) if folder else tempfile.gettempdir()
        self._files: dict[int, IO[bytes]] = {}  # one for each thread, since writers of one file wait for each other
        self._lock = threading.Lock()
        self._room = 0  # the bytes of memory that are left
        if nbytes is None:
            self._room = IN_MEMORY_BYTES
        elif nbytes <= IN_MEMORY_BYTES:
            self._room = 2 * IN_MEMORY_BYTES  # `nbytes` is only an estimate
        else:
            self._check_space(nbytes)

    def keep(self, chunks: Iterable[Chunk]) -> list[StoredChunk]:
        """Hold chunks in memory while there is room, and write the rest."""
        kept: list[StoredChunk] = []
        for chunk in chunks:
            check_cancelled()
            with self._lock:
                self._room -= chunk.nbytes
                fits = self._room >= 0
            with self._disk_errors():
                kept.append(chunk if fits else self._write(chunk))
            del chunk  # free the rows before the next ones are made
        return kept

    def close(self) -> None:
        with ThreadPoolExecutor() as pool:  # giving back a file's cached pages takes a good part of a second
            list(pool.map(lambda file: file.close(), self._files.values()))

    def _check_space(self, nbytes: int) -> None:
        if not os.path.isdir(self._folder):
            raise InputError(f"There is no folder {self._folder!r} to spill to. Create it, or give another --temp-dir.")
        with self._disk_errors():
            free = shutil.disk_usage(self._folder).free
        if free < nbytes:
            raise RunError(
                f"This run spills about {nbytes / 1e6:,.0f} MB to {self._folder}, which has {free / 1e6:,.0f} MB free. "
                "Free some space, or give another --temp-dir."
            )

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"Cannot spill to {self._folder}: {error.strerror}. Give a --temp-dir that is writable and has room."
            ) from error

    def _write(self, chunk: Chunk) -> _SpilledChunk:
        thread = threading.get_ident()
        if thread not in self._files:
            self._files[thread] = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        file = self._files[thread]
        columns = [np.ascontiguousarray(column).data for column in chunk.columns.values()]
        row_bytes = sum(column.itemsize for column in columns)
        written = _SpilledChunk(file, file.tell(), chunk.offsets - chunk.offsets[0], chunk.dtypes, row_bytes)
        buffers = []
        for start, stop in pairwise(chunk.offsets.tolist()):
            if stop > start:
                buffers += [column[start:stop] for column in columns]
        _write_all(file, buffers)
        return written


def _write_all(file: IO[bytes], buffers: list[memoryview]) -> None:
    """Write buffers in turn. The system gathers them itself, so their order costs no copy."""
    for first in range(0, len(buffers), _MOST_BUFFERS):
        group = buffers[first : first + _MOST_BUFFERS]
        written = os.writev(file.fileno(), group)
        if written < sum(buffer.nbytes for buffer in group):  # the next write either finishes or says why not
            rest = memoryview(b"".join(group))[written:]
            while rest:
                rest = rest[os.write(file.fileno(), rest) :]
