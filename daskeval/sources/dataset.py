"""A data set of files, and its packs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from hashlib import blake2b

from daskeval.errors import InputError, listing
from daskeval.sources.batches import BadNotation, BadValue, Batch, Block, Column, Kind
from daskeval.sources.conversion import Converter
from daskeval.sources.files import File, folder_keys
from daskeval.sources.listing import Listing
from daskeval.sources.names import as_named, matching
from daskeval.sources.packing import Share, share_out
from daskeval.sources.reading import FileReader, with_contents
from daskeval.sources.source import Pack, Source, shortened
from daskeval.sources.values.buffers import from_texts, is_text, plain
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.where import Condition, RowTest

_CODE = re.compile(r"\s*0\d")  # a number with leading zeros is a name


def _digest(settings: object, files: Sequence[File]) -> str:
    digest = blake2b(ascii(settings).encode(), digest_size=16)
    for location, size, modified in files:
        digest.update(f"{location}\0{size} {modified}\0".encode(errors="backslashreplace"))
    return digest.hexdigest()


def _first_block(reader: FileReader, file: File, names: Sequence[str]) -> Block | None:
    with closing(reader.blocks(file, {name: {Kind.RAW} for name in names}, is_sample=True)) as blocks:
        return next((shortened(block) for block in blocks if block.rows), None)


@lru_cache(8)
def _numeric(reader: FileReader, first: File, names: tuple[str, ...]) -> frozenset[str]:
    """Those of these columns that hold numbers in the data set's first rows, and so must in every text file."""
    block = _first_block(reader, first, names)
    return frozenset(name for name in names if block and _holds_numbers(block, name))


def _holds_numbers(block: Block, name: str) -> bool:
    array = plain(block.arrays[name])
    if is_text(array.type) and (not block.notation or any(_CODE.match(cell or "") for cell in array.to_pylist())):
        return False
    try:
        to_numbers(array, block.notation)
    except BadValue as bad:
        return isinstance(bad, BadNotation)
    return True


def _converter(reader: FileReader, first: File, columns: Sequence[Column], where: Sequence[Condition]) -> Converter:
    raw = tuple(column.name for column in columns if column.kind is Kind.RAW)
    return Converter(columns, where, _numeric(reader, first, raw) if raw else ())


@dataclass(frozen=True)
class FilePack(Pack):
    share: Share
    reader: FileReader
    where: tuple[Condition, ...]
    first: File  # the data set's first file with rows

    @property
    def key(self) -> str:  # type: ignore[override]
        files, part, parts = self.share
        return _digest((part, parts, sorted(map(str, self.where)), self.reader.encoding), files)

    @property
    def files(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(file.location for file in self.share.files)

    @property
    def folder(self) -> str:  # type: ignore[override]
        return self.share.files[0].folder

    @property
    def bytes(self) -> int:  # type: ignore[override]
        return sum(file.size for file in self.share.files) // self.share.parts

    def read(self, columns: Sequence[Column]) -> Iterator[Batch]:
        convert = _converter(self.reader, self.first, columns, self.where)
        files, part, parts = self.share
        for file, content in with_contents(files):
            origin, start = file.origin, file.position()
            for block in self.reader.blocks(file, convert.kinds, part, parts, content):
                if batch := convert(block, origin, start):
                    yield batch


class FileSource(Source):
    def __init__(self, paths: Sequence[str], names: tuple[str, ...], where: tuple[Condition, ...], encoding: str):
        self._reader, self._where = FileReader(names, encoding), where
        stored, pruned = self._list(paths, where)
        if shadowed := [each for each in where if matching(each.column, pruned) and matching(each.column, stored)]:
            stored, _ = self._list(paths, [each for each in where if each not in shadowed])  # a file's column wins
        folders = dict.fromkeys(file.folder for file in self._files)
        keys = dict.fromkeys(key for folder in folders for key in folder_keys(folder))
        self.folder_keys = [key for key in keys if not matching(key, stored)]
        self.columns = as_named(stored, names, self._files[self._described].origin, self.folder_keys)
        self.files = len(self._files)
        self.bytes = sum(file.size for file in self._files)
        self.fingerprint = _digest((), self._files)
        self.locations = list(dict.fromkeys(self._files[index].location for index in (0, self.files // 2, -1)))

    def _list(self, paths: Sequence[str], where: Sequence[Condition]) -> tuple[list[str], list[str]]:
        """Find the files. Returns the columns of the first that has any, and the keys on which folders were pruned."""
        tests = [RowTest(condition) for condition in where]

        @cache
        def may_match(key: str, value: str | None) -> bool:
            try:
                return all(test(from_texts([value]))[0] for test in tests if matching(test.condition.column, [key]))
            except BadValue:  # reading says what is wrong, unless the files have a column of that name
                return True

        found = Listing(paths, may_match if where else None)
        self._files = found.files
        if not found.files and found.pruned:
            raise InputError(f"No folder matches --where {listing(map(str, where))}. Check the value and its spelling.")
        for index, file in enumerate(found.files):
            if columns := self._reader.columns(file):
                self._described = index
                return columns, list(found.pruned)
        what = f"{found.files[0].origin} is empty" if len(found.files) == 1 else "The input's files are all empty"
        raise InputError(f"{what}: there is no header, and there are no rows. Check the path.")

    @cached_property
    def _first_with_rows(self) -> File:
        candidates = (self._files[index] for index in range(self._described, self.files))
        found = (file for file in candidates if _first_block(self._reader, file, self.columns[:1]))
        return next(found, self._files[self._described])

    def packs(self, scale: int = 1) -> list[Pack]:
        shares = share_out(self._files, self._reader.is_splittable, scale)
        return [FilePack(share, self._reader, self._where, self._first_with_rows) for share in shares]

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        first = self._first_with_rows
        block = self._first_block([column.name for column in columns])
        return _converter(self._reader, first, columns, ())(block, first.origin, first.position()) if block else None

    def _first_block(self, names: Sequence[str]) -> Block | None:
        return _first_block(self._reader, self._first_with_rows, names)
