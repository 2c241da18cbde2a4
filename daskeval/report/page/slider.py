"""The threshold slider. page.js fills it in, from the counts that it carries."""

import json
from math import ceil

from daskeval.report.outline import EvaluationOutline
from daskeval.report.page.markup import Html, element
from daskeval.report.page.widgets import note
from daskeval.results import EvaluationResult

_MOST_STOPS = 4_000
_RATES = ("precision", "recall", "fpr", "f1", "accuracy", "flagged")


def slider(outline: EvaluationOutline) -> Html | None:
    result = outline.result
    counts = result.overview.thresholds
    if counts is None or not counts.threshold:
        return None
    every = counts.stops()
    stops = sorted({*every[:: ceil(len(every) / _MOST_STOPS)], every[-1]})
    start = len(stops) // 2
    own = _own_stop(result)
    if own is not None:
        stops = sorted([own, *(stop for stop in stops if stop[0] != own[0])])
        start = stops.index(own)
    handle = element("input", type="range", min=0, max=len(stops) - 1, value=start, autocomplete="off")
    rates = (element("div", element("dt", name), element("dd", element("b", data_name=name))) for name in _RATES)
    return element(
        "div",
        element("h3", outline.naming("Confusion matrix", result.models[0]), ": try a threshold"),
        element("label", "Positive when score ≥ ", element("b", data_name="threshold"), handle),
        _matrix(),
        element("dl", rates),
        None if own is None else note(f"The rest of the page is at {own[0]:g}."),
        class_="card slider",
        hidden=True,
        data_stops=json.dumps(stops, separators=(",", ":")),
    )


def _own_stop(result: EvaluationResult) -> tuple[float, ...] | None:
    """Return the run's threshold, which a thinned table may lack, so that the slider starts at the counts reported."""
    matrix = result.overview.confusion
    if result.threshold is None or matrix is None or result.positive not in matrix.classes:
        return None
    counts = matrix.to_dense().tolist()
    yes = matrix.classes.index(result.positive)
    no = 1 - yes
    return result.threshold, counts[yes][yes], counts[no][yes], counts[yes][no], counts[no][no]


def _matrix() -> Html:
    def count(name: str, label: str) -> Html:
        tone = "right" if label.startswith("true") else "wrong"
        return element("td", element("b", data_name=name), element("small", label), class_=tone)

    return element(
        "table",
        element("tr", element("td"), element("th", "Predicted negative"), element("th", "Predicted positive")),
        element("tr", element("th", "Negative"), count("tn", "true negative"), count("fp", "false positive")),
        element("tr", element("th", "Positive"), count("fn", "false negative"), count("tp", "true positive")),
    )
