"""Reads a whole source into plain lists."""

import pickle

import numpy as np
import pytest

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.options.reading import ReadSpec
from daskeval.sources import check_marks, open_source
from daskeval.tallies import Tally


def batches(source, columns, coalesce=False, **options):
    opened = open_source(source, ReadSpec.of(options), names=[column.name for column in columns])
    tally = Tally()
    for partition in opened.partitions():
        yield from (partition if partition.upstream is not None else pickle.loads(pickle.dumps(partition))).read(
            columns, coalesce, tally
        )
    check_marks(tally)


def read(source, where=(), encoding="utf-8", quoting=None, columns=None, coalesce=False, column=(), names=(), **kinds):
    """read(path, y="category") gives {"y": [...]}, with None for NaN."""
    wanted = [Column(name, Kind(kind)) for name, kind in (columns or kinds).items()]
    found = {column.name: [] for column in wanted}
    options = {"where": where, "column": column, "encoding": encoding, "quoting": quoting, "names": names}
    for batch in batches(source, wanted, coalesce, **options):
        for column, values in batch.columns.items():
            listed = _listed(column.kind, values)
            assert len(listed) == batch.rows > 0
            found[column.name] += listed
    return found


def _listed(kind, values):
    if kind is Kind.CATEGORY:
        assert values.codes.dtype == np.int32 and values.codes.flags.writeable
        return [values.values[code] for code in values.codes.tolist()]
    if kind is Kind.RAW:
        return values.to_pylist()
    assert values.flags.c_contiguous
    assert values.flags.writeable == (kind in (Kind.TIME, Kind.ID))
    return np.where(values == values, values.astype(object), None).tolist()


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return str(caught.value)


def write(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path
