"""What the commands have in common: options made from a spec, and printing a result."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from daskeval.errors import RunError
from daskeval.options.declare import Option, Spec, flag
from daskeval.options.running import RunSpec

if TYPE_CHECKING:
    from daskeval.api.crossval import Search
    from daskeval.api.evaluate import Result

F = TypeVar("F", bound=Callable[..., Any])

_FIRST = (
    *("label", "score", "prediction", "estimator", "param", "metric", "output", "by", "threshold", "positive"),
    *("intervals", "unit", "baseline", "gate", "inconclusive", "min_rows", "folds", "test_size", "select"),
)

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json"]),
    default="table",
    help="What stdout carries. Default: table.",
)


def spec_options(spec: type[Spec]) -> Callable[[F], F]:
    """Add an option for each of the spec's fields. One that is not given arrives as None."""

    def decorate(command: F) -> F:
        declared = spec.options()
        for item in sorted(fields(spec), key=lambda item: _place(item.name))[::-1]:
            if declared[item.name].on_command_line:
                command = _option(item.name, declared[item.name], item.default)(command)
        return command

    return decorate


def _place(name: str) -> int:
    """In the help, what every run needs comes first, and where it runs comes last."""
    return _FIRST.index(name) if name in _FIRST else len(_FIRST) + (name in RunSpec.options())


def _option(name: str, declared: Option, default: Any) -> Callable[[F], F]:
    described = declared.help
    if default not in (None, ()) and declared.kind is not bool and "Default" not in described:
        described += f" Default: {default:g}." if isinstance(default, float) else f" Default: {default}."
    if declared.kind is bool:
        return click.option(flag(name), is_flag=True, default=None, help=described)
    return click.option(
        flag(name),
        metavar=declared.metavar,
        type=click.Choice(declared.choices) if declared.choices else str if declared.kind is object else declared.kind,
        multiple=declared.repeated,
        callback=lambda _context, _option, value: None if value == () else value,
        help=described,
    )


def show(document: Any, output_format: str) -> None:
    """Print a result or a history."""
    with printing():
        if output_format == "json":
            from daskeval.report.strictjson import write_json

            write_json(document, sys.stdout.buffer)
        else:
            from daskeval.report.terminal import print_history, print_result

            (print_history if "runs" in document else print_result)(document)


@contextmanager
def printing() -> Iterator[None]:
    """A reader that has seen enough, as `head` does, changes no exit status. A full disk does."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on its way out
        if not isinstance(error, BrokenPipeError):
            raise RunError(f"Cannot write to stdout: {error.strerror}.") from None


def finish(result: "Result | Search", output_format: str) -> NoReturn:
    kept: list[Any] = [result.to_dict()]
    kept.append(kept)  # a cycle, which `main` freezes: freeing millions of rows one by one would only delay the exit
    show(kept[0], output_format)
    sys.exit(result.exit_status)
