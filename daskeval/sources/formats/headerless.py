"""Delimited files that have no header, whose columns the user names with `--names`."""

import re
from collections.abc import Sequence

from daskeval.errors import InputError
from daskeval.sources.formats.dialect import SEPARATORS, Dialect
from daskeval.sources.formats.header import Header, find_header, in_standard_quoting
from daskeval.sources.formats.lines import TextFile
from daskeval.sources.formats.shapes import has_number, looks_numeric
from daskeval.sources.formats.spaced import SPACED, with_tabs
from daskeval.sources.names import matching

_COMMENTS = re.compile(rb"(\s*# [^\r\n]*)*")  # without the space, it may be a cell like #N/A


def read_header(file: TextFile) -> Header | None:
    """Find a file's header or make one up, and move the file's `begin` to its rows. A blank file has none."""
    request = file.request
    names = [name for name in request.names if not request.is_key(name)]
    header = _given_header(file) if request.text.names else None
    header = header or find_header(file.head_lines, names, request.origin, request.text.quoting)
    if header:
        file.begin += header.end
    return header


def _given_header(file: TextFile) -> Header | None:
    """Make a header of `--names`, unless the file has its own, or is blank."""
    request = file.request
    columns = list(request.text.names)
    start = next(_COMMENTS.finditer(file.head_lines)).end()
    text = file.head_lines[start:]
    readings = [Header(columns, dialect, start, rows) for dialect, rows in _readings(text, request.text.quoting)]
    first_rows = {header.dialect: header.first_rows() for header in readings}
    if not all(first_rows.values()) or any(
        _is_headed(rows, [*columns, *request.names]) for rows in first_rows.values()
    ):
        return None
    fitting = [header for header in readings if _fits(first_rows[header.dialect][0], header)]
    if not fitting:
        line = text.lstrip().splitlines()[0][:80].decode(errors="replace")
        raise InputError(
            f"{request.origin}: its first row, {line!r}, does not have the {len(columns)} cells that --names lists. "
            "Name every column in order, and remove any title."
        )
    header = max(fitting, key=lambda header: _plausibility(first_rows[header.dialect]))
    width = len(first_rows[header.dialect][0])
    return header._replace(
        columns=columns + [""] * (width - len(columns)), dialect=header.dialect._replace(width=width)
    )


def _readings(text: bytes, quoting: str | None) -> list[tuple[Dialect, bytes]]:
    """Return each dialect that a text may be in, with its rows as the parser would be given them."""
    dialects = [Dialect(separator, quoting) for separator in SEPARATORS]
    readings = [(dialect, in_standard_quoting(text, dialect)) for dialect in dialects]
    return [*readings, (SPACED, with_tabs(text).data.tobytes())]


def _is_headed(rows: list[list[str]], names: Sequence[str]) -> bool:
    """Tell whether the first row names a column, and is not data that happens to, as the class `y` may."""
    first, *others = rows
    if has_number(first) or not any(matching(name, first) for name in names):
        return False
    return not any(cell and cell == below for row in others for cell, below in zip(first, row, strict=False))


def _fits(row: list[str], header: Header) -> bool:
    """Tell whether a row has a cell for each name, and after those at most a separator."""
    count = len(header.columns)
    return len(row) >= count and not any(row[count:])


def _plausibility(rows: list[list[str]]) -> tuple[int, int]:
    """Count the rows that are as wide as the first, and then the numbers, which tell `1;0,9` from `a;b,9`."""
    alike = [row for row in rows if len(row) == len(rows[0])]
    return len(alike), sum(sum(map(looks_numeric, row)) for row in alike)
