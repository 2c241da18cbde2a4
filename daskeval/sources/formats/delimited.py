"""CSV and its relatives. Arrow parses them, and every row is read, or the file is refused with the line at fault."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import Kind
from daskeval.errors import InputError
from daskeval.sources.blocks import Block
from daskeval.sources.formats.cells import WrongWidth, characters, first_row, fitted, read_columns, rows_of
from daskeval.sources.formats.chunking import Chunker, RowFinder, TextChunk
from daskeval.sources.formats.header import Header
from daskeval.sources.formats.headerless import read_header
from daskeval.sources.formats.lines import TextFile, count_lines, line_end
from daskeval.sources.formats.marks import MarkWitness, notation_of
from daskeval.sources.formats.quotes import CheckedRows, QuoteChecker
from daskeval.sources.formats.request import Request
from daskeval.sources.formats.scanning import line_start
from daskeval.sources.formats.shapes import Row, are_rows, has_number, is_units, is_word
from daskeval.sources.formats.spaced import SpacedRows
from daskeval.sources.formats.summaries.search import NEARBY, SummarySearch
from daskeval.sources.names import Heading
from daskeval.sources.values.buffers import flags, from_numpy, from_texts, is_text, present

_CHUNK_GROWTH = {512: 8, 128: 2}  # above so many columns, chunks are so much larger, to hold enough rows


def heading(request: Request) -> Heading:
    with TextFile(request) as file:
        header = read_header(file)
    return Heading(header.columns if header else [])


def blocks(request: Request) -> Iterator[Block]:
    with TextFile(request) as file:
        header = read_header(file)
        if header:
            yield from _DelimitedReader(file, header).blocks()


class _DelimitedReader:
    """Reads the wanted columns of one part of a file."""

    def __init__(self, file: TextFile, header: Header) -> None:
        self._file = file
        self._header = header
        self._dialect = header.dialect
        self._places = file.request.locate(header.columns)
        self._notation = notation_of(header, file.request)
        self._marks = MarkWitness(self._notation, file.request)
        self._may_be_floats = {name for name in self._places if self._is_only_a_number(name)}
        self._summaries = SummarySearch(self._dialect, self._notation)
        self._previous = np.zeros(0, np.uint8)  # the rows of the chunk before
        file.chunk_bytes *= next((growth for width, growth in _CHUNK_GROWTH.items() if self._dialect.width > width), 1)

    def blocks(self) -> Iterator[Block]:
        if self._file.request.part == 0:
            self._refuse_units()
        places = sorted(set(self._places.values())) or [0]  # one column is needed to count the rows
        finder: RowFinder[CheckedRows] = SpacedRows() if self._dialect.is_spaced else QuoteChecker(self._dialect)
        for chunk, rows in Chunker(self._file, finder):
            self._refuse_stray_quotes(chunk, rows)
            columns = self._columns(chunk, rows, places)
            self._refuse_summaries(chunk, rows)
            self._previous = rows.standard.data
            arrays = {name: columns[place] for name, place in self._places.items()}
            self._marks.note({name: array for name, array in arrays.items() if is_text(array.type)})
            line_of = partial(self._line_of, chunk, rows)
            yield Block(len(columns[places[0]]), arrays, chunk.offset, self._notation, line_of, is_text=True)

    def _is_only_a_number(self, name: str) -> bool:
        """Tell whether a column's text will never be needed. It is if the heading could pass for one of its numbers."""
        return self._file.request.kinds[name] == {Kind.NUMBER} and is_word(self._header.columns[self._places[name]])

    def _columns(self, chunk: TextChunk, rows: CheckedRows, places: Sequence[int]) -> dict[int, pa.Array]:
        """Parse some columns, without the blank rows. The others are parsed only if a row may not be data."""
        floats = {self._places[name] for name in self._may_be_floats & self._marks.fractional}
        try:  # floats are quicker made by the parser than from text
            columns = self._parse(chunk, rows, places, floats)
        except pa.ArrowInvalid:
            self._may_be_floats.clear()
            columns = self._parse(chunk, rows, places)
        if not _blank_rows(columns).any() and not self._header_rows(columns).any():
            return columns
        columns = self._parse(chunk, rows, range(self._dialect.width))
        is_filled = ~_blank_rows(columns)
        is_header = self._header_rows(columns)[is_filled]
        if is_header.any():
            later_rows = islice(rows_of(_text_of(rows), self._dialect), int(is_header.argmax()), None)
            lines_above, _ = next(later_rows, (0, []))
            raise InputError(
                f"{self._file.at(chunk.offset, lines_above)}: the header appears again, as when files are joined. "
                "Remove it, or name the files separately."
            )
        return {place: columns[place].filter(from_numpy(is_filled)) for place in places}

    def _parse(
        self, chunk: TextChunk, rows: CheckedRows, places: Sequence[int], floats: Collection[int] = ()
    ) -> dict[int, pa.Array]:
        try:
            arrays = read_columns(rows.standard.buffer, self._dialect, places, floats=floats, mark=self._notation.mark)
        except WrongWidth as misfit:
            self._refuse_summaries(chunk, rows)  # a totals row is often short, and is the better explanation
            raise self._wrong_width(chunk, rows, str(misfit).encode()) from None
        return dict(zip(places, arrays, strict=True))

    def _header_rows(self, columns: dict[int, pa.Array]) -> np.ndarray:
        """Tell which rows hold a different heading in each of these columns, in any order and letter case."""
        names = self._header.columns
        named = [columns[place] for place in columns if names[place]]
        headings = [name.lower() for name in names if name]
        may_repeat = len(headings) > 1 and all(_may_hold(cells, headings) for cells in named)
        are_alike = np.full(len(next(iter(columns.values()))), may_repeat)
        for cells in named:
            if are_alike.any():
                are_alike &= flags(pc.is_in(_as_headings(cells), from_texts(headings)))
        rows = np.flatnonzero(are_alike)
        if len(rows) and len(named) > 1:  # under `y,p`, a row `Y,Y` is data
            found = [_as_headings(cells.take(from_numpy(rows))).to_pylist() for cells in named]
            are_alike[rows] = [len(set(row)) >= min(len(row), len(set(headings))) for row in zip(*found, strict=True)]
        return are_alike

    def _line_of(self, chunk: TextChunk, rows: CheckedRows, name: str, cell: str) -> int | None:
        """Find the first line of a chunk on which a column holds a cell."""
        place = self._places.get(name)
        for lines_above, row in rows_of(_text_of(rows), self._dialect):
            if place is not None and row[place : place + 1] == [cell]:
                return self._file.line_number(chunk.offset) + lines_above
        return None

    def _at(self, chunk: TextChunk, rows: CheckedRows, offset: int) -> str:
        """Name the line of an offset into a chunk's rows. Rewriting their quotes may have moved bytes, but no lines."""
        if offset < 0:
            return self._file.at(chunk.offset + offset)
        return self._file.at(chunk.offset, count_lines(_text_of(rows)[:offset]))

    def _shown(self, row: Row) -> str:
        return repr(self._dialect.separator.join(row)[:80])

    def _wrong_width(self, chunk: TextChunk, rows: CheckedRows, text: bytes) -> InputError:
        match = re.search(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?" + re.escape(text) + rb"[\r\n]", _text_of(rows))
        row = first_row(text, self._dialect)
        width = self._dialect.width
        if b'"' in text and self._dialect.quoting != "none" and count_lines(text):
            remedy = "Look for a stray quote; if quotes are ordinary characters in this file, add --quoting none."
        elif len(row) > width:
            remedy = f"Put quotes around cells that hold {self._dialect.separator!r}."
        else:
            remedy = "Remove notes from among the rows, and check that the file is not cut short."
        counts = {0: "another number of cells", 1: "1 cell", width: "another number of cells"}
        return InputError(
            f"{self._at(chunk, rows, match.start() if match else 0)}: {self._shown(row)} has "
            f"{counts.get(len(row), f'{len(row)} cells')}, but the header has {width}. {remedy}"
        )

    def _refuse_stray_quotes(self, chunk: TextChunk, rows: CheckedRows) -> None:
        stray = rows.unclosed if rows.runaway is None and chunk.is_last else rows.runaway
        if stray is not None:
            raise InputError(
                f"{self._file.at(chunk.offset + stray)}: a quote is opened and not closed, so it would swallow the "
                'rows below. Close it, and write a quote within a cell as ""; or, if quotes are ordinary characters in '
                "this file, add --quoting none."
            )
        if self._dialect.quoting or not rows.tabular_cells:
            return
        text = chunk.content.data.tobytes()
        for opening, closing in rows.tabular_cells:
            start = line_start(chunk.content.data, opening)
            lines = re.split("[\r\n]+", text[start : line_end(text, closing)].decode())
            if are_rows(lines, self._dialect.separator, self._dialect.width):
                raise InputError(
                    f"{self._file.at(chunk.offset + opening)}: a pair of quotes encloses {len(lines) - 1:,} lines that "
                    "look like rows. If they are rows, add --quoting none; if they are one cell, --quoting double."
                )

    def _refuse_units(self) -> None:
        lines_above, first = next(rows_of(self._header.below, self._dialect), (0, []))
        if has_number(first) or first == self._header.columns:
            return
        rows = [fitted(row, self._dialect) for row in self._header.first_rows()]
        if rows and is_units(rows[0], rows[1:]):
            raise InputError(
                f"{self._file.at(self._file.begin, lines_above)}: {self._shown(rows[0])} looks like a units row or "
                "a second header, not data. Remove it; if it is data, move it further down."
            )

    def _refuse_summaries(self, chunk: TextChunk, rows: CheckedRows) -> None:
        found = self._summaries.labelled_row(rows.standard, self._previous)
        if not found and chunk.is_last:
            found = self._closing_summary(chunk, rows.standard.data)
        if found:
            offset, row = found
            raise InputError(
                f"{self._at(chunk, rows, offset)}: {self._shown(row)} looks like a totals row, not data. "
                "Remove it; if it is data, save the table as Parquet."
            )

    def _closing_summary(self, chunk: TextChunk, data: np.ndarray) -> tuple[int, Row] | None:
        """Search the file's tail. The offset of the row is negative if it lies in the chunk before."""
        tail = (self._previous[-NEARBY:].tobytes() + data[-NEARBY:].tobytes())[-NEARBY:]
        is_whole = chunk.stop - self._file.begin < NEARBY
        found = self._summaries.closing_row(tail, is_whole)
        if not found:
            return None
        offset, row = found
        return len(data) - len(tail) + offset, row


def _text_of(rows: CheckedRows) -> bytes:
    return rows.standard.data.tobytes()


def _as_headings(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim(cells, '\ufeff"'))  # a byte-order mark also undoes the first cell's quotes


def _may_hold(cells: pa.Array, words: Sequence[str]) -> bool:
    """Rule out quickly that a column of digits holds any of these words, since letters have higher codes."""
    lowest = min(max(word.upper().encode()) for word in words)
    return is_text(cells.type) and bool(characters(cells).max(initial=0) >= lowest)


def _blank_rows(columns: dict[int, pa.Array]) -> np.ndarray:
    """Tell which rows are empty in all of these columns."""
    arrays = list(columns.values())
    if not all(array.null_count for array in arrays):
        return np.zeros(len(arrays[0]), bool)
    return ~np.logical_or.reduce([present(array) for array in arrays])
