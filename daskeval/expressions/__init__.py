"""SQL on one row. SQLGlot parses it, `translation` checks its types, and Polars runs it. Nothing here does I/O.

Those libraries are slow to load, so import `parsing` and `program` only where there is SQL.
"""

from daskeval.expressions.types import Operand, ValueType

__all__ = ["Operand", "ValueType"]
