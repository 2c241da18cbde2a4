"""Where a model is weak."""

from typing import Literal

from daskeval.record import Record

ComparedWith = Literal["baseline", "reference", "other rows"]


class FoundSlice(Record, kw_only=True):
    """A slice in which the first model's mean loss is significantly greater than expected."""

    where: str  # a condition that --where takes
    rows: int
    metric: str  # the mean loss: log_loss, zero_one_loss, mse, or a multilabel task's wrong labels
    value: float
    expected: float
    compared_with: ComparedWith  # whose loss `expected` is
    interval: tuple[float, float]  # of the value less that
