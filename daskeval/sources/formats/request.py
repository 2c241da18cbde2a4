"""What a format's reader is asked for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from daskeval.batches import Kind
from daskeval.sources.names import locate, matching


@dataclass
class Request:
    origin: str  # the file, as messages name it
    size: int
    open: Callable[[], pa.NativeFile]
    expect: Callable[[Iterable[range]], None] | None = None  # tells an object store which bytes will be read
    compression: str | None = None
    encoding: str = "utf-8"
    names: Sequence[str] = ()  # all that the user named, which settle a text file's header
    keys: Collection[str] = ()  # of the file's folders, which stand in for columns that it lacks
    kinds: Mapping[str, set[Kind]] = field(default_factory=dict)  # the columns to read, and what for
    part: int = 0
    parts: int = 1
    is_sample: bool = False  # only the first few thousand rows will be used
    memory: dict[str, Any] = field(default_factory=dict)  # what a format learnt from the pack's earlier files
    identity: object = None  # equal for the parts of one version of one file

    def is_key(self, name: str) -> bool:
        return bool(self.keys) and bool(matching(name, list(self.keys)))

    def locate(self, columns: Sequence[str]) -> dict[str, int]:
        return locate(self.kinds, columns, self.origin, [name for name in self.kinds if self.is_key(name)])

    def share(self, count: int) -> range:
        """This part's share of the file's row groups, batches or blocks. The first part's is never empty."""
        return range(-(-count * self.part // self.parts), -(-count * (self.part + 1) // self.parts))
