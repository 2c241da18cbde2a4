"""Locations as text: telling URLs from paths, joining them, and keeping secrets out of them."""

import os
import re
from typing import Literal
from urllib.parse import unquote

from daskeval.errors import InputError

Store = Literal["local", "s3", "gcs", "azure"]

_STORES: dict[str, Store] = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "abfs": "azure", "abfss": "azure"}
_VARIABLES = {
    "s3": "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL",
    "gcs": "GOOGLE_APPLICATION_CREDENTIALS",
    "azure": "AZURE_STORAGE_ACCOUNT_KEY, AZURE_STORAGE_SAS_TOKEN, AZURE_STORAGE_CONNECTION_STRING",
}
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
# A secret key may hold a slash, so a login with a colon runs to the last @. No bucket's name holds either sign.
_LOGIN = re.compile(r"^(?:[^/]*:.*@|[^/]*@)", re.DOTALL)
# Azure's container@account is no login. Unlike a key or a token, a container has a short name in lower case.
_CONTAINER_AT_ACCOUNT = re.compile(r"[$a-z0-9-]{1,63}@[\w.-]+(?=[/?]|$)")
# A lone ? is a glob's wildcard.
_QUERY = re.compile(r"\?[\w-]+=.*", re.DOTALL)


def is_remote(location: str) -> bool:
    url = _URL.match(location)
    return url is not None and url[1].lower() != "file"


def join(location: str, *names: str) -> str:
    if _URL.match(location):
        return "/".join([location.rstrip("/"), *names])
    return os.path.join(location, *names)


def redacted(location: str) -> str:
    """Return the location without a URL's login or query, so that it is safe to print or store."""
    if not is_remote(location):
        return location
    scheme, rest = location.split("://", 1)
    if not (_STORES.get(scheme.lower()) == "azure" and _CONTAINER_AT_ACCOUNT.match(rest)):
        rest = _LOGIN.sub("", rest)
    return f"{scheme}://{_QUERY.sub('', rest)}"


def split(location: str) -> tuple[Store, str]:
    """Name the store that holds a location, and the path within it. A remote path starts with its bucket."""
    url = _URL.match(location)
    if url is None:
        return "local", os.path.abspath(os.path.expanduser(location))
    scheme = url[1].lower()
    path = url[2]
    if scheme == "file":
        return "local", os.path.abspath(unquote(path.removeprefix("localhost")))
    shown = redacted(location)
    if scheme not in _STORES:
        raise InputError(
            f"{shown}: daskeval cannot reach {scheme}:// addresses. Use a local path, s3://, gs:// or abfs://."
        )
    if shown != location:
        # Locations travel to workers and are recorded in results, so they must hold nothing secret.
        raise InputError(
            f"{shown}: the URL holds a login or settings. Leave them out, and put them in the environment"
            f" ({_VARIABLES[_STORES[scheme]]})."
        )
    if not re.match(r"[\w.$@-]+(/|$)", path):
        raise InputError(f"{shown}: the URL does not start with a bucket's name. Write {scheme}://BUCKET/PATH.")
    return _STORES[scheme], re.sub("/+", "/", path).rstrip("/")
