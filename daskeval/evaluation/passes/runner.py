"""The passes of a run over its packs, each of which takes what it can from the cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

from daskeval.evaluation.passes.cache import Cache, digest
from daskeval.evaluation.passes.summary import Summary
from daskeval.execution import Chunk, Executor, Shard
from daskeval.sources import Partition

Merge = Callable[[Sequence[Summary]], Summary]
_MOST_PACKS_BY_FOLDER = 16_384  # past this, the executor gives neighbouring packs to one task


class _Part(NamedTuple):
    summary: Summary
    span: range  # of packs
    read: tuple[int, ...]  # those that did not come from the cache

    @property
    def rows(self) -> int:
        return self.summary.rows


@dataclass(eq=False)
class _Item:
    span: range
    pack: Partition | None  # None for a whole folder that the cache has
    key: str | None
    upstream: Any = None

    def resolved(self, partition: Any) -> "_Item":
        assert self.pack is not None
        return _Item(self.span, self.pack.resolved(partition), self.key)


class _FolderLost(Exception):
    """A folder's entry was listed, but is damaged or gone."""


class Passes:
    def __init__(self, executor: Executor, packs: Sequence[Partition], cache: str | None) -> None:
        self._executor, self._packs = executor, packs
        self._cache = Cache(cache) if cache and all(pack.key for pack in packs) else None
        self._used: set[str] = set()
        self._read: set[int] = set()
        self.count = 0

    @property
    def files_read(self) -> int:
        return len({file for at in self._read for file in self._packs[at].files})

    def gather(
        self, task: Callable[[Partition], Summary], merge: Merge, about: Sequence[object], title: str
    ) -> Summary:
        """Merge every pack's summary. `about` is all that a summary depends on, besides its pack.

        Packs merge folder by folder, so a window of days loads one entry for each day and still gets the same bits.
        """
        cache, stem = self._cache, self._cache and digest(*about)
        keys = [digest(stem, pack.key) if cache else None for pack in self._packs]
        folders = self._folders()
        whole = {span: digest(*keys[span.start : span.stop]) for span in folders if cache and len(span) > 1}
        self._used.update(filter(None, keys), whole.values())
        stored = cache.keys() if cache and whole else set()
        while True:
            runs = [
                [_Item(span, None, whole[span])]
                if whole.get(span) in stored
                else [self._item(at, keys[at]) for at in span]
                for span in folders
            ]
            try:
                part = self._executor.reduce(
                    partial(_summarise, task, cache),
                    [item for run in runs for item in run],
                    partial(_merge, merge, cache, whole),
                    title=title,
                    runs=list(map(len, runs)) if len(runs) < len(self._packs) else None,
                )
            except _FolderLost:
                stored = set()
            else:
                self._count_pass(part.read)
                return part.summary

    def shuffle(
        self,
        split: Callable[[Partition], Iterator[Chunk]],
        finish: Callable[[int, Shard], Summary],
        merge: Merge,
        about: Sequence[object],
        *,
        shards: int,
        nbytes: int,
        title: str,
    ) -> Summary:
        """A shard holds rows of every pack, so only the whole result can be kept."""
        key = digest(*about, *(pack.key for pack in self._packs)) if self._cache else ""
        self._used.add(key)
        if self._cache and (summary := self._cache.load(key)):
            return summary
        summary = self._executor.shuffle(split, self._packs, finish, merge, shards=shards, nbytes=nbytes, title=title)
        self._count_pass(range(len(self._packs)))
        if self._cache:
            self._cache.store(key, summary)
        return summary

    def close(self) -> None:
        if self._cache:
            self._cache.expire(self._used)

    def _count_pass(self, read: Sequence[int]) -> None:
        self.count += bool(read)
        self._read.update(read)

    def _item(self, at: int, key: str | None) -> _Item:
        return _Item(range(at, at + 1), self._packs[at], key, self._packs[at].upstream)

    def _folders(self) -> list[range]:
        if len(self._packs) > _MOST_PACKS_BY_FOLDER:
            return [range(at, at + 1) for at in range(len(self._packs))]
        sizes = (len(list(run)) for _, run in groupby(pack.folder for pack in self._packs))
        return [range(*span) for span in pairwise(accumulate(sizes, initial=0))]


def _summarise(task: Callable[[Partition], Summary], cache: Cache | None, item: _Item) -> _Part:
    if cache and item.key and (summary := cache.load(item.key)):
        return _Part(summary, item.span, ())
    if item.pack is None:
        raise _FolderLost
    summary = task(item.pack)
    if cache and item.key:
        cache.store(item.key, summary)
    return _Part(summary, item.span, tuple(item.span))


def _merge(merge: Merge, cache: Cache | None, whole: dict[range, str], parts: list[_Part]) -> _Part:
    span = range(parts[0].span.start, parts[-1].span.stop) if parts else range(0)
    summary = merge([part.summary for part in parts])
    if cache and span in whole:
        cache.store(whole[span], summary)
    return _Part(summary, span, tuple(at for part in parts for at in part.read))
