"""Rows with several labels."""

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import ENGINES, Evaluation
from benchmarks.targets import faster

M = 1_000_000
F1 = ["f1_macro", "f1_micro"]
SCORED = {
    "task": "multilabel",
    "label": "y_*",
    "score": "p_*",
    "metric": [*F1, "roc_auc_macro", "average_precision_macro"],
}
LABELS = 50
TAGS = 10_000


def columns(stage: Stage, size: int, peers: tuple[str, ...]) -> Race:
    data = stage.data(rows.label_columns, size, file_rows=M // 2, distinct=2 * M, labels=LABELS)
    return Evaluation(data, SCORED, classes=LABELS).race(peers)


def tags(stage: Stage) -> Race:
    data = stage.data(rows.tag_lists, 20 * M, distinct=5 * M, tags=TAGS)
    options = {"task": "multilabel", "label": "tags", "prediction": "predicted", "metric": F1}
    return Evaluation(data, options, classes=TAGS).race()


CASES = [
    Case(
        "multilabel",
        "F1, ROC AUC and average precision of 50 labels",
        lambda stage: columns(stage, 10 * M, ENGINES),
        [faster(2)],
    ),
    Case(
        "multilabel-small",
        "The same, against scikit-learn",
        lambda stage: columns(stage, M, ("scikit-learn",)),
        [faster(20)],
    ),
    Case("multilabel-tags", "F1 of lists of about 3 among 10,000 tags", tags, [faster(1)]),
]
