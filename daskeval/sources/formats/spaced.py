"""Text whose cells are separated by runs of spaces or tabs, as in TREC's files. It has no quoting."""

import numpy as np

from daskeval.compiled import kernel
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.lines import after_last_line
from daskeval.sources.formats.quotes import CheckedRows
from daskeval.sources.formats.scanning import SPACE, PaddedBytes, is_line_end, line_start

SPACED = Dialect("\t", "none", is_spaced=True)

_TAB = ord("\t")


class SpacedRows:
    """Finds the rows of such text, and rewrites them with one tab between cells for Arrow's parser."""

    def whole_rows(self, content: PaddedBytes) -> CheckedRows:
        end = line_start(content.padded, len(content.data))
        return CheckedRows(with_tabs(content.data[:end]), end)

    def guess_end(self, data: bytes) -> int:
        return after_last_line(data)


def with_tabs(text: bytes | np.ndarray) -> PaddedBytes:
    """Put one tab for each run of blanks between two cells, and leave out those at the ends of lines."""
    copy = PaddedBytes.of(text)
    return copy.shortened(_collapse(copy.data))


@kernel
def _collapse(data: np.ndarray) -> int:
    """Rewrite the text in place, and return its new size."""
    size = 0
    has_gap = False
    for byte in data:
        if byte in (SPACE, _TAB):
            has_gap = size > 0 and not is_line_end(data[size - 1])
            continue
        if has_gap and not is_line_end(byte):
            data[size] = _TAB
            size += 1
        has_gap = False
        data[size] = byte
        size += 1
    return size
