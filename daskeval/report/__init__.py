"""Shows results: in a terminal, as files, as a page and as plots. It reads results and nothing else."""
