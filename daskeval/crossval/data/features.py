"""Builds X from batches, and takes rows and columns from X in any of the forms that scikit-learn accepts."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.arrow_tables import concat_tables
from daskeval.batches import Batch, Kind
from daskeval.crossval.data.columns import ColumnRoles
from daskeval.errors import InputError


def is_array(features: Any) -> bool:
    """Tell whether X is an ordinary NumPy array. In a worker process it is mapped from a file."""
    return type(features) in (np.ndarray, np.memmap)


def count_rows(values: Any) -> int:
    return values.shape[0] if hasattr(values, "shape") else len(values)


def take_rows(features: Any, rows: np.ndarray) -> Any:
    if is_array(features) and features.flags.c_contiguous:  # `take` would first copy any other array whole
        return np.asarray(features).take(rows, axis=0)
    if hasattr(features, "iloc") or isinstance(features, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return features.take(rows)
    if hasattr(features, "shape"):  # a sparse matrix, say, or Polars
        return features[rows]
    return [features[row] for row in rows]


def take_columns(features: Any, columns: np.ndarray) -> Any:
    if hasattr(features, "iloc"):
        return features.take(columns, axis=1)
    if isinstance(features, pa.Table | pa.RecordBatch):
        return features.select(columns.tolist())
    if hasattr(features, "shape"):
        return features[:, columns]
    return np.asarray(features)[:, columns]


def feature_arrays(batch: Batch, roles: ColumnRoles) -> list[np.ndarray]:
    """Return one array for each numeric feature."""
    arrays: list[np.ndarray] = []
    for column in roles.features:
        arrays.extend(np.atleast_2d(batch.columns[column].T))
    _check_width(len(arrays), batch, roles)
    return arrays


def feature_matrix(batches: list[Batch], masks: list[np.ndarray], roles: ColumnRoles) -> np.ndarray:
    """Join the rows that the masks keep into one array. Each batch is emptied once it is copied, to save memory."""
    dtypes = {batch.columns[column].dtype for batch in batches for column in roles.features}
    rows = sum(int(mask.sum()) for mask in masks)
    matrix = np.empty((rows, len(roles.feature_names)), np.result_type(np.float32, *dtypes))
    start = 0
    for batch, mask in zip(batches, masks, strict=True):
        block = np.stack(feature_arrays(batch, roles)).T
        if not mask.all():
            block = block[mask]
        matrix[start : start + len(block)] = block
        start += len(block)
        batch.columns.clear()
    return matrix


def feature_frame(batches: list[Batch], masks: list[np.ndarray], roles: ColumnRoles) -> Any:
    """Join the rows that the masks keep into one pandas DataFrame."""
    tables = [_feature_table(batch, roles).filter(mask) for batch, mask in zip(batches, masks, strict=True)]
    table = concat_tables(tables)
    for index, column in enumerate(table.columns):
        # pandas would hold these as objects, with None for a missing value.
        if column.null_count and (pa.types.is_boolean(column.type) or pa.types.is_null(column.type)):
            table = table.set_column(index, table.column_names[index], column.cast(pa.float64()))
    frame = table.to_pandas()
    for name in roles.categorical:
        frame[name] = _as_categories(table[name])
    return frame


def _as_categories(column: pa.ChunkedArray) -> Any:
    """Whole numbers are integers, which XGBoost needs, though they have nulls or come from a text file."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return column.to_pandas(integer_object_nulls=True).astype("category").array


def _feature_table(batch: Batch, roles: ColumnRoles) -> pa.Table:
    arrays: list[pa.Array] = []
    for column in roles.features:
        values = batch.columns[column]
        if column.kind is Kind.VECTOR:
            arrays.extend(map(pa.array, values.T))
        elif pa.types.is_decimal(values.type):
            arrays.append(values.cast(pa.float64()))
        else:
            arrays.append(values)
    _check_width(len(arrays), batch, roles)
    return pa.table(arrays, names=list(roles.feature_names))


def _check_width(width: int, batch: Batch, roles: ColumnRoles) -> None:
    if width != len(roles.feature_names):
        name = next(column.name for column in roles.features if column.kind is Kind.VECTOR)
        raise InputError(
            f"{batch.origin}: the lists in {name!r} differ in length from the first file's. Make them alike."
        )
