"""Holds every candidate's held-out predictions until the winner is known: on the cluster, or else in this process."""

import os
import pickle
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import NamedTuple

import numpy as np

from daskeval.crossval.data.splits import Splits
from daskeval.crossval.fits import FitResult
from daskeval.crossval.fitting.responses import truth_of
from daskeval.crossval.fitting.tasks import FitRows
from daskeval.crossval.scorer import Responses
from daskeval.errors import RunError
from daskeval.execution import Call
from daskeval.execution.processes import ProcessPool

Arrays = dict[str, np.ndarray]  # as a `FitResult` has them

_BYTES_IN_MEMORY = 256 << 20  # more go to a file


class HeldOutRows(NamedTuple):
    """The held-out rows of every split, one split after another."""

    row_number: np.ndarray
    truth: Responses
    split_sizes: list[int]

    @classmethod
    def of(cls, pool: ProcessPool, splits: Splits) -> "HeldOutRows":
        data = pool.value.data
        tests = [split.test for split in splits.folds]
        rows = np.concatenate(tests) if tests else splits.final.train
        sizes = list(map(len, tests))
        truth = truth_of(data, rows)
        if truth.query is not None:  # a query that is held out again is ranked again, by another model
            truth = truth._replace(query=truth.query + np.repeat(np.arange(len(sizes)), sizes))
        return cls(data.row_number[rows], truth, sizes)

    def beside(self, arrays: Arrays) -> Responses:
        return self.truth._replace(prediction=arrays["prediction"], score=arrays.get("score"))


def set_arrays_apart(fitting: Call) -> tuple[dict[int, Arrays], dict[int, FitResult]]:
    """Run a task, and return its candidates' predictions apart from the rest of their results."""
    fits = fitting()
    arrays = {index: fit.arrays for index, fit in fits.items()}
    for fit in fits.values():
        fit.arrays = {}
    return arrays, fits


class PredictionFile:
    """The predictions that have come to this process. They are held in memory while they are few."""

    def __init__(self, temp_dir: str | None, until: ExitStack) -> None:
        self._file = until.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=temp_dir))  # noqa: SIM115
        self._offsets: dict[tuple[int, FitRows], int] = {}
        self._reading = Lock()

    def put(self, candidate: int, rows: FitRows, arrays: Arrays) -> None:
        try:
            self._offsets[candidate, rows] = self._file.seek(0, os.SEEK_END)
            pickle.dump(arrays, self._file, protocol=5)
        except OSError as error:
            raise RunError(f"Cannot set predictions aside: {error}. Give --temp-dir a folder with room.") from None

    def joined(self, candidate: int, all_rows: list[FitRows]) -> Arrays:
        parts = []
        with self._reading:
            for rows in all_rows:
                self._file.seek(self._offsets[candidate, rows])
                parts.append(pickle.load(self._file))
        return _joined(parts)


def joined_on_worker(*by_task: dict[int, Arrays], candidate: int) -> Arrays:
    """Join a candidate's predictions from those that `set_arrays_apart` left on the cluster."""
    return _joined([arrays[candidate] for arrays in by_task])


def _joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
