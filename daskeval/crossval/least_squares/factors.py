"""All that least squares needs to know of some rows: their means, and a square root of their centred cross-products.

A square root, not the products themselves, as forming those would square the condition number.
"""

from collections.abc import Sequence

import numpy as np

from daskeval.record import Record

# Cross-products are several times faster than QR. They are used where they keep at least ten digits.
_WORST_CONDITION = 1e3  # of the root, with columns of unit length


class Factor(Record):
    weight: float
    mean: np.ndarray  # (columns,)
    root: np.ndarray  # (at most columns, columns)

    @classmethod
    def of(cls, lines: np.ndarray, weight: np.ndarray | None) -> "Factor":
        """From an array with a line for each column, which it overwrites. Weights are positive."""
        first = lines[:, 0].copy()
        lines -= first[:, None]  # so that a constant column becomes exactly 0
        total = lines.shape[1] if weight is None else weight.sum()
        mean = (lines.sum(axis=1) if weight is None else lines @ weight) / total
        lines -= mean[:, None]
        if weight is not None:
            lines *= np.sqrt(weight)
        return cls(float(total), first + mean, _root(lines))

    @classmethod
    def merged(cls, parts: Sequence["Factor"]) -> "Factor":
        weights = np.array([part.weight for part in parts])
        gaps = np.array([part.mean for part in parts]) - parts[0].mean
        shift = weights @ gaps / weights.sum()
        stacked = np.vstack([*(part.root for part in parts), (gaps - shift) * np.sqrt(weights)[:, None]])
        return cls(float(weights.sum()), parts[0].mean + shift, _root(stacked.T))

    def stand_in(self) -> tuple[np.ndarray, np.ndarray]:
        """A few rows and their weights, with the same total weight, means and cross-products as the real ones."""
        spread = self.root * np.sqrt(len(self.root) / self.weight)
        rows = np.vstack([self.mean + spread, self.mean - spread])
        return rows, np.full(len(rows), self.weight / len(rows))


def _root(lines: np.ndarray) -> np.ndarray:
    columns, rows = lines.shape
    if rows > columns:
        products = lines @ lines.T
        length = np.sqrt(products.diagonal())
        unit = np.where(length > 0, length, 1)
        correlation = products / unit / unit[:, None]
        np.fill_diagonal(correlation, 1)
        try:
            lower = np.linalg.cholesky(correlation)
            if np.linalg.norm(np.linalg.inv(lower)) < _WORST_CONDITION:
                return lower.T * length
        except np.linalg.LinAlgError:
            pass
    return np.asarray(np.linalg.qr(lines.T, mode="r"))
