"""Finds summary rows anywhere in a file, by their labels."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from daskeval.sources.blocks import Notation
from daskeval.sources.formats.cells import first_row
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.lines import line_end
from daskeval.sources.formats.scanning import PaddedBytes, gather, line_start
from daskeval.sources.formats.shapes import Row, has_number
from daskeval.sources.formats.summaries.stems import find_cells
from daskeval.sources.formats.summaries.sums import (
    RowRun,
    is_outlier,
    sums_up,
)
from daskeval.sources.formats.summaries.words import (
    IS_TOTAL,
    MEAN_STEMS,
    SAYS_MEAN,
    SAYS_TOTAL,
    TOTAL_STEMS,
)
from daskeval.sources.values.buffers import flags

_JUDGED_PER_CHUNK = 5
_ENOUGH_DATA_ROWS = 16  # after so many rows with a word have proved to be data, the word is data
_NEARBY = 1 << 17  # bytes on each side of a row that show what ordinary rows are like


@dataclass
class _Wording:
    """One way to label a summary row, and how the file's rows with such a label have turned out so far."""

    pattern: str
    stems: tuple[bytes, ...]
    is_mean: bool = False
    summaries: int = 0
    data_rows: int = 0
    rows_since: np.ndarray | None = None  # the last chunk's text, from its last such label on


class LabelSearch:
    """Searches the chunks of one part of a file, in order. All text is in standard quoting."""

    def __init__(self, dialect: Dialect, notation: Notation) -> None:
        self._dialect = dialect
        self._notation = notation
        self._wordings = [
            _Wording(IS_TOTAL, TOTAL_STEMS),
            _Wording(SAYS_TOTAL, TOTAL_STEMS),
            _Wording(SAYS_MEAN, MEAN_STEMS, is_mean=True),
        ]

    def find(self, rows: PaddedBytes, previous: np.ndarray) -> tuple[int, Row] | None:
        """Return a summary row of a chunk, and its offset. `previous` is the text of the chunk before."""
        wordings = [wording for wording in self._wordings if wording.data_rows < _ENOUGH_DATA_ROWS]
        stems = frozenset().union(*(wording.stems for wording in wordings))
        starts, lengths = find_cells(rows, stems, self._dialect.separator)
        cells = gather(rows, starts, lengths) if len(starts) else None
        for wording in wordings:
            above = previous if wording.rows_since is None else wording.rows_since
            wording.rows_since = None
            if cells is None:
                continue
            labels = np.unique(starts[flags(pc.match_substring_regex(cells, wording.pattern))])
            found = self._judge_labels(rows.data, labels.tolist(), wording, above) if len(labels) else None
            if found:
                return found
        return None

    def _judge_labels(
        self, data: np.ndarray, labels: list[int], wording: _Wording, earlier: np.ndarray
    ) -> tuple[int, Row] | None:
        """Judge the first few rows that have a label. They are summaries if most such rows of the file are."""
        text = data.tobytes()
        starts = sorted({line_start(data, label) for label in labels[: _JUDGED_PER_CHUNK + 1]})
        above = earlier.tobytes() + text[: starts[0]]
        first_summary = None
        for start, following in zip(starts[:_JUDGED_PER_CHUNK], [*starts[1:], len(text)], strict=False):
            end = line_end(text, start)
            row = first_row(text[start:end], self._dialect)
            below = text[end:following]
            verdict = self._is_summary(row, wording, above, below)
            if verdict:
                wording.summaries += 1
                first_summary = first_summary or (start, row)
            elif verdict is not None:
                wording.data_rows += 1
            above = below
        wording.rows_since = data[line_end(text, labels[-1]) :]
        return first_summary if wording.summaries > wording.data_rows else None

    def _is_summary(self, row: Row, wording: _Wording, above: bytes, below: bytes) -> bool | None:
        """Compare a labelled row with the runs up to the next such rows. Return None if there is no telling."""
        if len(row) != self._dialect.width or not has_number(row):
            return None
        labels = [column for column, cell in enumerate(row) if re.match(wording.pattern, cell)]
        runs = [self._run(above), self._run(below)]
        pairs_of_runs = [run.beside(row) for run in runs]
        if any(sums_up(pairs, wording.is_mean) for pairs in pairs_of_runs):
            return True
        if not wording.is_mean:
            around = self._run(above[-_NEARBY:] + below[:_NEARBY])
            if any(map(around.holds_numbers, labels)) or is_outlier(around.beside(row)):
                return True
        return False if any(pairs_of_runs) else None

    def _run(self, text: bytes) -> RowRun:
        return RowRun(text, self._dialect, self._notation)
