"""Finds files, plans partitions of work, and reads files and tables into typed batches."""

from daskeval.sources.listing import has_files
from daskeval.sources.opening import open_source
from daskeval.sources.source import Partition, Source

__all__ = ["Partition", "Source", "has_files", "open_source"]
