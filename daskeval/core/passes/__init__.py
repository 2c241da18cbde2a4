"""The passes over the rows. Each is data: it says what to do with batches, and something else runs it."""
