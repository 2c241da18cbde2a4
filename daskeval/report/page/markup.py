"""Builds HTML so that text cannot become markup: whatever is not already Html is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias


class Html(str):
    """Text that is markup on purpose."""


Content: TypeAlias = "str | Iterable[Content] | None"

_VOID = frozenset({"input", "meta", "link"})


def element(name: str, /, *children: Content, **attributes: object) -> Html:
    """Build an element. `class_` is class and `data_x` is data-x."""
    start = f"<{name}{''.join(map(_attribute, attributes, attributes.values()))}>"
    return Html(start if name in _VOID else f"{start}{joined(children)}</{name}>")


def joined(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(content, quote=False))
    return Html("".join([joined(part) for part in content or ()]))


def size_of(content: Content) -> int:
    return len(joined(content).encode())


def _attribute(keyword: str, value: object) -> str:
    """Spell an attribute, unless it is None, False or empty."""
    if value is None or value is False or value == "":
        return ""
    name = keyword.rstrip("_").replace("_", "-")
    text = "" if value is True else escape(str(value))
    return f' {name}="{text}"'
