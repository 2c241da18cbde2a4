import pytest

from daskeval.joins import joining


@pytest.fixture
def shuffled(monkeypatch):
    """Call it to make every table count as large."""

    def shuffle():
        monkeypatch.setattr(joining, "SMALL_TABLE_BYTES", 0)
        monkeypatch.setattr(joining, "SHARD_BYTES", 1000)
        monkeypatch.setattr(joining, "_USUAL_MOST_SHARDS", 5)

    return shuffle


@pytest.fixture(params=["probed", "shuffled"])
def either_way(request, shuffled):
    if request.param == "shuffled":
        shuffled()
