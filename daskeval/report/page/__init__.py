"""Results as HTML: one file that needs no network."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from daskeval.report import facts
from daskeval.report.figures import trends
from daskeval.report.numerals import delta_of, number
from daskeval.report.outline import Document, Outline, Row
from daskeval.report.page import evaluation, search
from daskeval.report.page.blocks import banner, definitions, grid, note, section, table_within, tile
from daskeval.report.page.markup import Content, Html, element
from daskeval.report.page.svg import figure
from daskeval.report.ranking import Ranking
from daskeval.report.tables.history import history_table, metric_names
from daskeval.report.tables.table import TONES, Cell, value_cell
from daskeval.report.text import counted, name_of, sentence

_MOST_TRENDS = 12
_LONGEST_TREND = 1000
_RUN_BYTES = 2_000_000


def report_page(document: Document) -> str:
    read = grid([definitions(facts.provenance(document)), definitions(facts.settings(document))], "pair")
    return _page(facts.title(document), _result(document, is_brief=False), section("What was read", read))


def notebook_html(document: Document) -> str:
    """A fragment with no script, whose styles reach nothing outside it."""
    style = element("style", _asset("page.css"))
    classes = "daskeval notebook tex2jax_ignore mathjax_ignore"  # or Jupyter would typeset text between dollar signs
    return str(element("div", style, _result(document, is_brief=True), class_=classes))


def history_page(history: Document) -> str:
    runs, title = history["runs"], "History"
    if not runs:
        return _page(title, _header(title, "No runs."))
    recent = runs[-_LONGEST_TREND:]
    names = metric_names(recent)
    notes = ["Bands are 95% intervals."] * any(e.get("interval") for run in recent for e in run.get("metrics") or ())
    notes += [f"The latest {len(recent):,} runs are drawn."] * (len(recent) < len(runs))
    notes += [f"The first {_MOST_TRENDS} of {len(names):,} metrics; --metric picks others."] * (
        len(names) > _MOST_TRENDS
    )
    listing = table_within(_RUN_BYTES, lambda count: history_table(history, runs[: -count - 1 : -1], 8), len(runs))
    return _page(
        title,
        _header(title, f"{counted(len(runs), 'run')}, from {name_of(runs[0]['date'])} to {name_of(runs[-1]['date'])}"),
        _latest(runs, names[:6]),
        section("Trends", grid(map(figure, trends.history(recent, names[:_MOST_TRENDS]))), map(note, notes)),
        section("Run by run", listing),
    )


def _result(document: Document, *, is_brief: bool) -> Content:
    if document.get("command") == "cv":
        ranking = Ranking(document)
        conclusion, evidence = search.conclusion(ranking), search.evidence(ranking, is_brief=is_brief)
    else:
        outline = Outline(document)
        conclusion, evidence = evaluation.conclusion(outline), evaluation.evidence(outline, is_brief=is_brief)
    remarks = [element("li", remark) for remark in facts.remarks(document, 20)]
    header = _header(facts.title(document), facts.extent(document))
    return header, conclusion, element("ul", remarks, class_="remarks") if remarks else None, evidence


def _latest(runs: list[Row], names: list[str]) -> Content:
    """How the last run went, and its change from the finished run before."""
    last, date = runs[-1], name_of(runs[-1]["date"])
    if last["status"] == "unfinished":
        return banner("doubt", f"The run of {date} has not finished", sentence(last["error"]))
    if last["status"] != "done":
        return banner("bad", f"The run of {date} failed", sentence(last.get("error") or "It gave no reason"))
    previous = next((run["metrics"] for run in reversed(runs[:-1]) if run["status"] == "done"), ())
    now, before = ({entry["metric"]: entry for entry in entries} for entries in (last["metrics"], previous))
    tiles = []
    for name in names:
        value, earlier = (entries.get(name, {}).get("value") for entries in (now, before))
        if value is not None:
            change = "" if earlier is None else f"{number(value - earlier, delta_of(name))} vs previous"
            tiles.append(tile(name, value_cell(now[name]), Cell(change)))
    verdict = last.get("verdict")
    outcome = banner(TONES[verdict], verdict.capitalize(), f"The verdict of the last run, {date}.") if verdict else None
    return outcome, grid(tiles, "tiles")


def _header(title: str, line: str) -> Html:
    return element("header", element("h1", title), element("p", line))


def _page(title: str, *content: Content) -> str:
    script = _asset("page.js")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    # A second line of defence: the browser runs no other script and fetches nothing.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=policy),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("link", rel="icon", href="data:,"),
        element("title", f"{title} - daskeval"),
        element("style", _asset("page.css")),
        element("noscript", element("style", "tr[hidden] { display: table-row }")),
    )
    body = element("body", element("main", content), element("script", script), class_="daskeval page")
    return f"<!doctype html>\n{element('html', head, body, lang='en')}\n"


def _asset(name: str) -> Html:
    return Html(Path(__file__).with_name(name).read_text("utf-8"))
