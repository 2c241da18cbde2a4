"""The pieces that pages are made of: tables, sections, rows of figures and lists of facts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from itertools import islice

from daskeval.report.figures.chart import Chart
from daskeval.report.page.markup import Content, Html, element
from daskeval.report.page.svg import figure
from daskeval.report.tables.table import Cell, Table

_PAGE_LENGTH = 25  # rows that show at first; page.js reads it from the table


def section(title: str, *content: Content) -> Html | None:
    heading = element("section", element("h2", title))
    whole = element("section", element("h2", title), content)
    return whole if whole != heading else None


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


def tile(name: str, value: str, *details: Cell) -> Html:
    lines = (element("small", detail.text, class_=detail.tone) for detail in details if detail.text)
    return element("div", element("span", name), element("b", value), lines, class_="card")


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
        taken = len((html or "").encode())
        if taken > size and count > 1:
            count = most = max(min(count, len(described.rows)) * size * 9 // (10 * taken), 1)
        elif count < most and len(described.rows) == count:
            count = most = min(most, max(count * size * 9 // (10 * taken), count))
        else:
            return html


def table(described: Table) -> Html | None:
    if not described.rows:
        return None
    is_long = described.is_list and len(described.rows) > _PAGE_LENGTH
    kinds = ["text" if column.is_text else "" for column in described.columns]
    heads = (element("th", c.name, scope="col", class_=kind) for c, kind in zip(described.columns, kinds, strict=True))
    lines = [
        f"<tr{' hidden' if is_long and place >= _PAGE_LENGTH else ''}>{''.join(map(_cell, row, kinds))}</tr>"
        for place, row in enumerate(described.rows)
    ]
    body = element("thead", element("tr", heads)), element("tbody", Html("".join(lines)))
    return element(
        "div",
        element("div", element("h3", described.title), class_="bar"),
        element("div", element("table", body), class_="scroll"),
        map(note, described.notes),
        class_="card listing",
        data_page=_PAGE_LENGTH if described.is_list else None,
    )


def _cell(cell: Cell, kind: str) -> str:
    """Spelt out, since `element` is slow for the tens of thousands that a page may have."""
    classes = f"{kind} {cell.tone}".strip()
    detail = f"<small>{escape(cell.detail)}</small>" if cell.detail else ""
    start = f'<td class="{classes}">' if classes else "<td>"
    return f"{start}{escape(cell.text, quote=False)}{detail}</td>"
