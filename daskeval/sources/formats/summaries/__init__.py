"""Finds the rows of totals and averages that people add to a table, and that are not data."""
