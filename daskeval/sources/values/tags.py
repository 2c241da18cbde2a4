"""Columns that hold a list of tags in each row, as lists or as text."""

import ast
import json
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_LIST, TagLists
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, from_numpy, from_texts, is_text, plain, stored
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.numerals import with_nulls
from daskeval.sources.values.vectors import QUOTED, is_list, list_items, without_numpy_types
from daskeval.spelling import BRACKETED, NULL_SPELLINGS, spell_cell

_ITEM = rf"""(?:{QUOTED}|[^,"'\[{{(\s][^,]*)"""
_ITEMS = rf"(?:{_ITEM}\s*,\s*)*{_ITEM}?"
# NumPy parts items by spaces alone, so those part only quoted items and numbers: `science fiction` is one tag.
_SPACED_ITEM = rf"(?:{QUOTED}|[-+]?\d[\d.]*(?:[eE][-+]?\d+)?|(?i:true|false|nan|none)|\.\.\.)"
_SPACED_ITEMS = rf"{_SPACED_ITEM}(?:\s+{_SPACED_ITEM})+"
_END = "\x1f"  # marks the end of an item; lists are written with it escaped
_AS_LIST = """Write each row as a list, such as ["cat", "dog"], or [] for none."""


class TagReader:
    """Reads one column's batches, with codes into one list of tags."""

    def __init__(self) -> None:
        self._read_items = CategoryReader()

    def __call__(self, array: pa.Array, _notation: Notation | None = None) -> TagLists:
        array = plain(array)
        if array.null_count == len(array):
            array = pa.nulls(len(array), pa.list_(pa.string()))
        elif is_text(array.type):
            array = split_tags(array)
        elif not is_list(array.type):
            raise BadValue(f"holds {array.type}, where a list of tags is needed. {_AS_LIST}")
        sizes, items = list_items(array)
        return TagLists(filled(sizes, array, NO_LIST), self._read_items(items))


def split_tags(cells: pa.Array) -> pa.Array:
    """Parse lists as Python, NumPy, JSON and databases write them. Python sees each distinct item once."""
    cells = with_nulls(without_numpy_types(pc.ascii_trim_whitespace(cells.cast(pa.string()))))
    _check_all(cells, cells, BRACKETED, "no list")
    inner = pc.ascii_trim_whitespace(pc.utf8_slice_codeunits(pc.ascii_ltrim(cells, "set"), 1, -1))
    is_spaced = pc.match_substring_regex(inner, f"^{_SPACED_ITEMS}$")
    if is_spaced.true_count:
        inner = pc.if_else(is_spaced, pc.replace_substring_regex(inner, _SPACED_ITEM, r"\0,"), inner)
    _check_all(inner, cells, f"^{_ITEMS}$", "no plain list of tags")

    sizes, pieces = list_items(pc.split_pattern(pc.replace_substring_regex(inner, _ITEM, rf"\0{_END}"), _END))
    distinct = pieces.dictionary_encode()
    written = [piece.lstrip(", \t\r\n") for piece in distinct.dictionary.to_pylist()]
    codes = stored(distinct.indices)
    is_item = np.array(list(map(bool, written)), bool)[codes]  # what follows a list's last item is not
    tags = from_texts(list(map(_tag, written))).take(from_numpy(codes[is_item]))
    offsets = np.append(0, np.cumsum((sizes - 1).clip(0))).astype(np.int32)
    return pa.ListArray.from_arrays(from_numpy(offsets), tags, mask=cells.is_null())


def _check_all(texts: pa.Array, cells: pa.Array, pattern: str, otherwise: str) -> None:
    misfits = cells.filter(pc.invert(pc.match_substring_regex(texts, pattern)))
    if len(misfits):
        cell = misfits[0].as_py()
        raise BadValue(f"holds {cell[:60]!r}, which is {otherwise}. {_AS_LIST}", cell)


def _tag(item: str) -> str | None:
    if item.strip() == "...":
        raise BadValue("holds a list that NumPy cut short with '...'. Write it from a list, not an array.")
    if not item.startswith(("'", '"')):
        return None if item.strip() in NULL_SPELLINGS else spell_cell(item, ".")
    if "\\" not in item:
        return item[1:-1]
    with suppress(ValueError):
        return str(json.loads(item, strict=False))
    try:
        return str(ast.literal_eval(item))
    except (SyntaxError, ValueError):
        raise BadValue(f"holds the tag {item[:60]}, whose escapes are neither JSON's nor Python's. Mend it.") from None
