"""The threshold slider. page.js fills it in, from the counts that it carries."""

import json

from daskeval.report.outline import Document
from daskeval.report.page.markup import Html, element

_MOST_STOPS = 4_000
_RATES = ("precision", "recall", "fpr", "f1", "accuracy", "flagged")


def slider(document: Document) -> Html | None:
    table = document.get("thresholds")
    if not table or not (total := len(table["threshold"])):
        return None
    rows = list(zip(*(table[name] for name in ("threshold", "tp", "fp", "fn", "tn")), strict=True))
    stops = sorted({*rows[:: -(-total // _MOST_STOPS)], rows[-1]})
    start = len(stops) // 2
    if own := _own_stop(document):
        lower, higher = [stop for stop in stops if stop[0] < own[0]], [stop for stop in stops if stop[0] > own[0]]
        stops, start = [*lower, own, *higher], len(lower)
    handle = element("input", type="range", min=0, max=len(stops) - 1, value=start, autocomplete="off")
    rates = (element("div", element("dt", name), element("dd", element("b", data_name=name))) for name in _RATES)
    return element(
        "div",
        element("h3", "Try a threshold"),
        element("label", "Positive when score ≥ ", element("b", data_name="threshold"), handle),
        _matrix(),
        element("dl", rates),
        class_="card slider",
        hidden=True,
        data_stops=json.dumps(stops, separators=(",", ":")),
    )


def _own_stop(document: Document) -> tuple[float, ...] | None:
    """The run's threshold, which a thinned table may lack, so that the slider starts at the counts reported."""
    matrix = document.get("confusion")
    if document.get("threshold") is None or not matrix or document["positive"] not in matrix["classes"]:
        return None
    yes = matrix["classes"].index(document["positive"])
    no, counts = 1 - yes, matrix["counts"]
    return document["threshold"], counts[yes][yes], counts[no][yes], counts[yes][no], counts[no][no]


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
