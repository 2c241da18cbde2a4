"""The worker's side of a run on a cluster."""

from collections.abc import Callable
from typing import Any

from distributed import Reschedule, Worker, get_worker

from daskeval.execution.requirements import Requirements
from daskeval.execution.tasks import Cancelled, Supervisor
from daskeval.record import Record
from daskeval.usercode.serialized import Serialized

PROGRESS_TOPIC = "daskeval-progress"


class _WorkerSupervisor(Record, Supervisor):
    """The supervisor of one task. It holds the worker and the key, which Dask would tell the task's own thread only."""

    worker: Worker
    key: Any
    step: str | None

    def is_cancelled(self) -> bool:
        task = self.worker.state.tasks.get(self.key)
        return task is None or task.state == "cancelled"

    def report_done(self, rows: int) -> None:
        if self.step:
            self.worker.log_event(PROGRESS_TOPIC, {"step": self.step, "task": str(self.key), "rows": rows})


def run_on_worker(requirements: Requirements, step: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run any task of a graph. `step` names the progress that it counts towards, if that is shown."""
    worker = get_worker()
    requirements.check_here(worker.address)  # a worker that has just joined may not be checked yet
    opened = [each.value if isinstance(each, Serialized) else each for each in arguments]
    try:
        return _WorkerSupervisor(worker, worker.get_current_task(), step).run(function, *opened)
    except Cancelled:
        raise Reschedule from None  # not an error: the scheduler may want the task again by now
