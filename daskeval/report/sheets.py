"""Results as CSV that a spreadsheet opens as data, never as formulas."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any

from daskeval.report.search_outline import SearchOutline
from daskeval.results import EvaluationResult, ThresholdCounts
from daskeval.results.rows import COUNT_FIELDS, RowBlock, row_blocks

_FORMULA_START = r"\s*[=+\-@＝＋－＠]"
_FORMULA = re.compile(rf"[\t\r]|{_FORMULA_START}")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")
# Some spreadsheets also end a cell at these, and `csv` would not quote them of its own accord.
_NEEDS_QUOTES = re.compile(rf"\r|[;\t]{_FORMULA_START}")
_METRIC_NUMBERS = (
    *("rows", "value", "error_bound", "interval_low", "interval_high", "threshold"),
    *("baseline", "delta", "delta_error_bound", "delta_interval_low", "delta_interval_high", *COUNT_FIELDS),
)
_CHANGE_NUMBERS = ("reference", "change", "change_error_bound", "change_interval_low", "change_interval_high")


def metrics_csv(result: EvaluationResult) -> bytes:
    """Write a line for each metric row. `by` names the slicing, which tells a missing value from an unused column."""
    sliced = list(dict.fromkeys(column for slices in result.slicings for column in slices.columns))
    model = ["model"] if result.leaderboard else []
    changes = () if result.reference_rows is None else _CHANGE_NUMBERS
    slice_headings = [f"slice_{column}" for column in sliced]
    sheet = _Sheet([*model, "metric", "by", *slice_headings, "class", "output", *_METRIC_NUMBERS, "note", *changes])
    for block in row_blocks(result):
        columns = [sheet.texts(block.column(field)) for field in (*model, "metric")]
        columns += _slice_columns(sheet, block, sliced)
        columns += [sheet.texts(block.column(field)) for field in ("class", "output")]
        columns += [block.column(field) for field in _METRIC_NUMBERS]
        columns.append(sheet.texts(block.column("note")))
        columns += [block.column(field) for field in changes]
        sheet.write(zip(*columns, strict=True))
    return sheet.encoded()


def candidates_csv(search: SearchOutline) -> bytes:
    """Write a line for each metric of each candidate, and one line for a candidate that failed."""
    parameters = list(dict.fromkeys(name for contender in search.contenders for name in contender.entry["params"]))
    header = ["candidate", "chosen", "model", *(f"param_{name}" for name in parameters), "diagnosis", "error", "metric"]
    sheet = _Sheet([*header, "mean", "std", "pooled", "train", "test", "nonzero", "fit_time"])
    for contender in search.contenders:
        entry = contender.entry
        is_chosen = contender is search.winner
        settings = [str(entry["params"][name]) if name in entry["params"] else None for name in parameters]
        about = [str(is_chosen).lower(), entry["model"], *settings, entry["diagnosis"], entry["error"]]
        for metric, scores in (entry["metrics"] or {None: {}}).items():
            numbers = [scores.get(name) for name in ("mean", "std", "pooled", "train_mean")]
            numbers.append(search.test_scores.get(metric) if is_chosen else None)
            numbers += [entry["nonzero"], contender.fit_time]
            sheet.write([[contender.position, *sheet.texts([*about, metric]), *numbers]])
    return sheet.encoded()


def thresholds_csv(counts: ThresholdCounts) -> bytes:
    sheet = _Sheet(["threshold", "tp", "fp", "fn", "tn", "precision", "recall", "fpr", "f1"])
    sheet.write(
        (threshold, tp, fp, fn, tn, _share(tp, fp), _share(tp, fn), _share(fp, tn), _share(2 * tp, fp + fn))
        for threshold, tp, fp, fn, tn in counts.stops()
    )
    return sheet.encoded()


class _Sheet:
    """A CSV file in the making. Users' text must pass through `texts` before it is written."""

    def __init__(self, header: Sequence[str]) -> None:
        self._file = StringIO()
        self._quotes_all_text = False
        self.write([self.texts(header)])

    def texts(self, texts: Sequence[str | None]) -> list[str | None]:
        """Put a quote mark before each text that a spreadsheet would run."""
        marked: dict[str | None, str] = {}
        for text in filter(None, set(texts)):
            if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
                marked[text] = f"'{text}"
            if _NEEDS_QUOTES.search(text):
                self._quotes_all_text = True
        return [marked.get(text, text) for text in texts] if marked else list(texts)

    def write(self, lines: Iterable[Sequence[Any]]) -> None:
        quoting: Any = csv.QUOTE_NONNUMERIC if self._quotes_all_text else csv.QUOTE_MINIMAL
        csv.writer(self._file, lineterminator="\n", quoting=quoting).writerows(lines)

    def encoded(self) -> bytes:
        data = self._file.getvalue().encode(errors="replace")
        return data if data.isascii() else codecs.BOM_UTF8 + data  # without the mark, Excel garbles all but ASCII


def _slice_columns(sheet: _Sheet, block: RowBlock, sliced: Sequence[str]) -> list[list[str | None]]:
    """Return the column `by`, and one for each column that any slicing cuts."""
    names = block.slice_names
    by_slice = [sheet.texts([",".join(name) for name in names])]
    for column in sliced:
        by_slice.append(sheet.texts([name.get(column) for name in names]))
    return list(map(block.for_each_row, by_slice))


def _share(part: float, rest: float) -> float | None:
    return part / (part + rest) if part + rest else None
