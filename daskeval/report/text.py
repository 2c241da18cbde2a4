"""Users' text, made safe to show and cut to size."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, takewhile
from typing import Any

from rich.cells import cell_len

SHORT_LIST = 24  # a list up to this long is shown whole, in its own order
LONG_NAME = 500  # a description keeps this much of a name, so that what draws it can tell it from the others

# Controls, line separators, the marks that reorder what follows them, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ELLIPSIS = "..."
_CHARACTERS_IN_CELL = 3  # at most: accents take no room, so cells alone would not bound a text's length
_LONGEST_SENTENCE = 600
_WORD_END = re.compile(r"[^\W_]{0,8}\Z")
_OPEN_RANGE = re.compile(r"[<>]=?-?\d")


def printable(text: str) -> str:
    """Spell out a text's control characters, so that it cannot move a cursor or colour a screen."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def width(text: str) -> int:
    """Count the terminal cells that printable text takes. A Chinese character takes two."""
    return len(text) if text.isascii() else cell_len(text)


def shortened(text: str, most: int) -> str:
    """Return printable text of at most `most` cells. The middle goes, since long names often differ only at the end."""
    longest = _CHARACTERS_IN_CELL * most
    if len(text) > 2 * longest:
        text = text[:longest] + text[-longest:]
    text = printable(text)
    if len(text) <= longest and width(text) <= most:
        return text
    room = max(most - len(_ELLIPSIS), 0)
    tail_room = room // 3
    head = _start_of(text[:room], room - tail_room)
    tail = _start_of(text[::-1][:tail_room], tail_room)[::-1]
    return head + _ELLIPSIS + tail


def told_apart(names: Sequence[str], most: int) -> list[str]:
    """Shorten names so that those that differ still do: by where they differ, or failing that by a number."""
    short = {name: shortened(name, most) for name in names}
    for alike in _clashes(short):
        short |= _where_they_differ(alike, most)
    for count, name in enumerate(chain(*_clashes(short)), start=1):
        mark = f" ({count})"
        short[name] = shortened(short[name], most - len(mark)) + mark
    return [short[name] for name in names]


def name_of(value: Any, most: int = 100) -> str:
    """Write a class, an output or a slice's value as people should read it."""
    if value is None:
        return "(missing)"
    return shortened(str(value), most) or "(empty)"


def slice_name(values: Mapping[str, str | None]) -> str:
    """Write a slice as conditions, such as `country=DE, age<18`."""
    conditions = []
    for column, value in values.items():
        operator = "" if _OPEN_RANGE.match(value or "") else "="
        conditions.append(name_of(column) + operator + name_of(value, LONG_NAME))
    return shortened(", ".join(conditions), LONG_NAME)


def some_of(names: Iterable[Any], most: int = 4) -> str:
    """List the first few names, and count the rest."""
    names = list(names)
    shown = ", ".join(name_of(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def sentence(text: str) -> str:
    text = shortened(text.strip(), _LONGEST_SENTENCE)
    return text if text.endswith((".", "!", "?")) else f"{text}."


def one_line(message: str, most: int = _LONGEST_SENTENCE) -> str:
    """Turn an estimator's error or warning, which may run to pages, into a sentence."""
    return sentence(shortened(" ".join(message[:2000].split()), most))


def _clashes(short: Mapping[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, text in short.items():
        groups[text].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _where_they_differ(names: Sequence[str], most: int) -> dict[str, str]:
    """Keep the names' first few characters, and then the words in which they are not alike."""
    start = _words_in_common(names)
    ending = _words_in_common([name[start:][::-1] for name in names])
    head = shortened(names[0], most)[: most // 4] + _ELLIPSIS
    return {name: head + shortened(name[start : len(name) - ending], most - width(head)) for name in names}


def _words_in_common(names: Sequence[str]) -> int:
    """Count the characters with which all the names start, less those of a word that they go on to differ in."""
    alike = takewhile(lambda characters: len(set(characters)) == 1, zip(*names, strict=False))
    return len(_WORD_END.sub("", "".join(characters[0] for characters in alike)))


def _start_of(text: str, most: int) -> str:
    while width(text) > most:
        text = text[:-1]
    return text
