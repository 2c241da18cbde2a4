"""Packs a search's fits into tasks, keeping together those that have work in common."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from sklearn.base import clone

from daskeval.crossval.models.fingerprint import fingerprint
from daskeval.crossval.models.parcel import Parcel
from daskeval.crossval.models.traits import steps_of
from daskeval.crossval.plain.ensembles import size_of, size_parameter
from daskeval.crossval.scoring import Scoring
from daskeval.record import Record

_MOST_SHARING = 16  # fits in a task: more would make progress, balance and resuming coarse
_TASKS_PER_CORE = 64


class Part(Record):
    """The rows of a fit.

    fold: split `index`. curve: a `share` of its training rows. loo: each of the rows from `index` to `stop`, left out.
    formula: the same, by a closed form wherever that is exact.
    whole: all rows but the test rows, and scored on the same. final: the same, scored on the test rows.
    """

    kind: Literal["fold", "curve", "loo", "formula", "whole", "final"]
    index: int = 0
    stop: int = 0
    share: float = 1.0

    @property
    def scores_training(self) -> bool:
        return self.kind in ("fold", "curve", "whole")


class Recipe(Record):
    """One fit. It serves several candidates if they are one ensemble at different sizes, the largest last."""

    candidates: tuple[int, ...]
    estimators: Parcel[list[Any]]
    leading: tuple[str, ...]  # a key for each step before the last


class Terms(Record):
    """What all fits of one pass have in common."""

    scoring: Scoring
    digest: str  # of the splits
    seed: int
    names: tuple[str, ...]  # of the features, if they are an array made from named columns
    threads: int
    keep_models: bool
    keep_scores: bool  # of held-out rows, even if no metric needs them
    config: dict[str, Any]  # scikit-learn's, which belongs to the caller's thread


class Order(Record):
    part: Part
    recipes: tuple[Recipe, ...]


def recipes_for(estimators: Mapping[int, Any], *, share_sizes: bool) -> list[Recipe]:
    """In an order that puts those with the same leading steps side by side."""
    families: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for index, estimator in estimators.items():
        *leading, last = steps_of(estimator)
        size = size_parameter(last) if share_sizes else None
        family = fingerprint(clone(last).set_params(**{size: 1})) if size else index
        families[tuple(map(fingerprint, leading)), family].append(index)
    recipes = []
    for (keys, _), members in families.items():
        if members[1:]:
            members.sort(key=lambda index: size_of(steps_of(estimators[index])[-1]))
        recipes.append(Recipe(tuple(members), Parcel([estimators[index] for index in members]), keys))
    return sorted(recipes, key=lambda recipe: recipe.leading)


def orders_for(wanted: Sequence[tuple[Part, Sequence[Recipe]]], cores: int) -> Iterator[Order]:
    """Tasks shrink towards the end, so that all cores finish together."""
    left = sum(len(recipes) for _, recipes in wanted)
    least = math.ceil(left / (cores * _TASKS_PER_CORE))
    for part, recipes in wanted:
        for first_step, alike in groupby(recipes, lambda recipe: recipe.leading[:1]):
            queue = list(alike)
            while queue:
                count = max(1, min(_MOST_SHARING if first_step else least, _MOST_SHARING, left // cores))
                taken, queue = queue[:count], queue[count:]
                left -= len(taken)
                yield Order(part, tuple(taken))
