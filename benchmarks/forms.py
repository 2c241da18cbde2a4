"""The file formats in which data sets are written. Each writer has its default settings unless one is named."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq


@dataclass(frozen=True)
class Form:
    name: str
    suffix: str
    write: Callable[[pa.Table, Path], object]


def _parquet(name: str, **settings: Any) -> Form:
    # Without the Arrow schema, text is plain strings to every reader, as in files from Spark or a warehouse.
    return Form(name, ".parquet", lambda table, path: pq.write_table(table, path, store_schema=False, **settings))


def _write_csv(table: pa.Table, path: Path) -> None:
    with pa.output_stream(path) as stream:  # compressed if the suffix says so
        pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))


def _write_json_lines(table: pa.Table, path: Path) -> None:
    import polars

    polars.DataFrame(table).write_ndjson(path)


def _write_arrow(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=1 << 16)


PARQUET = _parquet("parquet")
ZSTD = _parquet("zstd", compression="zstd")
ONE_GROUP = _parquet("onegroup", row_group_size=1 << 26)
TINY_GROUPS = _parquet("tinygroups", row_group_size=1000)
CSV = Form("csv", ".csv", _write_csv)
GZIP = Form("gzip", ".csv.gz", _write_csv)
JSON_LINES = Form("jsonl", ".jsonl", _write_json_lines)
ARROW = Form("arrow", ".arrow", _write_arrow)
