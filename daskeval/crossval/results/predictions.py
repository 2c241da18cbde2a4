"""The winner's out-of-fold predictions as a table that `evaluate` reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from daskeval.batches import Batch, Column, Kind
from daskeval.crossval.data.dataset import Dataset, read_packs
from daskeval.crossval.data.rows import joined_tables, read_batches
from daskeval.crossval.data.splits import Census
from daskeval.crossval.outcomes import HeldOut
from daskeval.errors import InputError
from daskeval.execution import Executor
from daskeval.record import Record
from daskeval.sources import Source


class Kept(Record):
    """The columns that were not features, read again in step with the predictions."""

    schema: pa.Schema
    read: Callable[[], Iterable[Batch]]
    notes: list[str]

    @classmethod
    def of(cls, source: Source, dataset: Dataset, executor: Executor) -> "Kept":
        """Reads them once before any fit, so that one that differs between files cannot spoil a finished search."""

        def read(names: Sequence[str]) -> Iterable[Batch]:
            columns = [Column(name, Kind.RAW) for name in names]
            if source.files:
                return (batch for pack in dataset.packs for batch in read_batches(pack, columns))
            return [batch for pack in read_packs(source.partitions(), columns, executor) for batch in pack]

        def schema(names: Sequence[str]) -> pa.Schema:
            schemas = dict.fromkeys(_table(batch).schema for batch in read(names)) if names else {}
            return joined_tables([own.empty_table() for own in schemas]).schema if schemas else pa.schema([])

        notes = []
        try:
            found = schema(dataset.columns.kept)
        except InputError:
            found = pa.schema([])
            for name in dataset.columns.kept:
                try:
                    found = found.append(schema([name]).field(0))
                except InputError as error:
                    notes.append(f"The predictions lack the column {name!r}. {error}")
        if source.files or not found.names:
            return cls(found, lambda: read(found.names), notes)
        batches = read(found.names)  # a table may have changed by the time that they are wanted
        return cls(found, lambda: batches, notes)

    def beside(self, chunks: Iterable[HeldOut]) -> Iterator[tuple[HeldOut, pa.Table]]:
        batches = iter(self.read() if self.schema.names else ())
        window, first = self.schema.empty_table(), 0
        for chunk in chunks:
            if not self.schema.names:
                yield chunk, window
            elif len(chunk.row):
                tables, end = [window], first + len(window)
                while end <= chunk.row[-1]:
                    tables.append(_table(next(batches)).cast(self.schema, safe=False))
                    end += len(tables[-1])
                window = pa.concat_tables(tables)
                yield chunk, window.take(chunk.row - first)
                window, first = window.slice(chunk.row[-1] - first), chunk.row[-1]


def _table(batch: Batch) -> pa.Table:
    return pa.table({column.name: _array(values) for column, values in batch.columns.items()})


def _array(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def prediction_tables(
    chunks: Callable[[], Iterable[HeldOut]], kept: Kept, census: Census, labels: Sequence[str], positive: str | None
) -> Iterator[pa.Table]:
    for chunk, others in kept.beside(chunks()):
        truth, predicted = chunk.label, chunk.prediction
        if census.class_values is not None:
            truth, predicted = census.class_values[truth], census.class_values[predicted]
        places = {"row": chunk.row, "fold": chunk.fold, "repeat": chunk.repeat}
        if len(labels) == 1:
            given, answers = {labels[0]: truth}, {"prediction": predicted} | _scores(chunk, census, positive)
        else:
            given = dict(zip(labels, truth.T, strict=True))
            answers = {f"prediction_{name}": values for name, values in zip(labels, predicted.T, strict=True)}
        columns = dict(places)
        for group in (given, answers, {name: others[name] for name in others.column_names}):
            for name, values in group.items():
                while group is not answers and (name in columns or name in answers):
                    name = f"input_{name}"
                columns[name] = values
        yield pa.table(columns)


def _scores(chunk: HeldOut, census: Census, positive: str | None) -> dict[str, np.ndarray]:
    if chunk.score is None or census.classes is None:
        return {}
    score = np.column_stack([-chunk.score, chunk.score]) if chunk.score.ndim == 1 else chunk.score
    if positive is not None and len(census.classes) == 2:
        return {"score": score[:, census.classes.index(positive)]}
    return {f"score_{name}": score[:, index] for index, name in enumerate(census.classes)}
