"""Keeps finished fits: in --cache for a later run, and their predictions aside for this one. Nothing is pickled."""

import hashlib
import io
import json
import re
import tempfile
import time
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from daskeval import storage
from daskeval.crossval.fingerprint import fingerprint
from daskeval.crossval.outcomes import Fit
from daskeval.errors import RunError

_UNUSED_SECONDS = 30 * 86_400
_OWN_FILE = re.compile(r"[0-9a-f]{40}\.npz")
_IN_MEMORY = 256 << 20
_FACTS = [item.name for item in fields(Fit) if item.name not in ("arrays", "model")]


class FitCache:
    """An entry's name digests everything that decides it, so a changed file, option or estimator finds none."""

    def __init__(self, location: str, search: Any, estimators: Mapping[int, Any], *, reuse: bool) -> None:
        self._folder = storage.join(location, "fits")
        common = fingerprint(search)
        self._keys = {index: common + fingerprint(estimator) for index, estimator in estimators.items()}
        listed = [entry for entry in storage.list_folder(self._folder) if _OWN_FILE.fullmatch(entry.base_name)]
        self._ages = {e.base_name: time.time() - (e.mtime_ns or 0) / 1e9 for e in listed}
        self._reuse = reuse
        self._asked: set[str] = set()

    def _name(self, index: int, part: object) -> str:
        return hashlib.sha256(f"{self._keys[index]} {part}".encode()).hexdigest()[:40] + ".npz"

    def get(self, index: int, part: object) -> Fit | None:
        self._asked.add(name := self._name(index, part))
        if not self._reuse or name not in self._ages:
            return None
        try:
            with np.load(io.BytesIO(storage.read_bytes(storage.join(self._folder, name)) or b"")) as stored:
                arrays = dict(stored)
            fit = Fit(**json.loads(arrays.pop("facts").tobytes()), arrays=arrays)
        except (ValueError, KeyError, TypeError, EOFError, OSError, NotImplementedError, zipfile.BadZipFile):
            return None  # damaged, so it is fitted again
        if self._ages[name] > _UNUSED_SECONDS / 2:
            self.put(index, part, fit)
        return fit

    def put(self, index: int, part: object, fit: Fit) -> None:
        if fit.error is None:  # a failure may have been the machine's
            facts = json.dumps({name: getattr(fit, name) for name in _FACTS}).encode()
            np.savez(stored := io.BytesIO(), facts=np.frombuffer(facts, np.uint8), **fit.arrays)  # type: ignore[arg-type]
            storage.write_bytes(storage.join(self._folder, self._name(index, part)), stored.getvalue())

    def expire(self) -> None:
        for name, age in self._ages.items():
            if age > _UNUSED_SECONDS and name not in self._asked:
                storage.delete(storage.join(self._folder, name))


class Shelf:
    """Every candidate's held-out predictions until the winner is known: in memory while small, then in a file."""

    def __init__(self, temp_dir: str | None) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=temp_dir)  # noqa: SIM115 (see close)
        self._places: dict[Any, dict[str, tuple[int, np.dtype, tuple[int, ...]]]] = {}

    def put(self, key: Any, arrays: dict[str, np.ndarray]) -> None:
        self._places[key] = {}
        try:
            for name, values in arrays.items():
                self._places[key][name] = (self._file.seek(0, io.SEEK_END), values.dtype, values.shape)
                self._file.write(np.ascontiguousarray(values).data)
        except OSError as error:
            raise RunError(f"Cannot set predictions aside: {error}. Give --temp-dir a folder with room.") from None

    def get(self, key: Any) -> dict[str, np.ndarray]:
        arrays = {}
        for name, (start, kind, shape) in self._places[key].items():
            arrays[name] = np.empty(shape, kind)
            self._file.seek(start)
            self._file.readinto(arrays[name].data)
        return arrays

    def close(self) -> None:
        self._file.close()
