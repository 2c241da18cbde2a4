"""The kinds of prediction problem. Each knows its columns, how to read them as predictions, and what to refuse."""

from daskeval.tasks.binary import Binary
from daskeval.tasks.classification import Classification
from daskeval.tasks.multiclass import Multiclass, PredictedClasses
from daskeval.tasks.profile import Profile
from daskeval.tasks.regression import Regression
from daskeval.tasks.task import Model, Reading, Task

AnyTask = Binary | Multiclass | PredictedClasses | Regression

__all__ = [
    "AnyTask",
    "Binary",
    "Classification",
    "Model",
    "Multiclass",
    "PredictedClasses",
    "Profile",
    "Reading",
    "Regression",
    "Task",
]
