"""Fits any estimator as scikit-learn would, on workers that hold the rows in memory.

engine -> orders; on a worker: workbench -> fitter -> stages -> answers.
The shortcuts are ensembles, leverage and support_vectors.
"""
