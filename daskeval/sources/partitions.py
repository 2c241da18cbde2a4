"""The partitions of a data set of files."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from daskeval.batches import Batch, Column, Kind
from daskeval.sources import sizing
from daskeval.sources.blocks import Block
from daskeval.sources.conversion import Converter, Reader, to_raw
from daskeval.sources.files import File, Versions
from daskeval.sources.filtering import Filter
from daskeval.sources.names import matching
from daskeval.sources.partitioning import Share
from daskeval.sources.reading import FileReader, ReadOptions
from daskeval.sources.source import Partition, shortened
from daskeval.sources.steps import Step
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, plain
from daskeval.sources.values.faults import BadNotation, BadValue
from daskeval.sources.values.numbers import to_numbers
from daskeval.tallies import Tally

T = TypeVar("T")

_CODE = re.compile(r"0\d|-?\d{16,}$")  # with leading zeros, or more digits than a float keeps, a number is a name


def digest(settings: object, files: Sequence[File]) -> str:
    """Hash some settings together with the files' locations, sizes and times, and how Iceberg reads them."""
    hashed = blake2b(ascii(settings).encode(), digest_size=16)
    for file in files:
        hashed.update(f"{file.location}\0{file.size} {file.modified}\0".encode(errors="backslashreplace"))
        if file.logged.ids:
            hashed.update(ascii((file.logged.ids, file.logged.deletes)).encode())
    return hashed.hexdigest()


class FirstFile(NamedTuple):
    """The first file that has rows stands for the whole data set wherever the types of its columns must be known."""

    file: File
    options: ReadOptions

    def block(self, names: Sequence[str], sampler: FileReader) -> Block | None:
        """Read the first rows of these columns."""
        with closing(sampler.blocks([self.file], {name: {Kind.RAW} for name in names})) as blocks:
            block = next(blocks, None)
        return shortened(_completed(block, names)) if block else None

    def converter(self, columns: Sequence[Column], steps: Sequence[Step], tally: Tally | None = None) -> Converter:
        made = {name for step in steps for name in step.makes}
        raw = tuple(column.name for column in columns if column.kind is Kind.RAW and column.name not in made)
        return Converter(columns, steps, _raw_readers(self, raw) if raw else None, tally)


@lru_cache(8)
def _raw_readers(first: FirstFile, names: tuple[str, ...]) -> dict[Column, Reader]:
    """Decide from the data set's first rows which columns hold numbers, since text has no types."""
    block = first.block(names, FileReader(first.options, is_sampler=True))
    if block is None:
        return {}
    flat = [name for name in names if not pa.types.is_nested(block.arrays[name].type)]
    return {
        Column(name, Kind.RAW): partial(to_raw, is_number=_holds_numbers(block, name), is_untyped=block.is_text)
        for name in flat
    }


def _holds_numbers(block: Block, name: str) -> bool:
    array = plain(block.arrays[name])
    notation = block.notation_of(name)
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
class FilePartition(Partition):
    """A file partition reads one share of a data set's files."""

    share: Share
    first: FirstFile
    steps: tuple[Step, ...]
    versions: Versions

    @property
    def key(self) -> str | None:  # type: ignore[override]
        files, part, parts = self.share
        definitions = [step.definition for step in self.steps]
        if None in definitions:
            return None
        versions = [(self.versions.of(file), file.logged.keys) for file in files]
        return digest((part, parts, definitions, self.first.options.text, versions), files)

    @property
    def files(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(file.location for file in self.share.files)

    @property
    def folder(self) -> str:  # type: ignore[override]
        return self.share.files[0].folder

    @property
    def bytes(self) -> int:  # type: ignore[override]
        return sum(file.size for file in self.share.files) // self.share.parts

    def read(self, columns: Sequence[Column], coalesce: bool = False, tally: Tally | None = None) -> Iterator[Batch]:
        convert = self.first.converter(columns, self.steps, tally)
        # Only a first step is sure to test the columns as they are stored.
        filters = [step for step in self.steps[:1] if isinstance(step, Filter)]
        reader = FileReader(self.first.options, group_test=filters[0].may_keep if filters else None, tally=tally)
        files, part, parts = self.share
        if coalesce and len(files) > 1:
            blocks = reader.blocks_together(files, convert.kinds, convert.may_coalesce)
            blocks = sizing.coalesced(blocks, convert.may_coalesce)
        else:
            blocks = reader.blocks(files, convert.kinds, part, parts)
        previous = None
        for block in blocks:
            file, _ = block.spans[0]
            last_file, _ = block.spans[-1]
            if file is not previous:
                convert.start_file()
                start = file.position()
                previous = file
            origin = file.origin if last_file is file else f"{file.origin} or a file after it"
            batch = convert(_completed(block, convert.kinds), origin, start)
            if batch:
                yield batch


def _completed(block: Block, names: Iterable[str]) -> Block:
    """Add each wanted column that a block's files do not store."""
    for name in names:
        if name not in block.arrays:
            block.arrays[name] = _absent_column(block, name)
    return block


def _absent_column(block: Block, name: str) -> pa.Array:
    """Make a column of the files' folder keys or, where a table gained the column after they were written, of nulls."""
    files, counts = zip(*block.spans, strict=True)
    values = [_value_of(name, file.keys) for file in files]
    logged_type = _value_of(name, dict(files[0].logged.columns))
    if logged_type is not None and not any(values):
        return pa.nulls(block.rows, logged_type)
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    if len(codes) == 1:
        indices = np.zeros(block.rows, np.int32)
    else:
        indices = np.array([codes[value] for value in values], np.int32).repeat(counts)
    return pa.DictionaryArray.from_arrays(from_numpy(indices), from_texts(list(codes)), safe=False)


def _value_of(name: str, columns: Mapping[str, T]) -> T | None:
    """Look up a column by the name that the user gave it."""
    names = list(columns)
    return next((columns[names[index]] for index in matching(name, names)), None)
