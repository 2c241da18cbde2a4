"""All that least squares needs to know of some rows: their means, and a square root of their centred cross-products.

It is a square root, and not the products themselves, as forming those would square the condition number.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from daskeval.record import Record

# Cross-products are several times faster than QR. They are used where they keep at least ten digits.
_WORST_CONDITION = 1e3  # of the root, with columns of unit length


class GramFactor(Record):
    """A summary of some rows, in which `root.T @ root` is their centred, weighted Gram matrix."""

    weight: float
    mean: np.ndarray  # (columns,)
    root: np.ndarray  # (at most columns, columns)

    @classmethod
    def of(cls, columns: np.ndarray, weight: np.ndarray | None) -> "GramFactor":
        """Summarise rows of positive weight. It overwrites `columns`."""
        first_row = columns[:, 0].copy()
        columns -= first_row[:, None]  # so that a constant column becomes exactly 0
        total = columns.shape[1] if weight is None else weight.sum()
        sums = columns.sum(axis=1) if weight is None else columns @ weight
        mean = sums / total
        columns -= mean[:, None]
        if weight is not None:
            columns *= np.sqrt(weight)
        return cls(float(total), first_row + mean, _gram_root(columns))

    @classmethod
    def merged(cls, parts: Sequence["GramFactor"]) -> "GramFactor":
        weights = np.array([part.weight for part in parts])
        offsets = np.array([part.mean for part in parts]) - parts[0].mean
        mean_offset = weights @ offsets / weights.sum()
        between_parts = (offsets - mean_offset) * np.sqrt(weights)[:, None]
        stacked = np.vstack([*(part.root for part in parts), between_parts])
        return cls(float(weights.sum()), parts[0].mean + mean_offset, _gram_root(stacked.T))

    def equivalent_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a few rows and their weights, with the total weight, means and cross-products of the real ones."""
        spread = self.root * np.sqrt(len(self.root) / self.weight)
        rows = np.vstack([self.mean + spread, self.mean - spread])
        return rows, np.full(len(rows), self.weight / len(rows))


def _gram_root(columns: np.ndarray) -> np.ndarray:
    """Factor the cross-products by Cholesky where that is accurate, and else by QR."""
    width, rows = columns.shape
    if rows > width:
        products = columns @ columns.T
        length = np.sqrt(products.diagonal())
        unit = np.where(length > 0, length, 1)
        correlation = products / unit / unit[:, None]
        np.fill_diagonal(correlation, 1)
        with suppress(np.linalg.LinAlgError):
            lower = np.linalg.cholesky(correlation)
            if np.linalg.norm(np.linalg.inv(lower)) < _WORST_CONDITION:
                return lower.T * length
    return np.asarray(np.linalg.qr(columns.T, mode="r"))
