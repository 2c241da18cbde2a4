"""Tables in memory: pandas, Polars, Arrow, dicts of arrays, and the partitions of a Dask DataFrame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import pyarrow as pa

from daskeval.batches import Batch, Column
from daskeval.sources.blocks import Block
from daskeval.sources.conversion import Converter
from daskeval.sources.frames import ORIGIN, Frame
from daskeval.sources.names import as_named, stored_index
from daskeval.sources.source import SAMPLE_ROWS, Partition, Source, shortened
from daskeval.sources.where import Condition

_PACK_ROWS = 1 << 23
_TABLE_STRIDE = 1 << 40  # between the positions of tables, whose lengths may be unknown


@dataclass(eq=False)
class TablePack(Partition):
    frame: Frame | None
    where: tuple[Condition, ...]
    start: int
    bytes: int = 0
    upstream: Any = None

    def read(self, columns: Sequence[Column], joined: bool = False) -> Iterator[Batch]:
        frame = self.frame or Frame.of(self.upstream.compute())
        convert = Converter(columns, self.where)
        for block in frame.blocks(list(convert.kinds)):
            if batch := convert(block, ORIGIN, self.start):
                yield batch

    def resolved(self, partition: Any) -> Partition:
        return replace(self, frame=Frame.of(partition), upstream=None)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"upstream": None}  # the executor puts it in the graph, so it need not travel twice


class TableSource(Source):
    def __init__(self, tables: Sequence[Any], names: Sequence[str], where: tuple[Condition, ...]) -> None:
        self._where, self._row_bytes = where, 8 * max(len(names), 1)
        self._parts: list[Any] = []  # frames, and the delayed partitions of Dask DataFrames
        for table in tables:
            self._parts += table.to_delayed() if _is_dask(table) else [Frame.of(table)]
        self._head: Frame | None = None
        first = Frame.of(tables[0]._meta) if _is_dask(tables[0]) else self._parts[0]
        self.columns = as_named(first.columns(), names, ORIGIN)
        self.bytes = sum(part.rows * self._row_bytes for part in self._parts if isinstance(part, Frame))
        self.locations, self.folder_keys = [], []
        self.index = stored_index(tables[0].schema) if isinstance(tables[0], pa.Table | pa.RecordBatch) else []
        shape = (self.columns, [part.rows if isinstance(part, Frame) else part.key for part in self._parts])
        self.fingerprint = blake2b(repr(shape).encode(), digest_size=16).hexdigest()

    def partitions(self, scale: int = 1, named_only: bool = False) -> list[Partition]:
        packs: list[Partition] = []
        for index, part in enumerate(self._parts):
            start = index * _TABLE_STRIDE
            if not isinstance(part, Frame):
                packs.append(TablePack(None, self._where, start, upstream=part))
                continue
            count = 1 << (max(part.rows - 1, 0) // (scale * _PACK_ROWS)).bit_length()  # shares out evenly
            count = max(count, 1 + (part.rows > scale * _PACK_ROWS // 4))  # a second core soon repays its summary
            for first, last in pairwise(part.rows * cut // count for cut in range(count + 1)):
                size = (last - first) * self._row_bytes
                packs.append(TablePack(part.slice(first, last), self._where, start + first, size))
        return packs

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        block = self._first_block([column.name for column in columns])
        return Converter(columns, ())(block, ORIGIN, 0) if block else None

    def _first_block(self, names: Sequence[str]) -> Block | None:
        if self._head is None:
            heads = (p if isinstance(p, Frame) else Frame.of(p.head(SAMPLE_ROWS).compute()) for p in self._parts)
            self._head = next((head.slice(0, min(head.rows, SAMPLE_ROWS)) for head in heads if head.rows), None)
        return shortened(next(self._head.blocks(names))) if self._head else None


def _is_dask(table: Any) -> bool:
    return hasattr(type(table), "to_delayed") and hasattr(table, "columns")
