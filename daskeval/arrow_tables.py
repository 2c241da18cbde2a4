"""Arrow tables of the user's own columns, whose types may differ from file to file."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.errors import InputError


def take(array: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return the values in these rows. Arrow cannot take them from runs or views, in which Polars keeps its text."""
    if pa.types.is_run_end_encoded(array.type):
        array = pc.run_end_decode(array)
    return array.cast(_without_views(array.type)).take(rows)


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    return {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}.get(kind.id, kind)


def decoded(array: pa.Array) -> pa.Array:
    """Return the same values without a dictionary, which a few rows would have to carry whole."""
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def packed(table: pa.Table) -> np.ndarray:
    """Return a table as an array of bytes, which a state can hold."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def unpacked(data: np.ndarray) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_all()


def concat_tables(tables: list[pa.Table]) -> pa.Table:
    """Join tables of the same columns, whose types may differ as far as they mean the same."""
    joined = {}
    for name in tables[0].column_names:
        parts = [table.select([name]) for table in tables]
        if len({part.schema for part in parts}) > 1:
            parts = [part.cast(pa.schema({name: _promotable(part.schema.types[0])})) for part in parts]
        try:
            joined[name] = pa.concat_tables(parts, promote_options="permissive")[name]
        except pa.ArrowException:
            kinds = " and ".join(sorted({str(part.schema.types[0]) for part in parts}))
            raise InputError(f"The column {name!r} is {kinds} in different files. Give it one type.") from None
    return pa.table(joined)


def _promotable(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return pa.int8() if pa.types.is_boolean(kind) else kind
