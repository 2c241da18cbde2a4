"""Fits any estimator as scikit-learn would, on workers that hold the rows in memory.

Fits are packed into `tasks`, and `calls` ties each to the rows and steps that it depends on. On a worker, the
`FitContext` runs a task with a `SplitFitter`, which fits a pipeline's `steps` one at a time and hands each model to an
`Assessment`. `ensembles` and `leverage` are shortcuts.

The `FitEngine` does all that for `daskeval cv`, whose `assessment` scores a model's `responses`.
"""
