"""Job files, and the history of their runs."""
