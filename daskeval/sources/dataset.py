"""A data set of files."""

from collections.abc import Sequence
from functools import cache, cached_property

from daskeval.batches import Batch, Column
from daskeval.errors import InputError, listing
from daskeval.sources.blocks import BadValue, Block
from daskeval.sources.files import File, folder_keys, format_by_name
from daskeval.sources.listing import Listing, let_settle
from daskeval.sources.names import as_named, matching
from daskeval.sources.packing import share_out
from daskeval.sources.packs import FilePack, Settings, digest
from daskeval.sources.reading import FileReader
from daskeval.sources.source import Partition, Source
from daskeval.sources.values.buffers import from_texts
from daskeval.sources.where import Condition, RowTest

_MOST_UNREAD = 16


class FileSource(Source):
    def __init__(self, paths: Sequence[str], names: tuple[str, ...], where: tuple[Condition, ...], encoding: str):
        self._names, self._encoding, self._where = names, encoding, where
        self._sampler = FileReader(names, encoding, is_sampler=True)
        stored, pruned = self._list(paths, where)
        if shadowed := [each for each in where if matching(each.column, pruned) and matching(each.column, stored)]:
            stored, _ = self._list(paths, [each for each in where if each not in shadowed])  # a file's column wins
        folders = dict.fromkeys(file.folder for file in self._files)
        keys = dict.fromkeys(key for folder in folders for key in folder_keys(folder))
        self.folder_keys = [key for key in keys if not matching(key, stored)]
        self.columns = as_named(stored, names, self._files[self._described].origin, self.folder_keys)
        self.index, self.files = self._heading.stored_index, len(self._files)
        self.bytes = sum(file.size for file in self._files)
        self.fingerprint = digest((), self._files)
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
        let_settle(found.files)
        if not found.files and found.pruned:
            raise InputError(f"No folder matches --where {listing(map(str, where))}. Check the value and its spelling.")
        for index, file in enumerate(found.files):
            self._described, self._heading = index, self._sampler.heading(file)
            if self._heading.columns:
                return self._heading.columns, list(found.pruned)
        what = f"{found.files[0].origin} is empty" if len(found.files) == 1 else "The input's files are all empty"
        raise InputError(f"{what}: there is no header, and there are no rows. Check the path.")

    @cached_property
    def _start(self) -> tuple[Settings, Block | None]:
        """The first file that has rows, and its first block of the named columns, read once for all questions."""
        known = [*self.columns, *self.folder_keys]
        named = [known[index] for name in self._names for index in matching(name, known)] or known[:1]
        for index in range(self._described, self.files):
            settings = Settings(self._names, self._encoding, self._files[index])
            if block := settings.first_block(named, self._sampler):
                return settings, block
        return settings, None

    def _is_splittable(self, file: File) -> bool:
        kind, compression = format_by_name(file.name)
        return not compression and (self._encoding == "utf-8" or kind in ("parquet", "ipc"))

    def _stored_per_byte_read(self) -> int:
        """Judged by the counts of columns alone, so that it stays the same from day to day."""
        block = self._start[1]
        if not (block and self._heading.is_columnar) or any(array.type.num_fields for array in block.arrays.values()):
            return 1
        return min(max(len(self.columns) // len(block.arrays), 1), _MOST_UNREAD)

    def partitions(self, scale: int = 1, named_only: bool = False) -> list[Partition]:
        shares = share_out(self._files, self._is_splittable, scale, self._stored_per_byte_read() if named_only else 1)
        return [FilePack(share, self._start[0], self._where) for share in shares]

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        settings, block = self._start[0], self._first_block([column.name for column in columns])
        return (
            settings.converter(columns, ())(block, settings.first.origin, settings.first.position()) if block else None
        )

    def _first_block(self, names: Sequence[str]) -> Block | None:
        settings, block = self._start
        if block is None or set(names) <= block.arrays.keys():
            return block
        return settings.first_block(names, self._sampler)
