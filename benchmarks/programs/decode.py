"""Only decode, with pyarrow on every core: `python -m benchmarks.programs.decode FOLDER [COLUMN...]`."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

CORES = pa.cpu_count()


def is_repetitive_text(chunk: Any) -> bool:
    """Such a column is quickest read as a dictionary. Distinct ids are far slower that way."""
    return chunk.physical_type == "BYTE_ARRAY" and chunk.total_uncompressed_size < 16 * chunk.num_values


def parquet(path: str, columns: list[str] | None, share: int, shares: int) -> int:
    import pyarrow.parquet as pq

    with pa.OSFile(path) as source:
        metadata = pq.read_metadata(source)
        chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
        text = [chunk.path_in_schema for chunk in chunks if is_repetitive_text(chunk)]
        file = pq.ParquetFile(source, metadata=metadata, read_dictionary=text, pre_buffer=False, buffer_size=1 << 20)
        rows = 256 if any(column.max_repetition_level for column in metadata.schema) else 1 << 16  # lists are wide
        groups = range(share, file.num_row_groups, shares)
        batches = file.iter_batches(rows, groups, columns, use_threads=False) if groups else ()
        return sum(batch.num_rows for batch in batches)


def text_or_arrow(path: str, columns: list[str] | None, threads: bool) -> int:
    if path.endswith(".arrow"):
        file = pa.ipc.open_file(pa.OSFile(path))
        return sum(file.get_batch(index).num_rows for index in range(file.num_record_batches))
    if path.endswith(".jsonl"):
        from pyarrow import json

        return json.read_json(path, json.ReadOptions(use_threads=threads)).num_rows
    from pyarrow import csv

    return csv.read_csv(
        path, csv.ReadOptions(use_threads=threads), None, csv.ConvertOptions(include_columns=columns)
    ).num_rows


def main(folder: str, *names: str) -> None:
    paths, columns = [entry.path for entry in os.scandir(folder)], list(names) or None
    shares = CORES if len(paths) < CORES else 1
    with ThreadPoolExecutor(CORES) as pool:
        if paths[0].endswith(".parquet"):
            tasks = [pool.submit(parquet, path, columns, share, shares) for path in paths for share in range(shares)]
        else:
            tasks = [pool.submit(text_or_arrow, path, columns, shares > 1) for path in paths]
    print(sum(task.result() for task in tasks))


if __name__ == "__main__":
    main(*sys.argv[1:])
