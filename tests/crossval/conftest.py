import pytest

from daskeval.execution import processes


@pytest.fixture(autouse=True)
def no_worker_processes(monkeypatch):
    """On a busy machine even these small searches would start processes. test_processes.py asks for them."""
    monkeypatch.setattr(processes, "PATIENCE", float("inf"))
