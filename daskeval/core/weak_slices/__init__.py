"""Searches for the slices in which a model's loss is greater than expected. `search.py` has the whole method."""
