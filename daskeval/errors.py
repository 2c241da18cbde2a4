"""The failures that daskeval expects, and the wording that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class DaskevalError(Exception):
    """A failure whose message says where, what was found and what to do."""

    exit_status = 1


class InputError(DaskevalError, ValueError):
    """Bad usage or bad input."""

    exit_status = 2


class RunError(DaskevalError, RuntimeError):
    """The run broke: the cluster, the storage or the disk."""


def listing(names: Iterable[object], most: int = 10) -> str:
    """Quote the first few names, and count the rest."""
    names = list(names)
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or lists them if none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {listing(by_folded.values())}." if by_folded else ""


def one_line(error: BaseException) -> str:
    """Describe an exception or a warning in one line."""
    paragraph = " ".join(str(error).strip().split("\n\n")[0].split())
    text = f"{type(error).__name__}: {paragraph:.400}".rstrip(":. ")
    return text if text.endswith(("?", "!")) else f"{text}."
