"""Finds files, plans partitions of work, and reads files and tables into typed batches."""

from daskeval.sources.listing import has_files
from daskeval.sources.opening import open_source, scan_table
from daskeval.sources.source import Partition, Preview, Source

__all__ = ["Partition", "Preview", "Source", "has_files", "open_source", "scan_table"]
