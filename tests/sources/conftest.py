import pytest

from daskeval.sources import partitioning
from daskeval.sources.formats import chunking, lines
from tests.storage.servers import gcs, gcs_server, moto_port, proxy, s3  # noqa: F401


@pytest.fixture
def cut_small(monkeypatch):
    """Makes a file of a few kilobytes span many chunks and many partitions."""

    def cut(chunk=256, partition=600, look_back=200):
        monkeypatch.setattr(lines, "CHUNK", chunk)
        monkeypatch.setattr(lines, "HEAD", 64)
        monkeypatch.setattr(chunking, "_LOOK_BACK", look_back)
        monkeypatch.setattr(partitioning, "_PARTITION_BYTES", (partition,))

    return cut
