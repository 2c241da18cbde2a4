"""How a run's text files are written, where one file alone may not tell."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from daskeval.sources.formats.request import Request


class TextOptions(NamedTuple):
    """These options hold for every text file of a run, and are part of each partition's key in the cache."""

    encoding: str = "utf-8"


def settled(options: TextOptions, requests: Iterator[tuple[str, "Request"]]) -> TextOptions:
    """Complete the user's options from the run's text files, each of which comes with the name of its format."""
    return options
