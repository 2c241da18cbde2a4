"""Evaluate on a cluster, and print what its tasks cost: `task_costs FOLDER SCHEDULER_FILE`."""

import json
import sys
import time

from distributed import Client, get_task_stream

import daskeval


def main(folder: str, scheduler_file: str) -> None:
    with Client(scheduler_file=scheduler_file) as client:
        client.wait_for_workers(2, timeout=60)
        daskeval.evaluate({"label": [0, 1], "score": [0.2, 0.8]}, label="label", score="score", client=client)
        scheduler_before = client.run_on_scheduler(time.process_time)
        with get_task_stream(client) as stream:
            rows = daskeval.evaluate(folder, label="label", score="score", client=client).to_dict()["rows"]
        scheduler_seconds = client.run_on_scheduler(time.process_time) - scheduler_before

    def seconds(tasks: list[dict], *actions: str) -> float:
        steps = (step for task in tasks for step in task["startstops"] if step["action"] in actions)
        return sum(step["stop"] - step["start"] for step in steps)

    merges = [task for task in stream.data if "merge" in str(task["key"])]
    maps = [task for task in stream.data if "merge" not in str(task["key"])]
    figures = {
        "rows_per_task": rows / len(maps),
        "map_seconds": seconds(maps, "compute") / len(maps),
        "merge_seconds": seconds(merges, "compute", "transfer") / len(maps),
        "scheduler_seconds": scheduler_seconds / len(maps),
        "summary_bytes": max(task["nbytes"] for task in maps),
    }
    print(json.dumps({"answers": {"rows": rows}, "figures": figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
