"""Summaries kept between runs, under a digest of all that they depend on."""

import hashlib
from collections.abc import Collection

import numpy as np
from msgspec.structs import asdict

from daskeval import storage
from daskeval.evaluation.passes.summary import Summary
from daskeval.storage.arrays import KEY_DIGITS, ArrayStore
from daskeval.version import __version__, source_digest

KEPT_DAYS = 45  # since an entry was last used


def digest(*parts: object) -> str:
    """Of arrays, and of anything else whose repr is all there is to it."""
    hashed = hashlib.sha256(f"{__version__} {source_digest()}".encode())
    for part in parts:
        hashed.update(hashlib.sha256(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode()).digest())
    return hashed.hexdigest()[:KEY_DIGITS]


class Cache:
    def __init__(self, folder: str) -> None:
        self._entries = ArrayStore(storage.join(folder, "summaries"))

    def load(self, key: str) -> Summary | None:
        if (entry := self._entries.load(key)) is None:
            return None
        facts, arrays = entry
        states = [{name: arrays[f"{at}.{name}"] for name in names} for at, names in enumerate(facts["states"])]
        return Summary(**facts | {"states": states, "slices": [list(map(tuple, keys)) for keys in facts["slices"]]})

    def store(self, key: str, summary: Summary) -> None:
        arrays = {f"{at}.{name}": array for at, state in enumerate(summary.states) for name, array in state.items()}
        self._entries.store(key, asdict(summary) | {"states": [list(state) for state in summary.states]}, arrays)

    def keys(self) -> set[str]:
        return self._entries.keys()

    def expire(self, used: Collection[str]) -> None:
        self._entries.expire(used, KEPT_DAYS)
