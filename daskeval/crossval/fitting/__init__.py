"""Fits any estimator as scikit-learn would, on workers that hold the rows in memory.

The `FitEngine` packs fits into `FitTask`s. On a worker, the `FitContext` runs each with a `SplitFitter`, which fits a
pipeline's `steps` one at a time and scores the model's `responses`. `ensembles` and `leverage` are shortcuts.
"""
