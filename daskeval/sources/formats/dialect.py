"""How text files are written: what holds for a whole run, and what one delimited file's header shows."""

from typing import NamedTuple

SEPARATORS = ",\t;|"


class TextOptions(NamedTuple):
    """These options hold for every text file of a run, and are part of each partition's key in the cache."""

    encoding: str = "utf-8"
    quoting: str | None = None  # "none", "double" or "backslash"; None lets the quotes themselves decide
    names: tuple[str, ...] = ()  # the columns of delimited files that have no header
    shown_marks: str = ""  # the decimal marks that the run's first files prove


class Dialect(NamedTuple):
    """A dialect says how a delimited file's lines are divided into cells."""

    separator: str
    quoting: str | None
    width: int = 0  # the cells in a row, once the header is known
    is_spaced: bool = False  # runs of blanks stand for the separator
