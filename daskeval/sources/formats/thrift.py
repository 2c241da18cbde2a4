"""Thrift's compact protocol, in which Parquet writes its footer and page headers. A struct is {id: (type, value)}."""

from typing import Any

Struct = dict[int, tuple[int, Any]]

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)
LONG_LIST = 15


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) & 0x80:
        value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1


def _read(data: bytes, at: int, kind: int) -> tuple[Any, int]:
    if I16 <= kind <= I64:
        value, at = _read_varint(data, at)
        return (value >> 1) ^ -(value & 1), at
    if kind == STRUCT:
        return read_struct(data, at)
    if kind in (LIST, SET):
        inner, count, at = data[at] & 15, data[at] >> 4, at + 1
        if count == LONG_LIST:
            count, at = _read_varint(data, at)
        items = []
        for _ in range(count):
            item, at = _read(data, at, inner)
            items.append(item)
        return (inner, items), at
    if not TRUE <= kind < MAP:
        raise ValueError(f"Parquet has no Thrift type {kind}")
    size, at = _read_varint(data, at) if kind == BINARY else (8 if kind == DOUBLE else 1, at)
    return data[at : at + size], at + size


def read_struct(data: bytes, at: int = 0) -> tuple[Struct, int]:
    """The struct, and where it ends. IndexError if the data ends first."""
    struct: Struct = {}
    field = 0
    while byte := data[at]:
        kind = byte & 15
        field, at = (field + (byte >> 4), at + 1) if byte >> 4 else _read(data, at + 1, I16)
        value, at = (None, at) if kind in (TRUE, FALSE) else _read(data, at, kind)
        struct[field] = kind, value
    return struct, at + 1


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def _written(kind: int, value: Any) -> bytes:
    if I16 <= kind <= I64:
        return varint(value << 1 ^ value >> 63)
    if kind == STRUCT:
        return write_struct(value)
    if kind in (LIST, SET):
        inner, items = value
        return bytes([LONG_LIST << 4 | inner]) + varint(len(items)) + b"".join(_written(inner, each) for each in items)
    return varint(len(value)) + value if kind == BINARY else value or b""


def write_struct(struct: Struct) -> bytes:
    fields = (bytes([kind]) + _written(I16, field) + _written(kind, value) for field, (kind, value) in struct.items())
    return b"".join(fields) + b"\0"
