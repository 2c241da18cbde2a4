"""JSON objects, one on each line or all in one array. A key's values may change type from row to row."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.batches import Kind
from daskeval.compiled import kernel
from daskeval.compiled.instructions import item
from daskeval.errors import InputError
from daskeval.sources.blocks import Block
from daskeval.sources.formats.chunking import Chunker, TextChunk
from daskeval.sources.formats.jsonarray import ArrayRows, is_array
from daskeval.sources.formats.jsonvalues import typed_values
from daskeval.sources.formats.lines import LINE, TextFile, after_last_line
from daskeval.sources.formats.members import Fault, Members, Objects, ObjectSpans, Sort, WantedKeys
from daskeval.sources.formats.request import Request
from daskeval.sources.formats.scanning import PaddedBytes, find_marks, gather, trimmed
from daskeval.sources.names import FieldPath, Heading, absent_column, dotted, matching
from daskeval.sources.values.buffers import from_numpy
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.vectors import SPARK_FIELDS

_SAMPLED_RECORDS = 1000

JsonObject = dict[str, Any]


def heading(request: Request) -> Heading:
    with TextFile(request) as file:
        return Heading(dotted(_paths(_telling_records(file, request.names, _SAMPLED_RECORDS))))


def blocks(request: Request) -> Iterator[Block]:
    with TextFile(request) as file:
        yield from _JsonReader(file).blocks()


def _malformed(file: TextFile, offset: int, line: bytes) -> InputError:
    what = "a JSON array" if line.lstrip().startswith(b"[") else "not one whole JSON object"
    return InputError(
        f"{file.at(offset)}: {line.strip()[:60].decode(errors='replace')!r} is {what}. A file must hold one object on "
        "each line, or one array of objects; in pandas, to_json(orient='records') writes that."
    )


def _head_texts(file: TextFile) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the text of each row of the head."""
    if not is_array(file):
        yield from ((file.begin + match.start(), match[0]) for match in LINE.finditer(file.head_lines))
        return
    head = file.head[file.begin :]
    chunk = TextChunk(PaddedBytes.of(head), file.begin, len(file.head), file.is_all_head)
    finder = ArrayRows()
    spans = finder.whole_rows(chunk.content)
    file.check_decodable(chunk.content.data[: spans.end])
    finder.check_rest(file, chunk, spans.end)
    for start, length in zip(spans.starts.tolist(), spans.lengths.tolist(), strict=True):
        yield file.begin + start, head[start : start + length]


def _head_records(file: TextFile) -> Iterator[JsonObject]:
    for offset, text in _head_texts(file):
        if text.strip():
            record = None
            with suppress(ValueError, RecursionError):
                record = json.loads(text.decode(), strict=False)
            if not isinstance(record, dict):
                raise _malformed(file, offset, text)
            yield record


def _telling_records(file: TextFile, names: Iterable[str], fewest: int) -> list[JsonObject]:
    """Return the first few records, or all those of the head if the few lack one of the names."""
    head = _head_records(file)
    records = list(islice(head, fewest))
    known = dotted(_paths(records))
    if all(matching(name, known) or file.request.is_key(name) for name in names):
        return records
    return [*records, *head]


def _paths(records: Iterable[JsonObject]) -> list[FieldPath]:
    """List the columns of some records: each key, or the keys within it if it holds an object."""
    found: dict[FieldPath, None] = {}

    def visit(record: JsonObject, parent: FieldPath) -> None:
        for key, value in record.items():
            if isinstance(value, dict) and not _is_spark_vector(value):
                visit(value, (*parent, key))
            else:
                found[(*parent, key)] = None

    for record in records:
        visit(record, ())
    parents = {path[:depth] for path in found for depth in range(1, len(path))}
    return [path for path in found if path not in parents]


def _is_spark_vector(value: JsonObject) -> bool:
    return {"type", "values"} <= value.keys() <= set(SPARK_FIELDS)


@kernel
def _trim_lines(data: np.ndarray, ends: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> int:
    """Note the lines that are not blank, and count them."""
    count = 0
    line_start = 0
    for index in range(len(ends)):
        start, end = trimmed(data, line_start, item(ends, index))
        starts[count] = start
        lengths[count] = end - start
        count += start < end
        line_start = item(ends, index) + 1
    return count


class _LineFinder:
    """Finds the rows of JSON Lines, in which no value holds a line break."""

    def whole_rows(self, content: PaddedBytes) -> ObjectSpans:
        ends = find_marks(content, b"\r\n")
        starts, lengths = np.empty((2, len(ends)), np.int32)
        count = _trim_lines(content.padded, ends, starts, lengths)
        return ObjectSpans(starts[:count], lengths[:count], int(ends[-1]) + 1 if len(ends) else 0)

    def guess_end(self, data: bytes) -> int:
        return after_last_line(data)


def _chunks(file: TextFile) -> Iterator[tuple[TextChunk, ObjectSpans]]:
    if not is_array(file):
        yield from Chunker(file, _LineFinder())
        return
    file.is_splittable = False
    finder = ArrayRows()
    for chunk, spans in Chunker(file, finder):
        finder.check_rest(file, chunk, spans.end)
        yield chunk, spans


class _JsonReader:
    """Reads the wanted columns of one part of a file."""

    def __init__(self, file: TextFile) -> None:
        request = file.request
        self._file = file
        paths = _paths(_telling_records(file, request.kinds, 1))
        self._columns = dotted(paths)
        # Spark leaves out the keys of nulls, so a key may first appear much later.
        unseen = [name for name in request.kinds if not matching(name, self._columns) and not request.is_key(name)]
        paths += [tuple(name.split(".")) for name in unseen]
        self._paths = {name: paths[index] for name, index in request.locate(dotted(paths)).items()}
        self._unseen = {self._paths[name]: name for name in unseen}
        self._id_paths = {path for name, path in self._paths.items() if request.kinds[name] & {Kind.ID, Kind.KEY}}
        self._keys: dict[FieldPath, WantedKeys] = {}  # those that are wanted from the objects at each path

    def blocks(self) -> Iterator[Block]:
        paths = list(self._paths.values())
        has_rows = False
        for chunk, spans in _chunks(self._file):
            found = self._extract(chunk, Objects(chunk.content), spans.starts, spans.lengths, (), paths)
            has_rows |= len(spans.starts) > 0
            if chunk.is_last and has_rows:  # before its rows are refused for a missing value
                self._refuse_unseen()
            arrays = {name: found[path] for name, path in self._paths.items()}
            yield Block(len(spans.starts), arrays, chunk.offset, is_text=True)
        if has_rows:
            self._refuse_unseen()

    def _refuse_unseen(self) -> None:
        request = self._file.request
        if self._unseen and request.part == 0:
            raise absent_column(request.origin, min(self._unseen.values()), self._columns)

    def _extract(
        self,
        chunk: TextChunk,
        objects: Objects,
        starts: np.ndarray,
        lengths: np.ndarray,
        parent: FieldPath,
        paths: Sequence[FieldPath],
    ) -> dict[FieldPath, pa.Array]:
        """Return the values at these paths, which all lead through `parent`, whose objects lie at `starts`."""
        if parent not in self._keys:
            self._keys[parent] = WantedKeys(list(dict.fromkeys(path[len(parent)] for path in paths)))
        keys = self._keys[parent]
        members = objects.members(starts, lengths, keys)
        self._refuse_fault(chunk, members, starts, lengths)
        found: dict[FieldPath, pa.Array] = {}
        for key, at, sizes, sorts in zip(keys.names, members.starts, members.lengths, members.sorts, strict=True):
            path = (*parent, key)
            if path in self._unseen and sorts.any():
                del self._unseen[path]
            are_objects = sorts == Sort.OBJECT.value
            if path not in paths:
                inner = [each for each in paths if each[: len(path)] == path]
                found |= self._extract(chunk, objects, at, np.where(are_objects, sizes, 0), path, inner)
            elif are_objects.any():
                fields = self._extract(chunk, objects, at, sizes, path, [(*path, name) for name in SPARK_FIELDS])
                found[path] = self._spark_vectors(path, list(fields.values()), sizes == 0)
            else:
                found[path] = self._typed(path, gather(chunk.content, at, sizes), sorts)
        return found

    def _refuse_fault(self, chunk: TextChunk, members: Members, starts: np.ndarray, lengths: np.ndarray) -> None:
        if members.fault is Fault.NONE:
            return
        start = int(starts[members.faulty_object])
        if members.fault is Fault.DOUBLED:
            raise InputError(f"{self._file.at(chunk.offset + start)}: a key appears twice. Remove one.")
        text = chunk.content.data[start : start + lengths[members.faulty_object]].tobytes()
        raise _malformed(self._file, chunk.offset + start, text)

    def _typed(self, path: FieldPath, cells: pa.Array, sorts: np.ndarray) -> pa.Array:
        try:
            return typed_values(cells, sorts, are_ids=path in self._id_paths)
        except BadValue as bad:
            raise self._misfit(path, str(bad)) from None

    def _spark_vectors(self, path: FieldPath, fields: list[pa.Array], absent: np.ndarray) -> pa.Array:
        if fields[0].null_count > absent.sum():
            raise self._misfit(path, "holds an object. Name one of its keys, after a dot.")
        return pa.StructArray.from_arrays(fields, SPARK_FIELDS, mask=from_numpy(absent))

    def _misfit(self, path: FieldPath, problem: str) -> InputError:
        return InputError(f"{self._file.request.origin}: column {'.'.join(path)!r} {problem}")
