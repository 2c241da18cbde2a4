"""The parts of a result that are about all rows together: the confusion matrix, curves and distributions."""

from typing import Any

import numpy as np

from daskeval.evaluation.document import densities
from daskeval.evaluation.document.curves import Sweep, calibration, score_distribution
from daskeval.evaluation.judging.findings import ruled_out
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.evaluation.passes.plan import Slot
from daskeval.evaluation.passes.rereading import Ranks
from daskeval.spelling import sorted_classes
from daskeval.statistics.classes import Confusion
from daskeval.statistics.density import Density

_MOST_IN_MATRIX = 1000  # classes; past that, only the cells that are not zero are listed
_MOST_CURVES = 20
_MODELS = ("candidate", "baseline")


def overview(knowledge: Knowledge, classes: list[str]) -> dict[str, Any]:
    parts: dict[str, Any] = dict.fromkeys(("largest_class_share", "confusion", "thresholds")) | {"curves": []}
    if knowledge.problem.task == "regression":
        return parts | {"distributions": _densities(knowledge)}
    actual = knowledge.evidence(0, 0).classes.actual[0]
    parts |= {"largest_class_share": float(actual.max() / actual.sum()), "distributions": {}}
    if not ruled_out(knowledge, 0, "classes"):
        parts["confusion"] = _confusion(knowledge, classes)
    for model, title in enumerate(_MODELS):
        if (ranking := knowledge.rankings.get(Ranks(model, 0, knowledge.problem.binarizer))) is None:
            continue
        if not knowledge.problem.score:
            for segment in np.sort(np.argsort(-actual, kind="stable")[:_MOST_CURVES]):
                parts["curves"] += Sweep.of(ranking.steps, segment).curves(title, classes[segment])
            continue
        sweep = Sweep.of(ranking.steps, 0)
        parts["curves"] += sweep.curves(title, None)
        if model == 0:
            parts["thresholds"] = sweep.table(whole=not knowledge.problem.weighted)
            parts["distributions"]["scores"] = score_distribution(ranking.steps)
            if not ruled_out(knowledge, 0, "probabilities"):
                parts["distributions"]["calibration"] = calibration(ranking.steps, knowledge.layout.logits)
    return parts


def _confusion(knowledge: Knowledge, classes: list[str]) -> dict[str, Any] | None:
    kind = float if knowledge.problem.weighted else np.int64
    if knowledge.problem.two_classes:
        matrix = knowledge.evidence(0, 0).table(knowledge.problem.class_counts()).reshape(2, 2).astype(kind)
        turn = 1 if classes == sorted_classes(classes) else -1
        return {"classes": classes[::turn], "counts": matrix[::turn, ::turn].tolist(), "cells": None}
    if (state := knowledge.states.get(Slot(0, 0, False, Confusion()))) is None:
        return None
    label, prediction, weight = state["label"], state["prediction"], state["weight"].astype(kind)
    if len(classes) > _MOST_IN_MATRIX:
        cells = zip(label.tolist(), prediction.tolist(), weight.tolist(), strict=True)
        return {"classes": classes, "counts": None, "cells": list(map(list, cells))}
    matrix = np.zeros((len(classes), len(classes)), kind)
    matrix[label, prediction] = weight
    return {"classes": classes, "counts": matrix.tolist(), "cells": None}


def _densities(knowledge: Knowledge) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}
    outputs = knowledge.layout.label
    for (_, _, _, statistic), state in knowledge.states.items():
        if isinstance(statistic, Density):
            name, dense = ("residuals", densities.residuals) if statistic.of_errors else ("fit", densities.fit)
            found.setdefault(name, []).append(
                {"output": outputs[statistic.output] if len(outputs) > 1 else None, **dense(state)}
            )
    return found
