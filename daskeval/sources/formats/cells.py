"""Divides delimited text into cells: whole chunks with Arrow's parser, and a few rows at a time with Python's."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.lines import LINE
from daskeval.sources.formats.scanning import SPACE
from daskeval.sources.values.buffers import from_numpy, is_text, stored
from daskeval.spelling import NULL_SPELLINGS

_WHITE_SPACE = "".join(map(chr, range(SPACE + 1)))  # with control characters, like the ^Z that ends a DOS file
_BLANK_CELL = re.compile(r'[\0- ]*("[\0- ]*"[\0- ]*)?')
_ONE_BLOCK = 1 << 30  # more bytes than any chunk has


class WrongWidth(Exception):
    """A row has more or fewer cells than the header. The argument is its text."""


def rows_of(data: bytes, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, after the count of lines above it. This is slow, but needs no header."""
    lines = (match[0].decode(errors="replace") for match in LINE.finditer(data))
    quoting = csv.QUOTE_NONE if dialect.quoting == "none" else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True, quoting=quoting)  # type: ignore[arg-type]
    lines_above = 0
    with suppress(csv.Error):  # a cell of more than 128 kB
        for row in reader:
            cells = [cell.strip().strip(_WHITE_SPACE) for cell in row]
            if any(cells):
                yield lines_above, cells
            lines_above = reader.line_num


def first_row(data: bytes, dialect: Dialect) -> list[str]:
    """Return the first row that is not blank, or no cells."""
    return next((row for _, row in rows_of(data, dialect)), [])


def fitted(row: list[str], dialect: Dialect) -> list[str]:
    """Make a row as wide as the header."""
    return (row + [""] * dialect.width)[: dialect.width]


def read_columns(
    rows: pa.Buffer,
    dialect: Dialect,
    places: Sequence[int],
    strict: bool = True,
    floats: Collection[int] = (),
    mark: str = ".",
) -> list[pa.Array]:
    """Parse rows in standard quoting, and return some of their columns as trimmed text, with null for an empty cell.

    A row of the wrong width is left out if it is blank. Any other raises WrongWidth if `strict`, or is left out too.
    The columns among `floats` come as numbers with this decimal mark, or raise ArrowInvalid if they hold anything else.
    """
    if not rows.size:
        return [pa.nulls(0, pa.string()) for _ in places]
    misfits: list[str] = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if strict and not all(map(_BLANK_CELL.fullmatch, row.text.split(dialect.separator))):
            misfits.append(row.text)
            return "error"
        return "skip"

    names = list(map(str, range(dialect.width)))
    types = {names[place]: pa.float64() if place in floats else pa.string() for place in places}
    quote = False if dialect.quoting == "none" else '"'
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_ONE_BLOCK, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, quote_char=quote, invalid_row_handler=judge),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                check_utf8=False,
                null_values=NULL_SPELLINGS,
                decimal_point=mark,
            ),
        )
    except pa.ArrowInvalid:
        if misfits:
            raise WrongWidth(misfits[0]) from None
        raise
    arrays = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    return [_tidied(array) if is_text(array.type) else array for array in arrays]


def characters(cells: pa.Array) -> np.ndarray:
    """View the bytes of all the cells of a parsed column."""
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)


def _tidied(cells: pa.Array) -> pa.Array:
    """Trim the cells, and make the empty ones null."""
    if characters(cells).min(initial=SPACE + 1) <= SPACE:
        cells = pc.ascii_trim(cells, _WHITE_SPACE)
    offsets = stored(cells, np.int32, extra=1)
    is_filled = offsets[1:] > offsets[:-1]
    if is_filled.all():
        return cells
    validity = from_numpy(is_filled).buffers()[1]
    return pa.Array.from_buffers(cells.type, len(cells), [validity, *cells.buffers()[1:]])
