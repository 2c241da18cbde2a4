"""What is gathered from rows: accumulators, their kernels and how their states merge."""
