import pytest
from sklearn.metrics import confusion_matrix

from daskeval import Result
from daskeval.report.page import history_page, report_page
from tests.report import documents
from tests.report.browser import CHROMIUM, chromium
from tests.report.documents import opened

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must raise no complaint and ask for nothing but itself."""
    page, file, complaints, requests = browser.new_page(), tmp_path / "report.html", [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(html):
        file.write_text(html, "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert not complaints and set(requests) == {file.as_uri()}


def first_column(listing):
    return listing.locator("tbody td:first-child").all_inner_texts()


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
    assert first_column(page.locator(".listing", has_text="Significantly worse"))[0] == "country=FR"


def test_slices_can_be_sorted_searched_and_paged(visit):
    document = documents.sliced([f"shop {place}" for place in range(120)])
    document["metrics"][2]["value"] = None
    document["metrics"][4]["rows"], document["metrics"][6]["rows"] = 999, 12_000
    listing = visit(report_page(opened(document))).locator(".listing", has_text="By g")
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
    listing = visit(pages[0]).locator(".listing", has_text="By class")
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
