"""Summaries kept between runs, under a digest of all that they depend on. They are arrays and JSON, never pickles."""

import hashlib
import io
import json
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from daskeval import storage
from daskeval.evaluation.passes.summary import Summary
from daskeval.version import __version__, source_digest

FORMAT = 1  # of the file; what its arrays mean is covered by the key
KEPT_DAYS = 45  # since an entry was last used
_OWN_FILE = re.compile(r"[0-9a-f]{40}\.(npz|used)")


def digest(*parts: object) -> str:
    """Of arrays, and of anything else whose repr is all there is to it."""
    hashed = hashlib.sha256(f"{FORMAT} {__version__} {source_digest()}".encode())
    for part in parts:
        hashed.update(hashlib.sha256(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode()).digest())
    return hashed.hexdigest()[:40]


@dataclass(frozen=True)
class Cache:
    folder: str

    def load(self, key: str) -> Summary | None:
        """None if the entry is absent or damaged, which the archive's checksums show."""
        data = storage.read_bytes(self._location(f"{key}.npz"))
        try:
            with np.load(io.BytesIO(data or b""), allow_pickle=False) as stored:
                header = json.loads(stored["header"].tobytes())
                states = [{name: stored[f"{at}.{name}"] for name in names} for at, names in enumerate(header["states"])]
        except Exception:  # zipfile and NumPy have many ways to say that bytes are not what they should be
            return None
        if header["key"] != key:
            return None
        facts = header["facts"]
        return Summary(**facts | {"states": states, "slices": [list(map(tuple, keys)) for keys in facts["slices"]]})

    def store(self, key: str, summary: Summary) -> None:
        facts = {name: value for name, value in vars(summary).items() if name != "states"}
        header = {"format": FORMAT, "key": key, "facts": facts, "states": [list(state) for state in summary.states]}
        arrays: dict[str, Any] = {
            f"{at}.{name}": array for at, state in enumerate(summary.states) for name, array in state.items()
        }
        file = io.BytesIO()
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        storage.write_bytes(self._location(f"{key}.npz"), file.getvalue())

    def keys(self) -> set[str]:
        return {name.removesuffix(".npz") for name in self._ages()}

    def expire(self, used: Collection[str]) -> None:
        """Record what this run used, and delete what no recent run did. Object stores cannot touch a file."""
        record = "\n".join(sorted(used))
        storage.write_bytes(self._location(f"{digest(record)}.used"), record.encode())
        ages = self._ages()
        old = {name for name, days in ages.items() if days > KEPT_DAYS}
        for name in ages.keys() - old:
            if old and name.endswith(".used"):
                old -= {
                    f"{key}.npz" for key in (storage.read_bytes(self._location(name)) or b"").decode("latin-1").split()
                }
        for name in old:
            storage.delete(self._location(name))

    def _ages(self) -> dict[str, float]:
        files = (file for file in storage.list_folder(self._location()) if _OWN_FILE.fullmatch(file.base_name))
        return {file.base_name: (time.time() - file.mtime_ns / 1e9) / 86_400 for file in files}

    def _location(self, *name: str) -> str:
        return storage.join(self.folder, "summaries", *name)
