"""From --param to the candidates, in the order of scikit-learn's ParameterGrid."""

import ast
import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils.random import sample_without_replacement

from daskeval.crossval.models.loading import Models
from daskeval.crossval.models.traits import leaf
from daskeval.errors import InputError, suggestion
from daskeval.record import Record

Grid = dict[str, Any]  # a list of values, or a distribution, for each name

MOST_CANDIDATES = 100_000
_MODEL = ""  # the key under which a grid names its model; it sorts first, and is no parameter's name
_TOKEN = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|.""", re.DOTALL)


class Candidate(Record):
    model: str | None
    params: dict[str, Any]
    estimator: Any  # unfitted, with the parameters set


def parse_param(text: str) -> tuple[str, list[Any]]:
    """Read NAME=V[,V...]. Values are Python literals, else text, split at commas outside brackets and quotes."""
    name, equals, rest = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"--param takes NAME=V[,V...], such as alpha=0.1,1,10, not {text!r:.80}.")
    cells, depth = [""], 0
    for token in _TOKEN.findall(rest):
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            break
        if token == "," and not depth:
            cells.append("")
        else:
            cells[-1] += token
    if depth:
        raise InputError(f"The brackets in --param {text!r:.80} do not pair up. Quote a value that holds a lone one.")
    if not all(cell.strip() for cell in cells):
        raise InputError(f"--param {text!r:.80} has an empty value. Remove the spare comma, or write '' for no text.")
    return name.strip(), [_literal(cell.strip()) for cell in cells]


def _literal(text: str) -> Any:
    if text in ("inf", "-inf", "nan"):
        return float(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError):
        return text


def _grids(given: Sequence[Any]) -> list[Grid]:
    """Each mapping is a grid of its own, as in GridSearchCV. Options in text form add to all of them."""
    shared: Grid = {}
    for item in given:
        if isinstance(item, str):
            name, values = parse_param(item)
            if name in shared:
                raise InputError(f"--param {name!r} is given twice. List all its values once: {name}=A,B.")
            shared[name] = values
        elif not isinstance(item, Mapping):
            raise InputError(f"--param takes NAME=V[,V...] or a table of names and values, not {item!r:.60}.")
    tables = [item for item in given if isinstance(item, Mapping)] or [{}]
    return [{str(name): _values(name, values) for name, values in table.items()} | shared for table in tables]


def _values(name: str, given: Any) -> Any:
    if hasattr(given, "rvs"):
        return given
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping) and not hasattr(given, "fit")
    if not (values := list(given) if several else [given]):
        raise InputError(f"--param {name!r} has no values. Give it at least one.")
    return [None if isinstance(value, str) and value == "None" else value for value in values]  # TOML has no null


def _by_model(models: Models, grid: Grid) -> dict[str | None, Grid]:
    """Each model takes the parameters that it has, and those that start with its name."""
    known = {model: estimator.get_params() for model, estimator in models.items()}
    taken: dict[str | None, Grid] = {model: {} for model in models}
    for name, values in grid.items():
        head, _, tail = name.partition("__")
        owners = [model for model in models if name in known[model]]
        if tail and head in models and not owners:
            taken[head][name] = values
            continue
        # Some estimators take names that they do not list, and a step that the grid swaps in brings its own.
        for model in owners or [m for m in models if (tail and head in grid) or _accepts(models[m], name)]:
            taken[model][name] = values
        if not any(name in own for own in taken.values()):
            raise _unknown(name, [word for words in known.values() for word in words])
    return taken


def _accepts(estimator: Any, name: str) -> bool:
    try:
        clone(estimator).set_params(**{name: None})
    except (ValueError, AttributeError, TypeError):
        return False
    return bool(name)


def _unknown(name: str, known: Sequence[str]) -> InputError:
    nested = [word for word in known if word.endswith(f"__{name}")]
    hint = f"Did you mean {nested[-1]!r}?" if nested else suggestion(name, known)
    return InputError(f"The estimator has no parameter {name!r}. {hint}")


def _settings(grids: list[Grid], count: int | None, seed: int) -> list[dict[str, Any]]:
    if drawn := [name for grid in grids for name, values in grid.items() if hasattr(values, "rvs")]:
        if count is None:
            raise InputError(f"--param {drawn[0]!r} is a distribution. Say how many to draw with --candidates.")
        return list(ParameterSampler(grids if grids[1:] else grids[0], count, random_state=seed))
    size = sum(math.prod(map(len, grid.values())) for grid in grids)
    if min(size, count or size) > MOST_CANDIDATES or size >= 2**63:
        raise InputError(f"The grid has {size:,} candidates. Shrink it, or try some of them with --candidates.")
    grid = ParameterGrid(grids)
    if count is None or count >= size:
        return list(grid)
    return [grid[index] for index in sorted(sample_without_replacement(size, count, random_state=seed))]


def list_candidates(models: Models, param: Sequence[Any], count: int | None, seed: int) -> list[Candidate]:
    shares = [_by_model(models, grid) for grid in _grids(param)]
    grids = []
    for model in models:
        own = [share[model] for share in shares if share[model] or len(models) == 1] or [{}]
        grids += [grid if model is None else {_MODEL: [model]} | grid for grid in own]
    return [_candidate(models, setting, seed) for setting in _settings(grids, count, seed)]


def _candidate(models: Models, setting: dict[str, Any], seed: int) -> Candidate:
    model = setting.pop(_MODEL, None)
    estimator = clone(models[model])
    known = estimator.get_params()
    own = {
        name if name in known or model is None else name.removeprefix(f"{model}__"): v for name, v in setting.items()
    }
    try:
        estimator.set_params(**clone(own, safe=False))
    except (ValueError, AttributeError, TypeError) as error:
        if unknown := [name for name in own if name not in estimator.get_params()]:
            raise _unknown(unknown[0], list(estimator.get_params())) from None
        raise InputError(f"The estimator refuses the parameters {own!r:.200}: {error}") from None
    # Every part that has no random_state gets one, so that a search repeats wherever it runs.
    unseeded = [name for name, v in estimator.get_params().items() if leaf(name) == "random_state" and v is None]
    return Candidate(model, dict(sorted(setting.items())), estimator.set_params(**dict.fromkeys(unseeded, seed)))
