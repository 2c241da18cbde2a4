"""A helper process: it maps its parent's state from a file, and works on it when asked."""

import gc
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO, Any, NamedTuple

import cloudpickle

from daskeval.errors import RunError
from daskeval.execution.tasks import check_cancelled

_ALIGNMENT = 64


class Image(NamedTuple):
    """A state in a file that has no name, and so cannot be left behind."""

    file: IO[bytes]
    spans: list[tuple[int, int]]  # of its pickle, and then of each array

    @classmethod
    def of(cls, state: Any, temp_dir: str | None) -> "Image":
        buffers: list[pickle.PickleBuffer] = []
        pickled = cloudpickle.dumps(state, protocol=5, buffer_callback=buffers.append)
        file = tempfile.TemporaryFile(dir=temp_dir)  # noqa: SIM115 (its owner closes it)
        spans = []
        for piece in [memoryview(pickled), *(buffer.raw() for buffer in buffers)]:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            spans.append((file.tell(), file.tell() + file.write(piece)))
        file.flush()
        return cls(file, spans)


class Helper:
    def __init__(self, warm_up: Callable[[], object] = tuple) -> None:
        """It calls `warm_up` while there is no work yet."""
        self._connection, theirs = Pipe()
        self._connection.send(warm_up)
        start = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as h; h.serve({theirs.fileno()})"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", start, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )

    def load(self, image: Image) -> None:
        send_handle(self._connection, image.file.fileno(), self._process.pid)
        if (failure := self.ask((image.spans, sys.path))) is not None:
            raise RuntimeError(failure)

    def ask(self, request: Any) -> Any:
        try:
            self._connection.send_bytes(cloudpickle.dumps(request))
            while not self._connection.poll(0.1):
                check_cancelled()
            reply = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise RunError(
                f"A process died while fitting (exit status {self._process.wait()}). "
                "If memory ran out, try fewer --workers."
            ) from None
        except BaseException:
            self.end()
            raise
        return pickle.loads(reply)

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()


def serve(channel: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = Connection(channel)
    gc.disable()  # imports make many objects and no garbage
    connection.recv()()
    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError):
        mapped = memoryview(mmap.mmap(recv_handle(connection), 0, access=mmap.ACCESS_COPY))
        spans, sys.path[:] = connection.recv()
        pickled, *buffers = (mapped[start:stop] for start, stop in spans)
        try:
            state = pickle.loads(pickled, buffers=buffers)
        except Exception as error:
            return connection.send(repr(error))
        connection.send(None)
        while True:
            request, began = connection.recv_bytes(), time.monotonic()
            try:
                work, arguments = pickle.loads(request)
                result = work(state, *arguments)
                reply = cloudpickle.dumps((None, result, time.monotonic() - began))
            except Exception as error:
                reply = cloudpickle.dumps((error, None, time.monotonic() - began))
            connection.send_bytes(reply)


def _exit_with_parent() -> None:
    os.read(0, 1)  # nothing is ever sent, and the pipe closes however the parent ends
    os._exit(0)
