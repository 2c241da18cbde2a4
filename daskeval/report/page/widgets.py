"""The pieces that pages are made of: tables, sections, rows of figures and lists of facts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from math import ceil

from daskeval.report.figures.chart import Chart
from daskeval.report.page.markup import Content, Html, element, joined, size_of
from daskeval.report.page.svg import figure
from daskeval.report.tables.table import ReportTable, TableCell
from daskeval.report.text import SHORT_LIST, name_of, width

MOST_HEADLINES = 6
MOST_LINES = 5_000  # in a table
_FIRST_LINES = 12  # the lines of a long list that show at first
_SAMPLE_LINES = 100  # enough to show how many will fit
_MARGIN = 0.9  # the share of its bytes that a table is planned to fill
_KIND_BYTES = 350_000  # for the figures of one kind
_LONGEST_NAME = 120
_LONGEST_UNBROKEN = 18  # a longer name may take several lines


def header(title: str, line: str) -> Html:
    return element("header", element("h1", title), element("p", line))


def section(title: str, *content: Content) -> Html | None:
    body = joined(content)
    return element("section", element("h2", title), body) if body else None


def grid(cards: Iterable[Html | None], kind: str = "figures") -> Html | None:
    cards = list(filter(None, cards))
    return element("div", cards, class_=kind) if cards else None


def figures(kinds: Iterable[Iterator[Chart]], most_of_kind: int) -> Iterator[Html]:
    """Draw the first charts of each kind, until there are enough or they have filled their share of the page."""
    for charts in kinds:
        taken = 0
        for count, chart in enumerate(charts):
            if count == most_of_kind or taken > _KIND_BYTES:
                yield note(f"Only the first {count} are drawn. In Python, plot('{chart.kind}:NAME') draws any other.")
                break
            drawn = figure(chart)
            taken += size_of(drawn)
            yield drawn


def note(text: str) -> Html:
    return element("p", text, class_="note")


def link(text: str, target: str) -> Html:
    return element("a", text, href=target)


def definitions(facts: Mapping[str, str]) -> Html | None:
    terms = ((element("dt", name), element("dd", value)) for name, value in facts.items())
    return element("dl", terms, class_="card") if facts else None


def headline(name: str, value: TableCell, *remarks: TableCell) -> Html:
    """Return a card with one large number."""
    lines = (TableCell(value.detail), *remarks)
    small_print = (element("small", line.text, class_=line.tone) for line in lines if line.text)
    large = element("b", value.text, style=f"--length: {len(value.text)}")  # by which page.css sizes it to fit
    return element("div", element("span", name_of(name, 150)), large, small_print, class_="card")


def banner(tone: str, title: str, line: Content) -> Html:
    return element("div", element("b", title), element("p", line) if line else None, class_=f"banner {tone}")


def table_within(size: int, describe: Callable[[int], ReportTable], most: int) -> Html | None:
    """Return the longest table, of up to `most` lines, whose HTML takes no more than `size` bytes."""
    count = min(most, _SAMPLE_LINES)
    while True:
        described = describe(count)
        html = table(described)
        taken = size_of(html)
        if taken > size and count > 1:
            count = max(int(min(count, len(described.rows)) * _MARGIN * size / taken), 1)
        elif count < most and len(described.rows) == count:
            count = min(max(int(count * _MARGIN * size / taken), count), most)
        else:
            return html
        most = count  # from here on it can only shrink


def table(described: ReportTable, *, is_folded: bool = False) -> Html | None:
    """Draw a table. A folded one has its second half beside its first."""
    if not described.rows:
        return None
    is_long = described.is_list and len(described.rows) > SHORT_LIST
    described = described.with_names_within(_LONGEST_NAME)
    kinds = ["text" if column.is_text else "" for column in described.columns]
    headings = [
        element("th", column.name, scope="col", class_=_classes(kind, column.name))
        for column, kind in zip(described.columns, kinds, strict=True)
    ]
    lines = [
        _line(row, kinds, is_hidden=is_long and position >= _FIRST_LINES) for position, row in enumerate(described.rows)
    ]
    half = ceil(len(lines) / 2)
    parts = [lines[:half], lines[half:]] if is_folded and half > 1 else [lines]
    tables = (element("table", element("thead", element("tr", headings)), element("tbody", part)) for part in parts)
    page_length = _FIRST_LINES if is_long else SHORT_LIST
    return element(
        "div",
        element("div", element("h3", described.title), class_="bar"),
        element("div", tables, class_="scroll folded" if is_folded else "scroll"),
        element("p", described.order, class_="note order") if described.order else None,
        map(note, described.notes),
        class_="card listing",
        data_page=page_length if described.is_list else None,
    )


def _line(row: Sequence[TableCell], kinds: Sequence[str], *, is_hidden: bool) -> Html:
    """Lines and cells are spelt out, since `element` is slow for the tens of thousands that a page may have."""
    start = "<tr hidden>" if is_hidden else "<tr>"
    return Html(f"{start}{''.join(map(_cell, row, kinds))}</tr>")


def _cell(cell: TableCell, kind: str) -> str:
    classes = _classes(f"{kind} {cell.tone}", cell.text if kind else "")
    attributes = f' class="{classes}"' if classes else ""
    if cell.tip:
        attributes += f' title="{escape(cell.tip)}"'
    text = link(cell.text, cell.link) if cell.link else escape(cell.text, quote=False)
    detail = f"<small>{escape(cell.detail)}</small>" if cell.detail else ""
    return f"<td{attributes}>{text}{detail}</td>"


def _classes(given: str, name: str) -> str:
    return f"{given.strip()} long".strip() if width(name) > _LONGEST_UNBROKEN else given.strip()
