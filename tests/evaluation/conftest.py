import pytest

from daskeval.evaluation import decide
from daskeval.evaluation.passes import buckets, plan, refinement
from daskeval.statistics import histogram, zoom


@pytest.fixture
def miniature(monkeypatch):
    """Shrinks every budget, so that a few thousand rows take the paths that a billion do."""

    def score_histogram(binarizer, slicing, exact):
        return histogram.Histogram(binarizer, 64 if slicing else 256)

    monkeypatch.setattr(plan, "score_histogram", score_histogram)
    for module in (histogram, buckets):
        monkeypatch.setattr(module, "MAX_RAW_ENTRIES", 500)
    monkeypatch.setattr(decide, "EXACT_UP_TO", 500)
    monkeypatch.setattr(refinement, "_SORTABLE", 400)
    monkeypatch.setattr(refinement, "_SHARD_ROWS", (300, 300))
    monkeypatch.setattr(zoom, "_ZOOM_BITS", 6)
