"""From a pack's batches to validated rows: what the columns mean, and each row's classes, slices and bucket."""
