"""Works out what results stored by 0.2 and earlier do not say, in the form in which later ones say it.

The lists and the grammar here are those of these releases, so they do not follow the catalogue or the options.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from daskeval.naming import baseline_name, model_name
from daskeval.results.evaluation import BASELINE
from daskeval.results.measurements import MetricInfo
from daskeval.results.rows import MetricRow

_COUNTS = frozenset({"correct", "tp", "fp", "fn", "tn"})
_BEST_VALUES = {"calibration_ratio": 1.0, "mean_error": 0.0}
_MOST_PROMINENT_FIRST = (
    *("gauc", "ndcg@10", "mrr", "mean_ap"),
    *("roc_auc", "average_precision", "accuracy", "f1_macro", "roc_auc_ovr", "log_loss", "precision", "recall", "f1"),
    *("precision_macro", "recall_macro", "balanced_accuracy", "mcc", "rmse", "mae", "r2", "mean_error", "max_error"),
)
_PROMINENCE = {name: rank for rank, name in enumerate(reversed(_MOST_PROMINENT_FIRST), start=1)}

_RULE = re.compile(r"\s*(?P<delta>delta\.)?(?P<metric>[^\s<>=]*)\s*(?P<operator>[<>=]*)\s*(?P<limit>[^\s%]*)")
_BEFORE_SLICING = re.compile(r"^.*?\s(?i:by)\s")
_COLUMN_WITH_DETAILS = re.compile(r"""(?:^|,)\s*(?:"([^"]+)"|`([^`]+)`|([^,:"`]+?))\s*:""")
_SPELLINGS = {
    "hour": re.compile(r"\d{4}-\d\d-\d\dT\d\d:00"),
    "day": re.compile(r"\d{4}-\d\d-\d\d"),
    "week": re.compile(r"\d{4}-W\d\d"),
    "month": re.compile(r"\d{4}-\d\d"),
    "ranges": re.compile(r"(<|>=|\[).+"),
}


def infer_metric(name: str) -> MetricInfo:
    """Describe a metric of which only the name is known."""
    return MetricInfo(name, is_count=name in _COUNTS, prominence=_PROMINENCE.get(name, 0), best=_BEST_VALUES.get(name))


def infer_models(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields `models` and `baseline`."""
    options = document["options"]
    first = options.get("score") or options.get("prediction", ())
    baseline = None if document["worse"] is None else baseline_name(options.get("baseline", [BASELINE]), first)
    return {"models": list(filter(None, [model_name(first), baseline])), "baseline": baseline}


def infer_gate(rule: str) -> dict[str, Any]:
    """Return the fields of a gate's entry that say what its rule tests."""
    match = _RULE.match(rule)
    assert match is not None  # every part is optional
    subject = {"metric": match["metric"], "of_delta": bool(match["delta"])}
    return subject | {"operator": match["operator"], "limit": float(match["limit"])}


def infer_slicings(rows: Sequence[MetricRow], options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the entries of `slicings`. A row names only its slice's columns, and one may be cut in several ways."""
    specs = [*options.get("by", ()), *(_BEFORE_SLICING.sub("", rule) for rule in options.get("gate", ()))]
    cut_columns = {"".join(groups) for spec in specs for groups in _COLUMN_WITH_DETAILS.findall(spec)}
    current = _SlicingSoFar(())
    for name, run in groupby(map(itemgetter("slice"), rows)):
        kinds = {column: _kind(value) for column, value in name.items() if value and column in cut_columns}
        if not current.admits(name, kinds):
            yield current.entry()
            current = _SlicingSoFar(tuple(name))
        current.add(name, kinds, len(list(run)))
    yield current.entry()


def _kind(value: str) -> str:
    return next((kind for kind, spelling in _SPELLINGS.items() if spelling.fullmatch(value)), "values")


class _SlicingSoFar:
    """The slices seen of one slicing. It ends where the columns or their kinds change, or a slice comes again."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self._columns = columns
        self._kinds: dict[str, str] = {}
        self._keys: set[tuple[str | None, ...]] = set()
        self._metric_rows = 0

    def admits(self, name: Mapping[str, str | None], kinds: Mapping[str, str]) -> bool:
        if tuple(name) != self._columns or tuple(name.values()) in self._keys:
            return False
        return all(self._kinds.get(column, kind) == kind for column, kind in kinds.items())

    def add(self, name: Mapping[str, str | None], kinds: Mapping[str, str], metric_rows: int) -> None:
        self._kinds.update(kinds)
        self._keys.add(tuple(name.values()))
        self._metric_rows += metric_rows

    def entry(self) -> dict[str, Any]:
        cuts = [{"column": column, "kind": self._kinds.get(column, "values")} for column in self._columns]
        return {"cuts": cuts, "metric_rows": self._metric_rows}
