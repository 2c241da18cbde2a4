"""Cross-validation and model selection. Only this and `daskeval.model_selection` import scikit-learn.

`search.py` runs the steps in order:

1. `models` turns the options into candidates.
2. `data` reads the rows and splits them.
3. `engines.py` has each candidate fitted on each split, by `fitting` or by the faster `least_squares`.
4. `results` chooses the winner and describes the search.
"""
