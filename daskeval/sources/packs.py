"""The packs of a data set of files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import pyarrow as pa

from daskeval.sources.batches import FEW_ROWS, BadNotation, BadValue, Batch, Block, Column, Kind, batch_rows
from daskeval.sources.conversion import Converter, RawReader
from daskeval.sources.files import File
from daskeval.sources.packing import Share
from daskeval.sources.reading import FileReader
from daskeval.sources.source import Pack, shortened
from daskeval.sources.values.buffers import is_text, plain
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.where import Condition

_CODE = re.compile(r"0\d|-?\d{16,}$")  # with leading zeros, or more digits than a float keeps, a number is a name
_MOST_JOINED_BYTES = 8 << 20


def digest(settings: object, files: Sequence[File]) -> str:
    hashed = blake2b(ascii(settings).encode(), digest_size=16)
    for location, size, modified in files:
        hashed.update(f"{location}\0{size} {modified}\0".encode(errors="backslashreplace"))
    return hashed.hexdigest()


class Settings(NamedTuple):
    """What all the packs of a data set share."""

    names: tuple[str, ...]
    encoding: str
    first: File  # the first file that has rows

    def first_block(self, names: Sequence[str]) -> Block | None:
        reader = FileReader(self.names, self.encoding, {name: {Kind.RAW} for name in names}, is_sample=True)
        with closing(reader.blocks([self.first])) as blocks:
            return next((shortened(block) for _, block in blocks), None)

    def converter(self, columns: Sequence[Column], where: Sequence[Condition]) -> Converter:
        raw = tuple(column.name for column in columns if column.kind is Kind.RAW)
        return Converter(columns, where, _raw_readers(self, raw) if raw else None)


@lru_cache(8)
def _raw_readers(settings: Settings, names: tuple[str, ...]) -> dict[Column, RawReader]:
    """Text has no types, so the data set's first rows decide for all of it which columns hold numbers."""
    block = settings.first_block(names)
    if block is None:
        return {}
    flat = [name for name in names if not pa.types.is_nested(block.arrays[name].type)]
    return {Column(name, Kind.RAW): RawReader(_holds_numbers(block, name), block.is_text) for name in flat}


def _holds_numbers(block: Block, name: str) -> bool:
    array, notation = plain(block.arrays[name]), block.notation_of(name)
    if is_text(array.type) and not notation:
        return False
    may_be_codes = is_text(array.type) or pa.types.is_integer(array.type)
    if may_be_codes and any(_CODE.match(str(cell)) for cell in array.to_pylist()):
        return False
    try:
        to_numbers(array, notation)
    except BadValue as bad:
        return isinstance(bad, BadNotation)
    return True


@dataclass(frozen=True)
class FilePack(Pack):
    share: Share
    settings: Settings
    where: tuple[Condition, ...]

    @property
    def key(self) -> str:  # type: ignore[override]
        files, part, parts = self.share
        return digest((part, parts, sorted(map(str, self.where)), self.settings.encoding), files)

    @property
    def files(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(file.location for file in self.share.files)

    @property
    def folder(self) -> str:  # type: ignore[override]
        return self.share.files[0].folder

    @property
    def bytes(self) -> int:  # type: ignore[override]
        return sum(file.size for file in self.share.files) // self.share.parts

    def read(self, columns: Sequence[Column], joined: bool = False) -> Iterator[Batch]:
        convert = self.settings.converter(columns, self.where)
        reader = FileReader(self.settings.names, self.settings.encoding, convert.kinds)
        files, part, parts = self.share
        blocks = reader.blocks(files, part, parts)
        last = None
        for run in _runs(blocks, convert.may_join) if joined and len(files) > 1 else ([each] for each in blocks):
            file, block = run[0]
            if file is not last:
                last, origin, start = file, file.origin, file.position()
                convert.start_file()
            if len(run) == 1:
                batch = convert(block, origin, start)
            else:
                batch = convert(_join([block for _, block in run]), f"{origin} or a file after it", start)
            if batch:
                yield batch


def _runs(
    blocks: Iterator[tuple[File, Block]], may_join: Callable[[Block], bool]
) -> Iterator[list[tuple[File, Block]]]:
    """Consecutive blocks that are small and alike enough to be joined."""
    run: list[tuple[File, Block]] = []
    form, rows, size = None, 0, 0
    for file, block in blocks:
        types = [array.type for array in block.arrays.values()]
        is_small = block.rows <= FEW_ROWS and may_join(block)
        if run and (not is_small or form != (block.notation, list(block.arrays), types)):
            yield run
            run, rows, size = [], 0, 0
        run.append((file, block))
        form, rows, size = (block.notation, list(block.arrays), types), rows + block.rows, size + file.size
        if not is_small or rows >= batch_rows(len(types), len(types)) or size >= _MOST_JOINED_BYTES:
            yield run
            run, rows, size = [], 0, 0
    if run:
        yield run


def _join(blocks: list[Block]) -> Block:
    first = blocks[0]
    arrays = {name: _concatenated([block.arrays[name] for block in blocks]) for name in first.arrays}
    return replace(first, rows=sum(block.rows for block in blocks), arrays=arrays, line_of=None)


def _concatenated(arrays: list[pa.Array]) -> pa.Array:
    try:
        return pa.concat_arrays(arrays)
    except pa.ArrowException:  # dictionaries that cannot be made one
        return pa.concat_arrays([plain(array) for array in arrays])
