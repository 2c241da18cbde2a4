"""A multilabel model's rows, and what is counted of them.

All counts rest on the labels that are true or predicted in a row. So a row of tags costs what it holds, however many
labels there are.
"""

from typing import Any, NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled, pooled_zeros
from daskeval.statistics.classes import ClassCounts
from daskeval.statistics.predictions import Predictions, by_class

_TP, _FN, _FP = range(3)  # the outcomes, in the order of `ClassCounts`


class LabelLists(NamedTuple):
    """The labels of each row, end to end, as positions. A row may repeat one."""

    sizes: np.ndarray
    labels: np.ndarray

    def to_indicators(self, n_labels: int) -> np.ndarray:
        indicators = pooled_zeros((n_labels, len(self.sizes)), np.uint8)
        indicators[self.labels, np.arange(len(self.sizes)).repeat(self.sizes)] = 1
        return indicators


LabelSets = LabelLists | np.ndarray  # an array has indicators: 0 or 1 as uint8, labels by rows


class Outcomes(NamedTuple):
    """Each label that is true or predicted in a row, with the kind of outcome that it has there."""

    row: np.ndarray
    label: np.ndarray
    kind: np.ndarray


class RowRanks(NamedTuple):
    """Where each row's true labels come among its own scores. A label's rank counts all that score as much or more."""

    positives: np.ndarray
    deepest: np.ndarray  # the greatest of their ranks
    precisions: np.ndarray  # the sum of the precisions at their ranks
    inversions: np.ndarray  # the pairs in which a false label scores as much as a true one, or more
    ties: np.ndarray  # those in which it scores the same


class LabelPredictions(Predictions):
    """A batch of rows that each have any number of labels.

    The true and the predicted are both lists or, with scores always, both indicators.
    """

    def __init__(
        self,
        true: LabelSets,
        predicted: LabelSets,
        *,
        classes: int,
        weight: np.ndarray | None,
        class_scores: np.ndarray | None,
    ) -> None:
        super().__init__(true, predicted, classes=classes, weight=weight, class_scores=class_scores)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.label.sizes) if isinstance(self.label, LabelLists) else self.label.shape[1]

    @property
    def outcomes(self) -> Outcomes:
        return self.derived(_outcomes, _outcomes)

    @property
    def row_counts(self) -> np.ndarray:
        """The tp, fn and fp of each row, as outcomes by rows."""
        return self.derived(_row_counts, _row_counts)

    @property
    def row_ranks(self) -> RowRanks:
        return self.derived(_row_ranks, _row_ranks)


def _outcomes(rows: LabelPredictions) -> Outcomes:
    true: Any = rows.label
    predicted: Any = rows.prediction
    if isinstance(true, LabelLists):
        outcomes = Outcomes(*pooled((3, len(true.labels) + len(predicted.labels)), np.int32))
        count = _compare_lists(true, predicted, np.full(rows.classes, -1), outcomes)
    else:
        either = np.bitwise_or(true, predicted, out=pooled(true.shape, np.uint8))
        outcomes = Outcomes(*pooled((3, int(np.count_nonzero(either)) + 1), np.int32))
        count = _compare_indicators(true, predicted, either, outcomes)
    return Outcomes(*(column[:count] for column in outcomes))


def _row_counts(rows: LabelPredictions) -> np.ndarray:
    counts = pooled_zeros((3, len(rows)))
    _count_by_row(rows.outcomes, counts)
    return counts


def _row_ranks(rows: LabelPredictions) -> RowRanks:
    ranks = RowRanks(*pooled_zeros((len(RowRanks._fields), len(rows))))
    _rank_rows(by_class(rows.label), by_class(rows.class_scores), ranks)  # transposed again, to rows by labels
    return ranks


@kernel
def _compare_lists(true: LabelLists, predicted: LabelLists, latest: np.ndarray, outcomes: Outcomes) -> int:
    """Fill in the outcomes, and count them. `latest` has each label's last, which may be in this row."""
    count = true_end = predicted_end = 0
    for row in range(len(true.sizes)):
        first = count
        for label in true.labels[true_end : true_end + true.sizes[row]]:
            if latest[label] < first:
                latest[label] = count
                outcomes.row[count], outcomes.label[count], outcomes.kind[count] = row, label, _FN
                count += 1
        for label in predicted.labels[predicted_end : predicted_end + predicted.sizes[row]]:
            if latest[label] < first:
                latest[label] = count
                outcomes.row[count], outcomes.label[count], outcomes.kind[count] = row, label, _FP
                count += 1
            elif outcomes.kind[latest[label]] == _FN:
                outcomes.kind[latest[label]] = _TP
        true_end += true.sizes[row]
        predicted_end += predicted.sizes[row]
    return count


@kernel
def _compare_indicators(true: np.ndarray, predicted: np.ndarray, either: np.ndarray, outcomes: Outcomes) -> int:
    """Fill in the outcomes, and count them. There is room for one more, as a cell without one is written over."""
    count = np.uint64(0)
    for label in range(len(true)):
        first = count
        for row in range(true.shape[1]):
            outcomes.row[count] = row
            count += np.uint64(either[label, row])
        for i in range(first, count):
            at = np.uint32(outcomes.row[i])
            outcomes.label[i] = label
            outcomes.kind[i] = _FN * (1 - predicted[label, at]) + _FP * (1 - true[label, at])
    return int(count)


@kernel
def _count_by_row(outcomes: Outcomes, counts: np.ndarray) -> None:
    for i in range(len(outcomes.row)):
        counts[np.uint32(outcomes.kind[i]), np.uint32(outcomes.row[i])] += 1


@kernel
def _rank_rows(true: np.ndarray, scores: np.ndarray, ranks: RowRanks) -> None:
    """Compare each true label with all the others. That runs on vectors, and as few are true, it beats a sort."""
    for row in range(len(true)):
        for label in range(true.shape[1]):
            if not true[row, label]:
                continue
            own = scores[row, label]
            rank = hits = ties = np.int32(0)  # narrow, so that more fit in a vector
            for other in range(true.shape[1]):
                is_true = true[row, other] != 0
                rank = np.int32(rank + (scores[row, other] >= own))
                hits = np.int32(hits + ((scores[row, other] >= own) & is_true))
                ties = np.int32(ties + ((scores[row, other] == own) & (not is_true)))
            ranks.positives[row] += 1
            ranks.deepest[row] = max(ranks.deepest[row], rank)
            ranks.precisions[row] += hits / rank
            ranks.inversions[row] += rank - hits
            ranks.ties[row] += ties


class LabelCounts(ClassCounts):
    """Counts each label's true positives, false negatives and false positives."""

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        assert isinstance(rows, LabelPredictions)
        _count_by_label(rows.outcomes, rows.weight if self.weighted else None, group, table)


@kernel
def _count_by_label(outcomes: Outcomes, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray) -> None:
    for i in range(len(outcomes.row)):
        row = np.uint32(outcomes.row[i])
        g = np.uint32(0 if group is None else group[row])
        table[g, np.uint32(outcomes.label[i]), np.uint32(outcomes.kind[i])] += 1.0 if weight is None else weight[row]


@kernel
def find_indicators(values: np.ndarray, out: np.ndarray) -> bool:
    """Write numbers as indicators, and tell whether each was 0 or 1."""
    others = False
    for i in range(len(values)):
        out[i] = values[i] != 0
        others |= (values[i] != 0) & (values[i] != 1)
    return not others
