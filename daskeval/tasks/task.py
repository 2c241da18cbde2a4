"""What every task has."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from daskeval.batches import Batch, Column, Kind
from daskeval.errors import InputError
from daskeval.expressions import ValueType
from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer, OneVsRest, PositiveClass
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.predictions import Predictions, by_class
from daskeval.tasks.encoding import ClassEncoder
from daskeval.tasks.profile import Profile

TaskName = Literal["binary", "multiclass", "multilabel", "regression", "custom"]
Reading = Literal["classes", "probabilities", "numbers"]  # what a metric takes a model's output for


class Model(Record):
    """The columns that hold one model's output."""

    name: str
    prediction: tuple[str, ...] = ()
    score: tuple[str, ...] = ()  # one column, or one for each class
    is_vector: bool = False  # the one column holds a list of scores in each row
    score_order: tuple[int, ...] = (0,)  # where each class's score is, among those columns or in that list


class NamedColumn(Record):
    """A column that a user's metric reads, as the first rows show it."""

    name: str
    spelling: str  # the input's
    type: ValueType | None


class Task(Record, kw_only=True):
    """A prediction problem, with the columns that play each part in it.

    It is inferred from the options and the first rows. Once all rows are read, it is either `revised`, and they are
    read again, or `settled`.
    """

    label: tuple[str, ...]
    models: tuple[Model, ...]
    weight: str | None = None
    query: str | None = None
    named_columns: tuple[NamedColumn, ...] = ()
    foreign_classes: tuple[int, ...] = ()  # the positions of those that are listed only for a comparison's sake

    @property
    @abstractmethod
    def name(self) -> TaskName: ...

    @property
    def n_classes(self) -> int:
        return 0

    def own_classes(self, count: int) -> np.ndarray:
        """A mask of the classes that a mean over classes goes by."""
        return np.isin(np.arange(count), self.foreign_classes, invert=True)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of what a regression predicts. A classification has none."""
        return ()

    @property
    def n_outputs(self) -> int:
        return len(self.outputs)

    @property
    def reports_each_class(self) -> bool:
        """Whether a metric such as recall has a value for each class, rather than for a positive one."""
        return self.name in ("multiclass", "multilabel")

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

    def class_names(self, profile: Profile) -> Sequence[str]:
        """The name of each of those positions, where each row has one class and none is the positive one."""
        return ()

    def holds_numbers(self, name: str) -> bool:
        """Whether one of the `named_columns` does. True and false count as 1 and 0."""
        types = {each.name: each.type for each in self.named_columns}
        return types.get(name) in (ValueType.NUMBER, ValueType.BOOLEAN, None)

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


def number_columns(names: Sequence[str], width: int) -> list[Column]:
    """The columns that give each row so many numbers: one for each, or one of lists."""
    return [Column(name, Kind.NUMBER if len(names) == width else Kind.VECTOR) for name in names]


def numbers_in(batch: Batch, names: Sequence[str], width: int) -> list[np.ndarray]:
    """Those numbers in their own type, with an array for each position."""
    given = [batch.columns[column] for column in number_columns(names, width)]
    return given if len(names) == width else list(by_position(given[0], width, names[0], batch.origin))


def by_position(vectors: np.ndarray, width: int, name: str, origin: str) -> np.ndarray:
    """A column of vectors as positions by rows."""
    if vectors.shape[1] != width:
        raise InputError(
            f"{origin}: column {name!r} has {vectors.shape[1]} values in a row, and the first file has {width}. "
            "Evaluate each model's files on their own."
        )
    bits = vectors.view(f"u{vectors.itemsize}")  # so that float16 can go through a kernel too
    return by_class(bits).view(vectors.dtype)


def wide_enough(values: np.ndarray) -> np.ndarray:
    """The values as float32 at least, since kernels take no float16."""
    return values.astype(np.float32) if values.dtype == np.float16 else values
