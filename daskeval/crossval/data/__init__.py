"""The rows that a search learns from, and how they are split.

Options become `ColumnRoles` and a `Dataset`, from which a worker loads `TrainingData`. They also become a
`SplitConfig`, by which the worker cuts that into `Splits`.
"""
