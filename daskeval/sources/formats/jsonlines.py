"""JSON Lines. Arrow parses a chunk whose values have the expected types; any other chunk is first made regular."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from daskeval.errors import InputError
from daskeval.sources.batches import Block
from daskeval.sources.formats.lines import LINE, Chunk, Text, after_last_line, undecodable
from daskeval.sources.formats.request import Request
from daskeval.sources.names import FieldPath, absent_column, dotted, matching, nested_field
from daskeval.sources.values.spelling import spell_value

_FIRST_RECORDS = 16  # enough to show the keys and types of most files
_BARE_NAN = re.compile(rb'NaN(?:(?<=\w": NaN)|(?<=\w":NaN))')  # a quote after a letter ends a key, so this is no text
_SPARK_VECTOR = pa.struct(
    {"type": pa.int64(), "size": pa.int64(), "indices": pa.list_(pa.int64()), "values": pa.list_(pa.float64())}
)
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string(), list: pa.list_(pa.float64())}
_TWICE = object()

Record = dict[str, Any]


def columns(request: Request) -> list[str]:
    with Text(request) as text:
        text.check_is_text()
        return dotted(_paths(_records(request, text, Chunk(text.head_lines, text.begin, False))))


def blocks(request: Request) -> Iterator[Block]:
    with Text(request) as text:
        text.check_is_text()
        yield from _Table(request, text).blocks()


def _records(request: Request, text: Text, chunk: Chunk) -> Iterator[Record]:
    for number, match in enumerate(LINE.finditer(chunk.data)):
        if not (line := match[0].strip()):
            continue
        try:
            record = _decode(line.decode())
        except UnicodeError:
            raise undecodable(request) from None
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            what = "a JSON array" if line.startswith(b"[") else "not a whole JSON object"
            raise InputError(
                f"{text.at(chunk.offset, number)}: {line[:60].decode(errors='replace')!r} is {what}. JSON Lines has "
                "one object on each line; in pandas, to_json(orient='records', lines=True) writes it."
            )
        yield record


def _object(pairs: list[tuple[str, Any]]) -> Record:
    """Marks the keys that an object holds twice, where json would keep the last value."""
    record = dict(pairs)
    if len(record) < len(pairs):
        record.update((key, _TWICE) for key, count in Counter(key for key, _ in pairs).items() if count > 1)
    return record


_decode = json.JSONDecoder(object_pairs_hook=_object).decode


def _is_vector(value: Record) -> bool:
    return "type" in value and "values" in value and value.keys() <= set(_SPARK_VECTOR.names)


def _paths(records: Iterator[Record] | list[Record]) -> list[FieldPath]:
    found: dict[FieldPath, None] = {}

    def visit(record: Record, parent: FieldPath) -> None:
        for key, value in record.items():
            if isinstance(value, dict) and not _is_vector(value):
                visit(value, (*parent, key))
            else:
                found[(*parent, key)] = None

    for record in records:
        visit(record, ())
    parents = {path[:depth] for path in found for depth in range(1, len(path))}
    return [path for path in found if path not in parents]


def _pick(record: Any, path: FieldPath) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _common_type(values: list[Any]) -> pa.DataType:
    """The type that holds all these values. Text holds any."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {dict} and all(value is None or _is_vector(value) for value in values):
        return _SPARK_VECTOR
    if kinds <= {int, float}:
        is_exact = all(abs(value) < (2**53 if float in kinds else 2**63) for value in values if type(value) is int)
        if not is_exact or any(value in (math.inf, -math.inf) for value in values):
            return pa.string()
        return pa.int64() if kinds == {int} else pa.float64()
    return _TYPES.get(kinds.pop(), pa.string()) if len(kinds) == 1 else pa.string()


def _regular(value: Any, kind: pa.DataType) -> Any:
    """The value as standard JSON of this type."""
    if isinstance(value, list | dict):
        if kind == pa.string():
            return json.dumps(value, default=str)
        if isinstance(value, dict):
            return value
        return [None if isinstance(each, float) and not math.isfinite(each) else each for each in value]
    return spell_value(value) if kind == pa.string() else None if value != value else value


def _fields(types: Mapping[FieldPath, pa.DataType]) -> list[pa.Field]:
    fields = []
    for name in dict.fromkeys(path[0] for path in types):
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == name}
        fields.append(pa.field(name, inner[()] if () in inner else pa.struct(_fields(inner))))
    return fields


def _parse(data: bytes, types: Mapping[FieldPath, pa.DataType]) -> tuple[int, dict[FieldPath, pa.Array]]:
    table = arrow_json.read_json(
        pa.BufferReader(data),
        arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        arrow_json.ParseOptions(explicit_schema=pa.schema(_fields(types)), unexpected_field_behavior="ignore"),
    )
    whole = {name: column.chunk(0) for name, column in zip(table.column_names, table.combine_chunks(), strict=True)}
    return len(table), {path: nested_field(whole[path[0]], path[1:]) for path in types}


class _Table:
    def __init__(self, request: Request, text: Text) -> None:
        self._request, self._text = request, text
        head = _records(request, text, Chunk(text.head_lines, text.begin, False))
        records = list(islice(head, _FIRST_RECORDS))
        if not all(matching(name, dotted(_paths(records))) or request.is_key(name) for name in request.kinds):
            records += head
        stored = _paths(records)
        self._columns = dotted(stored)
        # Spark leaves out the keys of nulls, so a key may first appear much later.
        self._unseen = {n for n in request.kinds if not matching(n, self._columns) and not request.is_key(n)}
        stored += [tuple(name.split(".")) for name in self._unseen]
        self._paths = {name: stored[index] for name, index in request.locate(dotted(stored)).items()}
        wanted = list(self._paths.values()) or stored[:1] or [("",)]
        self._types = {path: _common_type([_pick(record, path) for record in records]) for path in wanted}
        self._has_nan = False

    def blocks(self) -> Iterator[Block]:
        rows = 0
        for chunk in self._text.chunks(lambda data, _: after_last_line(data)):
            if chunk.data and not chunk.data.isspace():
                rows, arrays = self._read(chunk)
                self._unseen = {name for name in self._unseen if not self._is_in(chunk, name)}
                if chunk.is_last:
                    self._refuse_unseen()
                yield Block(rows, {name: arrays[path] for name, path in self._paths.items()}, chunk.offset)
        if rows:
            self._refuse_unseen()

    def _is_in(self, chunk: Chunk, name: str) -> bool:
        key = self._paths[name][-1]
        return any(json.dumps(key, ensure_ascii=escaped).encode() in chunk.data for escaped in (False, True))

    def _refuse_unseen(self) -> None:
        if self._unseen and self._request.part == 0:
            raise absent_column(self._request.origin, min(self._unseen), self._columns)

    def _read(self, chunk: Chunk) -> tuple[int, dict[FieldPath, pa.Array]]:
        try:
            return _parse(_BARE_NAN.sub(b"null", chunk.data) if self._has_nan else chunk.data, self._types)
        except pa.ArrowInvalid:
            if self._has_nan or not _BARE_NAN.search(chunk.data):
                return self._read_irregular(chunk)
        self._has_nan = True
        return self._read(chunk)

    def _read_irregular(self, chunk: Chunk) -> tuple[int, dict[FieldPath, pa.Array]]:
        records = list(_records(self._request, self._text, chunk))
        regular = {}
        for index, path in enumerate(self._types):
            values = [_pick(record, path) for record in records]
            if _TWICE in values:
                raise InputError(f"{self._request.origin} has key {'.'.join(path)!r} twice in one object. Remove one.")
            kind = self._types[path] = _common_type(values)
            regular[str(index)] = [_regular(value, kind) for value in values]
        lines = (json.dumps(dict(zip(regular, row, strict=True))) for row in zip(*regular.values(), strict=True))
        try:
            types: dict[FieldPath, pa.DataType] = {
                (key,): kind for key, kind in zip(regular, self._types.values(), strict=True)
            }
            rows, arrays = _parse("\n".join(lines).encode(), types)
        except pa.ArrowInvalid:
            names = ", ".join(repr(name) for name, path in self._paths.items() if self._types[path].num_fields)
            problem = f"a list in {names} holds something other than numbers" if names else "it holds broken text"
            raise InputError(f"{self._request.origin}: {problem}. Correct it.") from None
        return rows, dict(zip(self._types, arrays.values(), strict=True))
