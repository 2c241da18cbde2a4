"""The command line. Its modules import nothing heavy until a command runs, so that --help is quick."""

import gc
import signal
import sys
from typing import Any, NoReturn

import click

from daskeval.cli.commands import cv, evaluate, metrics
from daskeval.cli.history import history
from daskeval.cli.run import run
from daskeval.errors import DaskevalError
from daskeval.version import __version__


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DaskevalError as error:
            _stop(error.exit_status, f"Error: {error}", *getattr(error, "__notes__", ()))
        except MemoryError:
            _stop(1, "Error: out of memory. Use fewer --workers, slices or metrics, or a larger machine.")
        except KeyboardInterrupt as interruption:
            _stop(128 + (interruption.args[0] if interruption.args else signal.SIGINT), "Interrupted.")


def _stop(status: int, *messages: str) -> NoReturn:
    from daskeval.report.text import printable

    for line in "\n".join(messages).split("\n"):
        click.echo(printable(line), err=True)
    sys.exit(status)


@click.group(
    cls=_Commands,
    commands=[evaluate, cv, run, history, metrics],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="daskeval")
def cli() -> None:
    """Measure how good a model is, on your own cores or on a Dask cluster.

    Exit status: 0 done, 1 the run broke, 2 bad usage or input, 3 a gate failed, 4 a gate is inconclusive.
    """


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def main() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    # Imports and result rows make millions of objects and hardly a cycle, so collecting often only costs time.
    gc.set_threshold(200_000, 50, 50)
    try:
        cli(prog_name="daskeval")
    finally:
        gc.freeze()  # nor need they be searched on the way out
