"""Reads --param and --fit-params, and writes parameters as JSON."""

import ast
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from daskeval.errors import InputError
from daskeval.execution.host import recorded_warnings

ParamGrid = dict[str, Any]  # a list of values, or a distribution, for each name

_QUOTED_OR_CHARACTER = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|.""", re.DOTALL)
_ADDRESS = re.compile(" at 0x[0-9a-f]+")
_DEPTH_CHANGE = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


def param_grids(given: Sequence[Any]) -> list[ParamGrid]:
    """Make a grid of each mapping, as GridSearchCV does. Options in text form add to all of them."""
    shared: ParamGrid = {}
    grids = []
    for item in given:
        if isinstance(item, Mapping):
            grids.append({str(name): _listed(name, values) for name, values in item.items()})
        elif isinstance(item, str):
            name, values = parse_param(item)
            if name in shared:
                raise InputError(f"--param {name!r} is given twice. List all its values once: {name}=A,B.")
            shared[name] = values
        else:
            raise InputError(f"--param takes NAME=V[,V...] or a table of names and values, not {item!r:.60}.")
    return [grid | shared for grid in grids or [{}]]


def fit_keywords(given: Sequence[Any]) -> dict[str, Any]:
    """Read --fit-params: mappings, and texts of the form NAME=V, where V is a Python literal or else text."""
    keywords: dict[str, Any] = {}
    for item in given:
        if isinstance(item, Mapping):
            keywords |= item
        elif isinstance(item, str) and "=" in item:
            name, _, text = item.partition("=")
            keywords[name.strip()] = _literal(text.strip())
        else:
            raise InputError(f"--fit-params takes NAME=V or a table of names and values, not {item!r:.60}.")
    return keywords


def is_distribution(values: Any) -> bool:
    return hasattr(values, "rvs")


def _listed(name: str, given: Any) -> Any:
    if is_distribution(given):
        return given
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping) and not hasattr(given, "fit")
    values = list(given) if is_several else [given]
    if not values:
        raise InputError(f"--param {name!r} has no values. Give it at least one.")
    return [None if isinstance(value, str) and value == "None" else value for value in values]  # TOML has no null


def parse_param(text: str) -> tuple[str, list[Any]]:
    """Read NAME=V[,V...]. Values are Python literals, else text, split at commas outside brackets and quotes."""
    name, equals, rest = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"--param takes NAME=V[,V...], such as alpha=0.1,1,10, not {text!r:.80}.")
    values = [""]
    depth = 0
    for token in _QUOTED_OR_CHARACTER.findall(rest):
        depth += _DEPTH_CHANGE.get(token, 0)
        if depth < 0:
            break
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    if depth:
        raise InputError(f"The brackets in --param {text!r:.80} do not pair up. Quote a value that holds a lone one.")
    if not all(value.strip() for value in values):
        raise InputError(f"--param {text!r:.80} has an empty value. Remove the spare comma, or write '' for no text.")
    return name.strip(), [_literal(value.strip()) for value in values]


def _literal(text: str) -> Any:
    if text in ("inf", "-inf", "nan"):
        return float(text)
    try:
        with recorded_warnings():  # the parser's remarks on text that is no Python are of no use
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError):
        return text


def as_json(value: Any) -> Any:
    """Return a parameter as JSON can hold it. An object becomes a short text that is alike in every run."""
    if isinstance(value, np.generic | np.ndarray | range):
        value = np.asarray(value).tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = getattr(value, "__name__", None) or _ADDRESS.sub("", " ".join(repr(value).split()))
    return f"{text:.300}"
