"""The command line. Its modules import nothing heavy until a command runs, so that --help is quick."""

import atexit
import gc
import logging
import signal
import sys
import warnings
from typing import Any, NoReturn

import click

from daskeval.cli.commands import cv, evaluate, metrics
from daskeval.cli.history import history
from daskeval.cli.run import run
from daskeval.cli.streams import guard_standard_streams
from daskeval.errors import DaskevalError
from daskeval.version import __version__

_SIGNALLED = 128  # a shell adds the signal's number to this
_ALLOCATIONS_PER_COLLECTION = 200_000

# Dask logs tracebacks for the failures that daskeval reports in a sentence.
_DASK_LOGGERS = ("distributed.client", "distributed.batched", "tornado.application")
# The versions that matter are checked, and a graph's size is not the user's to change.
_DASK_WARNINGS = ("Mismatched versions found", "Sending large graph")


class _Commands(click.Group):
    """The commands, listed in the order given. An expected failure becomes a message and an exit status."""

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
            number = interruption.args[0] if interruption.args else signal.SIGINT
            _stop(_SIGNALLED + number, "Interrupted.")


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
    """Run the command line. The process is daskeval's own here, so only here are its settings changed."""
    guard_standard_streams()
    signal.signal(signal.SIGTERM, _interrupt)
    for name in _DASK_LOGGERS:
        logging.getLogger(name).disabled = True
    for message in _DASK_WARNINGS:
        warnings.filterwarnings("ignore", message)
    # Importing numba and scikit-learn makes many lasting objects. Searching them again and again for cycles, and
    # once more at exit, is over a quarter of a small search's time.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        cli(prog_name="daskeval")
    except DaskevalError as error:  # from printing --help or --version
        _stop(error.exit_status, f"Error: {error}")
