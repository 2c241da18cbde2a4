import io
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import orc

from daskeval import storage
from daskeval.batches import Column, Kind
from daskeval.sources import open_source
from tests.sources.reading import read, refusal, write


def encoded(columns, **options):
    file = io.BytesIO()
    orc.write_table(pa.table(columns), file, **options)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.orc", "a.snappy.orc", "000000_0"])
@pytest.mark.parametrize("compression", ["uncompressed", "zlib", "zstd", "snappy"])
def test_columns_are_read_as_those_of_a_table(tmp_path, name, compression):
    columns = {
        "s": [Decimal("0.70"), None],
        "m": [{"x": 1, "y": "a"}, None],
        "v": [[0.25, 0.75], [1.0, 0.0]],
        "d": [date(2027, 1, 31), None],
        "t": [datetime(2027, 1, 31, 9, 30), None],
    }
    path = write(tmp_path / name, encoded(columns, compression=compression))
    kinds = {"S": "number", "m.y": "category", "v": "vector", "d": "category", "t": "time"}
    assert read(path, columns=kinds) == read(pa.table(columns), columns=kinds)


def test_a_dot_in_a_name_a_folder_key_alone_and_a_part_with_no_rows(tmp_path):
    columns = {"p.1": [0.5, 0.25], "p": [{"2": 7}] * 2}
    write(tmp_path / "k=a" / "0.orc", encoded(pa.table(columns)[:0]))
    write(tmp_path / "k=a" / "1.orc", encoded(columns))
    assert read(tmp_path, columns={"p.1": "number", "p.2": "number"}) == {"p.1": [0.5, 0.25], "p.2": [7, 7]}
    assert read(tmp_path, k="category") == {"k": ["a", "a"]}


def test_a_header_that_starts_like_the_magic_is_text(tmp_path):
    assert read(write(tmp_path / "a", "ORCID\ts\nx\t1\n"), s="number") == {"s": [1]}


@pytest.mark.parametrize("store", ["tmp_path", "s3"])
def test_stripes_are_shared_out(request, cut_small, store):
    cut_small(partition=10_000)
    numbers = [float(number) for number in range(20_000)]
    location = f"{request.getfixturevalue(store)}/a.orc"
    storage.write_bytes(location, encoded({"s": numbers}, stripe_size=1 << 15))
    assert len(open_source(location, names=["s"]).partitions()) > 2
    assert read(location, s="number")["s"] == numbers


def test_a_cut_or_joined_file_is_refused_by_name(tmp_path):
    whole = encoded({"s": [0.5, 0.25]})
    for size in range(0, len(whole), 7):
        assert "a.orc" in refusal(write(tmp_path / "a.orc", whole[:size]), s="number")
    for last in (whole, encoded({"s": pa.array([], pa.float64())})):
        assert "a.orc holds several ORC files" in refusal(write(tmp_path / "a.orc", whole + last), s="number")


def test_an_object_is_fetched_in_few_requests(s3, proxy):
    columns = dict(zip("st", np.random.default_rng(0).random((2, 500_000)).tolist(), strict=True))
    storage.write_bytes(f"{s3}/a.orc", encoded(columns))
    (partition,) = open_source(f"{s3}/a.orc", names=["s", "t"]).partitions()
    wanted = [Column(name, Kind.NUMBER) for name in columns]
    proxy.requests.clear()
    found = list(partition.read(wanted))
    assert [np.concatenate([batch.columns[each] for batch in found]).tolist() for each in wanted] == [*columns.values()]
    assert len(proxy.requests) < 20  # Arrow asks for over 60 pieces
