"""What a format's reader is asked for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from daskeval.batches import Kind
from daskeval.errors import InputError
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.names import FieldIds, FieldPath, dotted, field_paths, folded, locate, matching, pattern_matches
from daskeval.tallies import Tally


class ValueRanges(NamedTuple):
    """The least and the greatest value of a column, in each of some row groups."""

    least: pa.Array
    greatest: pa.Array


# Given each column's ranges and the number of row groups, it tells which of those are worth reading.
GroupTest = Callable[[Callable[[str], ValueRanges | None], int], np.ndarray]


@dataclass
class Request:
    """A request names one part of one file, and the columns that are wanted from it."""

    origin: str  # the file, as messages name it
    size: int
    open: Callable[[], pa.NativeFile]
    expect: Callable[[Iterable[range]], None] | None = None  # tells an object store which bytes will be read
    compression: str | None = None
    text: TextOptions = field(default_factory=TextOptions)
    names: Sequence[str] = ()  # all that the user named, which settle a text file's header
    matched: frozenset[str] | None = None  # the folded columns that `*` patterns match in the run's first file
    optional: Sequence[str] = ()  # columns that the file may lack, as folder keys or a table's log supply them
    ids: FieldIds | None = None  # if the file's table knows its columns by them
    kinds: Mapping[str, set[Kind]] = field(default_factory=dict)  # the columns to read, and what for
    group_test: GroupTest | None = None
    part: int = 0
    parts: int = 1
    is_sample: bool = False  # only the first few thousand rows will be used
    memory: dict[str, Any] = field(default_factory=dict)  # what a format learnt from the partition's earlier files
    tally: Tally = field(default_factory=Tally)  # for what must agree across all of a run's files
    identity: object = None  # equal for the parts of one version of one file

    def is_key(self, name: str) -> bool:
        """Tell whether a column comes from outside the file, if the file lacks it."""
        return bool(self.optional) and bool(matching(name, self.optional))

    def locate(self, columns: Sequence[str]) -> dict[str, int]:
        """Return the index of each wanted column among all those that the file has."""
        self._check_patterns(columns)
        return locate(self.kinds, columns, self.origin, [name for name in self.kinds if self.is_key(name)])

    def paths_in(self, schema: pa.Schema) -> dict[str, FieldPath]:
        """Return where each wanted column is in a file of this schema."""
        stored = field_paths(schema)
        columns = self.ids.renamed(schema, stored, self.origin) if self.ids else dotted(stored)
        return {name: stored[index] for name, index in self.locate(columns).items()}

    def concatenated_files(self, kind: str) -> InputError:
        return InputError(
            f"{self.origin} holds several {kind} files end to end, as `cat` leaves them, and only one could be read. "
            "Keep them apart, in one folder."
        )

    def share(self, count: int) -> range:
        """Return this part's share of the file's row groups, stripes or batches. The first part's is never empty."""
        start = (count * self.part + self.parts - 1) // self.parts
        stop = (count * (self.part + 1) + self.parts - 1) // self.parts
        return range(start, stop)

    def _check_patterns(self, columns: Sequence[str]) -> None:
        """Refuse a column that the run would leave out only because its first file does not have it."""
        if self.matched is None:
            return
        for column, pattern in pattern_matches(self.names, columns).items():
            if folded(column) not in self.matched:
                raise InputError(
                    f"{self.origin} has column {column!r}, which matches {pattern!r}, but the first file does not. "
                    "Give every file the same columns, or name the columns one by one."
                )
