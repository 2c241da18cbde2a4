"""Finds files, plans partitions of work, and reads files and tables into typed batches."""

from daskeval.sources.filtering import notes_on_texts, search_for_texts
from daskeval.sources.formats.marks import check_marks
from daskeval.sources.listing import has_files
from daskeval.sources.opening import open_source, scan_table
from daskeval.sources.source import InputPreview, Partition, Source

__all__ = [
    "InputPreview",
    "Partition",
    "Source",
    "check_marks",
    "has_files",
    "notes_on_texts",
    "open_source",
    "scan_table",
    "search_for_texts",
]
