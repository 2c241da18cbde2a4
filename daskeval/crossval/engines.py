"""Gives each candidate to the engine that fits it fastest."""

from collections.abc import Callable, Iterable
from functools import cached_property

from daskeval.crossval.context import Engine, SearchContext
from daskeval.crossval.fits import CONSTANT, CandidateResult, FitResult, OutOfFold
from daskeval.crossval.fitting.engine import FitEngine
from daskeval.crossval.least_squares.engine import LeastSquaresEngine
from daskeval.crossval.least_squares.solving import is_least_squares


class Engines:
    """An `Engine` for any mix of candidates. It scores them, and leaves the choice of a winner to its caller."""

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        weighted = context.spec.weight_column is not None
        linear = {index for index, estimator in context.estimators.items() if is_least_squares(estimator, weighted)}
        if len(linear) < len(context.estimators):
            linear.discard(CONSTANT)  # the general engine can take missing features
        least_squares = LeastSquaresEngine.open(context) if linear - {CONSTANT} else None
        self._engine_of: dict[int, Engine] = {}
        for index in context.estimators:
            self._engine_of[index] = least_squares if least_squares and index in linear else self.general
        self.split_info = self._engine_of[CONSTANT].split_info
        self.scoring = self._engine_of[CONSTANT].scoring

    @cached_property
    def general(self) -> FitEngine:
        """The engine for any estimator. It loads all rows, so it is made only if something needs it."""
        return FitEngine(self._context)

    def evaluate_candidates(self, candidates: list[int]) -> dict[int, CandidateResult]:
        results: dict[int, CandidateResult] = {}
        for engine in dict.fromkeys(self._engine_of.values()):
            results |= engine.evaluate_candidates([index for index in candidates if self._engine_of[index] is engine])
        return dict(sorted(results.items()))

    def refit(self, candidate: int) -> FitResult:
        return self._engine_of[candidate].refit(candidate)

    def out_of_fold(self, candidate: int) -> Callable[[], Iterable[OutOfFold]]:
        return self._engine_of[candidate].out_of_fold(candidate)
