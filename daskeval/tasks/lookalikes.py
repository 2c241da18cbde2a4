"""Finds names of classes or slices that were probably meant to be one."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from daskeval.spelling import is_number


def spelt_alike(names: Iterable[str]) -> list[str]:
    """The names that differ from another only in letter case, padding, or how a number or a letter is written."""
    by_meaning = defaultdict(list)
    for name in names:
        meaning = float(name) if is_number(name) else unicodedata.normalize("NFKC", name).strip(" .").casefold()
        by_meaning[meaning].append(name)
    return [name for alike in by_meaning.values() if len(alike) > 1 for name in alike]
