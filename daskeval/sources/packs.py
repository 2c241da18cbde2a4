"""The packs of a data set of files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daskeval.batches import Batch, Column, Kind
from daskeval.sources import sizing
from daskeval.sources.blocks import BadNotation, BadValue, Block
from daskeval.sources.conversion import Converter, Reader, to_raw
from daskeval.sources.files import File, folder_keys
from daskeval.sources.names import matching
from daskeval.sources.packing import Share
from daskeval.sources.reading import FileReader
from daskeval.sources.source import Partition, shortened
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, plain
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.where import Condition

_CODE = re.compile(r"0\d|-?\d{16,}$")  # with leading zeros, or more digits than a float keeps, a number is a name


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

    def sampler(self) -> FileReader:
        return FileReader(self.names, self.encoding, is_sampler=True)

    def first_block(self, names: Sequence[str], sampler: FileReader) -> Block | None:
        with closing(sampler.blocks([self.first], {name: {Kind.RAW} for name in names})) as blocks:
            return next((_with_keys(shortened(block), names) for block in blocks), None)

    def converter(self, columns: Sequence[Column], where: Sequence[Condition]) -> Converter:
        raw = tuple(column.name for column in columns if column.kind is Kind.RAW)
        return Converter(columns, where, _raw_readers(self, raw) if raw else None)


@lru_cache(8)
def _raw_readers(settings: Settings, names: tuple[str, ...]) -> dict[Column, Reader]:
    """Text has no types, so the data set's first rows decide for all of it which columns hold numbers."""
    block = settings.first_block(names, settings.sampler())
    if block is None:
        return {}
    flat = [name for name in names if not pa.types.is_nested(block.arrays[name].type)]
    return {
        Column(name, Kind.RAW): partial(to_raw, is_number=_holds_numbers(block, name), is_untyped=block.is_text)
        for name in flat
    }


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
class FilePack(Partition):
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
        reader = FileReader(self.settings.names, self.settings.encoding)
        files, part, parts = self.share
        if joined and len(files) > 1:
            blocks = sizing.joined(reader.bundled_blocks(files, convert.kinds, convert.may_join), convert.may_join)
        else:
            blocks = reader.blocks(files, convert.kinds, part, parts)
        file = None
        for block in blocks:
            if block.file is not file:
                file, origin, start = block.file, block.file.origin, block.file.position()
                convert.start_file()
            where = f"{origin} or a file after it" if block.spans_files else origin
            if batch := convert(_with_keys(block, convert.kinds), where, start):
                yield batch


def _with_keys(block: Block, names: Iterable[str]) -> Block:
    """A folder's key stands in for each wanted column that its file lacks."""
    for name in names:
        if name not in block.arrays:
            block.arrays[name] = _key_column(block.file.folder, name, block.rows)
    return block


@lru_cache(8)
def _key_column(folder: str, name: str, rows: int) -> pa.Array:
    keys = folder_keys(folder)
    value = list(keys.values())[matching(name, list(keys))[0]]
    return pa.DictionaryArray.from_arrays(from_numpy(np.zeros(rows, np.int32)), from_texts([value]), safe=False)
