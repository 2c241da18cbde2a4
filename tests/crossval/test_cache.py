"""--cache resumes a search, and never serves a fit that something has changed."""

import os

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import FunctionTransformer

from daskeval import cross_validate
from tests.crossval.tables import columns, regression, untimed, write


def test_an_interrupted_search_resumes(tmp_path, monkeypatch):
    fitted, limit, original = [], 8, KNeighborsRegressor.fit

    def fit(self, X, y):
        fitted.append(self)
        if len(fitted) > limit:
            raise KeyboardInterrupt
        return original(self, X, y)

    def search(**options):
        return cross_validate(KNeighborsRegressor(), *regression(), param="n_neighbors=1,3", workers=1, **options)

    monkeypatch.setattr(KNeighborsRegressor, "fit", fit)
    with pytest.raises(KeyboardInterrupt):
        search(cache=tmp_path)
    fitted.clear()
    limit = 99
    resumed = search(cache=tmp_path)
    assert 0 < resumed.to_dict()["fits_reused"] == 10 + 1 - len(fitted)
    fresh = search()
    assert untimed(resumed) | {"fingerprint": 0} == untimed(fresh) | {"fingerprint": 0}
    assert resumed.predictions.equals(fresh.predictions)


@pytest.mark.parametrize("model, name", [(Ridge(), "alpha"), (KNeighborsRegressor(), "n_neighbors")])
def test_what_has_changed_is_fitted_again(tmp_path, model, name):
    def reused(values=(1, 2), **options):
        options |= {"label": "y", "param": {name: values}, "cache": tmp_path / "cache"}
        return cross_validate(model, tmp_path / "rows", **options).to_dict()["fits_reused"]

    write(tmp_path / "rows", columns(*regression()))
    assert [reused(), reused(), reused(values=(2, 3))] == [0, 10, 5]
    assert [reused(seed=1), reused(exclude="x0"), reused(metric="mae"), reused(where="x1 > -99")] == [0] * 4
    for entry in (tmp_path / "cache/fits").glob("*.npz"):
        with np.load(entry, allow_pickle=False) as stored:
            assert not any(values.dtype.hasobject for values in stored.values())
        entry.write_bytes(entry.read_bytes()[:-40])
    assert [reused(), reused()] == [0, 10]
    write(tmp_path / "rows", columns(*regression(seed=1)))
    assert reused() == 0


def test_only_entries_that_go_unused_expire(tmp_path):
    def reused(*alphas):
        return cross_validate(Ridge(), *regression(), param={"alpha": alphas}, cache=tmp_path).to_dict()["fits_reused"]

    reused(1, 2)
    (theirs := tmp_path / "fits/weights.npz").touch()
    for file in theirs.parent.iterdir():
        os.utime(file, (1, 1))
    assert [reused(1), reused(1, 2)] == [5, 5] and theirs.exists()


def test_changed_code_or_arrays_are_fitted_again(tmp_path):
    def reused(code, seed=0):
        notebook = {"__name__": "__main__"}
        exec(code + "\ndef shape(rows): return helper(rows)", notebook)
        steps = [FunctionTransformer(notebook["shape"]), Ridge()]
        return cross_validate(steps, *regression(seed=seed), cache=tmp_path).to_dict()["fits_reused"]

    code = "POWER = 2\ndef helper(rows): return rows ** POWER"
    assert [reused(code), reused(code), reused(code, seed=1)] == [0, 5, 0]
    assert [reused(code.replace("2", "3")), reused(code.replace("**", "*"))] == [0, 0]
