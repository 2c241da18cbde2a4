"""Trying again when storage falters, and saying plainly when it has failed."""

import errno
import os
import random
import re
import time
from collections.abc import Callable
from typing import TypeVar

from daskeval.errors import InputError, RunError
from daskeval.storage import azure
from daskeval.storage.locations import is_remote, redacted

T = TypeVar("T")

# Seconds before each further attempt, on top of the quick retries that a store's client makes of each request.
PAUSES: tuple[float, ...] = (0.5, 2, 8)

_PASSING_ERRNOS = {errno.EAGAIN, errno.EINTR, errno.EIO, errno.ESTALE, errno.ETIMEDOUT}  # of network filesystems
_CREDENTIALS = "Check the credentials of this machine and of every worker, and what they are allowed to do."
# pyarrow gives a store's refusals as text only. Waiting cures none of these.
_REFUSALS = {
    r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT|ExpiredToken|InvalidToken|HTTP status 40[13]": _CREDENTIALS,
    r"PERMISSION_DENIED|UNAUTHENTICATED": _CREDENTIALS,
    r"Azure Error: \[\w*\] 40[13]|Failed to get token": _CREDENTIALS,
    r"ContainerNotFound": "Check the container's name.",
    r"NO_SUCH_BUCKET|Bucket '.*' not found": "Check the bucket's name.",
    r"HTTP status 301|PermanentRedirect|AuthorizationHeaderMalformed": "Set AWS_REGION to the bucket's region.",
}
_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SHORTEST_SECRET = 8  # characters; a shorter one could be part of any word
_LONGEST_CAUSE = 400


def retrying(action: Callable[[], T], location: str) -> T:
    """Do something to a location, again after each passing fault. Of OSErrors, only FileNotFoundError gets out."""
    pauses = list(PAUSES)
    while True:
        try:
            return action()
        except FileNotFoundError:
            raise
        except UnicodeEncodeError:  # pyarrow, given a path
            raise InputError(f"{redacted(location)!r}: the full path is not UTF-8. Rename or move it.") from None
        except OSError as error:
            remedy = _lasting_remedy(error, location)
            if remedy is None and not pauses:
                remedy = f"Gave up after {len(PAUSES) + 1} attempts. Check that the storage is up and can be reached."
            if remedy is not None:
                raise RunError(f"{redacted(location)}: {_cause(error)}. {remedy}".rstrip()) from None
        time.sleep(pauses.pop(0) * random.uniform(0.5, 1.5))  # so that workers do not all return at once


def _lasting_remedy(error: OSError, location: str) -> str | None:
    """Say what the user can do about a fault that will not pass, or return None if it may."""
    if is_remote(location):
        return next((remedy for sign, remedy in _REFUSALS.items() if re.search(sign, str(error))), None)
    if error.errno in _PASSING_ERRNOS:
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "Free some space, or choose another folder."
    return "Check the path and its permissions."


def _cause(error: OSError) -> str:
    """Put an error in one line, without secrets."""
    cause = os.strerror(error.errno) if error.errno and "google::" not in str(error) else str(error)
    # A server may quote the request that it refused.
    for name in _SECRETS:
        secret = os.environ.get(name, "")
        if len(secret) >= _SHORTEST_SECRET:
            cause = cause.replace(secret, f"<{name}>")
    for secret in azure.secrets():
        cause = cause.replace(secret, "<secret>")
    cause = re.sub(r"\bsig=[^&\s'\"]+", "sig=<secret>", cause)  # a token's fields may be quoted in another order
    cause = re.sub(r"://[^/\s]*@", "://", cause)
    cause = re.sub(r".*?google::cloud::Status\((.*?) error_info=.*", r"\1", cause, flags=re.DOTALL)
    return " ".join(cause.split())[:_LONGEST_CAUSE].rstrip(". ")
