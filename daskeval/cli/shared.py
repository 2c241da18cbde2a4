"""What the commands have in common: options made from a spec, and printing a result."""

import sys
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from daskeval.options.declare import Option, Spec, flag
from daskeval.options.running import RunSpec

if TYPE_CHECKING:
    from daskeval.api.result import Result
    from daskeval.api.search import Search

F = TypeVar("F", bound=Callable[..., Any])

# The options that most runs need, which the help lists first.
_FIRST = (
    *("label", "score", "prediction", "estimator", "param", "metric", "output", "by", "threshold", "positive"),
    *("intervals", "unit", "baseline", "gate", "inconclusive", "min_rows", "folds", "test_size", "select"),
)


def format_option(*others: str) -> Callable[[F], F]:
    """Add --format, which takes `table`, `json` and these."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", "json", *others]),
        default="table",
        help="What stdout carries. Default: table.",
    )


def spec_options(spec: type[Spec]) -> Callable[[F], F]:
    """Add an option for each of the spec's fields. One that is not given arrives as None."""

    def decorate(command: F) -> F:
        declared = spec.options()
        listed = sorted(fields(spec), key=lambda item: _place(item.name))
        for item in reversed(listed):  # click lists the last decorator first
            if declared[item.name].on_command_line:
                command = _option(item.name, declared[item.name], item.default)(command)
        return command

    return decorate


def _place(name: str) -> int:
    """Rank an option for the help: what most runs need comes first, and where they run comes last."""
    if name in _FIRST:
        return _FIRST.index(name)
    return len(_FIRST) + 1 if name in RunSpec.options() else len(_FIRST)


def _option(name: str, declared: Option, default: Any) -> Callable[[F], F]:
    described = declared.help
    if default not in (None, ()) and declared.kind is not bool and "Default" not in described:
        described += f" Default: {default:g}." if isinstance(default, float) else f" Default: {default}."
    if declared.kind is bool:
        return click.option(flag(name), is_flag=True, default=None, help=described)
    return click.option(
        flag(name),
        metavar=declared.metavar,
        type=_click_type(declared),
        multiple=declared.repeated,
        callback=lambda _context, _option, value: None if value == () else value,
        help=described,
    )


def _click_type(declared: Option) -> Any:
    if declared.choices:
        return click.Choice(declared.choices)
    return str if declared.kind is object else declared.kind


def show(content: Any, output_format: str) -> None:
    """Print the content of a result, or a history."""
    if output_format == "json":
        from daskeval.report.strictjson import write_json

        write_json(content, sys.stdout.buffer)
    elif output_format == "markdown":
        from daskeval.report.markdown import as_markdown

        sys.stdout.buffer.write(as_markdown(content).encode())
    else:
        from daskeval.report.terminal import print_history, print_result

        is_history = isinstance(content, dict) and "runs" in content
        (print_history if is_history else print_result)(content)
    sys.stdout.flush()  # while a full disk can still change the exit status


def finish(result: "Result | Search", output_format: str) -> NoReturn:
    """Print a result, and exit with its status."""
    show(result.content, output_format)
    sys.exit(result.exit_status)
