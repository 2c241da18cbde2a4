"""Metrics of the user's own: formulas in SQL, and pairs of Python functions.

SQLGlot and Polars are slow to load, so import these modules only where there is such a metric.
"""
