"""What a result says of a model over all rows, beyond its metrics: the confusion matrix, curves and distributions."""

import numpy as np

from daskeval.core.assembly.curves import ThresholdSweep, calibration_curve, score_histogram
from daskeval.core.assembly.densities import fit_histogram, residual_histogram
from daskeval.core.slots import Slot
from daskeval.core.state import EvaluationState, RankingKey
from daskeval.metrics.shares import ROC_AREA
from daskeval.results import ALL_ROWS, ClassAuc, ConfusionMatrix, Overview
from daskeval.spelling import sorted_classes
from daskeval.statistics.classes import Confusion
from daskeval.statistics.density import Density
from daskeval.statistics.reductions import RankValue
from daskeval.tasks import Binary, Classification

_MAX_CURVES = 20  # of the largest classes


def overview(state: EvaluationState, model: int) -> Overview:
    """A baseline's has only its curves, with that of calibration."""
    task = state.plan.task
    if not isinstance(task, Classification):
        return _of_regression(state, model)
    is_candidate = model != state.plan.baseline
    found = Overview()
    if is_candidate and task.reports_each_class:
        found = found.replace(class_sizes=_class_sizes(state, task, model))
    if is_candidate and state.plan.shows_confusion and not state.unreadable(model, "classes"):
        found = found.replace(confusion=_confusion(state, task, model))

    ranking = state.rankings.get(RankingKey(model, ALL_ROWS, task.binarizer))
    if ranking is None:
        return found
    steps = ranking.steps
    if not task.has_score:
        largest = np.sort(np.argsort(-steps.totals[:, 1], kind="stable")[:_MAX_CURVES])
        curves = [curve for each in largest for curve in ThresholdSweep.of(steps, each).curves(task.classes[each])]
        found = found.replace(curves=curves)
        if ROC_AREA in ranking.reductions:
            found = found.replace(class_auc=_class_auc(task, ranking.read(ROC_AREA)))
        return found

    sweep = ThresholdSweep.of(steps, 0)
    found = found.replace(curves=sweep.curves(None))
    if is_candidate:
        found = found.replace(thresholds=sweep.counts(are_whole=task.weight is None), scores=score_histogram(steps))
    if not state.unreadable(model, "probabilities"):
        found = found.replace(calibration=calibration_curve(steps, task.logits))
    return found


def _class_sizes(state: EvaluationState, task: Classification, model: int) -> dict[str, float]:
    tp, fn, _ = state.stats(model, ALL_ROWS).outcomes
    return dict(zip(task.classes, (tp + fn)[0].tolist(), strict=True))


def _class_auc(task: Classification, areas: RankValue) -> ClassAuc:
    defined = np.flatnonzero(~np.isnan(areas.value))
    classes = [task.classes[each] for each in defined]
    return ClassAuc(classes, areas.value[defined].tolist(), areas.error[defined].tolist())


def _confusion(state: EvaluationState, task: Classification, model: int) -> ConfusionMatrix | None:
    dtype = np.int64 if task.weight is None else np.float64
    classes = list(task.classes)
    if isinstance(task, Binary):
        counts = state.stats(model, ALL_ROWS).table(task.class_counts()).reshape(2, 2).astype(dtype)
        if classes != sorted_classes(classes):  # the positive class sorts first
            return ConfusionMatrix.from_dense(classes[::-1], counts[::-1, ::-1])
        return ConfusionMatrix.from_dense(classes, counts)
    cells = state.gathered.get(Slot(model, ALL_ROWS, False, Confusion()))
    if cells is None:
        return None
    return ConfusionMatrix(classes, cells["label"], cells["prediction"], cells["weight"].astype(dtype))


def _of_regression(state: EvaluationState, model: int) -> Overview:
    labels = state.plan.task.outputs
    residuals = []
    fits = []
    for slot, density in state.gathered.items():
        if slot.model == model and isinstance(slot.statistic, Density):
            output = labels[slot.statistic.output] if len(labels) > 1 else None
            if slot.statistic.of_errors:
                residuals.append(residual_histogram(output, density))
            else:
                fits.append(fit_histogram(output, density))
    return Overview(residuals=residuals, fit=fits)
