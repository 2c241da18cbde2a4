"""Finds the rows of totals and averages that people add to a table, and that are not data.

A word alone proves little, since `total` may be a class and `Total` a company. So a row in the middle of a file must
also hold the sums of its neighbours. Less is asked of the rows that close a file.
"""

from daskeval.sources.formats.summaries.closing import TAIL, find_closing_row
from daskeval.sources.formats.summaries.labelled import LabelSearch

__all__ = ["TAIL", "LabelSearch", "find_closing_row"]
