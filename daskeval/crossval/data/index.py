"""Finds the columns in which pandas stored a table's index. They name the rows, and are no features."""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daskeval import storage
from daskeval.sources import Source
from daskeval.sources.files import File
from daskeval.sources.names import matching

_SCHEMA_READERS = {
    b"PAR1": pq.read_schema,
    b"ARRO": lambda file: pa.ipc.open_file(file).schema,
    b"\xff\xff\xff\xff": lambda file: pa.ipc.open_stream(file).schema,
}


def index_columns(given: Any, source: Source) -> set[str]:
    schemas = [storage.retrying(partial(_stored_schema, location), location) for location in source.locations]
    schemas += [getattr(table, "schema", None) for table in (given if isinstance(given, list | tuple) else [given])]
    notes = [schema.pandas_metadata or {} for schema in schemas if isinstance(schema, pa.Schema)]
    names = [name for note in notes for name in note.get("index_columns", ()) if isinstance(name, str)]
    return {source.columns[index] for name in names for index in matching(name, source.columns)}


def _stored_schema(location: str) -> pa.Schema | None:
    with File(location, 0, 0).open() as file:
        read = _SCHEMA_READERS.get(file.read(4))
        file.seek(0)
        try:
            return read(file) if read else None
        except pa.ArrowInvalid:  # reading its rows will say what is wrong with it
            return None
