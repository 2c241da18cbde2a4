"""What metrics need of a task. The tests are named functions, so that a metric survives pickling unchanged."""

from collections.abc import Callable

from daskeval.record import Record
from daskeval.tasks import Regression, Task

_MAX_PAIRED_CLASSES = 1000


class Need(Record):
    """A condition on the task, with the words that complete "METRIC needs ..."."""

    is_met: Callable[[Task], bool]
    wording: str


def always(task: Task) -> bool:
    return True


def is_multiclass(task: Task) -> bool:
    return task.name == "multiclass"


def is_multilabel(task: Task) -> bool:
    return task.name == "multilabel"


def reports_each_class(task: Task) -> bool:
    return task.reports_each_class


def ranks_positives(task: Task) -> bool:
    return task.has_score or is_multilabel(task)


def has_score(task: Task) -> bool:
    return task.has_score


def n_features(task: Task) -> int | None:
    return task.n_features if isinstance(task, Regression) else None


def _is_classification(task: Task) -> bool:
    return task.name != "regression"


def _is_single_label(task: Task) -> bool:
    return not is_multilabel(task)


def _is_regression(task: Task) -> bool:
    return task.name == "regression"


def _has_any_scores(task: Task) -> bool:
    return task.has_score or task.has_class_scores


def _has_class_scores(task: Task) -> bool:
    return task.has_class_scores


def _has_few_classes(task: Task) -> bool:
    return task.n_classes <= _MAX_PAIRED_CLASSES


def _has_query(task: Task) -> bool:
    return task.query is not None


def _has_n_features(task: Task) -> bool:
    return n_features(task) is not None


CLASSES = Need(_is_classification, "classes")
REGRESSION = Need(_is_regression, "a regression (--task regression)")
MULTILABEL = Need(is_multilabel, "several labels a row (--task multilabel)")
SINGLE_LABEL = Need(_is_single_label, "one class a row")
SCORES = Need(_has_any_scores, "--score")
POSITIVE_CLASS = Need(has_score, "a positive class")
CLASS_SCORES = Need(_has_class_scores, "a --score for each class")
FEW_CLASSES = Need(_has_few_classes, f"at most {_MAX_PAIRED_CLASSES:,} classes (roc_auc_ovr takes more)")
QUERY = Need(_has_query, "--query")
N_FEATURES = Need(_has_n_features, "--n-features")
