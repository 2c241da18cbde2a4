"""Lays tables and prose out on a grid of terminal cells."""

from collections.abc import Iterable, Iterator, Sequence

from daskeval.report.tables.table import Cell, Table
from daskeval.report.text import printable, shortened, start_of, width

_CODES = {"good": "32", "bad": "31", "doubt": "33", "faint": "2", "strong": "1"}
_GAP = 2
_NAME_WIDTH = 24  # names are cut no shorter than this; what still does not fit continues below


class Screen:
    def __init__(self, columns: int = 80, coloured: bool = False) -> None:
        self.columns, self.coloured = columns, coloured
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines).strip("\n")

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def prose(self, text: str, tone: str = "", indent: int = 0, hanging: int = 0) -> None:
        for place, line in enumerate(_wrapped(printable(text), self.columns - indent, hanging)):
            self._lines.append(" " * (indent + (hanging if place else 0)) + self._painted(line, tone))

    def notes(self, notes: Iterable[str], tone: str = "faint") -> None:
        for note in notes:
            self.prose(note, tone, hanging=2)

    def table(self, table: Table) -> None:
        if table.rows:
            self.gap()
            self.prose(table.title, "strong")
            widths = self._widths(table)
            for count, block in enumerate(self._blocks(widths)):
                self._lines += [""] * bool(count)
                self._block(table, block)
            left_out = [
                column.name for place, column in enumerate(table.columns) if column.optional and place not in widths
            ]
            if left_out:
                more = f" and {len(left_out) - 1} more" if len(left_out) > 1 else ""
                self.notes([f"No room for {shortened(left_out[0], 24)}{more}: see --format json."])
        self.notes(table.notes)

    def _widths(self, table: Table) -> dict[int, int]:
        """The width of each column that is kept. Optional columns give way first, then long names."""
        widths = {
            place: max(width(column.name), *(width(row[place].text) for row in table.rows))
            for place, column in enumerate(table.columns)
        }
        for place in reversed(range(len(table.columns))):
            if (table.columns[place].optional or table.columns[place].minor) and _total(widths) > self.columns:
                del widths[place]
        while _total(widths) > self.columns:
            widest = max((place for place in widths if table.columns[place].is_text), key=widths.__getitem__)
            if widths[widest] <= _NAME_WIDTH:
                break
            widths[widest] -= 1
        return {place: min(size, self.columns - (widths[0] + _GAP if place else 0)) for place, size in widths.items()}

    def _blocks(self, widths: dict[int, int]) -> Iterator[dict[int, int]]:
        """Runs of columns that fit side by side. Each starts with the first column, which names the rows."""
        block: dict[int, int] = {}
        for place, size in widths.items():
            if len(block) > 1 and _total(block) + _GAP + size > self.columns:
                yield block
                block = {0: widths[0]}
            block[place] = size
        yield block

    def _block(self, table: Table, widths: dict[int, int]) -> None:
        heads = [Cell(column.name) for column in table.columns]
        rules = [Cell("-" * widths.get(place, 0) * bool(head.text), "faint") for place, head in enumerate(heads)]
        rows: list[Sequence[Cell]] = [heads, rules, *table.rows]
        for row in rows:
            cells = (self._padded(row[place], size, table.columns[place].is_text) for place, size in widths.items())
            self._lines.append((" " * _GAP).join(cells).rstrip())

    def _padded(self, cell: Cell, size: int, is_text: bool) -> str:
        text = shortened(cell.text, size)
        painted, padding = self._painted(text, cell.tone), " " * (size - width(text))
        return painted + padding if is_text else padding + painted

    def _painted(self, text: str, tone: str) -> str:
        return f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if self.coloured and tone and text else text


def _total(widths: dict[int, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)


def _wrapped(text: str, room: int, hanging: int) -> Iterator[str]:
    """Break at spaces, counting cells, which textwrap cannot."""
    later_room = room - hanging
    while width(text) > room:
        fitting = start_of(text, room + 1)
        line = fitting.rpartition(" ")[0] or start_of(text, room)
        yield line
        text, room = text[len(line) :].lstrip(" "), later_room
    yield text
