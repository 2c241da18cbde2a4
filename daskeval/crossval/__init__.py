"""Cross-validation and model selection. Nothing else imports scikit-learn.

`search` runs it all: models (the candidates) and data (rows and splits) -> an engine, plain or least_squares -> results
"""
