"""The kinds of prediction problem. Each knows its columns, how to read them as predictions, and what to refuse."""

from daskeval.tasks.binary import Binary
from daskeval.tasks.classification import Classification
from daskeval.tasks.custom import Custom
from daskeval.tasks.multiclass import Multiclass, PredictedClasses
from daskeval.tasks.multilabel import Multilabel
from daskeval.tasks.profile import Profile
from daskeval.tasks.regression import Regression
from daskeval.tasks.task import Model, NamedColumn, Reading, Task
from daskeval.tasks.thresholds import Thresholded

AnyTask = Binary | Custom | Multiclass | Multilabel | PredictedClasses | Regression

__all__ = [
    "AnyTask",
    "Binary",
    "Classification",
    "Custom",
    "Model",
    "Multiclass",
    "Multilabel",
    "NamedColumn",
    "PredictedClasses",
    "Profile",
    "Reading",
    "Regression",
    "Task",
    "Thresholded",
]
