"""Columns that hold a list of tags in each row, as lists or as text."""

import ast
import json
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from daskeval.batches import NO_LIST, TagLists
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import filled, from_numpy, from_texts, is_text, plain
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.numerals import with_nulls
from daskeval.sources.values.vectors import QUOTED, is_list, list_items, without_numpy_types
from daskeval.spelling import NULL_SPELLINGS, is_bracketed, spell_cell

_NUMBER = r"(?:[-+]?\d[\d.]*(?:[eE][-+]?\d+)?|(?i:true|false|nan))"
# NumPy parts items by spaces alone, so those part only quoted items and numbers: `science fiction` is one tag.
_SPACED = re.compile(rf"(?:{QUOTED}|{_NUMBER}|None)(?:\s+(?:{QUOTED}|{_NUMBER}|None))+")
_SPACED_ITEM = re.compile(rf"{QUOTED}|\S+")
_ITEM = re.compile(rf"""\s*({QUOTED}|[^,"'\[{{(\s][^,]*)\s*(?:,|$)""")
_CUT_SHORT = re.compile(r"(^|[\s,])\.\.\.([\s,]|$)")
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
    """Parse lists as Python, NumPy, JSON and databases write them. Each distinct cell and item is looked at once."""
    distinct = with_nulls(without_numpy_types(cells.cast(pa.string()))).dictionary_encode()
    lists = [_written_items(cell) for cell in distinct.dictionary.to_pylist()]
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    code_of: dict[str, int] = {}
    codes = np.array([code_of.setdefault(item, len(code_of)) for items in lists for item in items], np.int32)
    tags = from_texts([_tag(item) for item in code_of]).take(from_numpy(codes))
    return pa.ListArray.from_arrays(from_numpy(offsets), tags).take(distinct.indices)


def _written_items(cell: str) -> list[str]:
    """Split a list into its items, which keep their quotes."""
    written = cell.strip()
    if not is_bracketed(written):
        raise BadValue(f"holds {cell[:60]!r}, which is no list. {_AS_LIST}", cell)
    inner = written.removeprefix("set")[1:-1].strip()
    if "..." in inner and _CUT_SHORT.search(re.sub(QUOTED, "", inner)):
        raise BadValue("holds a list that NumPy cut short with '...'. Write it from a list, not an array.", cell)
    if _SPACED.fullmatch(inner):
        return _SPACED_ITEM.findall(inner)
    items = []
    end = 0
    while end < len(inner):
        match = _ITEM.match(inner, end)
        if match is None:
            raise BadValue(f"holds {cell[:60]!r}, which is no plain list of tags. {_AS_LIST}", cell)
        items.append(match[1])
        end = match.end()
    return items


def _tag(item: str) -> str | None:
    if not item.startswith(("'", '"')):
        return None if item.strip() in NULL_SPELLINGS else spell_cell(item, ".")
    with suppress(ValueError):
        return str(json.loads(item, strict=False))
    try:
        return str(ast.literal_eval(item))
    except (SyntaxError, ValueError):
        raise BadValue(f"holds the tag {item[:60]}, whose escapes are neither JSON's nor Python's. Mend it.") from None
