"""Shows how far a step has come: a bar on a terminal, else plain lines with times. Short steps show nothing."""

import sys
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from typing import Self

BAR_AFTER_SECONDS = 0.7
FIRST_LINE_SECONDS = 5.0
LINE_SECONDS = 30.0
_REDRAW_SECONDS = 0.2


def log(message: str) -> None:
    """Write a line to stderr, after the time in UTC. It is lost if stderr is closed."""
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), message, file=sys.stderr, flush=True)


class Progress:
    """The progress of one step, which a thread of its own shows for as long as `with` lasts."""

    def __init__(self, title: str, total: int, *, shown: bool) -> None:
        self.total = total
        self._title = title
        self._painter = threading.Thread(target=self._paint, daemon=True) if shown else None
        self._done: set[Hashable] = set()
        self._rows = 0
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._started = time.monotonic()
        self._succeeded = False

    def __enter__(self) -> Self:
        if self._painter:
            self._painter.start()
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        self._succeeded = failure is None
        self._ended.set()
        if self._painter:
            self._painter.join()

    def advance(self, rows: int = 0, task: Hashable = None) -> None:
        """Count a finished task. A named one counts once, however often a cluster runs it."""
        with self._lock:
            if task not in self._done:
                self._done.add(len(self._done) if task is None else task)
                self._rows += rows

    def _status(self) -> str:
        tasks = f"{len(self._done):,} of {self.total:,} tasks"
        if not self._rows:
            return tasks
        rate = self._rows / (time.monotonic() - self._started)
        speed = f"{rate / 1e6:,.1f}M" if rate >= 1e6 else f"{rate:,.0f}"
        return f"{tasks}, {self._rows:,} rows, {speed} rows/s"

    def _paint(self) -> None:
        with suppress(OSError, ValueError):  # stderr is closed
            if sys.stderr is not None and sys.stderr.isatty():
                self._draw_bar()
            else:
                self._write_lines()

    def _write_lines(self) -> None:
        if self._ended.wait(FIRST_LINE_SECONDS):
            return
        while not self._ended.is_set():
            log(f"{self._title}: {self._status()}")
            self._ended.wait(LINE_SECONDS)
        if self._succeeded:
            log(f"{self._title}: done in {time.monotonic() - self._started:,.1f} s")

    def _draw_bar(self) -> None:
        if self._ended.wait(BAR_AFTER_SECONDS):
            return
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TextColumn("{task.fields[status]}"),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("left"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(self._title, status=self._status())
            while not self._ended.is_set():
                bar.update(task, total=self.total, completed=len(self._done), status=self._status(), refresh=True)
                self._ended.wait(_REDRAW_SECONDS)
