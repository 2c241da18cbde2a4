import os

from daskeval.crossval.store import FitCache


def test_expiry_deletes_old_entries_and_nothing_else(tmp_path):
    (folder := tmp_path / "fits").mkdir()
    for name in ("weights.npz", "a" * 40 + ".npz"):
        (folder / name).touch()
        os.utime(folder / name, (1, 1))
    FitCache(str(tmp_path), "search", {}, reuse=True).expire()
    assert [file.name for file in folder.iterdir()] == ["weights.npz"]
