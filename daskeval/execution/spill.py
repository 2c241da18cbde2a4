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
from dataclasses import dataclass
from typing import IO

import numpy as np

from daskeval.errors import InputError, RunError
from daskeval.execution.shards import Block, Chunk
from daskeval.execution.tasks import check_cancelled

IN_MEMORY_BYTES = 128 << 20
# Chunks are pooled before they are written, so that a shard comes back in a few long reads.
_READ_BYTES = 32 << 10
_MOST_POOLED_BYTES = 32 << 20
_MOST_BUFFERS = 1024  # in one system call (IOV_MAX)


@dataclass(frozen=True)
class _Written:
    """A block on disk, column after column."""

    file: IO[bytes]
    offsets: np.ndarray
    dtypes: dict[str, np.dtype]
    positions: dict[str, int]

    def read_into(self, out: np.ndarray, name: str, start: int) -> None:
        dtype = self.dtypes[name]
        stored = out if out.dtype == dtype else np.empty(len(out), dtype)
        unread, position = stored.data.cast("B"), self.positions[name] + start * dtype.itemsize
        while unread:
            try:
                count = os.preadv(self.file.fileno(), [unread], position)
            except OSError as error:
                raise RunError(f"Cannot read spilled rows back: {error.strerror}. Try another --temp-dir.") from error
            if not count:
                raise RunError("A file of spilled rows was cut short. Try another --temp-dir.")
            unread, position = unread[count:], position + count
        if stored is not out:
            out[:] = stored


class Spill:
    def __init__(self, folder: str | None, shards: int, nbytes: int) -> None:
        self._folder = os.path.expanduser(folder) if folder else tempfile.gettempdir()
        self._pooled_bytes = min(shards * _READ_BYTES, _MOST_POOLED_BYTES)
        self._files: dict[int, IO[bytes]] = {}  # one for each thread, since writers of one file wait for each other
        self._lock = threading.Lock()
        self._room = 0
        if nbytes <= IN_MEMORY_BYTES:
            self._room = 2 * IN_MEMORY_BYTES  # `nbytes` is only an estimate
        else:
            self._check_space(nbytes)

    def keep(self, chunks: Iterable[Chunk]) -> list[Block]:
        blocks: list[Block] = []
        for pool in self._pools(chunks):
            with self._lock:
                self._room -= sum(chunk.nbytes for chunk in pool)
                fits = self._room >= 0
            with self._disk_errors():
                blocks += pool if fits else [self._write(pool)]
            pool.clear()  # free the rows before the next ones are made
        return blocks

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

    def _pools(self, chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
        """Neighbouring chunks of the same types."""
        pool: list[Chunk] = []
        for chunk in chunks:
            check_cancelled()
            if not chunk.rows:
                continue
            if pool and chunk.dtypes != pool[0].dtypes:
                yield pool
                pool = []
            pool.append(chunk)
            if sum(pooled.nbytes for pooled in pool) >= self._pooled_bytes:
                yield pool
                pool = []
        if pool:
            yield pool

    def _write(self, pool: list[Chunk]) -> _Written:
        thread = threading.get_ident()
        if thread not in self._files:
            self._files[thread] = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        file = self._files[thread]

        offsets = np.stack([chunk.offsets for chunk in pool], axis=1)
        shards, owners = np.nonzero(np.diff(offsets, axis=0))
        starts, stops = offsets[shards, owners].tolist(), offsets[shards + 1, owners].tolist()
        spans = list(zip(owners.tolist(), map(slice, starts, stops), strict=True))
        positions = {}
        for name in pool[0].columns:
            positions[name] = file.tell()
            columns = [np.ascontiguousarray(chunk.columns[name]).data for chunk in pool]
            _write_all(file, [columns[owner][span] for owner, span in spans])
        return _Written(file, (offsets - offsets[0]).sum(axis=1), pool[0].dtypes, positions)


def _write_all(file: IO[bytes], buffers: list[memoryview]) -> None:
    """The system gathers the buffers itself, so putting rows in shard order costs no copy."""
    for first in range(0, len(buffers), _MOST_BUFFERS):
        group = buffers[first : first + _MOST_BUFFERS]
        written = os.writev(file.fileno(), group)
        if written < sum(map(len, group)) * group[0].itemsize:  # the next write either finishes or says why not
            rest = memoryview(b"".join(group))[written:]
            while rest:
                rest = rest[os.write(file.fileno(), rest) :]
