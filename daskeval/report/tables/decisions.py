"""The gates, their verdict, and the slices that got worse."""

import heapq
import re
from collections import Counter
from collections.abc import Sequence

from daskeval.report.numerals import percent
from daskeval.report.outline import Document, Row, min_rows
from daskeval.report.tables.metrics import INTERVAL
from daskeval.report.tables.table import (
    THE_REST,
    Cell,
    Column,
    Table,
    delta_cell,
    footnotes,
    judged,
    spread_out,
    value_cell,
)
from daskeval.report.text import name_of, shortened, slice_name, some_of

_SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2}
_MOST_RULES = 40


def verdict_reason(document: Document) -> str:
    rules, verdict = _by_rule(document), document["verdict"]
    total = len(rules)
    culprits = [rule for rule, tests in rules.items() if _verdict(tests) == verdict]
    if verdict == "pass":
        return {1: "The gate", 2: "Both gates"}.get(total, f"All {total} gates") + " passed."
    subject = "The gate" if total == 1 else f"{len(culprits)} of {total} gates"
    return f"{subject} {'failed' if verdict == 'fail' else 'could not be decided'}: {some_of(culprits, 2)}."


def gates_table(document: Document, most_slices: int) -> Table:
    """A line for each rule, and under it the slices that did not pass."""
    rules = sorted(_by_rule(document).items(), key=lambda entry: _SEVERITY[_verdict(entry[1])])
    rows, tallies, notes = [], [], []
    for rule, tests in rules[:_MOST_RULES]:
        if len(tests) == 1 and not tests[0]["slice"] and tests[0].get("class") is None:
            rows.append(_test_line(name_of(rule), tests[0]))
            notes.append((rule, tests[0].get("note")))
            continue
        rows.append([Cell(name_of(rule)), judged(_verdict(tests)), Cell(""), Cell(""), Cell("")])
        unpassed = [test for test in tests if test["verdict"] != "pass"]
        worst = _worst(rule, unpassed, most_slices)
        rows += [_test_line("  " + _tested(test), test) for test in worst]
        notes += [(_tested(test), test.get("note")) for test in worst]
        tallies.append(f"{name_of(rule)}: {_tally(tests)}.")
        if len(worst) < len(unpassed):
            tallies[-1] += f" The worst {len(worst)} are shown; result.json and --format json have them all."
    if len(rules) > _MOST_RULES:
        tallies.append(f"The first {_MOST_RULES} of {len(rules):,} gates. {THE_REST}")
    columns = [Column("gate", is_text=True), Column("verdict", is_text=True), Column("value"), INTERVAL]
    columns.append(Column("rows", minor=True))
    return Table("Gates", columns, rows, tallies + footnotes(notes)).without_blank_columns()


def worse_table(document: Document, most: int) -> Table:
    worse = document.get("worse") or []
    rows = [
        [
            Cell(slice_name(entry["slice"])),
            Cell(name_of(entry["metric"])),
            Cell(f"{entry['rows']:,}"),
            *spread_out(delta_cell(entry, "worse")),
            Cell(percent(entry["harm"])),
        ]
        for entry in worse[:most]
    ]
    columns = [Column("slice", is_text=True), Column("metric", is_text=True), Column("rows", minor=True)]
    columns += [Column("delta"), INTERVAL, Column("harm", minor=True)]
    notes = [f"The {most:,} most harmful of {len(worse):,}. {THE_REST}"] if len(worse) > most else []
    return Table("Significantly worse than the baseline, largest harm first", columns, rows, notes, is_list=True)


def nothing_worse(document: Document, is_sliced: bool) -> list[str]:
    if not is_sliced or document.get("worse") != []:
        return []
    return [f"No slice of {min_rows(document):,} rows or more is significantly worse than the baseline."]


def _by_rule(document: Document) -> dict[str, list[Row]]:
    rules: dict[str, list[Row]] = {}
    for test in document.get("gates") or ():
        rules.setdefault(test["rule"], []).append(test)
    return rules


def _verdict(tests: Sequence[Row]) -> str:
    return min({test["verdict"] for test in tests}, key=_SEVERITY.__getitem__)


def _tally(tests: Sequence[Row]) -> str:
    verdicts = Counter(test["verdict"] for test in tests)
    outcomes = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in _SEVERITY if verdicts[verdict])
    return f"{len(tests):,} tested, {outcomes}"


def _worst(rule: str, tests: Sequence[Row], most: int) -> list[Row]:
    sign = 1 if ">" in rule.partition(" by ")[0] else -1

    def standing(test: Row) -> tuple[int, bool, float]:
        return _SEVERITY[test["verdict"]], test["value"] is None, sign * (test["value"] or 0)

    return heapq.nsmallest(most, tests, key=standing)


def _tested(test: Row) -> str:
    if test.get("class") is None:
        return slice_name(test["slice"])
    return (f"{slice_name(test['slice'])}, " if test["slice"] else "") + f"class {name_of(test['class'])}"


def _test_line(name: str, test: Row) -> list[Cell]:
    figure = value_cell({**test, "metric": re.split("[<>=]", test["rule"])[0].strip()})
    size = "" if test["rows"] is None else f"{test['rows']:,}"
    return [Cell(shortened(name, 150)), judged(test["verdict"]), *spread_out(figure), Cell(size)]
