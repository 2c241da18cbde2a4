"""The passes over the rows: what each gathers, how it merges, and what the cache keeps."""
