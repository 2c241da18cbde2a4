"""Users' text, made safe to show and cut to size."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# Controls, line separators, the marks that reorder what follows them, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ELLIPSIS = "..."


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that it cannot move a cursor or colour a screen."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def width(text: str) -> int:
    """The terminal cells that printable text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def shortened(text: str, most: int) -> str:
    """Printable text of at most `most` cells. The middle goes, since long names often differ only at the end."""
    longest = 3 * most  # accents take no room, so cells alone would not bound the length
    text = printable(text if len(text) <= 2 * longest else text[:longest] + text[-longest:])
    if len(text) <= longest and width(text) <= most:
        return text
    room = max(most - len(_ELLIPSIS), 0)
    head = start_of(text[:room], room - room // 3)
    return head + _ELLIPSIS + start_of(text[::-1][: room // 3], room // 3)[::-1]


def start_of(text: str, most: int) -> str:
    """As much of the text as fits in `most` cells."""
    text = text[: 3 * most]
    while (excess := width(text) - most) > 0:
        text = text[: -((excess + 1) // 2)]
    return text


def name_of(value: Any, most: int = 100) -> str:
    """A class, an output or a slice value as people should read it."""
    return "(missing)" if value is None else shortened(str(value), most) or "(empty)"


def slice_name(values: Mapping[str, str | None]) -> str:
    return shortened(", ".join(f"{name_of(key)}={name_of(value)}" for key, value in values.items()), 150) or "all rows"


def some_of(names: Iterable[Any], most: int = 4) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    shown = ", ".join(name_of(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def sentence(text: str) -> str:
    text = shortened(text.strip(), 600)
    return text if text.endswith((".", "!", "?")) else text + "."
