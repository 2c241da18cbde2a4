"""The step that weighs negatives back up, where a log kept only a share of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from daskeval.batches import Column, Kind
from daskeval.errors import InputError, listing
from daskeval.options.table import TableSpec
from daskeval.sources.blocks import Block
from daskeval.sources.steps import Kinds, Step, Transform
from daskeval.sources.values.buffers import from_numpy
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.numbers import to_numbers
from daskeval.spelling import DEFAULT_POSITIVE, MISSING_SPELLINGS, class_name, has_default_positive, is_number
from daskeval.tallies import Tally


class NegativeWeights(Step):
    """Makes the column of weights for `--negative-rate`: any `--weight`, divided by the rate on negatives."""

    name: str
    label: str
    positive: str | None
    rate: float | str  # a number or a column
    weight: str | None

    @classmethod
    def of(cls, spec: TableSpec) -> Self | None:
        if spec.kept_share is None or not spec.label:
            return None
        positive = None if spec.positive is None else class_name(spec.positive)
        return cls(str(spec.weight_column), spec.label[0], positive, spec.kept_share, spec.weight)

    @property
    def reads(self) -> Sequence[Column]:
        numbers = [Column(name, Kind.NUMBER) for name in (self.rate, self.weight) if isinstance(name, str)]
        return [Column(self.label, Kind.CATEGORY), *numbers]

    @property
    def makes(self) -> Sequence[str]:
        return (self.name,)

    @property
    def definition(self) -> object:
        return self

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        read_labels = CategoryReader()

        def apply(block: Block) -> Block:
            codes, values = block.read(self.label, read_labels)
            negatives = np.flatnonzero(self._are_negative(values, block.origin)[codes])
            weights = np.ones(block.rows) if self.weight is None else block.read(self.weight, to_numbers).astype(float)
            weights[negatives] /= self._rates(block, negatives)
            return block.with_columns({self.name: from_numpy(weights)})

        return apply

    def preview(self, block: Block, wanted: Kinds) -> Block:
        return block.with_columns({self.name: from_numpy(np.ones(block.rows))})

    def _are_negative(self, labels: list[str | None], origin: str) -> np.ndarray:
        positive = self.positive or DEFAULT_POSITIVE
        missing = {None, *MISSING_SPELLINGS} if is_number(positive) else {None}
        classes = [positive if label in missing else class_name(str(label)) for label in labels]
        others = set(classes) - {positive}
        if len(others) > 1 or (self.positive is None and not has_default_positive(others)):
            raise InputError(
                f"{origin}: --negative-rate needs a positive class and one other, but column {self.label!r} holds "
                f"{listing(sorted(others))}. If it has two classes, name the positive one with --positive."
            )
        return np.array([name != positive for name in classes], bool)

    def _rates(self, block: Block, negatives: np.ndarray) -> float | np.ndarray:
        if not isinstance(self.rate, str):
            return self.rate
        rates = block.only([self.rate]).taken(negatives).read(self.rate, to_numbers)
        wrong = rates[(rates <= 0) | (rates > 1)]
        if len(wrong):
            raise InputError(
                f"{block.origin}: column {self.rate!r} holds {wrong[0]:g} on a negative, but --negative-rate is the "
                "share of negatives that were kept. Give more than 0, and at most 1."
            )
        return rates
