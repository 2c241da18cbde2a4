"""Keeps a run going when nobody reads its stdout or stderr."""

import errno
import io
import os
import sys
from typing import Any, TextIO

from daskeval.errors import RunError

_STDOUT = 1
_STDERR = 2
_READER_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EBADF)


class _StandardFile(io.FileIO):
    """Stdout or stderr, which discards what it is given once a write has failed.

    A reader that has seen enough, as `head` does, changes no exit status. A result that a full disk cuts short does.
    """

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            _point_at_nothing(self.fileno())
            if self.fileno() == _STDOUT and error.errno not in _READER_GONE:
                raise RunError(f"Cannot write to stdout: {error.strerror}.") from None
            return len(data)


def guard_standard_streams() -> None:
    """Replace stdout and stderr for the rest of the process, for daskeval and for whatever it calls."""
    for descriptor, stream in enumerate([sys.stdin, sys.stdout, sys.stderr]):
        if stream is None:  # it was closed from the start, and the next file to be opened would take its place
            _point_at_nothing(descriptor)
    sys.stdout = _guarded(_STDOUT, sys.stdout)
    sys.stderr = _guarded(_STDERR, sys.stderr)


def _guarded(descriptor: int, original: TextIO | None) -> TextIO:
    file = io.BufferedWriter(_StandardFile(descriptor, "w", closefd=False))
    if original is None:
        return io.TextIOWrapper(file, errors="replace")
    return io.TextIOWrapper(file, original.encoding, original.errors, line_buffering=True)


def _point_at_nothing(descriptor: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    if nothing != descriptor:
        os.dup2(nothing, descriptor)
        os.close(nothing)
    os.set_inheritable(descriptor, True)
