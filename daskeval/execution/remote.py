"""The worker's side of a run on a cluster."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
from distributed import Reschedule, Worker, get_worker

from daskeval.errors import InputError, RunError
from daskeval.execution.requirements import Requirements
from daskeval.execution.tasks import Cancelled, Supervisor

PROGRESS_TOPIC = "daskeval-progress"


class Sealed:
    """An object that stays pickled until a task needs it, so that the scheduler imports none of the user's code."""

    def __init__(self, value: Any) -> None:
        try:
            self.pickled = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"A part of this run cannot be sent to the cluster: {error}.") from error

    def __getstate__(self) -> dict[str, bytes]:
        return {"pickled": self.pickled}

    def __sizeof__(self) -> int:
        return len(self.pickled)

    @cached_property
    def value(self) -> Any:
        try:
            return pickle.loads(self.pickled)
        except ImportError as error:
            raise RunError(
                f"Worker {get_worker().address} cannot load its task: {error}. Install the module on every worker."
            ) from error


@dataclass(frozen=True)
class _WorkerSupervisor(Supervisor):
    """It holds the worker and the key, which Dask would tell the task's own thread only."""

    worker: Worker
    key: Any
    step: str | None

    def is_cancelled(self) -> bool:
        task = self.worker.state.tasks.get(self.key)
        return task is None or task.state == "cancelled"

    def report(self, rows: int) -> None:
        if self.step:
            self.worker.log_event(PROGRESS_TOPIC, {"step": self.step, "task": str(self.key), "rows": rows})


def run_on_worker(requirements: Requirements, step: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """Every task starts here. `step` names the progress that it counts towards, if that is shown."""
    worker = get_worker()
    requirements.check_here(worker.address)  # a worker that has just joined may not be checked yet
    opened = [each.value if isinstance(each, Sealed) else each for each in arguments]
    try:
        return _WorkerSupervisor(worker, worker.get_current_task(), step).run(function, *opened)
    except Cancelled:
        raise Reschedule from None  # not an error: the scheduler may want the task again by now
