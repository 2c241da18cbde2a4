"""A data set of files."""

from collections.abc import Sequence
from functools import cached_property

from daskeval.batches import Batch, Column
from daskeval.errors import InputError, listing
from daskeval.sources.blocks import Block
from daskeval.sources.files import File, Versions
from daskeval.sources.formats.detection import COLUMNAR, format_by_name
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.lakes import refuse_detached
from daskeval.sources.listing import Listing, let_settle
from daskeval.sources.names import AbsentColumn, as_named, folded, matching, pattern_matches, with_found
from daskeval.sources.partitioning import share_out
from daskeval.sources.partitions import FilePartition, FirstFile, digest
from daskeval.sources.reading import FileReader, ReadOptions
from daskeval.sources.source import Partition, Source
from daskeval.sources.where import FolderTest

_MOST_UNREAD = 16  # stored bytes for each that is read


class FileSource(Source):
    """A file source lists the files at some paths, and takes its columns from the first that has any."""

    def __init__(
        self,
        paths: Sequence[str],
        names: tuple[str, ...],
        optional: tuple[str, ...],
        folder_test: FolderTest,
        text: TextOptions,
    ) -> None:
        """`optional` names need not be there. The test only leaves out folders: steps must still test the rows."""
        self._optional = optional
        options = ReadOptions(names, text)
        pruned = self._open(paths, options, folder_test)
        stored = self._stored_columns()
        logged_keys = dict(self._files[self._described].logged.keys)  # Iceberg stores these too, with the same values
        shadowed = [key for key in pruned if matching(key, stored) and key not in logged_keys]
        if shadowed:  # a file's column wins over a folder key, so no folder may be left out for it
            self._open(paths, options, folder_test.without(shadowed))
            stored = self._stored_columns()
        if len(self._files) > 1:
            refuse_detached(self._files[self._described], self._heading.notes)

        self.folder_keys = [key for key in _keys_of(self._files) if not matching(key, stored)]
        self.origin = self._files[self._described].origin
        names = with_found(names, optional, [*stored, *self.folder_keys])
        self.stored_columns = stored
        self.columns = as_named(stored, names, self.origin, self.folder_keys)
        self._stored_names = [*self.columns, *self.folder_keys]
        matched = pattern_matches(names, [*stored, *self.folder_keys])
        self._sampler.options = self._sampler.options._replace(names=names, matched=frozenset(map(folded, matched)))
        self.index = self._heading.stored_index
        self.files = len(self._files)
        self.bytes = sum(file.size for file in self._files)
        self.fingerprint = digest((), self._files)
        self.locations = list(dict.fromkeys(self._files[index].location for index in (0, self.files // 2, -1)))

    def partitions(self, scale: int = 1, named_only: bool = False) -> list[Partition]:
        first, _ = self._start
        unread = self._stored_per_byte_read() if named_only else 1
        versions = Versions(self._files)
        shares = share_out(self._files, self._is_splittable, scale, unread)
        return [FilePartition(share, first, self.steps, versions) for share in shares]

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        first, _ = self._start
        block = self.first_block(columns)
        return first.converter(columns, self.steps).batch(block, first.file.position()) if block else None

    def _stored_block(self, names: Sequence[str]) -> Block | None:
        first, block = self._start
        if block is None or set(names) <= block.arrays.keys():
            return block
        return first.block(names, self._sampler)

    def _open(self, paths: Sequence[str], options: ReadOptions, test: FolderTest) -> list[str]:
        """Find the files, and the first that has columns. Return the keys on which folders were left out."""
        found = Listing(paths, (lambda key, value: test({key: value})) if test.conditions else None)
        self._files = found.files
        if test.joins_keys:  # the listing asks about one key at a time
            self._files = [file for file in found.files if test(file.keys)]
        if not self._files:
            conditions = listing(where.text for where in test.conditions)
            raise InputError(f"No folder matches --where {conditions}. Check the value and its spelling.")
        let_settle(self._files)
        self._read_first_heading(options)
        if self._heading.columns:
            return [*found.pruned, *(_keys_of(found.files) if len(self._files) < len(found.files) else ())]
        what = f"{found.files[0].origin} is empty" if len(found.files) == 1 else "The input's files are all empty"
        raise InputError(f"{what}: there is no header, and there are no rows. Check the path.")

    def _read_first_heading(self, options: ReadOptions) -> None:
        """Look for the optional names too, since names tell a text file's header from the lines above it."""
        optional = [name for name in self._optional if name not in options.names]
        while True:
            try:
                return self._read_heading_with(options._replace(names=(*options.names, *optional)))
            except AbsentColumn as absent:
                if absent.name not in optional:
                    raise
                optional.remove(absent.name)

    def _read_heading_with(self, options: ReadOptions) -> None:
        self._sampler = FileReader(options, is_sampler=True)
        self._sampler.options = options._replace(text=self._sampler.settled_text(self._files))
        for index, file in enumerate(self._files):
            self._described = index
            self._heading = self._sampler.heading(file)
            if self._heading.columns:
                return

    def _stored_columns(self) -> list[str]:
        """Return the columns of the first file, or those of its table, which may have gained some since."""
        logged = self._files[self._described].logged
        return [name for name, _ in logged.columns] or self._heading.columns

    @cached_property
    def _start(self) -> tuple[FirstFile, Block | None]:
        """The first file that has rows, and its first block of the named columns, read once for all questions."""
        options = self._sampler.options
        known = self._stored_names
        named: list[str] = []
        for name in options.names:
            named += [known[index] for index in matching(name, known)]
        for file in self._files[self._described :]:
            first = FirstFile(file, options)
            block = first.block(named or known[:1], self._sampler)
            if block:
                break
        return first, block

    def _is_splittable(self, file: File) -> bool:
        kind, compression = format_by_name(file.name)
        return kind in COLUMNAR or (not compression and self._sampler.options.text.encoding == "utf-8")

    def _stored_per_byte_read(self) -> int:
        """Estimate it from the counts of columns alone, so that it stays the same from day to day."""
        _, block = self._start
        if block is None or not self._heading.is_columnar:
            return 1
        if any(array.type.num_fields for array in block.arrays.values()):  # a list may be most of the file
            return 1
        return min(max(len(self._stored_columns()) // len(block.arrays), 1), _MOST_UNREAD)


def _keys_of(files: Sequence[File]) -> list[str]:
    """Return the names of all the files' folder keys."""
    keys: dict[str, str | None] = {}
    for file in {file.folder: file for file in files}.values():
        keys |= file.keys
    return list(keys)
