"""Keywords that a `fit` or a scorer is given beside X and y."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import indexable

from daskeval.crossval.data.features import count_rows, take_rows
from daskeval.execution import total_size
from daskeval.usercode.pickling import portable


class Metadata:
    """Some keywords. Those that have a value for each row are cut as the rows are, and the others are passed whole."""

    def __init__(self, keywords: Mapping[str, Any], rows: int) -> None:
        self._by_row = {name: indexable(value)[0] for name, value in keywords.items() if _length(value) == rows}
        # These may hold the user's own code, as callbacks do.
        self._whole = portable({name: value for name, value in keywords.items() if name not in self._by_row})

    def __sizeof__(self) -> int:
        return total_size(*self._by_row.values())

    def of_rows(self, rows: np.ndarray) -> dict[str, Any]:
        return self._whole.value | {name: take_rows(values, rows) for name, values in self._by_row.items()}


def _length(value: Any) -> int | None:
    if isinstance(value, str | Mapping) or hasattr(value, "fit"):
        return None
    try:
        return count_rows(value)
    except (TypeError, IndexError):  # a scalar
        return None
