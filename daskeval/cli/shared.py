"""What the commands have in common: options made from a spec, and printing a result."""

import sys
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from daskeval.options.declare import Option, Spec, flag

if TYPE_CHECKING:
    from daskeval.api.result import Result
    from daskeval.api.search import Search

F = TypeVar("F", bound=Callable[..., Any])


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
        for item in reversed(fields(spec)):  # click lists the last decorator first
            if declared[item.name].on_command_line:
                command = _option(item.name, declared[item.name], item.default)(command)
        return command

    return decorate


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
