"""The pieces that pages are made of: tables, sections, rows of figures and lists of facts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from itertools import islice

from daskeval.report.figures.chart import Chart
from daskeval.report.outline import SHORT_LIST
from daskeval.report.page.markup import Content, Html, element, joined, size_of
from daskeval.report.page.svg import figure
from daskeval.report.tables.table import Cell, Table
from daskeval.report.text import name_of

_PAGE_LENGTH = 12  # the rows of a long list that show at first
_NO_REMARK = Cell("")


def section(title: str, *content: Content) -> Html | None:
    body = joined(content)
    return element("section", element("h2", title), body) if body else None


def grid(cards: Iterable[Html | None], kind: str = "figures") -> Html | None:
    cards = list(filter(None, cards))
    return element("div", cards, class_=kind) if cards else None


def figures(charts: Iterator[Chart], most: int) -> list[Html]:
    cards = [figure(chart) for chart in islice(charts, most)]
    if following := next(charts, None):
        cards.append(
            note(f"Only the first {most} are drawn. In Python, plot('{following.kind}:NAME') draws any other.")
        )
    return cards


def note(text: str) -> Html:
    return element("p", text, class_="note")


def definitions(facts: Sequence[tuple[str, str]]) -> Html | None:
    terms = ((element("dt", name), element("dd", value)) for name, value in facts)
    return element("dl", terms, class_="card") if facts else None


def tile(name: str, value: Cell, remark: Cell = _NO_REMARK) -> Html:
    lines = (element("small", line.text, class_=line.tone) for line in (Cell(value.detail), remark) if line.text)
    return element("div", element("span", name_of(name, 150)), element("b", value.text), lines, class_="card")


def banner(tone: str, headline: str, *lines: str) -> Html:
    return element(
        "div", element("b", headline), (element("p", line) for line in lines if line), class_=f"banner {tone}"
    )


def table_within(size: int, describe: Callable[[int], Table], most: int) -> Html | None:
    """The longest table, of up to `most` rows, whose HTML takes no more than `size` bytes."""
    count = min(most, 100)  # a sample shows how many will fit
    while True:
        described = describe(count)
        html = table(described)
        taken = size_of(html)
        if taken > size and count > 1:  # too long: cut it in proportion, with a margin
            count = most = max(min(count, len(described.rows)) * size * 9 // (10 * taken), 1)
        elif count < most and len(described.rows) == count:
            count = most = min(most, max(count * size * 9 // (10 * taken), count))
        else:
            return html


def table(described: Table, *, is_folded: bool = False) -> Html | None:
    """A folded table has its second half beside its first."""
    rows = described.rows
    if not rows:
        return None
    is_long = described.is_list and len(rows) > SHORT_LIST
    kinds = ["text" if column.is_text else "" for column in described.columns]
    heads = [element("th", c.name, scope="col", class_=kind) for c, kind in zip(described.columns, kinds, strict=True)]
    lines = [
        Html(f"<tr{' hidden' if is_long and place >= _PAGE_LENGTH else ''}>{''.join(map(_cell, row, kinds))}</tr>")
        for place, row in enumerate(rows)
    ]
    half = (len(lines) + 1) // 2
    parts = [lines[:half], lines[half:]] if is_folded and half > 1 else [lines]
    tables = (element("table", element("thead", element("tr", heads)), element("tbody", part)) for part in parts)
    return element(
        "div",
        element("div", element("h3", described.title), class_="bar"),
        element("div", tables, class_="scroll folded" if is_folded else "scroll"),
        map(note, described.notes),
        class_="card listing",
        data_page=described.is_list and (_PAGE_LENGTH if is_long else SHORT_LIST),
    )


def _cell(cell: Cell, kind: str) -> str:
    """Spelt out, since `element` is slow for the tens of thousands that a page may have."""
    classes = f"{kind} {cell.tone}".strip()
    detail = f"<small>{escape(cell.detail)}</small>" if cell.detail else ""
    start = f'<td class="{classes}">' if classes else "<td>"
    return f"{start}{escape(cell.text, quote=False)}{detail}</td>"
