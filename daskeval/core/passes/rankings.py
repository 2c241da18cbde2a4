"""A shuffle that serves several rankings, so that the rows are read once for all models and slicings."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from daskeval.batches import Batch
from daskeval.chunks import Chunk
from daskeval.core.passes.base import LaterPass, ShufflePass, concatenated
from daskeval.core.passes.shuffling import AddressedRows, to_chunks
from daskeval.core.state import RankingKey
from daskeval.core.summary import PassOutput

_WEIGHT_BYTES = 8


class RankingsPass(LaterPass, ShufflePass, kw_only=True):
    """Each ranking has a run of shards, and each shard a run of its parts, which are segments or ranges of scores."""

    cuts: Mapping[RankingKey, np.ndarray]  # a ranking's s-th shard has its parts from cuts[s] to cuts[s + 1]

    @abstractmethod
    def addressed(self, batches: Iterable[Batch]) -> Iterator[AddressedRows]: ...

    def split(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        return to_chunks(map(self._with_weights, self.addressed(batches)), self.shards)

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        return concatenated(parts)

    @property
    def shards(self) -> int:
        return len(self.contents)

    @cached_property
    def contents(self) -> list[tuple[RankingKey, slice]]:
        """Each shard's ranking, and its parts of that."""
        return [(key, slice(*ends)) for key, cuts in self.cuts.items() for ends in pairwise(cuts.tolist())]

    @cached_property
    def runs(self) -> dict[RankingKey, slice]:
        """Each ranking's shards."""
        firsts = accumulate((len(cuts) - 1 for cuts in self.cuts.values()), initial=0)
        return {key: slice(*ends) for key, ends in zip(self.cuts, pairwise(firsts), strict=True)}

    def shard_of_part(self, key: RankingKey) -> np.ndarray:
        run = self.runs[key]
        return np.repeat(np.arange(run.start, run.stop, dtype=np.int32), np.diff(self.cuts[key]))

    @cached_property
    def weight_bytes(self) -> int:
        """Of each entry. Rankings share their chunks, so if one has weights, all must."""
        return _WEIGHT_BYTES if any(key.is_weighted(self.plan) for key in self.cuts) else 0

    def _with_weights(self, rows: AddressedRows) -> AddressedRows:
        if self.weight_bytes and "weight" not in rows.columns:
            return rows._replace(columns=rows.columns | {"weight": np.ones(len(rows.shard))})
        return rows
