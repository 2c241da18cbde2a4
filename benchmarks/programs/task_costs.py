"""Run a command on a cluster, and print what it cost there: `task_costs SCHEDULER_FILE WORKERS COMMAND...`."""

import json
import subprocess
import sys
import time

import pyarrow as pa
from distributed import Client, Worker


def _counters(dask_worker: Worker) -> dict[str, float]:
    """Bytes are counted as they were written to another worker, and not as Dask estimates them."""
    log = dask_worker.transfer_outgoing_log
    if len(log) == log.maxlen:
        raise RuntimeError("A worker has forgotten some of its transfers.")
    moved = sum(transfer["compressed"] for transfer in log if transfer["who"])
    log.clear()
    return {"tasks": dask_worker.state.executed_count, "seconds": time.process_time(), "bytes": moved}


def _release_memory() -> None:
    """The workers share one machine, which cannot hold what each would keep for its next task."""
    pa.default_memory_pool().release_unused()


def main(scheduler_file: str, workers: str, *command: str) -> None:
    with Client(scheduler_file=scheduler_file) as client:
        client.wait_for_workers(int(workers), timeout=120)
        before = client.run(_counters)
        scheduler_before = client.run_on_scheduler(time.process_time)
        subprocess.run([*command, "--scheduler-file", scheduler_file], stdout=subprocess.DEVNULL, check=True)
        scheduler_seconds = client.run_on_scheduler(time.process_time) - scheduler_before
        after = client.run(_counters)
        client.run(_release_memory)
    costs = {
        "tasks": sum(after[worker]["tasks"] - before[worker]["tasks"] for worker in before),
        "scheduler_seconds": scheduler_seconds,
        "worker_seconds": sum(after[worker]["seconds"] - before[worker]["seconds"] for worker in before),
        "moved_bytes": sum(after[worker]["bytes"] for worker in before),
    }
    print(json.dumps(costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
