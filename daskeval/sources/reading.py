"""Reads files' blocks in whatever format, and turns what can go wrong into plain errors."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from daskeval import storage
from daskeval.batches import Kind
from daskeval.errors import DaskevalError, InputError
from daskeval.sources.blocks import Block
from daskeval.sources.files import File, compression_by_content, folder_keys, format_by_content, format_by_name
from daskeval.sources.formats.request import Request
from daskeval.sources.names import Heading

if TYPE_CHECKING:
    from daskeval.sources.remote import RemoteFile

_HEAD = 64
_BYTES_AHEAD, _MOST_AHEAD = 128 << 20, 16
_SMALL_FILE, _BUNDLE, _FEWEST_BUNDLED = 512 << 10, 4 << 20, 4


class FileReader:
    """Reads one file after another. A sampler is asked for first rows only, again and again."""

    def __init__(self, names: tuple[str, ...], encoding: str, is_sampler: bool = False) -> None:
        self._names, self._encoding, self._is_sampler = names, encoding, is_sampler
        self._memory: dict[str, Any] = {}
        self._sampled: dict[File, RemoteFile] = {}

    def heading(self, file: File) -> Heading:
        """It has no columns if the file has no header or schema."""

        def read() -> Heading:
            with self._opened(file, {}) as (module, request):
                return module.heading(request)

        return storage.retrying(read, file.location)

    def blocks(
        self, files: Sequence[File], kinds: Mapping[str, set[Kind]], part: int = 0, parts: int = 1
    ) -> Generator[Block, None, None]:
        """The rows of each file in turn, without the columns that its folders supply. No block is empty."""
        if len(files) > 1 and storage.is_remote(files[0].location):
            yield from self._blocks_ahead(files, kinds)
            return
        for file in files:
            yield from self._blocks(file, kinds, part, parts)
            file.check_unchanged()

    def bundled_blocks(
        self, files: Sequence[File], kinds: Mapping[str, set[Kind]], may_join: Callable[[Block], bool]
    ) -> Iterator[Block]:
        """The same, but small Parquet files on a disk are read as one, which goes by the name of the first."""
        if storage.is_remote(files[0].location):
            yield from self.blocks(files, kinds)
            return
        for run in _runs(files):
            blocks = _resumed(partial(self._bundle, run, kinds), run[0].location)
            if len(run) >= _FEWEST_BUNDLED and _is_small(run[0]) and (first := next(blocks, None)) and may_join(first):
                yield from chain([first], blocks)
            else:
                yield from self.blocks(run, kinds)

    def _bundle(self, files: Sequence[File], kinds: Mapping[str, set[Kind]]) -> Iterator[Block]:
        """Nothing if the files are not fit to be read as one."""
        from daskeval.sources.formats.bundles import bundled

        if (content := bundled(files, kinds)) is None:
            return
        with self._opened(files[0], kinds) as (parquet, request):
            request.open, request.size = lambda: pa.BufferReader(content), len(content)
            for block in parquet.blocks(request):
                block.file, block.spans_files = files[0], True
                yield block

    def _blocks_ahead(self, files: Sequence[File], kinds: Mapping[str, set[Kind]]) -> Iterator[Block]:
        """Hides a store's latency: the next few objects are begun, and the last ones checked, in other threads."""
        from concurrent.futures import ThreadPoolExecutor

        def begin(file: File) -> Iterator[Block]:
            blocks = self._blocks(file, kinds, 0, 1)
            return chain(list(islice(blocks, 1)), blocks)

        ahead = min(max(_BYTES_AHEAD // max(1, *(file.size for file in files)), 1), _MOST_AHEAD)
        with ThreadPoolExecutor(2 * ahead) as threads:
            upcoming = ((file, threads.submit(begin, file)) for file in files)
            begun, checks = deque(islice(upcoming, ahead)), []
            while begun:
                file, blocks = begun.popleft()
                begun.extend(islice(upcoming, 1))
                yield from blocks.result()
                checks.append(threads.submit(file.check_unchanged))
            for check in checks:
                check.result()

    def _blocks(self, file: File, kinds: Mapping[str, set[Kind]], part: int, parts: int) -> Iterator[Block]:
        def read() -> Iterator[Block]:
            with self._opened(file, kinds, part, parts) as (module, request):
                yield from module.blocks(request)

        for block in _resumed(read, file.location):
            if block.rows:
                block.file = file
                yield block

    @contextmanager
    def _opened(
        self, file: File, kinds: Mapping[str, set[Kind]], part: int = 0, parts: int = 1
    ) -> Iterator[tuple[Any, Request]]:
        """The module that reads a file's format, and what to ask of it."""
        kind, compression = format_by_name(file.name)
        with _explained(file), self._fetching(file) as remote:
            request = Request(
                origin=file.origin,
                size=file.size,
                open=(remote or file).open,
                expect=remote.expect if remote else None,
                compression=compression,
                encoding=self._encoding,
                names=self._names,
                keys=folder_keys(file.folder),
                kinds=kinds,
                part=part,
                parts=parts,
                is_sample=self._is_sampler,
                memory=self._memory,
                identity=(file, parts),
            )
            kind = kind or _recognise(request)
            if not file.size and kind in ("parquet", "ipc"):
                raise InputError(
                    f"{file.origin} has no bytes, so its writer did not finish. Write it again, or remove it."
                )
            yield import_module(f"daskeval.sources.formats.{kind}"), request

    @contextmanager
    def _fetching(self, file: File) -> Iterator["RemoteFile | None"]:
        """None for a file on a disk. A sampler keeps what it has fetched, unless that ended in an error."""
        if not storage.is_remote(file.location):
            yield None
            return
        from daskeval.sources.remote import RemoteFile

        remote, is_kept = self._sampled.pop(file, None) or RemoteFile(file.open()), self._is_sampler
        try:
            yield remote
        except Exception:
            is_kept = False
            raise
        finally:
            if is_kept:
                self._sampled = {file: remote}
            else:
                remote.close()


def _is_small(file: File) -> bool:
    return file.size <= _SMALL_FILE and format_by_name(file.name)[0] == "parquet"


def _runs(files: Sequence[File]) -> Iterator[Sequence[File]]:
    """A bundle's worth of small Parquet files, or the files between such."""
    first, size, were_small = 0, 0, False
    for index, file in enumerate(files):
        is_small = _is_small(file)
        if index and (is_small != were_small or size >= _BUNDLE):
            yield files[first:index]
            first, size = index, 0
        size, were_small = size + file.size, is_small
    yield files[first:]


def _recognise(request: Request) -> str:
    with request.open() as source:
        head = source.read(_HEAD)
        if compression := compression_by_content(head):
            source.seek(0)
            head = pa.CompressedInputStream(source, compression).read(_HEAD)
    return format_by_content(head, request.origin, request.encoding)


@contextmanager
def _explained(file: File) -> Iterator[None]:
    """Damage is bad input, unless the file has changed. Faults of the storage pass, to be retried."""
    try:
        yield
    except FileNotFoundError:
        raise file.unsettled("vanished") from None
    except PermissionError:
        raise InputError(f"{file.origin} may not be read. Check its permissions.") from None
    except DaskevalError:
        file.check_unchanged()
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        is_transport = isinstance(error, OSError) and (error.errno or re.search("(?i)AWS Error|google::|curl", cause))
        if is_transport or isinstance(error, MemoryError):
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
