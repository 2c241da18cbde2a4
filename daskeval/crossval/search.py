"""A whole search: from rows and candidates to a winner, an estimate of its error and a reason."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pyarrow as pa
from sklearn.dummy import DummyClassifier, DummyRegressor

from daskeval.crossval.columns import Columns, plan_columns
from daskeval.crossval.complexity import Complexity
from daskeval.crossval.dataset import Arrays, Dataset, open_rows
from daskeval.crossval.document import counted_warnings, learning_curve, plain
from daskeval.crossval.estimators import build_models, importing_from, selects_by_name, task_of
from daskeval.crossval.folding import Folding
from daskeval.crossval.grid import Candidate, list_candidates
from daskeval.crossval.least_squares import is_least_squares
from daskeval.crossval.outcomes import Census, Outcome
from daskeval.crossval.plain import CONSTANT, Plain
from daskeval.crossval.predictions import Kept, prediction_tables
from daskeval.crossval.setting import Setting
from daskeval.crossval.streamed import Streamed, open_streamed
from daskeval.crossval.verdict import judge
from daskeval.errors import InputError, listing
from daskeval.evaluation.provenance import provenance
from daskeval.execution import open_executor
from daskeval.options.crossval import CrossvalSpec

_OBJECT_OPTIONS = ("estimator", "param", "split", "simpler")
_IMBALANCE = 1.5  # the largest class against an even share


@dataclass(frozen=True)
class Findings:
    document: dict[str, Any]
    params: dict[str, Any]  # the winner's, as they were given
    model: Any
    predictions: Callable[[], Iterator[pa.Table]] | None
    estimators: list[list[Any] | None] | None  # by candidate and split


def search(given: Any, spec: CrossvalSpec, started: float, *, products: bool) -> Findings:
    """`products`: the refitted winner and its out-of-fold predictions are wanted."""
    with importing_from(spec.code_dir), ExitStack() as cleanup:
        candidates = list_candidates(build_models(spec.estimator), spec.param, spec.candidates, spec.seed)
        estimators = {index: candidate.estimator for index, candidate in enumerate(candidates)}
        classify = task_of(list(estimators.values()), spec.task) == "classification"
        folding = Folding.of(spec, classify)
        complexity = Complexity(candidates, spec.simpler, required=spec.select == "simplest")
        if spec.keep_estimators and folding.kind == "loo":
            raise InputError("Leave-one-out would keep a model for every row. Use keep_estimators with another split.")
        source = open_rows(given, spec)
        by_name = any(map(selects_by_name, estimators.values()))
        table = None if isinstance(given, Arrays) else given
        columns = plan_columns(table, source, spec, classify=classify, by_name=by_name)

        executor = cleanup.enter_context(open_executor(spec, source.locations, packages=["scikit-learn"]))
        dataset = Dataset.of(given, source, columns, executor)
        kept = Kept.of(source, dataset, executor) if products else None
        estimators[CONSTANT] = DummyClassifier() if classify else DummyRegressor()
        engines = _Engines(Setting(spec, dataset, folding, estimators, executor, products), cleanup)
        outcomes = engines.outcomes()
        constant = outcomes.pop(CONSTANT)
        _check_some_fitted(outcomes, columns)

        census, scoring = engines.of(CONSTANT).census, engines.of(CONSTANT).scoring
        simplest = complexity if spec.select == "simplest" else None
        verdict = judge(candidates, outcomes, constant, scoring, simplest, lambda i: engines.plain().scores_by_row(i))
        winner, engine = verdict.winner, engines.of(verdict.winner)
        fits = [fit for outcome in outcomes.values() for fit in outcome.fits]
        final = engine.refit(winner) if products or spec.test_size else None
        if final and final.error:
            raise InputError(
                f"The winner, {_name(candidates[winner])}, failed when refitted on all rows: {final.error}"
            )
        curve = engines.plain().learning_curve(winner) if spec.learning_curve else None

        predictions = None
        if kept:
            chunks = (
                partial(engine.held_out, winner) if isinstance(engine, Streamed) else list(engine.held_out(winner)).copy
            )
            predictions = lambda: prediction_tables(chunks(), kept, census, spec.label, scoring.fullest.positive)  # noqa: E731
        fields = {
            "task": scoring.fullest.task,
            "rows": census.rows,
            "dropped": census.dropped,
            "files": source.files,
            "split": folding.kind,
            "folds": max((fold + 1 for _, fold in census.places), default=census.rows - census.test_rows),
            "repeats": max((repeat + 1 for repeat, _ in census.places), default=1),
            "features": list(columns.feature_names) or _own_names(given),
            "id_like_features": list(columns.id_like),
            "classes": census.classes,
            "positive": scoring.fullest.positive,
            **verdict.fields,
            "test": final.test if final and spec.test_size else None,
            "test_rows": census.test_rows if spec.test_size else None,
            "learning_curve": learning_curve(curve, scoring.selecting) if curve else None,
            "fits_reused": engines.reused(),
            "warnings": counted_warnings([*fits, final] if final else fits),
            "notes": [*_notes(census, columns, scoring.selecting), *verdict.notes, *(kept.notes if kept else ())],
        }
        record = provenance("cv", spec, table, source, started)
        record["options"] |= {name: plain(v) for name, v in spec.given().items() if name in _OBJECT_OPTIONS}
        return Findings(
            document={"schema": 1, **record, **fields},
            params=candidates[winner].params,
            model=final.model.open() if final and final.model else None,
            predictions=predictions,
            estimators=[_models(outcomes[index]) for index in range(len(candidates))] if spec.keep_estimators else None,
        )


class _Engines:
    """Least-squares candidates are streamed, and the rest fitted plainly. Rows are loaded only if those need them."""

    def __init__(self, setting: Setting, cleanup: ExitStack) -> None:
        self._indices = list(setting.estimators)
        self.plain = cache(lambda: Plain(setting, cleanup))
        self._simple = {index for index, estimator in setting.estimators.items() if is_least_squares(estimator)}
        self._streamed = open_streamed(setting, cleanup) if self._simple - {CONSTANT} else None
        if self._streamed is None:
            self._simple = set()
        elif len(self._simple) < len(self._indices):
            self._simple.discard(CONSTANT)  # the plain one can take missing features

    def of(self, index: int) -> Plain | Streamed:
        return self._streamed if self._streamed and index in self._simple else self.plain()

    def _in_use(self) -> list[Plain | Streamed]:
        return list(dict.fromkeys(map(self.of, self._indices)))

    def outcomes(self) -> dict[int, Outcome]:
        found: dict[int, Outcome] = {}
        for engine in self._in_use():
            found |= engine.outcomes([index for index in self._indices if self.of(index) is engine])
        return {index: found[index] for index in self._indices}

    def reused(self) -> int:
        return sum(engine.reused for engine in self._in_use())


def _check_some_fitted(outcomes: dict[int, Outcome], columns: Columns) -> None:
    errors = [outcome.error for outcome in outcomes.values() if outcome.error]
    if len(errors) == len(outcomes):
        who = f"All {len(errors)} candidates failed. The first" if errors[1:] else "The estimator failed"
        hint = f" These features are not numbers: {listing(columns.text)}. Encode them, or --exclude them."
        raise InputError(f"{who}: {errors[0]}{hint if columns.text else ''}")


def _notes(census: Census, columns: Columns, metric: str) -> Iterator[str]:
    yield from census.notes
    for name in columns.id_like:
        yield f"The feature {name!r} looks like a row id. If it is one, leave it out with --exclude."
    share, classes = census.largest_class_share, census.classes
    if metric == "accuracy" and share and classes and share >= _IMBALANCE / len(classes):
        yield (
            f"The classes are imbalanced: always guessing the largest has an accuracy of {share:.3g}. "
            "Consider selecting with --metric balanced_accuracy."
        )


def _own_names(given: Any) -> list[str]:
    features = given.features
    if hasattr(features, "columns"):
        return list(map(str, features.columns))
    return [f"x{index}" for index in range(features.shape[1])] if getattr(features, "ndim", 0) == 2 else []


def _name(candidate: Candidate) -> str:
    settings = [f"{name}={value!r:.40}" for name, value in candidate.params.items()]
    return " ".join([candidate.model or "", *settings]).strip() or "the only candidate"


def _models(outcome: Outcome) -> list[Any] | None:
    return None if outcome.error else [fit.model.open() for fit in outcome.fits if fit.model]
