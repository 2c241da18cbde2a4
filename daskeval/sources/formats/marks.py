"""Settles the decimal mark of delimited files, for cells like `1,234` that can be read in two ways.

A file's own first rows decide. If they prove no mark, the run's first files do. If those prove none either, the mark
that goes with the separator is assumed, and the run stops should a later cell prove the other.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.blocks import Notation
from daskeval.sources.formats.dialect import TextOptions
from daskeval.sources.formats.header import FIRST_ROWS, Header
from daskeval.sources.formats.headerless import read_header
from daskeval.sources.formats.lines import TextFile
from daskeval.sources.formats.request import Request
from daskeval.sources.names import matching
from daskeval.sources.values.buffers import from_texts
from daskeval.sources.values.numerals import OTHER_MARK, decimal_marks, first_ambiguous

_FIRST_FILES = 8
_SEARCHED_BYTES = FIRST_ROWS * 256
_UNUSUAL_MARK = {";": rb"\.\d", ",": rb'"[-+\d.]+,\d', "\t": rb",\d", "|": rb",\d"}  # what it looks like, by separator


def settled(options: TextOptions, requests: Iterator[tuple[str, Request]]) -> TextOptions:
    """Complete the user's options from the run's text files, each of which comes with the name of its format."""
    shown: set[str] = set()
    assumed: set[str] = set()
    for kind, request in islice(requests, _FIRST_FILES):
        header = _header_of(request) if kind == "delimited" else None
        if header is None:
            continue
        cells = _named_cells(header, request.names)
        proven = decimal_marks(cells)
        shown.update(proven)
        if not proven and first_ambiguous(cells, _usual_mark(header)):
            assumed.add(_usual_mark(header))
    if shown:  # nothing is assumed then
        assumed.clear()
    return options._replace(shown_marks="".join(sorted(shown)), assumed_marks="".join(sorted(assumed)))


def notation_of(header: Header, request: Request) -> Notation:
    """Decide how to read one file's numbers."""
    run = request.text
    usual = _usual_mark(header)
    is_plain = not re.search(_UNUSUAL_MARK[header.dialect.separator], header.below[:_SEARCHED_BYTES])
    if is_plain and OTHER_MARK[usual] not in run.shown_marks + run.assumed_marks:  # its cells need not be looked at
        return Notation(usual, is_assumed=usual in run.assumed_marks)
    proven = "".join(decimal_marks(_named_cells(header, request.names)))
    marks = proven or run.shown_marks
    mark = marks if len(marks) == 1 else usual
    if proven and OTHER_MARK[mark] in run.assumed_marks:  # its proof is then refused, by column and line
        return Notation(OTHER_MARK[mark], is_assumed=True)
    return Notation(mark, is_assumed=mark in run.assumed_marks, is_disputed=not proven and len(marks) > 1)


def _header_of(request: Request) -> Header | None:
    with suppress(InputError), TextFile(request) as file:  # a fault is reported when the file is read
        return read_header(file)
    return None


def _usual_mark(header: Header) -> str:
    return "," if header.dialect.separator == ";" else "."


def _named_cells(header: Header, names: Sequence[str]) -> pa.Array:
    """Collect the cells of the named columns in a file's first rows."""
    places = set().union(*(matching(name, header.columns) for name in names))
    cells: list[str] = []
    for row in header.first_rows():
        cells += [row[place] for place in places if place < len(row)]
    return from_texts(cells)
