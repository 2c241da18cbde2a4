"""The winner's out-of-fold predictions as a table that `evaluate` reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from daskeval.arrow_tables import concat_tables
from daskeval.batches import Batch, Column, Kind
from daskeval.crossval.data.dataset import Dataset, read_table
from daskeval.crossval.data.splits import SplitInfo
from daskeval.crossval.data.training import read_batches
from daskeval.crossval.fits import OutOfFold
from daskeval.crossval.scoring import Scoring, score_of_class
from daskeval.errors import InputError
from daskeval.execution import Executor
from daskeval.record import Record
from daskeval.sources import Partition

_ReadColumns = Callable[[Sequence[str]], Iterable[Batch]]


class PassthroughColumns(Record):
    """The columns that were not features, read again in step with the predictions."""

    schema: pa.Schema
    read: Callable[[], Iterable[Batch]]
    notes: list[str]

    @classmethod
    def of(cls, partitions: Sequence[Partition], dataset: Dataset, executor: Executor) -> "PassthroughColumns":
        """Read them once before any fit, so that one that differs between files cannot spoil a finished search."""

        def read(names: Sequence[str]) -> Iterable[Batch]:
            columns = [Column(name, Kind.RAW) for name in names]
            if dataset.partitions:
                return chain.from_iterable(read_batches(partition, columns) for partition in dataset.partitions)
            return list(chain.from_iterable(read_table(partitions, columns, executor)))

        schema, notes = _readable_schema(read, dataset.roles.passthrough)
        if dataset.partitions or not schema.names:
            return cls(schema, lambda: read(schema.names), notes)
        batches = read(schema.names)  # a table may have changed by the time that they are wanted
        return cls(schema, lambda: batches, notes)

    def beside(self, chunks: Iterable[OutOfFold]) -> Iterator[tuple[OutOfFold, pa.Table]]:
        """Pair each chunk of predictions with the same rows of these columns."""
        window = self.schema.empty_table()  # the rows that have been read, and may still be needed
        if not self.schema.names:
            yield from ((chunk, window) for chunk in chunks)
            return
        batches = iter(self.read())
        window_start = 0
        for chunk in chunks:
            if not len(chunk.row):
                continue
            last_row = chunk.row[-1]
            tables = [window]
            window_end = window_start + len(window)
            while window_end <= last_row:
                tables.append(_as_table(next(batches)).cast(self.schema, safe=False))
                window_end += len(tables[-1])
            window = pa.concat_tables(tables)
            yield chunk, window.take(chunk.row - window_start)
            window = window.slice(last_row - window_start)
            window_start = last_row


def _readable_schema(read: _ReadColumns, names: Sequence[str]) -> tuple[pa.Schema, list[str]]:
    """Return the schema of those columns that all files agree on, and a note on each of the others."""
    try:
        return _common_schema(read, names), []
    except InputError:
        fields = []
        notes = []
        for name in names:
            try:
                fields.append(_common_schema(read, [name]).field(0))
            except InputError as error:
                notes.append(f"The predictions lack the column {name!r}. {error}")
        return pa.schema(fields), notes


def _common_schema(read: _ReadColumns, names: Sequence[str]) -> pa.Schema:
    schemas = dict.fromkeys(_as_table(batch).schema for batch in read(names)) if names else {}
    return concat_tables([schema.empty_table() for schema in schemas]).schema if schemas else pa.schema([])


def _as_table(batch: Batch) -> pa.Table:
    return pa.table({column.name: _decoded(values) for column, values in batch.columns.items()})


def _decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def prediction_tables(
    chunks: Callable[[], Iterable[OutOfFold]],
    passthrough: PassthroughColumns,
    info: SplitInfo,
    labels: Sequence[str],
    scoring: Scoring,
) -> Iterator[pa.Table]:
    """Yield predictions.parquet, a chunk at a time."""
    for chunk, others in passthrough.beside(chunks()):
        truth = chunk.label
        predicted = chunk.prediction
        if info.class_values is not None:
            truth = info.class_values[truth]
            predicted = info.class_values[predicted]
        if truth.ndim == 1:
            label_columns = {labels[0]: truth}
            model_columns = {"prediction": predicted} | _score_columns(chunk.score, info.classes, scoring)
        else:
            names = labels if len(labels) > 1 else [f"{labels[0]}_{name}" for name in info.classes or ()]
            label_columns = dict(zip(names, truth.T, strict=True))
            model_columns = {f"prediction_{name}": values for name, values in zip(names, predicted.T, strict=True)}
            model_columns |= _score_columns(chunk.score, list(names), scoring)

        columns = {"row": chunk.row, "fold": chunk.fold, "repeat": chunk.repeat}
        for name, values in label_columns.items():
            columns[_free_name(name, {*columns, *model_columns})] = values
        columns |= model_columns
        for name in others.column_names:
            columns[_free_name(name, set(columns))] = others[name]
        yield pa.table(columns)


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"input_{name}"
    return name


def _score_columns(score: np.ndarray | None, classes: list[str] | None, scoring: Scoring) -> dict[str, np.ndarray]:
    if score is None or classes is None:
        return {}
    if scoring.positive is not None:
        return {"score": score_of_class(score, scoring.positive_position)}
    return {f"score_{name}": score_of_class(score, position) for position, name in enumerate(classes)}
