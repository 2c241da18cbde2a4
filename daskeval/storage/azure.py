"""Azure's storage accounts: which one a URL means, and how the environment says to reach it."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from daskeval.errors import InputError

# For each field of a connection string, the variables that may give it instead.
_VARIABLES = {
    "AccountName": ("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"),
    "AccountKey": ("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"),
    "SharedAccessSignature": ("AZURE_STORAGE_SAS_TOKEN",),
    "BlobEndpoint": ("AZURE_STORAGE_ENDPOINT",),
}
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_PUBLIC_CLOUD = "core.windows.net"
_PUBLIC_DOMAINS = ("", f"dfs.{_PUBLIC_CLOUD}", f"blob.{_PUBLIC_CLOUD}")


class Account(NamedTuple):
    """An account is reached with its key, with a token, or else with Azure's default credential."""

    name: str
    endpoint: str
    key: str | None = None
    token: str | None = None

    def __repr__(self) -> str:
        return f"Account({self.name!r})"  # a traceback may show it

    def arrow_options(self) -> dict[str, str | None]:
        url = urlsplit(self.endpoint)
        is_subdomain = url.netloc.startswith(f"{self.name}.")
        authority = url.netloc.removeprefix(self.name) if is_subdomain else url.netloc  # Arrow adds the name to either
        return {
            "account_name": self.name,
            "account_key": self.key,
            "sas_token": self.token,
            "blob_storage_scheme": url.scheme,
            "blob_storage_authority": authority,
            "dfs_storage_scheme": url.scheme,
            "dfs_storage_authority": authority.replace(".blob.", ".dfs."),
        }

    def deltalake_options(self) -> dict[str, str]:
        options = {"account_name": self.name, "endpoint": self.endpoint, "access_key": self.key, "sas_key": self.token}
        return {f"azure_storage_{name}": value for name, value in options.items() if value}


def account_of(path: str) -> Account:
    """Find the account of a path that starts with `container` or `container@account`, with or without a domain."""
    container, _, host = path.partition("/")[0].partition("@")
    name, _, domain = host.partition(".")
    settings = _settings()
    if name and settings.get("AccountName", name) != name:  # they are another account's
        settings = {}
    name = name or settings.get("AccountName", "")
    if not name or "." in container:
        raise InputError(
            f"abfs://{path} does not name a container and an account. Write abfs://CONTAINER@ACCOUNT/PATH, or set "
            "AZURE_STORAGE_ACCOUNT_NAME."
        )
    usual = f"https://{name}.blob.{settings.get('EndpointSuffix', _PUBLIC_CLOUD)}"
    if domain not in _PUBLIC_DOMAINS and settings.keys().isdisjoint(["BlobEndpoint", "EndpointSuffix"]):
        # A URL may come from a table's log, and must not choose where credentials are sent.
        raise InputError(f"abfs://{path} is not in Azure's public cloud. Set AZURE_STORAGE_ENDPOINT to its address.")
    endpoint = settings.get("BlobEndpoint", usual)
    if not endpoint.startswith(("https://", "http://")):
        raise InputError("Azure's endpoint must start with https:// or http://. Check AZURE_STORAGE_ENDPOINT.")
    if "SharedAccessSignature" in settings and "AccountKey" not in settings:
        return Account(name, endpoint, token="?" + settings["SharedAccessSignature"].lstrip("?"))
    if not _BASE64.fullmatch(settings.get("AccountKey", "")):  # Azure's client would end the process
        raise InputError("Azure's account key is not base64. Check that AZURE_STORAGE_ACCOUNT_KEY holds all of it.")
    return Account(name, endpoint, key=settings.get("AccountKey"))


def secrets() -> list[str]:
    """Return the key and the token that the environment holds."""
    settings = _settings()
    return [settings[field].lstrip("?") for field in ("AccountKey", "SharedAccessSignature") if field in settings]


def _settings() -> dict[str, str]:
    """Return the fields of the connection string, or else those that other variables give."""
    connection = os.environ.get("AZURE_STORAGE_CONNECTION_STRING")
    if connection:
        pairs = (field.strip().partition("=") for field in connection.split(";"))
        return {name: value for name, _, value in pairs if value}
    settings: dict[str, str] = {}
    for field, variables in _VARIABLES.items():
        for variable in variables:
            if os.environ.get(variable):
                settings.setdefault(field, os.environ[variable].strip())
    return settings
