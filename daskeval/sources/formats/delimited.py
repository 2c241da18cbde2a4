"""CSV and its relatives. Arrow parses each chunk; this module sees that it is given only data, and all of it."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from daskeval.errors import InputError
from daskeval.sources.batches import Block, Kind
from daskeval.sources.formats import quotes, summaries
from daskeval.sources.formats.header import Header, find_header, rows_of
from daskeval.sources.formats.lines import Chunk, Text, after_last_line, undecodable
from daskeval.sources.formats.request import Request
from daskeval.sources.values.buffers import flags, from_numpy, is_text, present, text_offsets
from daskeval.sources.values.spelling import MISSING

_TAIL = 1 << 17  # bytes at the end of a file that are searched for totals
_LAST_LINES = 6
_ROWS_BELOW_UNITS = 200


def _header(request: Request, text: Text) -> Header | None:
    text.check_is_text()
    header = find_header(text.head_lines, [n for n in request.names if not request.is_key(n)], request.origin)
    text.begin += header.end if header else 0
    return header


def columns(request: Request) -> list[str]:
    with Text(request) as text:
        header = _header(request, text)
    return header.columns if header else []


def blocks(request: Request) -> Iterator[Block]:
    with Text(request) as text:
        if header := _header(request, text):
            yield from _Table(request, text, header).blocks()


class _Table:
    def __init__(self, request: Request, text: Text, header: Header) -> None:
        self._request, self._text, self._header = request, text, header
        self._places = request.locate(header.columns)
        self._wanted = sorted(set(self._places.values())) or [0]
        as_text = {place for name, place in self._places.items() if request.kinds[name] != {Kind.NUMBER}}
        self._numeric = set(self._places.values()) - as_text

    def blocks(self) -> Iterator[Block]:
        if self._request.part == 0:
            self._refuse_units()
        previous = b""
        guess = partial(quotes.guess_last_row, separator=self._header.separator)
        for chunk in self._text.chunks(self._after_last_row, guess):
            if chunk.is_last:
                self._after_last_row(chunk.data, chunk.offset, is_last=True)
                self._refuse_totals(previous[-_TAIL:] + chunk.data[-_TAIL:], chunk.offset + len(chunk.data))
            previous = chunk.data
            if chunk.data and not chunk.data.isspace():
                table = self._parse(chunk)
                arrays = {name: _whole(table[str(place)]) for name, place in self._places.items()}
                yield Block(len(table), arrays, chunk.offset, self._header.notation, partial(self._line_of, chunk))

    def _after_last_row(self, data: bytes, offset: int, is_last: bool = False) -> int:
        end, still_open, runaway = quotes.scan(data, self._header.separator)
        if runaway >= 0 or (is_last and still_open >= 0):
            raise InputError(
                f"{self._text.at(offset + (runaway if runaway >= 0 else still_open))}: a quote is opened and not "
                'closed, so it would swallow the rows below. Close it, and write a quote within a cell as "".'
            )
        return end

    def _parse(self, chunk: Chunk) -> pa.Table:
        """With numbers parsed, if they are all plain; otherwise as text, which conversion looks at more closely."""
        if self._numeric:
            try:
                table = self._read(chunk, self._wanted, self._numeric)
                if not _may_have_blank_rows(table):
                    return table
            except pa.ArrowInvalid:
                self._numeric = set()
        self._refuse_second_header(chunk)
        try:
            table = self._read(chunk, self._wanted, set())
            return table.filter(self._filled_rows(chunk)) if _may_have_blank_rows(table) else table
        except pa.ArrowInvalid as error:
            raise self._explain(chunk, error) from None

    def _read(self, chunk: Chunk, places: list[int], numeric: set[int], text: pa.DataType | None = None) -> pa.Table:
        header = self._header
        has_quotes = b'"' in chunk.data
        return csv.read_csv(
            pa.BufferReader(chunk.data),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(chunk.data) + 1,
                column_names=[str(place) for place in range(len(header.columns))],
            ),
            csv.ParseOptions(
                delimiter=header.separator,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
                invalid_row_handler=None if numeric else _skip_if_blank(header.separator),
            ),
            csv.ConvertOptions(
                column_types={str(p): pa.float64() if p in numeric else text or pa.string() for p in places},
                include_columns=[str(place) for place in places],
                null_values=MISSING,
                decimal_point=header.notation.mark,
            ),
        )

    def _filled_rows(self, chunk: Chunk) -> pa.Array:
        import pyarrow.compute as pc

        table = self._read(chunk, list(range(len(self._header.columns))), set(), pa.binary())
        cells = [flags(pc.match_substring_regex(_whole(column), r"\S")) for column in table.columns]
        return from_numpy(np.any(cells, axis=0))

    def _explain(self, chunk: Chunk, error: pa.ArrowInvalid) -> InputError:
        if "UTF8" in str(error):
            return undecodable(self._request)
        width = len(self._header.columns)
        for before, row in rows_of(chunk.data, self._header.separator):
            if len(row) != width:
                remedy = "Remove notes from among the rows, and check that the file is not cut short."
                if len(row) > width:
                    remedy = f"Put quotes around cells that hold {self._header.separator!r}."
                return InputError(
                    f"{self._text.at(chunk.offset, before)}: {self._shown(row)} has {len(row)} "
                    f"cell{'s' * (len(row) > 1)}, but the header has {width}. {remedy}"
                )
        return InputError(f"{self._request.origin} cannot be parsed ({str(error)[:200]}). Write it again.")

    def _shown(self, row: list[str]) -> str:
        return repr(self._header.separator.join(row)[:80])

    def _line_of(self, chunk: Chunk, name: str, cell: str) -> int | None:
        if name in self._places:
            for before, row in rows_of(chunk.data, self._header.separator):
                if row[self._places[name] :][:1] == [cell.strip()]:
                    return self._text.line_number(chunk.offset) + before
        return None

    def _refuse_second_header(self, chunk: Chunk) -> None:
        data, line = chunk.data, self._header.line
        if len(self._header.columns) == 1:
            return
        at = data.find(line)
        while at >= 0:
            starts = at == 0 or data[max(at - 3, 0) : at].endswith((b"\n", b"\r", b"\xef\xbb\xbf"))
            if starts and data[at + len(line) :][:1] in b"\r\n":
                raise InputError(
                    f"{self._text.at(chunk.offset + at)}: the header appears again, as when files are joined. "
                    "Remove it, or name the files separately."
                )
            at = data.find(line, at + 1)

    def _rows(self, data: bytes, most: int | None = None) -> tuple[list[int], list[list[str]]]:
        """The count of lines before each row, and the rows, made as wide as the header."""
        width = len(self._header.columns)
        found = list(islice(rows_of(data, self._header.separator), most))
        return [before for before, _ in found], [[*row, *[""] * width][:width] for _, row in found]

    def _refuse_units(self) -> None:
        data = self._text.head_lines
        _, first = self._rows(data, 1)
        if first and not summaries.has_number(first[0]) and first[0] != self._header.columns:
            lines, rows = self._rows(data, _ROWS_BELOW_UNITS)
            if summaries.is_units(rows[0], rows[1:]):
                raise InputError(
                    f"{self._text.at(self._text.begin, lines[0])}: {self._shown(rows[0])} looks like a units row or "
                    "a second header, not data. Remove it."
                )

    def _refuse_totals(self, tail: bytes, end: int) -> None:
        is_whole = end - len(tail) == self._text.begin
        if not is_whole:
            tail = tail[-_TAIL:]
            tail = tail[after_last_line(tail[: len(tail) // 2]) :]
        if not self._may_have_totals(tail):
            return
        lines, rows = self._rows(tail)
        if (index := summaries.find_totals(rows, is_whole, self._header.notation.mark)) is not None:
            raise InputError(
                f"{self._text.at(end - len(tail), lines[index])}: {self._shown(rows[index])} looks like a totals row, "
                "not data. Remove it; if it is data, save the table as Parquet."
            )

    def _may_have_totals(self, tail: bytes) -> bool:
        """A quick look at the last lines, and at the first."""
        lines = tail.rstrip(b' \t\r\n,;|"')[-4096:].splitlines()[-_LAST_LINES:]
        if summaries.mentions_summary(b"\n".join([tail[:80], *lines]).decode(errors="replace")) or b"otal" in tail:
            return True
        _, rows = self._rows(b"\n".join(lines))
        return bool(rows) and summaries.stands_out(rows[-1], rows[:-1], self._header.notation.mark)


def _skip_if_blank(separator: str) -> object:
    return lambda row: "error" if row.text.strip(f'{separator} \t"\x1a') else "skip"


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays([*column.chunks, pa.nulls(0, column.type)])


def _may_have_blank_rows(table: pa.Table) -> bool:
    """Whether in some row every wanted cell is null, empty or ends in a space."""
    columns = sorted(map(_whole, table.columns), key=lambda column: is_text(column.type))
    suspects = np.ones(len(table), bool)
    for column in columns:
        if is_text(column.type):
            offsets = text_offsets(column)
            last_bytes = np.frombuffer(column.buffers()[2] or b" ", np.uint8).take(offsets[1:] - 1, mode="clip")
            suspects &= (offsets[1:] == offsets[:-1]) | (last_bytes <= ord(" "))
        else:
            suspects &= ~present(column)
        if not suspects.any():
            return False
    return True
