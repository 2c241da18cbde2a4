"""Adds the columns of other tables to an input's rows, before the core sees them.

`opening` decides which columns come from which table, and puts a `step` for each join among the input's. `joining`
then reads each table. A small one becomes one `table` that every task probes, and a large one is shuffled by key.
"""

from daskeval.joins.counts import checked_counts
from daskeval.joins.inputs import JoinedInput
from daskeval.joins.joining import Joining, Judgements
from daskeval.joins.opening import open_joined

__all__ = ["JoinedInput", "Joining", "Judgements", "checked_counts", "open_joined"]
