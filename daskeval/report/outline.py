"""Finds the way round an evaluation's metric rows: which belong together, which matter most and which are worst."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from daskeval.report.confusions import Confusions
from daskeval.report.numerals import COUNTS
from daskeval.report.text import name_of

Document = Mapping[str, Any]
Row = Mapping[str, Any]
Key = tuple[str, str | None, str | None]  # metric, class, output

key_of = itemgetter("metric", "class", "output")

_RULE = re.compile(r"^.*?\s(?i:by)\s")
_TIME_COLUMN = re.compile(r"""(?:^|,)\s*(?:"([^"]+)"|`([^`]+)`|([^,:"`]+?))\s*:\s*[a-zA-Z]""")
_PERIOD_BY_LENGTH = {
    len("2027-01-31T09:00"): ":hour",
    len("2027-01-31"): ":day",
    len("2027-W05"): ":week",
    len("2027-01"): ":month",
}

SHORT_LIST = 24  # a list up to this long is shown whole, in its own order

# What people look at first, when they have not said.
_FOREMOST = (
    *("gauc", "ndcg@10", "mrr", "mean_ap"),
    *("roc_auc", "average_precision", "accuracy", "f1_macro", "roc_auc_ovr", "log_loss", "precision", "recall", "f1"),
    *("precision_macro", "recall_macro", "balanced_accuracy", "mcc", "rmse", "mae", "r2", "mean_error", "max_error"),
)


class Group(NamedTuple):
    """The metric rows of one slice, class or output."""

    values: Sequence[str | None]
    size: float | None
    rows: list[Row]

    @property
    def name(self) -> str:
        return ", ".join(name_of(value, 100 // len(self.values) + 10) for value in self.values)

    def find(self, key: Key) -> Row | None:
        for row in self.rows:
            if row["metric"] == key[0] and key_of(row) == key:
                return row
        return None


class Breakdown:
    """Groups that are compared with each other: the slices of one slicing, the classes or the outputs."""

    def __init__(self, name: str, nouns: str, groups: list[Group], keys: list[Key], document: Document) -> None:
        self.name, self.nouns, self.groups = name, nouns, groups
        sample = groups[:: len(groups) // 20 + 1]
        defined = {key_of(row) for group in sample for row in group.rows if row["value"] is not None}
        self.lead = next((key for key in keys if key in defined and sign_of(document, key[0])), keys[0])
        self.keys = [self.lead, *(key for key in keys if key != self.lead)]
        self.sign = sign_of(document, self.lead[0])
        self.min_rows = min_rows(document) if nouns == "slices" else 0
        self._orders: dict[bool, list[Group]] = {}

    def shown(self, most: int, *, by_delta: bool = False) -> list[Group]:
        """All groups in their own order if they are few, or else the worst ones, worst first."""
        if len(self.groups) <= min(most, SHORT_LIST):
            return self.groups
        if by_delta not in self._orders:
            field = "delta" if by_delta else "value"
            self._orders[by_delta] = sorted(self.groups, key=lambda group: self._standing(group, field))
        return self._orders[by_delta][:most]

    def selection(self, count: int, *, by_delta: bool = False) -> str:
        """Says which groups `shown` gave, unless it gave all in their own order."""
        if len(self.groups) <= min(count, SHORT_LIST):
            return ""
        word, total = "worst" if self.sign else "largest", f"{len(self.groups):,} {self.nouns}"
        which = f"The {word} {count:,} of {total}" if count < len(self.groups) else f"All {total}, {word} first"
        if not self.sign:
            return f"{which}."
        has_small = any((group.size or 0) < self.min_rows for group in self.groups)
        small = f" (those under {self.min_rows:,} rows come last)" if has_small else ""
        return f"{which} by {'delta' if by_delta else key_name(self.lead)}{small}."

    def _standing(self, group: Group, field: str) -> tuple[int, float]:
        """Small groups follow the others, since noise alone would put them at the top."""
        row, size = group.find(self.lead), group.size or 0
        if row is None or row[field] is None or not self.sign:
            return 2, -size
        return size < self.min_rows, self.sign * row[field]


class _Periods:
    """Rows name only a slice's column, so ts:day is told from ts:month by how its values are spelt."""

    def __init__(self, document: Document) -> None:
        options = document.get("options", {})
        specs = [*options.get("by", ()), *(_RULE.sub("", rule) for rule in options.get("gate", ()))]
        self._latest = {"".join(name): "" for spec in specs for name in _TIME_COLUMN.findall(spec)}

    def slicing_of(self, values: Row) -> tuple[str, ...]:
        if not self._latest:
            return tuple(values)
        for name in self._latest:
            if values.get(name):  # a missing time belongs with the slices before it
                self._latest[name] = _PERIOD_BY_LENGTH.get(len(values[name]), "")
        return tuple(name + self._latest.get(name, "") for name in values)


class Outline:
    """An evaluation's rows, grouped in one pass that costs no Python for each row: there may be millions."""

    def __init__(self, document: Document) -> None:
        self.document = document
        overall: list[Row] = []
        slicings: dict[tuple[str, ...], list[Group]] = {}
        periods = _Periods(document)
        for values, run in groupby(document["metrics"], itemgetter("slice")):
            if values:
                rows = list(run)
                slicings.setdefault(periods.slicing_of(values), []).append(
                    Group(tuple(values.values()), rows[0]["rows"], rows)
                )
            else:
                overall += run
        self.overall = overall
        self.confusions = Confusions(document["confusion"]) if document.get("confusion") else None
        self.totals = [row for row in overall if row["class"] is None and row["output"] is None]
        self.slicings = [
            Breakdown(", ".join(map(name_of, columns)), "slices", groups, self._keys(groups[0].rows), document)
            for columns, groups in slicings.items()
        ]

    def total(self, metric: str) -> Row:
        """The metric's row for all rows, or an empty one."""
        return next((row for row in self.totals if row["metric"] == metric), {})

    def distribution(self, name: str) -> Any:
        return (self.document.get("distributions") or {}).get(name)

    def headline(self, most: int) -> list[Row]:
        by_key = {key_of(row): row for row in self.totals if row["value"] is not None}
        return [by_key[key] for key in self._keys(by_key.values())[:most]]

    def parts(self, field: str) -> Breakdown | None:
        """The overall rows of each class, or of each output."""
        matrix = self.confusions
        sizes = dict(zip(matrix.classes, matrix.sizes, strict=True)) if matrix else {}
        groups: dict[str, Group] = {}
        for row in self.overall:
            if (name := row[field]) is not None:
                if name not in groups:
                    groups[name] = Group((name,), sizes.get(name), [])
                groups[name].rows.append({**row, field: None})
        if not groups:
            return None
        found = list(groups.values())
        nouns = "classes" if field == "class" else "outputs"
        return Breakdown(field, nouns, found, self._keys(found[0].rows, favourite="f1"), self.document)

    def _keys(self, rows: Iterable[Row], favourite: str = "") -> list[Key]:
        """The rows' keys, the most telling first."""
        keys = list(map(key_of, rows))
        names = foremost((key[0] for key in keys), self.document.get("options", {}).get("metric") or [favourite])
        places = {name: place for place, name in enumerate(names)}
        undefined = {row["metric"] for row in self.totals if row["value"] is None}
        return sorted(keys, key=lambda key: (key[0] in undefined, key[1:] != (None, None), places[key[0]]))


def foremost(names: Iterable[str], asked: Sequence[str] = ()) -> list[str]:
    """The distinct metric names: first those asked for, then the usual favourites, and plain counts last."""
    places = {name: place for place, name in enumerate(dict.fromkeys((*asked, *_FOREMOST)))}
    return sorted(dict.fromkeys(names), key=lambda name: places.get(name, len(places) + (name in COUNTS)))


def key_name(key: Key) -> str:
    metric, *parts = key
    return name_of(metric) + "".join(f"[{name_of(part, 30)}]" for part in parts if part is not None)


def min_rows(document: Document) -> int:
    return int(document.get("options", {}).get("min_rows", 100))


def sign_of(document: Document, metric: str) -> int:
    """+1 if higher is better, -1 if lower is, 0 if neither."""
    return {"higher": 1, "lower": -1}.get((document.get("directions") or {}).get(metric, ""), 0)


def change_of(document: Document, row: Row) -> str:
    """'better' or 'worse' if the difference from the baseline is beyond noise and binning, or else ''."""
    interval, sign = row.get("delta_interval"), sign_of(document, row["metric"])
    bound = row.get("delta_error_bound") or 0
    if not interval or not sign or interval[0] - bound <= 0 <= interval[1] + bound:
        return ""
    return "better" if sign * interval[0] > 0 else "worse"
