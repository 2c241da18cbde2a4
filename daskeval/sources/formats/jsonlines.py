"""JSON Lines: one object on each line. A key's values may change type from line to line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from daskeval.batches import Kind
from daskeval.compiled import kernel
from daskeval.compiled.instructions import item
from daskeval.errors import InputError
from daskeval.sources.blocks import Block
from daskeval.sources.formats.cells import find_marks, gather, trimmed
from daskeval.sources.formats.lines import LINE, Chunk, Text
from daskeval.sources.formats.members import Objects, Sort
from daskeval.sources.formats.request import Request
from daskeval.sources.names import FieldPath, Heading, absent_column, dotted, matching
from daskeval.sources.values.buffers import from_numpy, from_texts, stored
from daskeval.sources.values.vectors import SPARK_FIELDS, split_lists
from daskeval.spelling import spell_value

_SAMPLED_RECORDS = 1000

Record = dict[str, Any]


class _Lines(NamedTuple):
    starts: np.ndarray
    lengths: np.ndarray
    end: int


def heading(request: Request) -> Heading:
    with Text(request) as text:
        text.check_is_text()
        return Heading(dotted(_paths(_telling_records(text, request, request.names, _SAMPLED_RECORDS))))


def blocks(request: Request) -> Iterator[Block]:
    with Text(request) as text:
        text.check_is_text()
        yield from _Table(request, text).blocks()


def _malformed(text: Text, offset: int, line: bytes) -> InputError:
    what = "a JSON array" if line.lstrip().startswith(b"[") else "not one whole JSON object"
    return InputError(
        f"{text.at(offset)}: {line.strip()[:60].decode(errors='replace')!r} is {what}. JSON Lines has one object on "
        "each line; in pandas, to_json(orient='records', lines=True) writes it."
    )


def _head_records(text: Text) -> Iterator[Record]:
    for match in LINE.finditer(text.head_lines):
        if match[0].strip():
            record = None
            with suppress(ValueError, RecursionError):
                record = json.loads(match[0].decode(), strict=False)
            if not isinstance(record, dict):
                raise _malformed(text, text.begin + match.start(), match[0])
            yield record


def _telling_records(text: Text, request: Request, names: Iterable[str], fewest: int) -> list[Record]:
    """The first few records, or all those of the head if the few lack one of the names."""
    head = _head_records(text)
    records = list(islice(head, fewest))
    known = dotted(_paths(records))
    return records if all(matching(name, known) or request.is_key(name) for name in names) else [*records, *head]


def _paths(records: Iterable[Record]) -> list[FieldPath]:
    found: dict[FieldPath, None] = {}

    def visit(record: Record, parent: FieldPath) -> None:
        for key, value in record.items():
            if isinstance(value, dict) and not {"type", "values"} <= value.keys() <= set(SPARK_FIELDS):
                visit(value, (*parent, key))
            else:
                found[(*parent, key)] = None

    for record in records:
        visit(record, ())
    parents = {path[:depth] for path in found for depth in range(1, len(path))}
    return [path for path in found if path not in parents]


@kernel
def _find_lines(data: np.ndarray, ends: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> tuple[int, int]:
    """Returns the count of lines that are not blank, and the end of the last line."""
    count = after = 0
    for index in range(len(ends)):
        start, end = trimmed(data, after, item(ends, index))
        starts[count], lengths[count] = start, end - start
        count, after = count + (start < end), item(ends, index) + 1
    return count, after


def _split_lines(chunk: Chunk) -> _Lines:
    ends = find_marks(chunk.data, b"\r\n")
    starts, lengths = np.empty((2, len(ends)), np.int32)
    count, end = _find_lines(chunk.data, ends, starts, lengths)
    return _Lines(starts[:count], lengths[:count], end)


class _Table:
    def __init__(self, request: Request, text: Text) -> None:
        self._request, self._text = request, text
        paths = _paths(_telling_records(text, request, request.kinds, 1))
        self._columns = dotted(paths)
        # Spark leaves out the keys of nulls, so a key may first appear much later.
        unseen = [name for name in request.kinds if not matching(name, self._columns) and not request.is_key(name)]
        paths += [tuple(name.split(".")) for name in unseen]
        self._paths = {name: paths[index] for name, index in request.locate(dotted(paths)).items()}
        self._unseen = {self._paths[name]: name for name in unseen}

    def blocks(self) -> Iterator[Block]:
        has_rows = False
        for chunk, lines in self._text.chunks(_split_lines):
            found = self._extract(chunk, Objects(chunk.data), lines.starts, lines.lengths, (), self._paths.values())
            has_rows |= len(lines.starts) > 0
            if chunk.is_last:  # before its rows are refused for a missing value
                self._refuse_unseen(has_rows)
            arrays = {name: found[path] for name, path in self._paths.items()}
            yield Block(len(lines.starts), arrays, chunk.offset, is_text=True)
        self._refuse_unseen(has_rows)

    def _refuse_unseen(self, has_rows: bool) -> None:
        if self._unseen and has_rows and self._request.part == 0:
            raise absent_column(self._request.origin, min(self._unseen.values()), self._columns)

    def _extract(
        self,
        chunk: Chunk,
        objects: Objects,
        starts: np.ndarray,
        lengths: np.ndarray,
        parent: FieldPath,
        paths: Iterable[FieldPath],
    ) -> dict[FieldPath, pa.Array]:
        """The values at these paths, which all lead through the objects that lie at `starts`."""
        paths = list(paths)
        keys = list(dict.fromkeys(path[len(parent)] for path in paths))
        members = objects.members(starts, lengths, keys)
        if (row := members.malformed) is not None:
            raise _malformed(
                self._text, chunk.offset + starts[row], chunk.data[starts[row] :][: lengths[row]].tobytes()
            )
        if (row := members.doubled) is not None:
            raise InputError(f"{self._text.at(chunk.offset + starts[row])}: a key appears twice. Remove one.")
        found: dict[FieldPath, pa.Array] = {}
        for key, at, sizes, sorts in zip(keys, members.starts, members.lengths, members.sorts, strict=True):
            path = (*parent, key)
            if path in self._unseen and sorts.any():
                del self._unseen[path]
            if path not in paths:
                inner = [each for each in paths if each[: len(path)] == path]
                found |= self._extract(chunk, objects, at, sizes * (sorts == Sort.OBJECT), path, inner)
            elif (sorts == Sort.OBJECT).any():
                fields = self._extract(chunk, objects, at, sizes, path, [(*path, name) for name in SPARK_FIELDS])
                found[path] = self._spark_vectors(path, list(fields.values()), sizes == 0)
            else:
                found[path] = self._typed(path, gather(chunk.data, at, sizes), sorts * (sizes > 0))
        return found

    def _spark_vectors(self, path: FieldPath, fields: list[pa.Array], absent: np.ndarray) -> pa.Array:
        if fields[0].null_count > absent.sum():
            raise self._misfit(path, "an object. Name one of its keys, after a dot")
        return pa.StructArray.from_arrays(fields, SPARK_FIELDS, mask=from_numpy(absent))

    def _misfit(self, path: FieldPath, what: str) -> InputError:
        return InputError(f"{self._request.origin}: column {'.'.join(path)!r} holds {what}.")

    def _typed(self, path: FieldPath, cells: pa.Array, sorts: np.ndarray) -> pa.Array:
        """The values in one type, which is text if they have several."""
        sorts_seen = int(np.bitwise_or.reduce(1 << sorts))
        present = {sort for sort in Sort if sort and sorts_seen >> sort & 1}
        if not present or present == {Sort.TEXT}:
            return cells if present else pa.nulls(len(cells))
        if Sort.LIST in present:
            if not all(cell == "NaN" for cell in cells.filter(from_numpy(sorts != Sort.LIST)).drop_null().to_pylist()):
                raise self._misfit(path, "both lists and single values. Make its rows alike")
            return split_lists(cells)
        if present == {Sort.BARE} and (numbers := self._numbers(path, cells)) is not None:
            return numbers
        distinct = cells.dictionary_encode(null_encoding="encode")
        pairs, inverse = np.unique(
            stored(distinct.indices).astype(np.int64) * 2 + (sorts != Sort.TEXT), return_inverse=True
        )
        texts = distinct.dictionary.to_pylist()
        spelt = [self._spell(path, texts[pair // 2]) if pair % 2 else texts[pair // 2] for pair in pairs.tolist()]
        return pa.DictionaryArray.from_arrays(from_numpy(inverse.astype(np.int32)), from_texts(spelt), safe=False)

    def _numbers(self, path: FieldPath, cells: pa.Array) -> pa.Array | None:
        written = bytes(cells.buffers()[2][: int(stored(cells, np.int64, extra=1)[-1])])
        if b"true" in written[:5] or b"false" in written[:5]:
            kind = None if any(digit in written for digit in (b"0", b"1")) else pa.bool_()
        elif any(sign in written for sign in (b".", b"e", b"E", b"N", b"I")):
            is_wanted_as_id = any(Kind.ID in self._request.kinds[n] for n, p in self._paths.items() if p == path)
            kind = None if is_wanted_as_id else pa.float64()  # which would round a long integer
        else:
            kind = pa.int64()
        with suppress(pa.ArrowInvalid):
            return None if kind is None else cells.cast(kind)
        return None

    def _spell(self, path: FieldPath, written: str | None) -> str | None:
        try:
            return written and spell_value(json.loads(written, strict=False))
        except ValueError:
            raise self._misfit(path, f"{(written or '')[:60]!r}, which is not JSON. Correct it") from None
