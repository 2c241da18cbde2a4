"""Keeps finished fits in --cache, for a later run."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import sklearn

from daskeval import storage
from daskeval.crossval.asked import AskedMetrics
from daskeval.crossval.data.dataset import Dataset
from daskeval.crossval.data.splits import SplitInfo
from daskeval.crossval.fits import FitResult
from daskeval.options.crossval import CrossvalSpec
from daskeval.runner.cache import KEPT_DAYS, digest
from daskeval.storage.arrays import ArrayStore
from daskeval.usercode.fingerprint import fingerprint

_JSON_FIELDS = [item.name for item in fields(FitResult) if item.name not in ("arrays", "model")]


class FitCache:
    """The stored fits of one search. Without --cache it keeps nothing.

    An entry's key digests everything that decides it, so a changed file, option or estimator finds none.
    """

    def __init__(
        self, spec: CrossvalSpec, asked: AskedMetrics, dataset: Dataset, estimators: Mapping[int, Any]
    ) -> None:
        self.reused = 0  # fits of candidates, as the engines count them
        self._used_keys: set[str] = set()
        self._store = None if spec.cache is None else ArrayStore(storage.join(spec.cache, "fits"))
        if self._store:
            options = (sklearn.__version__, sklearn.get_config(), asked.definitions(), spec.positive, spec.seed)
            fitting = (spec.fit_params, spec.early_stopping)
            search = fingerprint((options, fitting, dataset.digest()))
            self._fingerprints = {index: search + fingerprint(estimator) for index, estimator in estimators.items()}
            self._stored_keys = set() if spec.keep_estimators else self._store.keys()

    def get(self, candidate: int, splits: SplitInfo, rows: object) -> FitResult | None:
        """Find a candidate's fit. `rows` is whatever an engine names the rows of the fit by."""
        if not self._store:
            return None
        key = self._key(candidate, splits, rows)
        entry = self._store.load(key) if key in self._stored_keys else None
        if entry is None:
            return None
        values, arrays = entry
        return FitResult(**values, arrays=arrays)

    def put(self, candidate: int, splits: SplitInfo, rows: object, fit: FitResult) -> None:
        if self._store and fit.error is None:  # a failure may have been the machine's
            values = {name: getattr(fit, name) for name in _JSON_FIELDS}
            self._store.store(self._key(candidate, splits, rows), values, fit.arrays)

    def expire(self) -> None:
        """Delete the entries that no search has used for long."""
        if self._store:
            self._store.expire(self._used_keys, KEPT_DAYS)

    def _key(self, candidate: int, splits: SplitInfo, rows: object) -> str:
        key = digest(self._fingerprints[candidate], splits.digest, rows)
        self._used_keys.add(key)
        return key
