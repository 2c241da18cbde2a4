"""Results as CSV that a spreadsheet opens as data, never as formulas."""

import codecs
import re
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Any

from daskeval.report.outline import Document, Row
from daskeval.report.ranking import mean_of
from daskeval.report.strictjson import ENCODER, RECORDS_AT_ONCE

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NO_INTERVAL = (None, None)
_METRIC_NUMBERS = (
    *("rows", "value", "error_bound", "interval_low", "interval_high", "threshold"),
    *("baseline", "delta", "delta_error_bound", "delta_interval_low", "delta_interval_high", "queries", "skipped"),
)


def metrics_csv(document: Document) -> bytes:
    """A line for each metric row. `by` names the slicing, which tells a missing slice value from an unused column."""
    rows = document["metrics"]
    runs = [(values, len(list(run))) for values, run in groupby(map(itemgetter("slice"), rows))]
    columns = list(dict.fromkeys(column for values, _ in runs for column in values))
    header = ["metric", "by", *(f"slice_{column}" for column in columns), "class", "output", *_METRIC_NUMBERS, "note"]
    cell = _Cells()
    places = chain.from_iterable(
        repeat(",".join([cell[",".join(values)], *[cell[values.get(column)] for column in columns]]), count)
        for values, count in runs
    )
    pieces = [_text_line(header) + "\n"]
    for start in range(0, len(rows), RECORDS_AT_ONCE):
        block = rows[start : start + RECORDS_AT_ONCE]
        lines = [
            f"{cell[row['metric']]},{place},{cell[row['class']]},{cell[row['output']]},{numbers},{cell[row['note']]}\n"
            for row, numbers, place in zip(block, _number_lines(_metric_numbers(block)), places, strict=False)
        ]
        pieces.append("".join(lines))
    return _encoded(pieces)


def candidates_csv(document: Document) -> bytes:
    """A line for each metric of each candidate, and one line for a candidate that failed."""
    parameters = list(dict.fromkeys(name for candidate in document["candidates"] for name in candidate["params"]))
    header = ["candidate", "chosen", "model", *(f"param_{name}" for name in parameters), "diagnosis", "error", "metric"]
    pieces = [_text_line([*header, "mean", "std", "pooled", "train", "test", "nonzero", "fit_time"]) + "\n"]
    for place, candidate in enumerate(document["candidates"]):
        is_chosen, given = place == document["best"], candidate["params"]
        settings = (str(given[name]) if name in given else None for name in parameters)
        names = [str(place), str(is_chosen).lower(), candidate.get("model"), *settings]
        start = _text_line([*names, candidate["diagnosis"], candidate["error"]])
        test = (is_chosen and document.get("test")) or {}
        costs = candidate.get("nonzero"), mean_of(candidate.get("fit_time"))
        metrics = candidate.get("metrics") or {None: {}}
        numbers = (
            (*map(scores.get, ("mean", "std", "pooled")), scores.get("train_mean"), test.get(name), *costs)
            for name, scores in metrics.items()
        )
        pieces += [f"{start},{_text_cell(n)},{line}\n" for n, line in zip(metrics, _number_lines(numbers), strict=True)]
    return _encoded(pieces)


def thresholds_csv(thresholds: Row) -> bytes:
    counts = zip(*(thresholds[name] for name in ("threshold", "tp", "fp", "fn", "tn")), strict=True)
    rows = (
        (threshold, tp, fp, fn, tn, _share(tp, fp), _share(tp, fn), _share(fp, tn), _share(2 * tp, fp + fn))
        for threshold, tp, fp, fn, tn in counts
    )
    return _encoded(f"{line}\n" for line in ["threshold,tp,fp,fn,tn,precision,recall,fpr,f1", *_number_lines(rows)])


def _share(part: float, rest: float) -> float | None:
    return part / (part + rest) if part + rest else None


def _metric_numbers(rows: Iterable[Row]) -> list[tuple[Any, ...]]:
    return [
        (
            row["rows"],
            row["value"],
            row["error_bound"],
            row["interval"] or _NO_INTERVAL,
            row["threshold"],
            row["baseline"],
            row["delta"],
            row["delta_error_bound"],
            row["delta_interval"] or _NO_INTERVAL,
            row.get("queries"),
            row.get("skipped"),
        )
        for row in rows
    ]


def _number_lines(rows: Iterable[Sequence[Any]]) -> list[str]:
    """A JSON array of numbers is a CSV line but for its brackets and nulls, and JSON spells floats far faster."""
    return ENCODER.encode_lines(rows).translate(None, b"[null]").decode().splitlines()


class _Cells(dict[str | None, str]):
    def __missing__(self, text: str | None) -> str:
        return self.setdefault(text, _text_cell(text))


def _text_line(cells: Iterable[str | None]) -> str:
    return ",".join(map(_text_cell, cells))


def _text_cell(text: str | None) -> str:
    if not text:
        return ""
    if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _encoded(pieces: Iterable[str]) -> bytes:
    data = "".join(pieces).encode(errors="replace")
    return data if data.isascii() else codecs.BOM_UTF8 + data  # without the mark, Excel garbles all but ASCII
