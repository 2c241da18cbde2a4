"""Tables in memory: pandas, Polars, Arrow, dicts of arrays, and the partitions of a Dask DataFrame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import pairwise
from typing import Any

from daskeval.sources.batches import Batch, Block, Column
from daskeval.sources.conversion import Converter
from daskeval.sources.frames import ORIGIN, Frame
from daskeval.sources.names import as_named
from daskeval.sources.source import SAMPLE_ROWS, Pack, Source, shortened
from daskeval.sources.where import Condition

_PACK_ROWS = 1 << 22
_TABLE_STRIDE = 1 << 40  # between the positions of tables, whose lengths may be unknown


@dataclass(eq=False)
class TablePack(Pack):
    frame: Frame | None
    where: tuple[Condition, ...]
    start: int
    bytes: int = 0
    upstream: Any = None

    def read(self, columns: Sequence[Column]) -> Iterator[Batch]:
        frame = self.frame or Frame.of(self.upstream.compute())
        convert = Converter(columns, self.where)
        for block in frame.blocks(list(convert.kinds)):
            if batch := convert(block, ORIGIN, self.start):
                yield batch

    def resolved(self, partition: Any) -> Pack:
        return replace(self, frame=Frame.of(partition), upstream=None)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"upstream": None}  # the executor puts it in the graph, so it need not travel twice


class TableSource(Source):
    def __init__(self, packs: list[TablePack], empty: Frame, names: Sequence[str]) -> None:
        self._packs = packs
        self._head: Frame | None = None
        self.columns = as_named(empty.columns(), names, ORIGIN)
        self.bytes = sum(pack.bytes for pack in packs)
        self.locations, self.folder_keys = [], []
        shape = (self.columns, [pack.upstream.key if pack.frame is None else pack.frame.rows for pack in packs])
        self.fingerprint = blake2b(repr(shape).encode(), digest_size=16).hexdigest()

    def packs(self) -> list[Pack]:
        return list(self._packs)

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        block = self._first_block([column.name for column in columns])
        return block and Converter(columns, ())(block, ORIGIN, 0)

    def _first_block(self, names: Sequence[str]) -> Block | None:
        if self._head is None:
            heads = (pack.frame or Frame.of(pack.upstream.head(SAMPLE_ROWS).compute()) for pack in self._packs)
            self._head = next((head.slice(0, min(head.rows, SAMPLE_ROWS)) for head in heads if head.rows), None)
        return self._head and shortened(next(self._head.blocks(names)))


def open_table(tables: Sequence[Any], names: Sequence[str], where: tuple[Condition, ...]) -> Source:
    packs: list[TablePack] = []
    frames = []
    for table in tables:
        if hasattr(table, "to_delayed") and hasattr(table, "columns"):
            frames.append(Frame.of(table._meta))
            for partition in table.to_delayed():
                packs.append(TablePack(None, where, len(packs) * _TABLE_STRIDE, upstream=partition))
            continue
        frames.append(frame := Frame.of(table))
        start = len(packs) * _TABLE_STRIDE
        count = 1 << (max(frame.rows - 1, 0) // _PACK_ROWS).bit_length()  # a power of two shares out evenly
        for first, last in pairwise(frame.rows * part // count for part in range(count + 1)):
            size = 8 * (last - first) * max(len(names), 1)
            packs.append(TablePack(frame.slice(first, last), where, start + first, size))
    return TableSource(packs, frames[0], names)
