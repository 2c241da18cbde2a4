"""Shows results: in a terminal, as files, as a page and as plots. It reads plain result data and nothing else."""
