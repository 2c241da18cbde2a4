"""Options as Python keywords: the types that they take, and messages that name them in place of flags."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from daskeval.errors import DaskevalError
from daskeval.options.declare import Option, Spec

Names = str | Iterable[str]
Metrics = Any  # a name, a formula or a `Metric`; a list of those; or a mapping from names to the last two
Directions = Names | Mapping[str, str | float]
Location = str | os.PathLike[str]
ClassValue = str | int | float | bool

# Quoted text is matched first, so that a flag within a user's name or value is left alone.
_QUOTED_OR_FLAG = re.compile(
    r"""
    (?<!\w) (?P<quote>['"`]) (?: \\. | (?!(?P=quote)) . )* (?P=quote)
    | (?<![^\s(]) --(?P<name>[a-z]+ (?:-[a-z]+)*) (?: [ ](?P<word>\w+) | [ ](?=['"]) )?
    """,
    re.VERBOSE,
)


@contextmanager
def errors_in_keywords(spec: type[Spec]) -> Iterator[None]:
    """Reword the errors that pass through, so that `--missing drop` reads `missing='drop'`. It is also a decorator."""
    try:
        yield
    except DaskevalError as error:
        error.args = (in_keywords(str(error), spec.options()),)
        raise


def in_keywords(message: str, options: Mapping[str, Option]) -> str:
    """The message with each of these options' flags written as its keyword."""
    return _QUOTED_OR_FLAG.sub(lambda match: _reworded(match, options), message)


def _reworded(match: re.Match[str], options: Mapping[str, Option]) -> str:
    keyword = (match["name"] or "").replace("-", "_")
    if keyword not in options:
        return match[0]
    option = options[keyword]
    word = match["word"] or ""
    rest = match[0].removeprefix(f"--{match['name']}")
    if option.kind is bool:
        return f"{keyword}=True{rest}"
    if word and word in (*option.choices, *str(option.metavar).split("|")):
        return f"{keyword}={word!r}"
    if word.isdigit() or rest == " ":  # a number or a quoted value follows
        return f"{keyword}={word}"
    return f"{keyword}={rest}"
