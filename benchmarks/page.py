"""Rewrite the generated parts of the manual, which lie between `<!-- name -->` and `<!-- end -->`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.case import Case
from benchmarks.cases import sections
from benchmarks.measure import ROOT
from benchmarks.results import Result, kept_results
from benchmarks.tables import brief_cells, figure, is_met, markdown, speed

PERFORMANCE = ROOT / "docs" / "performance.md"
SIMULATIONS = ROOT / "docs" / "simulations.md"
# The cases that have a row on the page. The others are only counted there.
MAIN_CASES = {
    "evaluating": """nightly five-models binary skewed-slices ten-classes regression multilabel exact-300m queries-300m
        find-slices""",
    "logs": "sql formula csv join-clicks join-labels cached-reference cached-window",
    "choosing": "cv-ridge cv-forest cv-pipeline drop-in-ridge drop-in-forest drop-in-pipeline drop-in-iris",
}


def fill(path: Path, parts: Mapping[str, str]) -> None:
    page = path.read_text(encoding="utf-8")
    for name, text in parts.items():
        before, marker, rest = page.partition(f"<!-- {name} -->\n")
        if not marker:
            raise LookupError(f"{path} has no place marked <!-- {name} -->")
        page = f"{before}{marker}{text}\n{rest[rest.index('<!-- end -->') :]}"
    path.write_text(page, encoding="utf-8")


def rewrite_page() -> None:
    """Each case shows its latest result at the largest scale that it has been run at."""
    groups = sections()
    cases = {case.name: case for group in groups.values() for case in group}
    kept = {result.case: result for result in sorted(kept_results(), key=lambda result: result.scale)}
    results = {name: kept[name] for name in cases if name in kept}
    parts = {
        table: markdown([brief_cells(cases[name], results.get(name)) for name in names.split()])
        for table, names in MAIN_CASES.items()
    }
    parts["losses"] = markdown([_losses(name, group, results) for name, group in groups.items()])
    parts["machine"] = _machines(results)
    fill(PERFORMANCE, parts)


def _losses(group: str, cases: Sequence[Case], results: Mapping[str, Result]) -> dict[str, str]:
    ran = [(case, results[case.name]) for case in cases if case.name in results]
    met = [is_met(target, result) for case, result in ran for target in case.targets]
    speeds = sorted((ratio, case.name) for case, result in ran if (ratio := speed(result)))
    losses = [f"`{name}` ({figure(ratio)}x)" for ratio, name in speeds if ratio < 1]
    return {
        "Group": f"`{group}`",
        "Cases run": f"{len(ran)} of {len(cases)}",
        "Targets missed": f"{met.count(False)} of {len(met)}",
        "Slower than a peer": f"{len(losses)} of {len(speeds)}" if speeds else "",
        "Worst": ", ".join(losses[:3]),
    }


def _machines(results: Mapping[str, Result]) -> str:
    dates = defaultdict(list)
    for result in results.values():
        dates[result.machine].append(result.date)
    return "\n".join(f"- {len(days)} cases, last on {max(days)}: {machine}." for machine, days in dates.items())
