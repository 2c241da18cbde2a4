"""Cross-validation and model selection. Nothing else imports scikit-learn."""
