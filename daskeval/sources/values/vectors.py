"""Columns that hold a score for each class: lists, Spark vectors, and lists written as text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, is_text, plain, present, read_only, stored
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.numerals import with_nulls

SPARK_FIELDS = ("type", "size", "indices", "values")
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_NUMPY_SCALAR = rf"np\.(?:(?:u?int\d+|float\d+|str_)\(({QUOTED}|[^)]*)\)|(True|False)_)"
_SPARSE = 0  # Spark's mark of a vector that lists only its non-zero values


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS)


def is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and {field.name for field in kind} == set(SPARK_FIELDS)


def holds_vectors(array: pa.Array) -> bool:
    """Tell whether a column holds lists, Spark vectors, or text whose first value is in brackets."""
    array = plain(array)
    if is_text(array.type):
        first = next((cell for cell in array.to_pylist() if cell), "")
        return isinstance(first, str) and first.strip().startswith("[") and first.strip().endswith("]")
    return is_list(array.type) or is_spark_vector(array.type)


class VectorReader:
    """Reads one column's batches as matrices, all of one width."""

    def __init__(self) -> None:
        self._width: int | None = None

    def __call__(self, array: pa.Array, _notation: Notation | None = None) -> np.ndarray:
        array = plain(array)
        if is_text(array.type):
            array = split_lists(array)
        if array.null_count == len(array):
            return read_only(np.full((len(array), self._width or 1), np.nan))
        if is_spark_vector(array.type):
            return read_only(self._from_spark(array))
        if not is_list(array.type):
            raise BadValue(f"holds {array.type}, where other rows hold a list of scores. Write them all alike.")
        return read_only(self._from_lists(array))

    def _settle_width(self, lengths: np.ndarray) -> int:
        """Take the first list's length for the column's width, and refuse any other."""
        if self._width is None and len(lengths):
            self._width = int(lengths[0])
        odd = lengths[lengths != self._width]
        if len(odd):
            raise BadValue(f"holds lists of {self._width} and of {odd[0]} values. Each row needs one score per class.")
        return self._width or 1

    def _from_lists(self, array: pa.Array) -> np.ndarray:
        lengths, values = _unpack(array)
        given = lengths > 0  # some writers cannot tell a null list from an empty one
        width = self._settle_width(lengths[given])
        if given.all():
            return values.reshape(-1, width)
        matrix = np.full((len(array), width), np.nan, values.dtype)
        matrix[given] = values.reshape(-1, width)
        return matrix

    def _from_spark(self, array: pa.Array) -> np.ndarray:
        fields = dict(zip((field.name for field in array.type), array.flatten(), strict=True))
        sparse = to_numbers(fields["type"]) == _SPARSE
        if not sparse.any():
            return self._from_lists(fields["values"])
        given = present(array)
        lengths, values = _unpack(fields["values"])
        counts, indices = _unpack(fields["indices"])
        sizes = np.where(sparse, np.nan_to_num(to_numbers(fields["size"])), lengths)
        width = self._settle_width(sizes[given])
        are_in_range = (indices >= 0) & (indices < width)
        if (counts != np.where(sparse, lengths, 0)).any() or not are_in_range.all():
            raise BadValue("holds a sparse vector whose indices do not fit its size or its values. Write it again.")
        rows = np.repeat(np.arange(len(array)), lengths)
        positions = np.arange(len(values)) - (np.cumsum(lengths) - lengths)[rows]
        positions[sparse[rows]] = indices
        matrix = np.zeros((len(array), width), values.dtype)
        matrix[rows, positions] = values
        matrix[~given] = np.nan
        return matrix


def _unpack(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the same as `list_items`, with the items as numbers."""
    lengths, items = list_items(array)
    return lengths, to_numbers(items)


def list_items(array: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return each list's length (0 for a null), and all their items end to end."""
    if array.null_count == len(array):
        return np.zeros(len(array), np.int64), pa.nulls(0)
    if isinstance(array.type, pa.FixedSizeListType):
        lengths = np.full(len(array), array.type.list_size)
        values = array.values.slice(array.offset * array.type.list_size, len(array) * array.type.list_size)
    elif isinstance(array.type, pa.ListType | pa.LargeListType):
        offsets = stored(array.offsets)
        lengths = np.diff(offsets)
        values = array.values[int(offsets[0]) : int(offsets[-1])]
    else:
        lengths = stored(array.sizes)
        values = array.flatten()
    return filled(lengths, array, 0), array.flatten() if array.null_count else values


def split_lists(cells: pa.Array) -> pa.Array:
    """Split `[0.1, 0.9]` and `[0.1 0.9]`, as pandas writes lists and arrays into text."""
    cells = with_nulls(without_numpy_types(cells.cast(pa.string())))
    inner = pc.ascii_trim(pc.replace_substring(cells, ",", " "), "[](){} \t\r\n")
    lists = pc.ascii_split_whitespace(inner)
    is_filled = pc.binary_length(inner).cast(pa.bool_())
    return pc.if_else(is_filled, lists, pc.list_slice(lists, 0, 0)) if is_filled.false_count else lists


def without_numpy_types(cells: pa.Array) -> pa.Array:
    """Turn `[np.int64(1)]`, as Python writes a list that was made from an array, into `[1]`."""
    has_types = pc.match_substring_regex(cells, r"^.np\.").true_count > 0
    return pc.replace_substring_regex(cells, _NUMPY_SCALAR, r"\1\2") if has_types else cells
