"""Finds modules that lie beside the user's work rather than among the installed ones."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches


@contextmanager
def importing_from(folder: str | None) -> Iterator[None]:
    """Make modules in this folder, and then the current one, importable."""
    added = [os.path.abspath(path) for path in (folder, ".") if path is not None]
    sys.path[:0] = added
    invalidate_caches()
    try:
        yield
    finally:
        for path in added:
            sys.path.remove(path)
