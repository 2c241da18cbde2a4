"""One pyarrow filesystem per process and bucket.

Credentials come from each process's own environment. They are never sent to another process.
"""

import os
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

from daskeval.storage.azure import Account, account_of
from daskeval.storage.locations import split
from daskeval.storage.retries import retrying

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem


def filesystem(location: str) -> tuple["FileSystem", str]:
    """Return the filesystem that holds a location, and the path within it."""
    from pyarrow import fs  # which is slow to load, and not needed to read files on a disk

    store, path = split(location)
    if store == "local":
        return fs.LocalFileSystem(), path
    if store == "gcs":
        return _gcs(_setting("STORAGE_EMULATOR_HOST")), path
    bucket, slash, key = path.partition("/")
    if store == "azure":
        container = bucket.partition("@")[0]
        return retrying(lambda: _azure(account_of(path)), location), container + slash + key
    endpoint = _setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    region = _setting("AWS_REGION", "AWS_DEFAULT_REGION")
    return retrying(lambda: _s3(bucket, endpoint, region), location), path


def _setting(*names: str) -> str | None:
    """Return the first of these environment variables that is set."""
    return next((os.environ[name] for name in names if os.environ.get(name)), None)


def _endpoint(url: str, default_scheme: str) -> dict[str, str]:
    scheme, _, host = url.rpartition("://")
    return {"scheme": scheme or default_scheme, "endpoint_override": host.rstrip("/")}


@cache
def _s3(bucket: str, endpoint: str | None, region: str | None) -> "FileSystem":
    from pyarrow import fs

    if region is None:
        region = "us-east-1" if endpoint else fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(
        region=region,
        # The defaults, of a second or three, are too short for a busy cluster.
        connect_timeout=10,
        request_timeout=30,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=3),
        **(_endpoint(endpoint, "https") if endpoint else {}),
    )


@cache
def _gcs(emulator: str | None) -> "FileSystem":
    from pyarrow import fs

    return fs.GcsFileSystem(
        retry_time_limit=timedelta(seconds=15),  # the default is a quarter of an hour
        anonymous=emulator is not None,
        **(_endpoint(emulator, "http") if emulator else {}),
    )


@cache
def _azure(account: Account) -> "FileSystem":
    from pyarrow import fs

    return fs.AzureFileSystem(**account.arrow_options())
