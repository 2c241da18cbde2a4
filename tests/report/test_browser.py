import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix

from daskeval import Result, evaluate
from daskeval.report.page import history_page, report_page
from tests.report import documents
from tests.report.browser import CHROMIUM, chromium
from tests.report.documents import opened

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
at_both_widths = pytest.mark.parametrize("width", [390, 1280])

# The cells that reach beyond their card, and the headings that can be seen.
CUT = """listing => [...listing.querySelectorAll("th, td")].filter(cell =>
    cell.getBoundingClientRect().right > listing.querySelector(".scroll").getBoundingClientRect().right + 1).length"""
SEEN = "th:visible"


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def visit(page, tmp_path):
    """Opens a page, which must raise no complaint and ask for nothing but itself."""
    file, complaints, requests = tmp_path / "report.html", [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(html, width=1280):
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": width, "height": 800})
        file.write_text(html, "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    assert not complaints and set(requests) == {file.as_uri()}


def listing_of(page, title):
    return page.locator(".listing", has=page.locator("h3", has_text=title))


def first_column(listing):
    return listing.locator("tbody td:first-child").all_inner_texts()


def sort_by(listing, heading):
    listing.locator("th button", has_text=heading).first.click()
    return first_column(listing)


def test_the_slider_gives_the_counts_of_its_threshold(visit, binary, clicks):
    page = visit(report_page(binary))
    cursor, seen = page.locator("[data-kind=roc] .cursor"), []

    def shown(name):
        return float(page.locator(f"[data-name={name}]").inner_text().replace(",", ""))

    for key in (None, "ArrowRight", "PageDown", "Home", "End"):
        if key:
            page.locator(".slider input").press(key)
        tn, fp, fn, tp = confusion_matrix(clicks["y"], clicks["new"] >= shown("threshold")).ravel()
        assert [shown(name) for name in ("tn", "fp", "fn", "tp")] == [tn, fp, fn, tp]
        assert shown("recall") == pytest.approx(tp / (tp + fn), abs=1e-4)
        seen.append((shown("threshold"), cursor.get_attribute("d")))
    assert [threshold for threshold, _ in seen[:2]] == [0.5, 0.51]
    assert len({place for _, place in seen}) == len(seen)


def test_the_verdict_and_the_headlines_come_first(visit, binary):
    page = visit(report_page(binary))
    assert page.locator(".banner b").inner_text() == "Fail"
    auc = Result(binary)["roc_auc"]
    assert page.locator(".tiles .card").first.inner_text().split()[:2] == ["roc_auc", f"{auc:.4f}"]
    assert page.locator(".tiles").bounding_box()["y"] < 300
    assert first_column(listing_of(page, "Significantly worse"))[0] == "country=FR"


def test_slices_can_be_sorted_searched_and_paged(visit):
    document = documents.sliced([f"shop {place}" for place in range(120)])
    document["metrics"][2]["value"] = None
    document["metrics"][4]["rows"], document["metrics"][6]["rows"] = 999, 12_000
    listing = listing_of(visit(report_page(opened(document))), "By g")
    assert len(first_column(listing)) == 12

    def sorted_by(name):
        listing.get_by_role("button", name=name).first.click()
        return first_column(listing)[:3]

    assert sorted_by("roc_auc") == ["shop 119", "shop 118", "shop 117"]
    assert sorted_by("roc_auc") == ["shop 1", "shop 2", "shop 3"]
    assert (sorted_by("rows")[0], sorted_by("rows")[0]) == ("shop 1", "shop 2")
    assert sorted_by("g") == ["shop 0", "shop 1", "shop 2"]
    listing.get_by_role("button", name="Show more").click()
    assert len(first_column(listing)) == 48
    listing.get_by_role("searchbox").fill("SHOP 19")
    assert first_column(listing) == ["shop 19"]
    listing.get_by_role("searchbox").fill("sho 119")
    assert first_column(listing) == ["shop 119"]
    listing.get_by_role("searchbox").fill("nowhere")
    assert first_column(listing) == [] and "0 of 0" in listing.get_by_role("status").inner_text()


def test_text_stays_text(visit):
    pages = [report_page(opened(documents.hostile())), report_page(documents.search(documents.HOSTILE))]
    for html in [*pages, history_page(documents.history(5), {})]:
        page = visit(html)
        assert page.locator("#x, img").count() == 0 and page.locator("script").count() == 1
        assert page.evaluate("window.attacked") is None
        assert "<b id=x>" in page.inner_text("main")
    listing = listing_of(visit(pages[0]), "By class")
    listing.get_by_role("searchbox").fill("<b id=x>猫")
    assert first_column(listing) == ["<b id=x>猫</b>"]


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("binary", {"roc", "pr", "scores", "calibration", "slices", "deltas"}),
        ("multiclass", {"roc", "pr", "confusion"}),
        ("regression", {"fit", "residuals"}),
        ("search", {"candidates", "validation", "learning"}),
    ],
)
def test_each_task_has_its_figures_and_fits_a_phone(visit, request, name, kinds):
    page = visit(report_page(request.getfixturevalue(name)))
    assert kinds <= {picture.get_attribute("data-kind") for picture in page.locator("figure > svg").all()}
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@at_both_widths
def test_columns_are_whole_and_all_can_be_reached_or_printed(visit, binary, width):
    page = visit(report_page(binary), width)
    listing = listing_of(page, "By country")
    every = listing.locator("th").all_text_contents()
    seen = listing.locator(SEEN).all_text_contents()
    forward = listing.get_by_role("button", name="›")
    assert forward.inner_text() == f"{len(every) - len(seen)} more columns ›"
    while forward.is_visible():
        forward.click()
        first, *others = listing.locator(SEEN).all_text_contents()
        assert first == "country" and listing.evaluate(CUT) == 0
        seen += others
    assert seen == every

    # As a browser prints: the event comes while the page is still laid out for the screen.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert set(listing.locator(SEEN).all_text_contents()) == set(every)
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    expect(listing.locator(".continued").first).to_be_visible()
    assert set(listing.locator(SEEN).all_text_contents()) == set(every)
    assert [each.evaluate(CUT) for each in page.locator(".listing").all()] == [0] * page.locator(".listing").count()


@at_both_widths
def test_ranges_and_parameters_sort_as_numbers(visit, width):
    ranges = ["<-5", "[-5, -1.5)", "[-1.5, 18)", "[18, 100)", ">=100"]
    names = [f"{letter}, {span}" for letter in "abcdef" for span in ranges]
    listing = listing_of(visit(report_page(opened(documents.sliced([None, *names]))), width), "By g")
    assert "worst first" in listing.inner_text()
    assert sort_by(listing, "g") == names[:12] and sort_by(listing, "g") == names[::-1][:12]
    assert "worst first" not in listing.inner_text() and "Sorted by g, descending" in listing.inner_text()

    values = [1, 1e-05, 0.25, 10, 0.001, 2e20, -3]
    listing = listing_of(visit(report_page(documents.search(values, "C")), width), "Candidates")
    assert [float(name.strip("C= *")) for name in sort_by(listing, "candidate")] == sorted(values)


@at_both_widths
def test_a_search_finds_whole_values_and_conditions(visit, weeks, width):
    result = evaluate(weeks, label="y", prediction="new", by="country,device", metric="mae")
    listing = listing_of(visit(report_page(result.content), width), "By country, device")
    for query, expected in {
        "DE": ["DE, android", "DE, desktop"],
        "country=BR": ["BR, android", "BR, desktop"],
        "device = desk, us": ["US, desktop"],
        "device=BR": [],
    }.items():
        listing.get_by_role("searchbox").fill(query)
        assert first_column(listing) == expected


@at_both_widths
def test_the_slider_stays_still_and_has_the_only_matrix(visit, clicks, width):
    scores = clicks["old"] + np.random.default_rng(0).random(3000) / 100
    page = visit(report_page(evaluate(clicks | {"p": scores**9 / 2}, label="y", score="p").content), width)
    sweep = """input => [...Array(40).keys()].map(step => {
        input.value = Math.round(step / 39 * input.max);
        input.dispatchEvent(new Event("input"));
        const card = input.closest(".card");
        return [input.offsetTop, card.querySelector("dl").offsetTop, card.querySelector("b").textContent];
    })"""
    handles, rates, thresholds = zip(*page.locator(".slider input").evaluate(sweep), strict=True)
    assert len(set(handles)) == len(set(rates)) == 1
    assert len(set(thresholds)) == 40 and max(map(len, thresholds)) <= len("about 0.00000123456")
    assert page.locator("h3", has_text="Confusion matrix").count() == 1


@at_both_widths
def test_a_failed_slice_is_named_and_its_metric_leads(visit, contest, width):
    page = visit(report_page(contest.content), width)
    assert "new in country=FR" in page.locator(".banner").inner_text()
    assert page.locator(".listing").first.locator("h3").inner_text() == "Leaderboard"
    listing = listing_of(page, "By country")
    assert listing.locator(SEEN).all_text_contents()[:4] == ["country", "gates", "rows", "brier new"]
    assert listing.locator("tr", has_text="fail").locator("td").first.inner_text() == "FR"
    figure = page.locator("figure", has=page.locator("[data-kind=slices]"))
    assert figure.locator("h3").inner_text() == "brier by country" and "A gate failed" in figure.inner_text()


@at_both_widths
def test_large_values_stay_whole_and_long_names_apart(visit, weeks, width):
    names = np.char.add(np.char.add("campaigns/" * 12, weeks["country"]), "/autumn" * 12)
    table = {"y": weeks["y"] * 1e11, "p": (weeks["old"] - 1) * 1e11, "g": names}
    page = visit(report_page(evaluate(table, label="y", prediction="p", by="g", intervals=True).content), width)
    fits = "all => all.map(b => b.scrollWidth <= b.clientWidth && b.offsetHeight < 40)"
    assert page.locator(".tiles b").evaluate_all(fits) == [True] * 6
    assert "under-predicts by" in page.locator(".conclusions").inner_text()
    labels = page.locator("[data-kind=slices] text[text-anchor=end]").all_text_contents()
    for shown in labels, first_column(listing_of(page, "By g")):
        assert [name[-2:] for name in shown] == ["BR", "DE", "US"]
    assert not any(each.evaluate(CUT) for each in page.locator(".listing").all())


@at_both_widths
def test_a_long_history_has_reasons_links_and_values_under_the_pointer(visit, width):
    page = visit(history_page(documents.history(90), {"runs": "runs/report.html"}), width)
    assert "roc_auc >= 0.75 by country (country=BR)" in page.locator(".banner").inner_text()
    listing = listing_of(page, "not passed")
    assert listing.locator("td").all_text_contents()[1:] == ["fail", "roc_auc >= 0.75 by country", "country=BR"]
    assert listing.get_by_role("link", name="2027-03-31").get_attribute("href") == "runs/report.html"
    page.locator(".spot").nth(44).hover(force=True)
    assert page.locator(".spot:hover title").text_content() == "2027-02-15: 0.7500 (0.6800 to 0.8200)"
