"""Cross-validation and model selection. Only this and `daskeval.model_selection` import scikit-learn.

`search.py` runs the steps in order:

1. `models` turns the options into candidates.
2. `opening.py` opens the input and the workers, and `data` reads the rows and splits them.
3. `engines.py` has each candidate fitted on each split, by `fitting` or by the faster `least_squares`.
4. `results` chooses the winner and describes the search.
5. `nested.py` does the last three again in each outer fold.
"""
