"""The page of a result: what the run was, its conclusion, and then the details."""

from daskeval.report.facts import Reportable, RunFacts, facts_of
from daskeval.report.outline import EvaluationOutline
from daskeval.report.page import evaluation, search
from daskeval.report.page.markup import Content, element
from daskeval.report.page.shell import notebook_fragment, whole_page
from daskeval.report.page.widgets import definitions, grid, header, section
from daskeval.report.search_outline import SearchOutline
from daskeval.results import EvaluationResult

_MOST_REMARKS = 20


def report_page(result: Reportable) -> str:
    facts = facts_of(result)
    origin = section("What was read", grid([definitions(facts.origin), definitions(facts.options)], "pair"))
    return whole_page(facts.title, _body(result, facts, is_brief=False), origin)


def notebook_html(result: Reportable) -> str:
    """Return a brief page, which has short tables and nothing that needs a script."""
    return notebook_fragment(_body(result, facts_of(result), is_brief=True))


def _body(result: Reportable, facts: RunFacts, *, is_brief: bool) -> Content:
    if isinstance(result, EvaluationResult):
        outline = EvaluationOutline(result)
        conclusion = evaluation.conclusion(outline)
        details = evaluation.details(outline, is_brief=is_brief)
    else:
        search_outline = SearchOutline(result)
        conclusion = search.conclusion(search_outline)
        details = search.details(search_outline, is_brief=is_brief)
    items = [element("li", remark) for remark in facts.first_remarks(_MOST_REMARKS)]
    remarks = element("ul", items, class_="remarks") if items else None
    return header(facts.title, facts.extent), conclusion, remarks, details
