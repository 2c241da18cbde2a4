"""Seeded data sets, written once under benchmarks/data."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.forms import PARQUET, Form

DATA = Path(__file__).parent / "data"

MakeRows = Callable[..., pa.Table]  # (random, rows, **parameters)


@dataclass(frozen=True)
class Data:
    path: Path
    rows: int
    form: Form

    @property
    def files(self) -> list[Path]:
        return sorted(self.path.iterdir())

    def warm(self) -> None:
        """Bring the files into the page cache."""
        for path in {entry.inode(): entry.path for entry in os.scandir(self.path)}.values():
            with open(path, "rb", buffering=0) as stream:
                while stream.read(1 << 22):
                    pass


def dataset(
    make: MakeRows,
    rows: int,
    *,
    form: Form = PARQUET,
    file_rows: int = 2_500_000,
    distinct: int = 100_000_000,
    **parameters: Any,
) -> Data:
    """A folder of about `rows` rows from `make(random, file_rows, **parameters)`.

    Past `distinct` rows the files repeat, as hard links. Data sets that differ only in length share their files.
    """
    file_rows = min(file_rows, rows)
    files = round(rows / file_rows)
    settings = (f"{name}{value}" for name, value in sorted(parameters.items()))
    recipe = DATA / "-".join([make.__name__, *settings, form.name, str(file_rows)])
    originals = min(files, max(distinct // file_rows, 1))
    folder = recipe / f"{files}-of-{originals}"
    if not folder.exists():
        unfinished = folder.with_suffix(f".{os.getpid()}")
        unfinished.mkdir(parents=True)
        try:
            for index in range(files):
                seed = index % originals
                original = recipe / f"{seed}{form.suffix}"
                if not original.exists():
                    draft = unfinished / original.name
                    form.write(make(np.random.default_rng(seed), file_rows, **parameters), draft)
                    draft.rename(original)
                (unfinished / f"part-{index:06}{form.suffix}").hardlink_to(original)
            unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    return Data(folder, files * file_rows, form)
