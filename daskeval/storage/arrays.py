"""What is cached between runs. It is arrays and JSON, never pickles."""

import hashlib
import io
import json
import re
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from daskeval.record import Record
from daskeval.storage.files import delete, list_folder, read_bytes, write_bytes
from daskeval.storage.locations import join

KEY_DIGITS = 40  # hexadecimal; files of other names are someone else's, and are left alone
_SECONDS_A_DAY = 86_400
_OWN_FILE = re.compile(rf"[0-9a-f]{{{KEY_DIGITS}}}\.(npz|used)")


class ArrayStore(Record):
    """A cache folder. Each key has one archive, of some arrays and some facts in JSON."""

    folder: str

    def load(self, key: str) -> tuple[Any, dict[str, np.ndarray]] | None:
        """Return the facts and the arrays, or None if they are absent or damaged, which checksums show."""
        data = read_bytes(join(self.folder, f"{key}.npz"))
        try:
            with np.load(io.BytesIO(data or b""), allow_pickle=False) as stored:
                arrays = dict(stored)
            own_key, facts = json.loads(arrays.pop("header").tobytes())
        except Exception:  # zipfile and NumPy have many ways to say that bytes are not what they should be
            return None
        return (facts, arrays) if own_key == key else None

    def store(self, key: str, facts: Any, arrays: Mapping[str, Any]) -> None:
        header = np.frombuffer(json.dumps([key, facts]).encode(), np.uint8)
        file = io.BytesIO()
        np.savez(file, header=header, **arrays)
        write_bytes(join(self.folder, f"{key}.npz"), file.getvalue())

    def keys(self) -> set[str]:
        return {name.removesuffix(".npz") for name in self._ages()}

    def expire(self, used: Collection[str], days: float) -> None:
        """Record what this run used, and delete what no run of the last `days` did. Buckets cannot touch a file."""
        record = "\n".join(sorted(used)).encode()
        write_bytes(join(self.folder, f"{hashlib.sha256(record).hexdigest()[:KEY_DIGITS]}.used"), record)
        ages = self._ages()
        old = {name for name, age in ages.items() if age > days}
        for name in ages.keys() - old:
            if old and name.endswith(".used"):
                recent = read_bytes(join(self.folder, name)) or b""
                old -= {f"{key}.npz" for key in recent.decode("latin-1").split()}
        for name in old:
            delete(join(self.folder, name))

    def _ages(self) -> dict[str, float]:
        """Return the age in days of each of daskeval's files."""
        files = (file for file in list_folder(self.folder) if _OWN_FILE.fullmatch(file.base_name))
        return {file.base_name: (time.time() - file.mtime_ns / 1e9) / _SECONDS_A_DAY for file in files}
