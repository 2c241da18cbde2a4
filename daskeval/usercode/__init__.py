"""The user's own code, such as an estimator or a metric: importing it, digesting it, and sending it to workers."""
