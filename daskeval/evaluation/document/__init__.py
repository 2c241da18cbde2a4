"""The parts of a result, as plain data."""
