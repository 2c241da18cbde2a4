"""Fits least-squares candidates in one or two passes over the rows, which hold no features in memory.

Rows are sorted into `cells`, such that each side of each split is a union of cells. The first of the `passes` sums up
each cell in one of the `factors`, from which `solving` fits every candidate on every split.

Rows are held here as `columns`: an array of shape (columns, rows), with the features first and then the labels.
"""
