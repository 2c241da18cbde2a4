import io
import warnings

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score, roc_auc_score

from daskeval import InputError, Result
from daskeval.report.plots import plot
from tests.report import documents
from tests.report.documents import opened


def drawn(result, kind):
    ax = plot(result, kind, Figure().subplots())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # whether a font has it is another test's business
        ax.figure.savefig(io.BytesIO(), dpi=30)
    return ax


def line(ax, name):
    return next(each for each in ax.lines if each.get_label().startswith(name)).get_data()


def area(ax, name):
    x, y = line(ax, name)
    return np.trapezoid(y, x)


def test_the_areas_under_the_drawn_curves_are_scikit_learn_s(binary, clicks):
    roc, pr = drawn(binary, "roc"), drawn(binary, "pr")
    for name, column in (("Candidate", "new"), ("Baseline", "old")):
        assert area(roc, name) == pytest.approx(roc_auc_score(clicks["y"], clicks[column]))
        assert area(pr, name) == pytest.approx(average_precision_score(clicks["y"], clicks[column]))
    even = Result(binary)["break_even"]
    assert np.ravel(line(pr, "Break-even")).tolist() == [even, even]


def test_score_distributions_are_densities(binary):
    ax = drawn(binary, "scores")
    assert [area(ax, "Negative"), area(ax, "Positive")] == pytest.approx([1, 1])


def test_the_confusion_matrix_has_the_truth_in_its_rows():
    ax = drawn(opened(documents.many_classes(["a", "b", "c"])), "confusion")
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert (cells[1, 0], cells[0, 2]) == ("1", "3") and ax.get_ylabel() == "True" and ax.yaxis_inverted()


@pytest.mark.parametrize(("output", "bias"), [("a", 5), ("b", -5)])
def test_each_output_has_its_own_figures(regression, output, bias):
    x, y = drawn(regression, f"residuals:{output}").lines[0].get_data()
    assert np.average(x, weights=y) == pytest.approx(bias, abs=0.1)
    corners = np.concatenate([path.vertices for path in drawn(regression, f"fit:{output}").collections[0].get_paths()])
    assert np.mean(corners[:, 1] - corners[:, 0]) == pytest.approx(bias, abs=0.5)


def test_a_validation_curve_is_in_order_on_a_logarithmic_axis(search):
    ax = drawn(search, "validation:alpha")
    means = {each["params"]["alpha"]: each["metrics"]["mse"]["mean"] for each in search["candidates"]}
    assert list(zip(*line(ax, "Validation"), strict=True)) == sorted(means.items())
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize(
    ("name", "kind", "label"),
    [
        ("binary", "calibration", "Baseline"),
        ("binary", "slices", "All rows"),
        ("binary", "deltas:country", "Worse"),
        ("multiclass", "roc", "_dog"),
        ("multiclass", "pr", "$x^$"),
        ("search", "candidates", "Chosen"),
        ("search", "learning", "Training"),
    ],
)
def test_legends(request, name, kind, label):
    legend = drawn(request.getfixturevalue(name), kind).get_legend()
    assert label in [text.get_text().strip().partition(", AUC")[0] for text in legend.get_texts()]


def test_dollars_are_not_mathematics():
    """Drawing would raise if any of these were parsed."""
    name = r"$\nonsense$"
    for kind in ("confusion", "slices"):
        assert name in [
            label.get_text() for label in drawn(opened(documents.hostile([name, "b"])), kind).get_yticklabels()
        ]
    assert drawn(documents.search([1, name], name), "validation").get_xlabel() == name


@pytest.mark.skipif(
    not any("CJK" in font.name for font in font_manager.fontManager.ttflist), reason="No CJK font is installed"
)
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["roc", "confusion", "slices"])
def test_an_installed_font_is_found_for_other_scripts(kind):
    ax = plot(opened(documents.hostile(["猫", "서울", "ねこ", "кошка"])), kind, Figure().subplots())
    ax.figure.savefig(io.BytesIO(), dpi=30)  # warns of any glyph that is missing
    assert len(ax.title.get_fontfamily()) > 1


def test_a_plot_that_is_not_there_is_refused_with_those_that_are(regression):
    with pytest.raises(InputError, match=r"no 'roc' plot\. It has 'fit', 'residuals'"):
        plot(regression, "roc")
    with pytest.raises(InputError, match="Choose from 'a', 'b'"):
        plot(regression, "fit:z")
