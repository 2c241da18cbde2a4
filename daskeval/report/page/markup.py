"""Builds HTML so that text cannot become markup: whatever is not already Html is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias


class Html(str):
    """Text that is markup on purpose."""


Content: TypeAlias = "str | Iterable[Content] | None"

_VOID = frozenset({"input", "meta", "link"})


def element(name: str, /, *children: Content, **attributes: object) -> Html:
    """`class_` is class and `data_x` is data-x. An attribute that is None, False or empty is left out."""
    spelt = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False and value != ""
    )
    return Html(f"<{name}{spelt}>" if name in _VOID else f"<{name}{spelt}>{joined(children)}</{name}>")


def joined(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(content, quote=False))
    return Html("".join([joined(part) for part in content or ()]))


def size_of(content: Content) -> int:
    return len(joined(content).encode())
