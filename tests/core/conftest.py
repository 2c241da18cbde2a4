import pytest

from daskeval.core import slots, tolerances
from daskeval.core.passes import refinement, shuffling
from daskeval.statistics import histogram, zoom


@pytest.fixture
def miniature(monkeypatch):
    """Shrinks every budget, so that a few thousand rows take the paths that a billion do."""

    def score_histogram(plan, binarizer, slicing):
        return histogram.Histogram(binarizer, 64 if slicing else 256)

    monkeypatch.setattr(slots, "score_histogram", score_histogram)
    monkeypatch.setattr(histogram, "MAX_RAW_ENTRIES", 500)
    monkeypatch.setattr(tolerances, "EXACT_UP_TO", 500)
    monkeypatch.setattr(refinement, "_MAX_SORTED", 400)
    monkeypatch.setattr(shuffling, "MIN_SHARD_ROWS", 300)
    monkeypatch.setattr(shuffling, "MAX_SHARD_ROWS", 300)
    monkeypatch.setattr(zoom, "_ZOOM_BITS", 6)
