"""Scores many regression models on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskeval.evaluation.scoring import Gathered, Scorer, Scores

Tally = list[Gathered]  # one for each model


@dataclass(frozen=True)
class Panel:
    scorer: Scorer

    def gather_many(self, label: np.ndarray, predictions: np.ndarray, weight: np.ndarray | None) -> Tally:
        return [self.scorer.gather(label, prediction, None, weight) for prediction in predictions]

    def merge(self, parts: Sequence[Tally]) -> Tally:
        return [self.scorer.merge(own) for own in zip(*parts, strict=True)]

    def finish_many(self, parts: Sequence[Tally]) -> list[Scores]:
        return [self.scorer.finish(own) for own in zip(*parts, strict=True)]
