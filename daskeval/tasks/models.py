"""Which models the options name."""

from collections.abc import Collection

from daskeval.batches import Preview
from daskeval.errors import InputError, listing
from daskeval.naming import baseline_name, model_name
from daskeval.options.evaluate import EvaluateSpec
from daskeval.tasks.score_columns import is_pattern, matching

GivenModels = dict[str, tuple[str, ...]]  # by name: the columns or patterns that hold a model's output


def given_models(spec: EvaluateSpec, preview: Preview, taken: Collection[str] = ()) -> GivenModels:
    """The first model, then each --model, and last any baseline. A pattern passes over the `taken` columns."""
    first = spec.score or spec.prediction
    models = {model_name(first): first}
    is_one_column = len(first) == 1 and not is_pattern(first[0], preview)
    for given in spec.added_models:
        added = [given]
        if is_one_column and is_pattern(given[0], preview):
            added = _matches(given[0], preview, {*taken, *spec.label, *spec.prediction, *spec.baseline, *models})
        for columns in added:
            if model_name(columns) in models or columns == spec.baseline:
                raise InputError(f"The model {model_name(columns)!r} is given twice. Leave out that --model.")
            models[model_name(columns)] = columns
    if spec.baseline:
        models[baseline_name(spec.baseline, first)] = spec.baseline
    return models


def _matches(pattern: str, preview: Preview, taken: Collection[str]) -> list[tuple[str, ...]]:
    free = [name for name in preview.columns if name not in taken]
    matches = matching(pattern, free)
    if not matches:
        raise InputError(f"--model {pattern!r} matches none of the columns that are left: {listing(free)}.")
    return [(name,) for name in matches]
