"""Lays tables and prose out for a terminal. rich draws them; which columns fit is decided here."""

from collections.abc import Iterable, Iterator
from io import StringIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from daskeval.report.tables.table import ReportTable, Tone
from daskeval.report.text import printable, shortened, told_apart, width

_STYLES = {"": "", "good": "green", "bad": "red", "doubt": "yellow", "faint": "dim", "strong": "bold"}
_GAP = 2
_NAME_WIDTH = 24  # names are cut no shorter than this; what still does not fit continues below

Widths = dict[int, int]  # by the position of each column that is shown


class Screen:
    """Collects what a command prints. Text reaches rich only as `Text`, in which nothing is markup."""

    def __init__(self, columns: int = 80, coloured: bool = False) -> None:
        self.columns = columns
        self._lines: list[str] = []
        self._console = Console(
            file=StringIO(),
            width=columns,
            color_system="standard" if coloured else None,
            no_color=False,
            force_terminal=False,
            force_jupyter=False,
            legacy_windows=False,
        )

    def __str__(self) -> str:
        return "\n".join(self._lines).strip("\n")

    def gap(self) -> None:
        """Leave an empty line, unless there is one."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def prose(self, text: str, tone: Tone = "", hanging: int = 0) -> None:
        """Wrap text, with every line but the first indented by `hanging`."""
        text = printable(text)
        first = self._wrapped(text, self.columns)[0]
        self._draw(_styled(first, tone))
        rest = text[len(first) :].lstrip(" ")
        if rest:
            for line in self._wrapped(rest, self.columns - hanging):
                self._draw(Text(" " * hanging) + _styled(line, tone))

    def notes(self, notes: Iterable[str], tone: Tone = "faint") -> None:
        for note in notes:
            self.prose(note, tone, hanging=2)

    def table(self, table: ReportTable) -> None:
        if table.rows:
            self.gap()
            self.prose(table.title, "strong")
            widths = self._fitted_widths(table)
            for count, panel in enumerate(self._panels(widths)):
                if count:
                    self.gap()
                self._draw(_grid(table, panel))
            self.notes(_left_out(table, widths))
        self.notes(filter(None, [table.order, *table.notes]))

    def _wrapped(self, text: str, room: int) -> list[str]:
        return [line.plain.rstrip(" ") for line in Text(text).wrap(self._console, room)]

    def _draw(self, drawing: Text | Table) -> None:
        with self._console.capture() as capture:
            self._console.print(drawing)
        self._lines += [line.rstrip(" ") for line in capture.get().splitlines()]

    def _fitted_widths(self, table: ReportTable) -> Widths:
        """Return the width of each column that is kept. Optional columns give way first, then long names."""
        widths = {}
        for position, column in enumerate(table.columns):
            widths[position] = max(width(column.name), *(width(row[position].text) for row in table.rows))
        for position, column in reversed(list(enumerate(table.columns))):
            if (column.optional or column.minor) and _total(widths) > self.columns:
                del widths[position]
        names = [position for position in widths if table.columns[position].is_text]
        while _total(widths) > self.columns:
            widest = max(names, key=widths.__getitem__)
            if widths[widest] <= _NAME_WIDTH:
                break
            widths[widest] -= 1
        room = self.columns - widths[0] - _GAP  # beside the first column, which every panel has
        return {position: min(size, room) if position else size for position, size in widths.items()}

    def _panels(self, widths: Widths) -> Iterator[Widths]:
        """Yield runs of columns that fit side by side. Each starts with the first column, which names the rows."""
        panel: Widths = {}
        for position, size in widths.items():
            if len(panel) > 1 and _total(panel) + _GAP + size > self.columns:
                yield panel
                panel = {0: widths[0]}
            panel[position] = size
        yield panel


def _grid(table: ReportTable, widths: Widths) -> Table:
    grid = Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False, header_style="")
    for position, size in widths.items():
        column = table.columns[position]
        rule = "-" * size if column.name else ""
        heading = Text(shortened(column.name, size) + "\n") + _styled(rule, "faint")
        grid.add_column(heading, justify="left" if column.is_text else "right", width=size, no_wrap=True)
    texts = {at: told_apart([row[at].text for row in table.rows], size) for at, size in widths.items()}
    for line, row in enumerate(table.rows):
        grid.add_row(*(_styled(texts[at][line], row[at].tone) for at in widths))
    return grid


def _left_out(table: ReportTable, widths: Widths) -> Iterator[str]:
    names = [column.name for position, column in enumerate(table.columns) if column.optional and position not in widths]
    if names:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        yield f"No room for {shortened(names[0], _NAME_WIDTH)}{more}: see --format json."


def _styled(text: str, tone: Tone) -> Text:
    """Style the text alone, and not the padding round it."""
    return Text.assemble((text, _STYLES[tone]))


def _total(widths: Widths) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)
