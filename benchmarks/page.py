"""Rewrite the generated parts of docs/performance.md, which lie between `<!-- name -->` and `<!-- end -->`."""

from collections.abc import Mapping

from benchmarks.cases import sections
from benchmarks.measure import ROOT
from benchmarks.results import kept_results
from benchmarks.tables import cells, markdown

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
    results = {result.case: result for result in sorted(kept_results(), key=lambda result: result.scale)}
    fill(
        {name: markdown([cells(case, results.get(case.name)) for case in cases]) for name, cases in sections().items()}
    )
