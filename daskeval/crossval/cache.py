"""Keeps finished fits in --cache, for a later run."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import sklearn

from daskeval import storage
from daskeval.crossval.data.dataset import Dataset
from daskeval.crossval.data.splits import Census
from daskeval.crossval.models.fingerprint import fingerprint
from daskeval.crossval.outcomes import Fit
from daskeval.options.crossval import CrossvalSpec
from daskeval.runner.cache import KEPT_DAYS, digest
from daskeval.storage.arrays import ArrayStore

_FACTS = [item.name for item in fields(Fit) if item.name not in ("arrays", "model")]


class FitCache:
    """An entry's key digests everything that decides it, so a changed file, option or estimator finds none.

    Without --cache it keeps nothing.
    """

    def __init__(self, spec: CrossvalSpec, dataset: Dataset, estimators: Mapping[int, Any]) -> None:
        self.reused = 0  # fits of candidates, as the engines count them
        self._used: set[str] = set()
        self._entries = None if spec.cache is None else ArrayStore(storage.join(spec.cache, "fits"))
        if self._entries:
            facts = (sklearn.__version__, sklearn.get_config(), spec.metric, spec.positive, spec.seed, dataset.digest())
            self._stems = {index: fingerprint(facts) + fingerprint(own) for index, own in estimators.items()}
            self._stored = set() if spec.keep_estimators else self._entries.keys()

    def get(self, index: int, census: Census, part: object) -> Fit | None:
        if not self._entries or (key := self._key(index, census, part)) not in self._stored:
            return None
        entry = self._entries.load(key)
        return None if entry is None else Fit(**entry[0], arrays=entry[1])

    def put(self, index: int, census: Census, part: object, fit: Fit) -> None:
        if self._entries and fit.error is None:  # a failure may have been the machine's
            facts = {name: getattr(fit, name) for name in _FACTS}
            self._entries.store(self._key(index, census, part), facts, fit.arrays)

    def expire(self) -> None:
        if self._entries:
            self._entries.expire(self._used, KEPT_DAYS)

    def _key(self, index: int, census: Census, part: object) -> str:
        self._used.add(key := digest(self._stems[index], census.digest, part))
        return key
