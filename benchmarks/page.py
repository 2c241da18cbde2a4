"""Rewrite the generated parts of docs/performance.md, which lie between `<!-- name -->` and `<!-- end -->`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchmarks.case import Case
from benchmarks.cases import sections
from benchmarks.measure import ROOT
from benchmarks.results import Result, kept_results
from benchmarks.tables import cells, figure, is_met, markdown, speed

PAGE = ROOT / "docs" / "performance.md"


def fill(parts: Mapping[str, str]) -> None:
    page = PAGE.read_text(encoding="utf-8")
    for name, text in parts.items():
        before, marker, rest = page.partition(f"<!-- {name} -->\n")
        if not marker:
            raise LookupError(f"{PAGE} has no place marked <!-- {name} -->")
        page = f"{before}{marker}{text}\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page, encoding="utf-8")


def rewrite_page() -> None:
    """Each case shows its latest result at the largest scale that it has been run at."""
    tables = sections()
    cases = [case for cases in tables.values() for case in cases]
    kept = {result.case: result for result in sorted(kept_results(), key=lambda result: result.scale)}
    results = {case.name: kept[case.name] for case in cases if case.name in kept}
    parts = {name: markdown([cells(case, results.get(case.name)) for case in cases]) for name, cases in tables.items()}
    parts |= {"summary": _summary(cases, results), "machine": _machines(results)}
    fill(parts)


def _summary(cases: Sequence[Case], results: Mapping[str, Result]) -> str:
    ran = [(case, results[case.name]) for case in cases if case.name in results]
    met = [is_met(target, result) for case, result in ran for target in case.targets]
    missed = [f"`{case.name}`" for case, result in ran if not all(is_met(target, result) for target in case.targets)]
    speeds = sorted((ratio, case.name) for case, result in ran if (ratio := speed(result)))
    losses = [f"`{name}` ({figure(ratio)}x)" for ratio, name in speeds if ratio < 1]
    lines = [
        f"- {len(ran)} of {len(cases)} cases have been run.",
        f"- daskeval beats the fastest peer in {len(speeds) - len(losses)} of the {len(speeds)} that have one.",
        losses and f"- It is **slower** in these, worst first: {', '.join(losses)}.",
        f"- {sum(met)} of {len(met)} targets are met.",
        missed and f"- A target is **missed** in: {', '.join(missed)}.",
    ]
    return "\n".join(filter(None, lines))


def _machines(results: Mapping[str, Result]) -> str:
    dates = defaultdict(list)
    for result in results.values():
        dates[result.machine].append(result.date)
    return "\n".join(f"- {len(days)} cases, last on {max(days)}: {machine}." for machine, days in dates.items())
