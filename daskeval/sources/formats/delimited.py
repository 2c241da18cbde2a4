"""CSV and its relatives. Every row is read, or the file is refused with the line that is at fault."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from daskeval.errors import InputError
from daskeval.sources.blocks import Block
from daskeval.sources.formats import summaries
from daskeval.sources.formats.header import Header, find_header, rows_of
from daskeval.sources.formats.lines import Chunk, Text, after_last_line
from daskeval.sources.formats.request import Request
from daskeval.sources.formats.rows import Fault, Rows, Splitter
from daskeval.sources.names import Heading

_TAIL = 1 << 17  # bytes at the end of a file that are searched for totals
_LAST_LINES = 6
_ROWS_BELOW_UNITS = 200


def _header(request: Request, text: Text) -> Header | None:
    text.check_is_text()
    header = find_header(text.head_lines, [n for n in request.names if not request.is_key(n)], request.origin)
    text.begin += header.end if header else 0
    return header


def heading(request: Request) -> Heading:
    with Text(request) as text:
        header = _header(request, text)
    return Heading(header.columns if header else [])


def blocks(request: Request) -> Iterator[Block]:
    with Text(request) as text:
        if header := _header(request, text):
            yield from _Table(request, text, header).blocks()


class _Table:
    def __init__(self, request: Request, text: Text, header: Header) -> None:
        self._request, self._text, self._header = request, text, header
        places = request.locate(header.columns)
        wanted = sorted(set(places.values()))
        self._slots = {name: wanted.index(place) for name, place in places.items()}
        text.step *= 1 if len(header.columns) <= 128 else 2 if len(header.columns) <= 512 else 8  # for enough rows
        self._split = Splitter(header, wanted)

    def blocks(self) -> Iterator[Block]:
        if self._request.part == 0:
            self._refuse_units()
        previous = b""
        split = self._split
        for chunk, rows in self._text.chunks(lambda chunk: split(chunk.data, chunk.is_last), split.guess_last_row):
            tail = chunk.data[: min(rows.end, chunk.size)][-_TAIL:].tobytes()
            if chunk.is_last and rows.fault is not Fault.QUOTE:
                self._refuse_totals(previous + tail, chunk.offset + chunk.size)
            if rows.fault:
                raise self._explain(chunk, rows)
            previous = (previous + tail)[-_TAIL:] if len(tail) < _TAIL else tail
            arrays = {name: rows.cells(slot) for name, slot in self._slots.items()}
            line_of = partial(self._line_of, chunk, rows)
            yield Block(rows.starts.shape[1], arrays, chunk.offset, self._header.notation, line_of, is_text=True)

    def _line_of(self, chunk: Chunk, rows: Rows, name: str, cell: str) -> int | None:
        cells = rows.cells(self._slots[name]).to_pylist() if name in self._slots else []
        if cell not in cells:
            return None
        return self._text.line_number(chunk.offset + int(rows.starts[self._slots[name], cells.index(cell)]))

    def _explain(self, chunk: Chunk, rows: Rows) -> InputError:
        where = self._text.at(chunk.offset + rows.fault_at)
        if rows.fault is Fault.QUOTE:
            return InputError(
                f"{where}: a quote is opened and not closed, so it would swallow the rows below. "
                'Close it, and write a quote within a cell as "".'
            )
        if rows.fault is Fault.HEADER:
            return InputError(
                f"{where}: the header appears again, as when files are joined. Remove it, or name the files separately."
            )
        _, row = next(self._rows_of(chunk.data[rows.fault_at : chunk.size].tobytes()), (0, []))
        width = len(self._header.columns)
        remedy = "Remove notes from among the rows, and check that the file is not cut short."
        if len(row) > width:
            remedy = f"Put quotes around cells that hold {self._header.separator!r}."
        count = f"{len(row)} cell{'s' * (len(row) > 1)}" if len(row) not in (0, width) else "another number of cells"
        return InputError(f"{where}: {self._shown(row)} has {count}, but the header has {width}. {remedy}")

    def _shown(self, row: list[str]) -> str:
        return repr(self._header.separator.join(row)[:80])

    def _rows_of(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        return rows_of(data, self._header.separator, self._header.backslashes)

    def _rows(self, data: bytes, most: int | None = None) -> tuple[list[int], list[list[str]]]:
        """The count of lines before each row, and the rows, made as wide as the header."""
        width = len(self._header.columns)
        found = list(islice(self._rows_of(data), most))
        return [before for before, _ in found], [[*row, *[""] * width][:width] for _, row in found]

    def _refuse_units(self) -> None:
        data = self._text.head_lines
        _, first = self._rows(data, 1)
        if first and not summaries.has_number(first[0]) and first[0] != self._header.columns:
            lines, rows = self._rows(data, _ROWS_BELOW_UNITS)
            if summaries.is_units(rows[0], rows[1:]):
                raise InputError(
                    f"{self._text.at(self._text.begin, lines[0])}: {self._shown(rows[0])} looks like a units row or "
                    "a second header, not data. Remove it; if it is data, move it further down."
                )

    def _refuse_totals(self, tail: bytes, end: int) -> None:
        is_whole = end - self._text.begin <= _TAIL
        if not is_whole:
            tail = tail[-_TAIL:]
            tail = tail[after_last_line(tail[: len(tail) // 8]) :]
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
