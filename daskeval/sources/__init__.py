"""Finds files, plans packs of work, and reads files and tables into typed batches.

paths -> listing -> packing -> packs; each pack: reading (formats) -> blocks -> conversion (where, values) -> batches
"""

from daskeval.sources.batches import NO_ID, NO_TIME, Batch, Categories, Column, Kind
from daskeval.sources.listing import has_files
from daskeval.sources.opening import open_source
from daskeval.sources.source import Pack, Source

__all__ = ["NO_ID", "NO_TIME", "Batch", "Categories", "Column", "Kind", "Pack", "Source", "has_files", "open_source"]
