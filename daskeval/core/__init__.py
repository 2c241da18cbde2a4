"""The core of an evaluation. It reads no file and starts no thread: batches go in, and a result comes out.

`plan` resolves the options. `evaluation` says which of the `passes` it needs next, and keeps their outputs in a
`state`. `inference` turns that into values, intervals and verdicts, and `assembly` into a result.
"""

from daskeval.core.evaluation import Evaluation
from daskeval.core.passes.base import MapPass, Pass, ShufflePass
from daskeval.core.passes.first import FirstPass
from daskeval.core.plan import Plan, make_plan, named_columns
from daskeval.core.summary import PassOutput, Summary

__all__ = [
    "Evaluation",
    "FirstPass",
    "MapPass",
    "Pass",
    "PassOutput",
    "Plan",
    "ShufflePass",
    "Summary",
    "make_plan",
    "named_columns",
]
