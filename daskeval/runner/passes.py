"""Runs a pass over a source's partitions, taking what it can from the cache."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import Any

from daskeval.batches import Batch
from daskeval.chunks import Chunk
from daskeval.core import FirstPass, MapPass, Pass, PassOutput, ShufflePass, Summary
from daskeval.core.passes.queries import QueryPass
from daskeval.errors import InputError
from daskeval.execution import Executor, check_cancelled
from daskeval.joins import Joining, Judgements, checked_counts
from daskeval.record import Record
from daskeval.results import JoinCounts
from daskeval.runner.cache import OutputCache, digest
from daskeval.sources import Partition, check_marks
from daskeval.tallies import Tally, merge_tallies

_MAX_PARTITIONS_BY_FOLDER = 16_384  # past this, the executor gives neighbouring partitions to one task


@dataclass
class _MapInput:
    """The input of a map task: one partition, or a whole folder's if the cache has their merged output."""

    span: range  # of partitions
    cache_key: str | None
    partition: Partition | None = None
    upstream: Any = None  # what the executor must compute first, for a Dask DataFrame

    def resolved(self, computed: Any) -> "_MapInput":
        assert self.partition is not None
        return _MapInput(self.span, self.cache_key, self.partition.resolved(computed))


class _MapResult(Record):
    """The output of a span of partitions, and those among them that had to be read."""

    output: PassOutput
    tally: Tally
    span: range
    read: tuple[int, ...]

    @property
    def rows(self) -> int:
        """The executor counts these for the progress bar."""
        return self.output.rows

    def __sizeof__(self) -> int:
        return self.output.__sizeof__() + self.tally.__sizeof__()


class _FolderEntryLost(Exception):
    """A folder's cache entry was listed, but is damaged or gone."""


class PassRunner:
    """Runs one evaluation's passes, and keeps count of what they read."""

    def __init__(
        self,
        executor: Executor,
        partitions: Sequence[Partition],
        joining: Joining,
        cache_folder: str | None,
        likely_slices: Sequence[int],
    ) -> None:
        self._likely_slices = likely_slices  # in each slicing
        self._executor = executor
        self._partitions = partitions
        self._joining = joining  # has the same partitions, ready to be read
        self._partition_keys = [partition.key for partition in partitions] if cache_folder else []
        self.cache = OutputCache(cache_folder) if cache_folder and all(self._partition_keys) else None
        self.used_keys: set[str] = set()
        self._read: set[int] = set()
        self.passes = 0  # those that read anything
        self.tally = Tally()  # of the first pass, and of any joined tables
        self.join_counts: Sequence[JoinCounts] = ()

    @property
    def files_read(self) -> int:
        return len({file for index in self._read for file in self._partitions[index].files})

    def run(self, scan: Pass) -> PassOutput:
        """The pass's output over all partitions."""
        if isinstance(scan, MapPass):
            return self._map_and_merge(scan)
        assert isinstance(scan, ShufflePass)
        return self._shuffle(scan)

    def _keep_tally(self, of_rows: Tally) -> None:
        joins = self._joining.joins
        self.tally = merge_tallies([of_rows, self._tally_of_tables()]) if joins else of_rows
        self.join_counts = checked_counts(joins, self.tally)

    def _tally_of_tables(self) -> Tally:
        """What was counted in the joined tables. That is cached too, or every run would have to join them."""
        key = digest("joins", *self._partition_keys) if self.cache else ""
        self.used_keys.add(key)
        cached = self.cache.load(key, PassOutput) if self.cache else None
        of_tables = cached[1] if cached else self._joining.tally()
        if self.cache and not cached:
            self.cache.store(key, PassOutput(0, []), of_tables)
        check_marks(of_tables)
        return of_tables

    def _map_and_merge(self, scan: MapPass) -> PassOutput:
        """Partitions merge folder by folder, so a window of days loads one entry a day and still gets the same bits."""
        folders = self._folders()
        keys = self._cache_keys(scan, folders)
        self.used_keys.update(keys.values())
        stored = self.cache.keys() if self.cache else set()
        try:
            result = self._reduce(scan, folders, keys, stored)
        except _FolderEntryLost:
            result = self._reduce(scan, folders, keys, stored=set())
        self._count_pass(result.read)
        check_marks(result.tally)
        if isinstance(result.output, Summary) and not result.output.is_abandoned:
            self._keep_tally(result.tally)
        return result.output

    def _reduce(self, scan: MapPass, folders: list[range], keys: dict[range, str], stored: set[str]) -> _MapResult:
        inputs_by_folder = []
        for folder in folders:
            if keys.get(folder) in stored:
                inputs_by_folder.append([_MapInput(folder, keys[folder])])
            else:
                inputs_by_folder.append([self._input_at(index, keys) for index in folder])
        folder_keys = {folder: keys[folder] for folder in folders if len(folder) > 1 and folder in keys}
        return self._executor.reduce(
            partial(_map, scan, self.cache),
            [each for inputs in inputs_by_folder for each in inputs],
            partial(_merge, scan, self.cache, folder_keys),
            title=scan.title,
            runs=list(map(len, inputs_by_folder)) if len(folders) < len(self._partitions) else None,
            task_bytes=scan.task_bytes(self._likely_slices) if isinstance(scan, FirstPass) else None,
        )

    def _input_at(self, index: int, keys: dict[range, str]) -> _MapInput:
        span = range(index, index + 1)
        partition = self._joining.partitions[index]
        return _MapInput(span, keys.get(span), partition, partition.upstream)

    def _folders(self) -> list[range]:
        """The span of partitions that each folder has."""
        if len(self._partitions) > _MAX_PARTITIONS_BY_FOLDER:
            return [range(index, index + 1) for index in range(len(self._partitions))]
        sizes = [len(list(run)) for _, run in groupby(partition.folder for partition in self._partitions)]
        return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]

    def _cache_keys(self, scan: MapPass, folders: Sequence[range]) -> dict[range, str]:
        """The key of each partition's output and of each folder's, by its span. Without a cache there are none."""
        if self.cache is None:
            return {}
        stem = digest(*scan.definition)
        spans = [*(range(index, index + 1) for index in range(len(self._partitions))), *folders]
        return {span: digest(stem, *self._partition_keys[span.start : span.stop]) for span in dict.fromkeys(spans)}

    def _shuffle(self, scan: ShufflePass) -> PassOutput:
        """A shard holds rows of every partition, so only the whole output can be cached."""
        key = digest(*scan.definition, *self._partition_keys) if self.cache else ""
        self.used_keys.add(key)
        cached = self.cache.load(key, scan.output_type) if self.cache else None
        if cached is not None:
            return cached[0]
        output = self._executor.shuffle(
            partial(_split, scan),
            [*self._joining.partitions, *(self._joining.judgements() if isinstance(scan, QueryPass) else ())],
            scan.finish,
            scan.merge,
            shards=scan.shards,
            nbytes=scan.nbytes,
            title=scan.title,
        )
        self._count_pass(range(len(self._partitions)))
        if self.cache:
            self.cache.store(key, output, Tally())
        return output

    def _count_pass(self, read: Sequence[int]) -> None:
        if read:
            self.passes += 1
            self._read.update(read)


def expire_cache(runners: Sequence[PassRunner]) -> None:
    """Remove the old entries that none of an evaluation's runners has used."""
    cache = next(filter(None, (runner.cache for runner in runners)), None)
    if cache:
        cache.expire({key for runner in runners for key in runner.used_keys})


def _map(scan: MapPass, cache: OutputCache | None, task: _MapInput) -> _MapResult:
    cached = cache.load(task.cache_key, scan.output_type) if cache and task.cache_key else None
    if cached is not None:
        return _MapResult(*cached, task.span, read=())
    if task.partition is None:
        raise _FolderEntryLost
    tally = Tally()
    with _naming_the_file(scan, task.partition):
        output = scan.map(_batches(scan, task.partition, tally=tally))
    if cache and task.cache_key:
        cache.store(task.cache_key, output, tally)
    return _MapResult(output, tally, task.span, read=tuple(task.span))


def _merge(scan: Pass, cache: OutputCache | None, folder_keys: dict[range, str], parts: list[_MapResult]) -> _MapResult:
    span = range(parts[0].span.start, parts[-1].span.stop) if parts else range(0)
    output = scan.merge([part.output for part in parts])
    tally = merge_tallies(part.tally for part in parts)
    if cache and span in folder_keys:
        cache.store(folder_keys[span], output, tally)
    return _MapResult(output, tally, span, read=tuple(index for part in parts for index in part.read))


def _split(scan: ShufflePass, partition: Partition | Judgements) -> Iterator[Chunk]:
    if isinstance(partition, Judgements):
        assert isinstance(scan, QueryPass)
        yield from scan.split_judgements(partition.read(scan.query_column, scan.label_column))
        return
    with _naming_the_file(scan, partition):
        yield from scan.split(_batches(scan, partition))


def _batches(scan: Pass, partition: Partition, coalesce: bool = True, tally: Tally | None = None) -> Iterator[Batch]:
    for batch in partition.read(scan.columns, coalesce=coalesce, tally=tally):
        check_cancelled()
        yield batch


@contextmanager
def _naming_the_file(scan: Pass, partition: Partition) -> Iterator[None]:
    """Small files share their batches. So if a batch is refused, they are read again one by one to find the culprit."""
    try:
        yield
    except InputError:
        deque(scan.row_reader().read(_batches(scan, partition, coalesce=False)), maxlen=0)
        raise
