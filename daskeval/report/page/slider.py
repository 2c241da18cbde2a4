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
    start = _start(table["threshold"], document.get("threshold"))
    places = sorted({*range(0, total, -(-total // _MOST_STOPS)), start, total - 1}, reverse=True)
    stops = [[table[name][place] for name in ("threshold", "tp", "fp", "fn", "tn")] for place in places]
    handle = element("input", type="range", min=0, max=len(stops) - 1, value=places.index(start), autocomplete="off")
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


def _start(thresholds: list[float], wanted: float | None) -> int:
    """The lowest threshold that flags no more rows than the run's own."""
    if wanted is None:
        return len(thresholds) // 2
    return max(sum(threshold >= wanted for threshold in thresholds) - 1, 0)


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
