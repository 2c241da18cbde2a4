"""Reads files' blocks in whatever format, and turns what can go wrong into plain errors."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import chain, islice, takewhile
from typing import Any, NamedTuple

import pyarrow as pa

from daskeval import storage
from daskeval.errors import DaskevalError, InputError
from daskeval.sources.blocks import Block
from daskeval.sources.files import File
from daskeval.sources.formats.detection import (
    COLUMNAR,
    HEAD_BYTES,
    compression_by_content,
    format_by_content,
    format_by_name,
)
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.formats.marks import settled
from daskeval.sources.formats.request import GroupTest, Request
from daskeval.sources.names import Heading
from daskeval.sources.remote import RemoteFile
from daskeval.sources.steps import Kinds
from daskeval.tallies import Tally

_BYTES_AHEAD = 128 << 20
_MOST_FILES_AHEAD = 16
_SMALL_FILE = 512 << 10
_MOST_OPENED_IN_VAIN = 4  # files with no suffix that turn out not to be text
_TRANSPORT_FAULT = re.compile("AWS Error|google::|Azure Error|curl", re.IGNORECASE)
_LONGEST_CAUSE = 200


class ReadOptions(NamedTuple):
    """These options hold for every file of a data set."""

    names: tuple[str, ...]  # the columns and `*` patterns that the user named
    text: TextOptions
    matched: frozenset[str] | None = None  # the folded columns that those patterns match in the first file


class FileReader:
    """Reads one file after another. A sampler is asked for first rows only, again and again."""

    def __init__(
        self,
        options: ReadOptions,
        is_sampler: bool = False,
        group_test: GroupTest | None = None,
        tally: Tally | None = None,
    ) -> None:
        self._tally = tally or Tally()
        self._group_test = group_test
        self.options = options
        self._is_sampler = is_sampler
        self._memory: dict[str, Any] = {}
        self._sampled: dict[File, RemoteFile] = {}

    def settled_text(self, files: Sequence[File]) -> TextOptions:
        """Complete the options for text from what the text files among these show."""

        def requests(opened: ExitStack) -> Iterator[tuple[str, Request]]:
            in_vain = 0
            for file in files:
                if format_by_name(file.name)[0] in COLUMNAR:
                    continue
                opened.close()
                kind, request = opened.enter_context(self._opened(file, {}))
                if kind not in COLUMNAR:
                    yield kind, request
                    continue
                in_vain += 1
                if in_vain == _MOST_OPENED_IN_VAIN:
                    return

        def settle() -> TextOptions:
            with ExitStack() as opened:  # through which an error is worded for the file that is open
                return settled(self.options.text, requests(opened))

        return storage.retrying(settle, files[0].location)

    def heading(self, file: File) -> Heading:
        """Return a file's heading, which has no columns if the file has no header or schema."""

        def read() -> Heading:
            with self._opened(file, {}) as (kind, request):
                return _format(kind).heading(request)

        return storage.retrying(read, file.location)

    def blocks(
        self, files: Sequence[File], kinds: Kinds, part: int = 0, parts: int = 1
    ) -> Generator[Block, None, None]:
        """Yield the rows of each file in turn, without the columns that it lacks. No block is empty."""
        if len(files) > 1 and storage.is_remote(files[0].location):
            yield from self._blocks_ahead(files, kinds)
            return
        for file in files:
            yield from self._file_blocks(file, kinds, part, parts)
            file.check_unchanged()

    def blocks_together(
        self, files: Sequence[File], kinds: Kinds, may_coalesce: Callable[[Block], bool]
    ) -> Iterator[Block]:
        """Yield the same rows as `blocks`, but let small Parquet files on a disk share a block."""
        if storage.is_remote(files[0].location):
            yield from self.blocks(files, kinds)
            return
        waiting = deque(files)
        while waiting:
            block = self._small_files(waiting, kinds) if _is_small_parquet(waiting[0]) else None
            count = len(block.spans) if block else 1
            taken = [waiting.popleft() for _ in range(count)]
            if block and may_coalesce(block):
                yield block
            else:
                yield from self.blocks(taken, kinds)

    def _small_files(self, files: Sequence[File], kinds: Kinds) -> Block | None:
        """Read the first files, as far as they are small, sound and alike. `blocks` will say what is wrong with one."""
        request = self._request(files[0], kinds)
        together = _format("parquet").SmallFiles(request)
        spans = []
        with suppress(OSError, UnicodeError, pa.ArrowException, DaskevalError):
            for file in takewhile(_is_small_parquet, files):
                is_alike = file.optional_columns() == request.optional and file.logged.ids == request.ids
                rows = together.add(file.read_local()) if is_alike else None
                if rows is None:
                    break
                spans.append((file, rows))
        if any(rows for _, rows in spans):
            with suppress(pa.ArrowException):  # some types cannot be concatenated
                block = together.block()
                block.spans = tuple(spans)
                return block
        return None

    def _blocks_ahead(self, files: Sequence[File], kinds: Kinds) -> Iterator[Block]:
        """Hide a store's latency: the next few objects are begun, and the last ones checked, in other threads."""

        def begin(file: File) -> Iterator[Block]:
            blocks = self._file_blocks(file, kinds)
            return chain(list(islice(blocks, 1)), blocks)

        largest = max(1, *(file.size for file in files))
        ahead = min(max(_BYTES_AHEAD // largest, 1), _MOST_FILES_AHEAD)
        with ThreadPoolExecutor(2 * ahead) as threads:
            upcoming = ((file, threads.submit(begin, file)) for file in files)
            begun = deque(islice(upcoming, ahead))
            checks = []
            while begun:
                file, blocks = begun.popleft()
                begun.extend(islice(upcoming, 1))
                yield from blocks.result()
                checks.append(threads.submit(file.check_unchanged))
            for check in checks:
                check.result()

    def _file_blocks(self, file: File, kinds: Kinds, part: int = 0, parts: int = 1) -> Iterator[Block]:
        def read() -> Iterator[Block]:
            with self._opened(file, kinds, part, parts) as (kind, request):
                blocks = _format(kind).blocks(request)
                if file.logged.deletes:
                    from daskeval.sources.deletes import without_deleted  # which loads Parquet's reader

                    blocks = without_deleted(blocks, file.logged.deletes)
                yield from blocks

        for block in _resumed(read, file.location):
            if block.rows:
                block.spans = ((file, block.rows),)
                yield block

    def _request(self, file: File, kinds: Kinds, part: int = 0, parts: int = 1) -> Request:
        return Request(
            origin=file.origin,
            size=file.size,
            open=file.open,
            compression=format_by_name(file.name)[1],
            text=self.options.text,
            names=self.options.names,
            matched=self.options.matched,
            optional=file.optional_columns(),
            ids=file.logged.ids,
            kinds=kinds,
            group_test=None if file.logged.deletes else self._group_test,  # which would upset the rows' places
            part=part,
            parts=parts,
            is_sample=self._is_sampler,
            memory=self._memory,
            tally=self._tally,
            identity=(file, parts),
        )

    @contextmanager
    def _opened(self, file: File, kinds: Kinds, part: int = 0, parts: int = 1) -> Iterator[tuple[str, Request]]:
        """Give the name of a file's format, and what to ask of its reader."""
        with _explained(file), self._fetching(file) as remote:
            request = self._request(file, kinds, part, parts)
            if remote:
                request.open = remote.open
                request.expect = remote.expect
            kind = format_by_name(file.name)[0] or _recognise(request)
            if not file.size and kind in COLUMNAR:
                raise InputError(
                    f"{file.origin} has no bytes, so its writer did not finish. Write it again, or remove it."
                )
            yield kind, request

    @contextmanager
    def _fetching(self, file: File) -> Iterator[RemoteFile | None]:
        """Give None for a file on a disk. A sampler keeps what it has fetched, unless that ended in an error."""
        if not storage.is_remote(file.location):
            yield None
            return
        remote = self._sampled.pop(file, None) or RemoteFile(file.open())
        is_kept = self._is_sampler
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


def _format(kind: str) -> Any:
    """Return the module that reads a format. A run loads only those that it needs."""
    return import_module(f"daskeval.sources.formats.{kind}")


def _is_small_parquet(file: File) -> bool:
    return file.size <= _SMALL_FILE and format_by_name(file.name)[0] == "parquet" and not file.logged.deletes


def _recognise(request: Request) -> str:
    with request.open() as source:
        head = source.read(HEAD_BYTES)
        compression = compression_by_content(head)
        if compression:
            source.seek(0)
            head = pa.CompressedInputStream(source, compression).read(HEAD_BYTES)
    return format_by_content(head, request.origin, request.text.encoding)


@contextmanager
def _explained(file: File) -> Iterator[None]:
    """Word damage as bad input, unless the file has changed. Faults of the storage pass, to be retried."""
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
        if isinstance(error, MemoryError):
            raise
        if isinstance(error, OSError) and (error.errno or _TRANSPORT_FAULT.search(cause)):
            raise
        file.check_unchanged()
        raise InputError(
            f"{file.origin} is damaged, cut short, or not in the format that its name says "
            f"({cause[:_LONGEST_CAUSE].rstrip('.')}). Write it again."
        ) from None


def _resumed(read: Callable[[], Iterator[Block]], location: str) -> Iterator[Block]:
    """Yield the blocks that `read` does. After a passing fault, read again and skip those that were handed out."""
    blocks: Iterator[Block] | None = None
    done = 0

    def advance() -> Block | None:
        nonlocal blocks
        if blocks is None:
            blocks = islice(read(), done, None)
        try:
            return next(blocks, None)
        except OSError:
            blocks = None
            raise

    while block := storage.retrying(advance, location):
        done += 1
        yield block
