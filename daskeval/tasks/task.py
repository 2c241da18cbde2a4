"""What every task has."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from daskeval.batches import Batch, Column
from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer, OneVsRest, PositiveClass
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.predictions import Predictions
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile

TaskName = Literal["binary", "multiclass", "regression"]
Reading = Literal["classes", "probabilities", "numbers"]  # what a metric takes a model's output for


class Model(Record):
    """The columns that hold one model's output."""

    name: str
    prediction: tuple[str, ...] = ()
    score: tuple[str, ...] = ()  # one column, or one for each class
    is_vector: bool = False  # the one column holds a list of scores in each row
    score_order: tuple[int, ...] = (0,)  # where each class's score is, among those columns or in that list


class Task(Record, kw_only=True):
    """A prediction problem, with the columns that play each part in it.

    It is inferred from the options and the first rows. Once all rows are read, it is either `revised`, and they are
    read again, or `settled`.
    """

    label: tuple[str, ...]
    models: tuple[Model, ...]
    weight: str | None = None
    query: str | None = None

    @property
    @abstractmethod
    def name(self) -> TaskName: ...

    @property
    def n_classes(self) -> int:
        return 0

    @property
    def n_outputs(self) -> int:
        """The number of labels in a regression, and 0 in a classification."""
        return 0

    @property
    def has_score(self) -> bool:
        """Whether there is a positive class with a score."""
        return False

    @property
    def has_class_scores(self) -> bool:
        """Whether every class has a score."""
        return len(self.models[0].score_order) > 1

    @property
    def binarizer(self) -> Binarizer:
        """How ranking metrics divide rows into positives and negatives."""
        return PositiveClass() if self.has_score else OneVsRest(self.n_classes)

    def class_counts(self, weighted: bool = True) -> ClassCounts:
        """The statistic that counts true against predicted classes."""
        return ClassCounts(weighted and self.weight is not None)

    def class_axis(self, profile: Profile) -> Sequence[object]:
        """What each position along a statistic's axis of classes stands for, in rows with this profile."""
        return range(self.n_classes)

    @property
    @abstractmethod
    def columns(self) -> list[Column]:
        """The label's columns, and then the models'."""

    @abstractmethod
    def predictions(self, batch: Batch, weight: np.ndarray | None, encoder: ClassEncoder) -> list[Predictions]:
        """Each model's predictions, from a batch in which nothing is missing. It adds to the encoder's profile."""

    def is_refuted(self, profile: Profile) -> bool:
        """Whether some rows are enough to show that this is the wrong task, so that reading on would be wasted."""
        return False

    def revised(self, profile: Profile) -> "Task | None":
        """The task under which the rows must be read again, if they do not bear this one out."""
        return None

    @abstractmethod
    def settled(self, profile: Profile, rows: int) -> "Task":
        """The task with all that the rows have shown of it. It refuses rows that cannot be what they were taken for."""

    def unreadable(self, model: Model, reading: Reading, profile: Profile, rows: int) -> str | None:
        """Why a model's output cannot be read in this way, if it cannot. Metrics that need to are then undefined."""
        return None

    @abstractmethod
    def notes(self, profile: Profile) -> Iterator[str]:
        """What a reader of the result should know about the labels and the models' outputs."""


def wide_enough(values: np.ndarray) -> np.ndarray:
    """The values as float32 at least, since kernels take no float16."""
    return values.astype(np.float32) if values.dtype == np.float16 else values
