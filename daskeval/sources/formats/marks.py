"""Settles the decimal mark of delimited files, for cells like `1,234` that can be read in two ways.

A file's own first rows decide. If they prove no mark, the run's first files do, or else the separator. That is a guess.
Each task tallies the marks that it guessed and those that it saw proven, and a run that has a contradiction is refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product

import numpy as np
import pyarrow as pa

from daskeval.batches import Kind
from daskeval.errors import InputError
from daskeval.sources.blocks import Notation
from daskeval.sources.formats.cells import characters
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.formats.header import FIRST_ROWS, Header
from daskeval.sources.formats.headerless import read_header
from daskeval.sources.formats.lines import TextFile
from daskeval.sources.formats.request import Request
from daskeval.sources.names import matching
from daskeval.sources.values.buffers import from_texts, stored
from daskeval.sources.values.numerals import (
    AMBIGUOUS,
    OTHER_MARK,
    PROOFS,
    REMEDY,
    both_marks,
    decimal_marks,
    first_ambiguous,
    first_matching,
)
from daskeval.tallies import Tally

_FIRST_FILES = 8
_SEARCHED_BYTES = FIRST_ROWS * 256
_UNUSUAL_MARK = {";": rb"\.\d", ",": rb'"[-+\d.]+,\d', "\t": rb",\d", "|": rb",\d"}  # what it looks like, by separator
_GUESSED = "guessed the decimal mark "  # with the mark, these name a tally's examples
_PROVEN = "proved the decimal mark "


def settled(options: TextOptions, requests: Iterator[tuple[str, Request]]) -> TextOptions:
    """Complete the user's options from the run's text files, each of which comes with the name of its format."""
    shown: set[str] = set()
    for kind, request in islice(requests, _FIRST_FILES):
        header = _header_of(request) if kind == "delimited" else None
        if header:
            shown.update(decimal_marks(_named_cells(header, request.names)))
    return options._replace(shown_marks="".join(sorted(shown)))


def notation_of(header: Header, request: Request) -> Notation:
    """Decide how to read one file's numbers."""
    separator = header.dialect.separator
    usual = "," if separator == ";" else "."
    is_plain = not re.search(_UNUSUAL_MARK[separator], header.below[:_SEARCHED_BYTES])
    if is_plain and OTHER_MARK[usual] not in request.text.shown_marks:  # its cells need not be looked at
        return Notation(usual)
    marks = "".join(decimal_marks(_named_cells(header, request.names))) or request.text.shown_marks
    return Notation(marks if len(marks) == 1 else usual)


class MarkWitness:
    """Tallies what the columns of one part of a file show of their decimal mark."""

    def __init__(self, notation: Notation, request: Request) -> None:
        self._mark = notation.mark
        self._request = request
        self._proofs: dict[str, dict[str, str]] = defaultdict(dict)  # by column and mark, a cell that proves it
        self.fractional: set[str] = set()  # the columns that have shown a number with the file's mark

    def note(self, columns: dict[str, pa.Array]) -> None:
        """Look at one chunk's columns of text."""
        guesses = {name: self._look_at(name, cells) for name, cells in columns.items()}
        if set().union(*self._proofs.values()) == {self._mark}:  # one column speaks for the others
            return
        for name, cell in guesses.items():
            if cell:
                self._tally(_GUESSED + self._mark, name, cell)

    def _look_at(self, name: str, cells: pa.Array) -> str | None:
        """Tally a column's proofs, and return any cell that is read without one."""
        proofs = self._proofs[name]
        is_number = Kind.NUMBER in self._request.kinds[name]
        marked = list(filter(None, (_first_with(cells, mark) for mark in OTHER_MARK)))
        clear = [cell for cell in marked if not re.match(AMBIGUOUS, cell)]
        found = {mark: cell for mark, cell in product(PROOFS, clear) if re.match(PROOFS[mark], cell)}
        guess = None
        if clear != marked and self._mark not in proofs:  # only then is every cell worth a look
            found = decimal_marks(cells)
            guess = None if found else first_ambiguous(cells, self._mark)
        if guess and is_number:
            self._refuse_thousands(name, cells)
        for mark, cell in found.items():
            proofs.setdefault(mark, cell)
            self._tally(_PROVEN + mark, name, cell)
        if guess or self._mark in proofs:
            self.fractional.add(name)
        if len(proofs) > 1 and is_number:
            raise InputError(f"{self._request.origin}: column {name!r} {both_marks(proofs)}")
        return guess

    def _refuse_thousands(self, name: str, cells: pa.Array) -> None:
        """Refuse `1.200` beside `950`. A program that pads its decimals with zeros would have written `950.000`."""
        padded = first_matching(cells, rf"^[-+]?\d+[{self._mark}]\d\d0$")
        bare = first_matching(cells, r"^[-+]?[1-9]\d{0,2}$")
        if padded and bare:
            raise InputError(
                f"{self._request.origin}: column {name!r} holds {padded!r} and {bare!r}, so {self._mark!r} may "
                f"separate thousands. {REMEDY}"
            )

    def _tally(self, fact: str, name: str, cell: str) -> None:
        self._request.tally.examples.setdefault(fact, f"{self._request.origin}: column {name!r} holds {cell!r}")


def check_marks(tally: Tally) -> None:
    """Refuse rows of which some were read with a guessed decimal mark, while others prove the other mark."""
    for mark, other in OTHER_MARK.items():
        guess = tally.examples.get(_GUESSED + mark)
        proof = tally.examples.get(_PROVEN + other)
        if guess and proof:
            raise InputError(
                f"{guess}, where {mark!r} may mark decimals or thousands, since the decimal mark is {other!r} "
                f"elsewhere ({proof}). {REMEDY}"
            )


def _first_with(cells: pa.Array, mark: str) -> str | None:
    """Return the first cell of a parsed column that holds a mark."""
    at = characters(cells).tobytes().find(mark.encode())
    if at < 0:
        return None
    row = np.searchsorted(stored(cells, np.int32, extra=1), np.int32(at), side="right") - 1
    return cells[int(row)].as_py()


def _header_of(request: Request) -> Header | None:
    with suppress(InputError), TextFile(request) as file:  # a fault is reported when the file is read
        return read_header(file)
    return None


def _named_cells(header: Header, names: Sequence[str]) -> pa.Array:
    """Collect the cells of the named columns in a file's first rows."""
    places = set().union(*(matching(name, header.columns) for name in names))
    cells: list[str] = []
    for row in header.first_rows():
        cells += [row[place] for place in places if place < len(row)]
    return from_texts(cells)
