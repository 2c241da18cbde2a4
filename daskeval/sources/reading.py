"""Reads one file's blocks in whatever format, and turns what can go wrong into plain errors."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain, islice
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval import storage
from daskeval.errors import DaskevalError, InputError, RunError
from daskeval.sources.batches import Block, Kind
from daskeval.sources.files import File, compression_by_content, folder_keys, format_by_content, format_by_name
from daskeval.sources.formats.request import Request
from daskeval.sources.names import matching
from daskeval.sources.values.buffers import from_numpy, from_texts

_HEAD = 64
_SMALL_OBJECT = 2 << 20  # one request for all of it beats several for its columns
_BYTES_AHEAD, _MOST_AHEAD = 128 << 20, 16
_TRANSPORT = re.compile(r"AWS Error|google::|curl", re.IGNORECASE)


@dataclass
class FileReader:
    """Reads the same columns from one file after another."""

    names: tuple[str, ...]  # all that the user named
    encoding: str
    kinds: Mapping[str, set[Kind]] = field(default_factory=dict)
    is_sample: bool = False
    _memory: dict[str, Any] = field(default_factory=dict)

    def columns(self, file: File) -> list[str]:
        """Empty if the file has no header or schema."""

        def read() -> list[str]:
            with _explained(file):
                module, request = self._prepare(file, 0, 1)
                return module.columns(request)

        return storage.retrying(read, file.location)

    def blocks(self, files: Sequence[File], part: int = 0, parts: int = 1) -> Generator[tuple[File, Block], None, None]:
        """The rows of each file in turn, with every wanted column. No block is empty."""
        if len(files) > 1 and storage.is_remote(files[0].location):
            yield from self._blocks_ahead(files)
            return
        for file in files:
            for block in self._blocks(file, part, parts):
                yield file, block
            file.check_unchanged()

    def _blocks_ahead(self, files: Sequence[File]) -> Iterator[tuple[File, Block]]:
        """Hides a store's latency: the next few objects are begun, and the last ones checked, in other threads."""

        def begin(file: File) -> Iterator[Block]:
            blocks = self._blocks(file, 0, 1)
            return chain(list(islice(blocks, 1)), blocks)

        ahead = min(max(_BYTES_AHEAD // max(1, *(file.size for file in files)), 1), _MOST_AHEAD)
        with ThreadPoolExecutor(2 * ahead) as threads:
            upcoming = ((file, threads.submit(begin, file)) for file in files)
            begun, checks = deque(islice(upcoming, ahead)), []
            while begun:
                file, blocks = begun.popleft()
                begun.extend(islice(upcoming, 1))
                for block in blocks.result():
                    yield file, block
                checks.append(threads.submit(file.check_unchanged))
            for check in checks:
                check.result()

    def _blocks(self, file: File, part: int, parts: int) -> Iterator[Block]:
        def read() -> Iterator[Block]:
            with _explained(file):
                module, request = self._prepare(file, part, parts)
                yield from module.blocks(request)

        for block in _resumed(read, file.location):
            if block.rows:
                for name in self.kinds.keys() - block.arrays.keys():
                    block.arrays[name] = _key_column(file.folder, name, block.rows)
                yield block

    def _prepare(self, file: File, part: int, parts: int) -> tuple[ModuleType, Request]:
        kind, compression = format_by_name(file.name)
        is_remote, content = storage.is_remote(file.location), None
        if is_remote and file.size <= _SMALL_OBJECT:
            with file.open() as source:
                content = source.read_buffer()
        request = Request(
            origin=file.origin,
            size=file.size,
            open=file.open if content is None else lambda: pa.BufferReader(content),
            compression=compression,
            encoding=self.encoding,
            names=self.names,
            keys=folder_keys(file.folder),
            kinds=self.kinds,
            part=part,
            parts=parts,
            is_remote=is_remote and content is None,
            is_sample=self.is_sample,
            memory=self._memory,
            identity=(file, parts),
        )
        if kind is None:
            with request.open() as source:
                head = source.read(_HEAD)
                if compression := compression_by_content(head):
                    source.seek(0)
                    head = pa.CompressedInputStream(source, compression).read(_HEAD)
            kind = format_by_content(head, request.origin, self.encoding)
        if not file.size and kind in ("parquet", "ipc"):
            raise InputError(f"{file.origin} has no bytes, so its writer did not finish. Write it again, or remove it.")
        return _format(kind), request


@cache
def _format(kind: str) -> ModuleType:
    return import_module(f"daskeval.sources.formats.{kind}")


@lru_cache(8)
def _key_column(folder: str, name: str, rows: int) -> pa.Array:
    keys = folder_keys(folder)
    value = list(keys.values())[matching(name, list(keys))[0]]
    return pa.DictionaryArray.from_arrays(from_numpy(np.zeros(rows, np.int32)), from_texts([value]), safe=False)


@contextmanager
def _explained(file: File) -> Iterator[None]:
    """Damage is bad input, unless the file has changed. Faults of the storage pass, to be retried."""
    try:
        yield
    except FileNotFoundError:
        raise RunError(f"{file.origin} vanished during the run. Run again once the files have settled.") from None
    except PermissionError:
        raise InputError(f"{file.origin} may not be read. Check its permissions.") from None
    except DaskevalError:
        file.check_unchanged()
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and (error.errno or _TRANSPORT.search(cause))):
            raise
        file.check_unchanged()
        raise InputError(
            f"{file.origin} is damaged, cut short, or not in the format that its name says "
            f"({cause[:200].rstrip('.')}). Write it again."
        ) from None


def _resumed(read: Callable[[], Iterator[Block]], location: str) -> Iterator[Block]:
    """After a passing fault, read again and skip the blocks that were handed out."""
    blocks, done = None, 0

    def advance() -> Block | None:
        nonlocal blocks
        current, blocks = blocks or islice(read(), done, None), None
        block = next(current, None)
        blocks = current
        return block

    while block := storage.retrying(advance, location):
        done += 1
        yield block
