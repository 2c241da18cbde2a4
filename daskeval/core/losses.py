"""Which loss of each row the worst rows and the weak slices go by."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from daskeval.errors import InputError
from daskeval.statistics.labels import LabelPredictions
from daskeval.statistics.log_loss import log_losses
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Definition
from daskeval.tasks import Reading, Task

if TYPE_CHECKING:
    from daskeval.core.state import EvaluationState


class RowLoss(Definition):
    """A loss that each row has."""

    metric: str  # the name of its mean
    of_rows: Callable[..., np.ndarray]
    reading: Reading


def _mistakes(rows: Predictions) -> np.ndarray:
    return (rows.label != rows.prediction).astype(np.float64)


def _wrong_labels(rows: LabelPredictions) -> np.ndarray:
    _, missed, added = rows.row_counts
    return np.asarray(missed + added)


def _squared_errors(rows: Predictions) -> np.ndarray:
    squares = [np.subtract(prediction, label, dtype=np.float64) ** 2 for label, prediction in rows.outputs]
    return np.asarray(sum(squares) / len(squares))


def possible_losses(task: Task) -> list[RowLoss]:
    """The most telling comes first. Only all the rows can show whether scores are probabilities."""
    if task.name == "regression":
        return [RowLoss("mse", _squared_errors, "numbers")]
    if task.name == "multilabel":
        return [RowLoss("wrong labels", _wrong_labels, "classes")]
    of_scores = [RowLoss("log_loss", log_losses, "probabilities")] if task.models[0].score else []
    return [*of_scores, RowLoss("zero_one_loss", _mistakes, "classes")]


def readable_loss(sides: Sequence["EvaluationState"], models: Sequence[int], option: str) -> RowLoss:
    """The most telling loss that all these models have in all these rows."""
    for loss in possible_losses(sides[0].plan.task):
        faults = [(side, model) for side in sides for model in models if side.unreadable(model, loss.reading)]
        if not faults:
            return loss
    side, model = faults[0]
    whose = repr(side.plan.task.models[model].name) + (" in the reference" if side.plan.is_reference else "")
    raise InputError(f"{option} needs a loss for each row, but for {whose}, {side.unreadable(model, loss.reading)}.")
