"""Evaluate with one tool from Python, and print its answers: `python -m benchmarks.programs.evaluate TOOL JOB [TABLE]`.

With TABLE, the kind of table to hold the rows in, the files are loaded first and only the call is timed.
"""

import json
import sys
import time
import warnings
from dataclasses import replace
from typing import Any

from benchmarks.peers.job import Answers, Job, answers_in


def daskeval(job: Job) -> Answers:
    from daskeval import evaluate

    result = evaluate(job.source, **job.options)
    return answers_in(result.to_dict())


def engine(job: Job, name: str) -> Answers:
    from benchmarks.peers import binary, engines, multiclass, multilabel, nightly, regression, sorting

    if "unit" in job.options:
        return nightly.nightly(job, getattr(engines, name))
    if job.is_multilabel:
        work = multilabel.label_columns if job.score else multilabel.tag_lists
    elif job.query:
        work = sorting.per_query
    elif job.options.get("exact"):
        work = sorting.exact
    elif job.small_slices and name == "Polars":
        work = sorting.small_slices
    elif job.classes == 2:
        work = binary.binary if job.score else regression.regression
    elif job.prediction:
        work = multiclass.predicted_classes
    else:
        work = multiclass.score_columns if "*" in job.score else multiclass.score_lists
    return work(job, getattr(engines, name)(job))


def evaluate(tool: str, job: Job) -> Answers:
    if tool == "daskeval":
        return daskeval(job)
    warnings.simplefilter("ignore", RuntimeWarning)  # an undefined metric is a division by zero
    if tool in ("DuckDB", "Polars"):
        return engine(job, tool)
    from benchmarks.peers import libraries, multilabel

    if job.is_multilabel:
        return multilabel.scikit_learn(job)
    if tool.endswith("resamples"):
        return libraries.bootstrap(job, int(tool.split()[1]))
    return {"scikit-learn": libraries.scikit_learn, "rapidstats": libraries.rapidstats}[tool](job)


def held(table: Any, kind: str) -> Any:
    if kind == "arrays":
        return {name: table[name].to_numpy() for name in table.column_names}
    if kind == "polars":
        import polars

        return polars.DataFrame(table)
    if kind == "dask":
        import dask.dataframe

        return dask.dataframe.from_pandas(table.to_pandas(), npartitions=8).persist()
    return table.to_pandas() if kind == "pandas" else table


def timed_in_memory(tool: str, job: Job, kind: str) -> dict[str, Any]:
    import pyarrow.parquet as pq

    table = pq.read_table(job.source, columns=job.columns)
    evaluate(tool, replace(job, source=held(table.slice(0, table.num_rows // 8), kind)))  # loads the tool's code
    job = replace(job, source=held(table, kind))
    start = time.perf_counter()
    answers = evaluate(tool, job)
    return {"seconds": time.perf_counter() - start, "answers": answers}


if __name__ == "__main__":
    tool, job, kind = sys.argv[1], Job(**json.loads(sys.argv[2])), sys.argv[3:]
    print(json.dumps(timed_in_memory(tool, job, *kind) if kind else {"answers": evaluate(tool, job)}))
