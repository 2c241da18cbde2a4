"""Passes' outputs kept between runs, each under a digest of all that it depends on."""

import hashlib
from collections.abc import Collection

import numpy as np

from daskeval import storage
from daskeval.core import PassOutput
from daskeval.core.flattening import flatten, unflatten
from daskeval.storage.arrays import KEY_DIGITS, ArrayStore
from daskeval.tallies import Tally
from daskeval.version import __version__, source_digest

KEPT_DAYS = 45  # since an entry was last used


def digest(*parts: object) -> str:
    """A cache key for this build of daskeval, from arrays and from things whose repr is all there is to them."""
    hashed = hashlib.sha256(f"{__version__} {source_digest()}".encode())
    for part in parts:
        data = part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode()
        hashed.update(hashlib.sha256(data).digest())
    return hashed.hexdigest()[:KEY_DIGITS]


class OutputCache:
    """The part of a cache folder that holds passes' outputs, each with the tally of the steps before it."""

    def __init__(self, folder: str) -> None:
        self._entries = ArrayStore(storage.join(folder, "summaries"))

    def load(self, key: str, kind: type[PassOutput]) -> tuple[PassOutput, Tally] | None:
        entry = self._entries.load(key)
        return None if entry is None else unflatten(tuple[kind, Tally], *entry)  # type: ignore[valid-type]

    def store(self, key: str, output: PassOutput, tally: Tally) -> None:
        self._entries.store(key, *flatten((output, tally)))

    def keys(self) -> set[str]:
        return self._entries.keys()

    def expire(self, used: Collection[str]) -> None:
        self._entries.expire(used, KEPT_DAYS)
