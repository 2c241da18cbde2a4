"""Lanes for work that may hold the GIL or touch process-wide state, as a model's `fit` does.

Only one such task runs in a process at a time. The first lane is the process that Dask runs the task in, so a short
job starts nothing. Tasks that are kept waiting start helper processes, which map the loaded data instead of copying it.
A helper imports none of the caller's script, so no `__main__` guard is needed.
"""

import logging
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any, Generic, TypeVar
from uuid import uuid4

import cloudpickle
from threadpoolctl import threadpool_limits

from daskeval.errors import RunError
from daskeval.execution.tasks import check_cancelled

State = TypeVar("State")
T = TypeVar("T")

PATIENCE = 0.3  # seconds of queuing before helpers are worth starting
_IDLE_LIMIT = 60.0  # a cluster's worker may never hear that a run has ended
_ALIGNMENT = 64

_changed = threading.Condition()  # guards everything that decides who runs where
_own_lane = threading.Lock()
_crews: dict[str, "_Crew"] = {}
_limits = ExitStack()
_sharing = 0


@dataclass(frozen=True)
class Lanes(Generic[State]):
    """A picklable handle on a state that each process loads once, and on the lanes that work on it."""

    load: Callable[[], State]
    temp_dir: str | None = None
    key: str = field(default_factory=lambda: uuid4().hex)

    def state(self) -> State:
        with self._crew() as crew:
            return crew.state

    def run(self, work: Callable[[State, Any], T], argument: Any) -> T:
        with self._crew() as crew:
            return crew.run(work, argument)

    def close(self, _item: object = None) -> None:
        """Free the state and end the helpers of this process."""
        with _changed:
            crew = _crews.pop(self.key, None)
        if crew is not None:
            crew.close()

    @contextmanager
    def _crew(self) -> Iterator["_Crew"]:
        with _changed:
            if self.key not in _crews:
                _crews[self.key] = _Crew(self.temp_dir)
                threading.Thread(target=self._expire, args=[_crews[self.key]], daemon=True).start()
            crew = _crews[self.key]
            crew.users += 1
        try:
            with crew.preparing:
                if crew.state is None:
                    check_cancelled()
                    crew.state = self.load()
            yield crew
        finally:
            with _changed:
                crew.users -= 1
                crew.last_used = time.monotonic()

    def _expire(self, crew: "_Crew") -> None:
        while not crew.closed.wait(_IDLE_LIMIT / 4):
            with _changed:
                if not crew.users and time.monotonic() - crew.last_used > _IDLE_LIMIT:
                    self.close()


class _Crew:
    def __init__(self, temp_dir: str | None) -> None:
        self.state: Any = None
        self.preparing = threading.Lock()
        self.closed = threading.Event()
        self.users = 0
        self.last_used = time.monotonic()
        self._temp_dir = temp_dir
        self._image: tuple[IO[bytes], list[tuple[int, int]]] | None = None
        self._imaging = threading.Lock()
        self._helpers: list[_Helper] = []
        self._idle: list[_Helper] = []
        self._waiting = self._starting = 0
        self._queued = 0.0
        self._can_hire = os.name == "posix"
        self._starves_helpers = False

    def run(self, work: Callable[[Any, Any], T], argument: Any) -> T:
        helper = self._take_lane()
        if helper is None:
            try:
                with redirect_stdout(sys.stderr):  # stdout may be carrying JSON
                    return work(self.state, argument)
            finally:
                with _changed:
                    _own_lane.release()
                    _changed.notify_all()
        began = time.monotonic()
        failure, result, seconds = helper.ask((work, argument))
        with _changed:
            # Compiled code that keeps the GIL in this process leaves helpers waiting for their next task.
            self._starves_helpers |= time.monotonic() - began > 1.25 * seconds + 0.25 and _own_lane.locked()
            self._idle.append(helper)
            _changed.notify_all()
        if failure is not None:
            raise failure
        return result

    def _take_lane(self) -> "_Helper | None":
        with _changed:
            self._waiting += 1
            try:
                while True:
                    check_cancelled()
                    if not (self._starves_helpers and self._can_hire) and _own_lane.acquire(blocking=False):
                        return None
                    if self._idle:
                        return self._idle.pop()
                    if self._can_hire and self._queued >= PATIENCE and self._starting < self._waiting:
                        self._starting += 1
                        threading.Thread(target=self._hire, daemon=True).start()
                    began = time.monotonic()
                    _changed.wait(0.05)
                    self._queued += (time.monotonic() - began) / self._waiting
            finally:
                self._waiting -= 1

    def _hire(self) -> None:
        try:
            with self._imaging:
                self._image = self._image or _write_image(self.state, self._temp_dir)
            with _changed:
                if self.closed.is_set():
                    self._image[0].close()
                    return
                helper = _Helper(self._image[0].fileno())
                self._helpers.append(helper)
            if (failure := helper.ask(self._image[1])) is not None:
                raise failure
            with _changed:
                self._idle.append(helper)
        except Exception as error:
            if self._can_hire and not self.closed.is_set():
                logging.getLogger("daskeval").warning("Fits will share one process, as no other could start: %r", error)
            self._can_hire = False
        finally:
            with _changed:
                self._starting -= 1
                _changed.notify_all()

    def close(self) -> None:
        with _changed:
            self.closed.set()
        for helper in self._helpers:
            helper.end()
        if self._image:
            self._image[0].close()
        self.state = None


class _Helper:
    def __init__(self, image: int) -> None:
        self._connection, theirs = Pipe()
        start = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as p; p.serve({theirs.fileno()}, {image})"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", start, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno(), image],
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )

    def ask(self, request: Any) -> Any:
        try:
            self._connection.send_bytes(cloudpickle.dumps(request))
            while not self._connection.poll(0.1):
                check_cancelled()
            return self._connection.recv()
        except (EOFError, OSError):
            raise RunError(
                f"A process died while fitting (exit status {self._process.wait()}). "
                "If memory ran out, try fewer --workers."
            ) from None
        except BaseException:
            self.end()
            raise

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold BLAS to one thread while any task is in here, for NumPy work that Dask's threads already spread."""
    global _sharing
    with _changed:
        if not _sharing:
            _limits.enter_context(threadpool_limits(1, "blas"))
        _sharing += 1
    try:
        yield
    finally:
        with _changed:
            _sharing -= 1
            if not _sharing:
                _limits.close()


def _write_image(state: Any, temp_dir: str | None) -> tuple[IO[bytes], list[tuple[int, int]]]:
    """The state in a file that has no name, and so cannot be left behind; and where its pickle and arrays lie."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(state, protocol=5, buffer_callback=buffers.append)
    image = tempfile.TemporaryFile(dir=temp_dir)  # noqa: SIM115 (the crew closes it)
    spans = []
    for piece in [memoryview(pickled), *(buffer.raw() for buffer in buffers)]:
        image.write(bytes(-image.tell() % _ALIGNMENT))
        spans.append((image.tell(), image.tell() + image.write(piece)))
    image.flush()
    return image, spans


def serve(channel: int, image: int) -> None:
    """A helper's life: load the state, then answer requests until the parent goes."""
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    connection = Connection(channel)
    with suppress(EOFError, OSError):
        mapped = memoryview(mmap.mmap(image, 0, access=mmap.ACCESS_COPY))
        pickled, *buffers = (mapped[start:stop] for start, stop in connection.recv())
        try:
            state = pickle.loads(pickled, buffers=buffers)
        except Exception as error:
            return connection.send(RuntimeError(repr(error)))
        connection.send(None)
        while True:
            work, argument = connection.recv()
            began = time.monotonic()
            try:
                result = work(state, argument)
                reply = cloudpickle.dumps((None, result, time.monotonic() - began))
            except Exception as error:
                reply = cloudpickle.dumps((error, None, time.monotonic() - began))
            connection.send_bytes(reply)
