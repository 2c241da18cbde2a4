"""Finds the cluster that a spec names, and connects to it."""

import json
import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Security
from distributed.comm.addressing import get_address_host_port, parse_address

from daskeval.errors import InputError, RunError
from daskeval.execution.monitor import LEAST_PATIENCE_SECONDS
from daskeval.options.running import RunSpec

_CLOSING_SECONDS = 2
_ATTEMPT_SECONDS = 5  # on the address in a scheduler file, before the file is read again
_REREAD_SECONDS = 0.1
_MOST_PORT = 65_535


def callers_client(client: Any) -> Client:
    """Check a client that the caller made."""
    if not isinstance(client, Client):
        raise InputError(f"client takes a dask.distributed.Client, not {type(client).__name__}.")
    if client.asynchronous:
        raise InputError("client is asynchronous. Give one made with asynchronous=False.")
    if client.status != "running":
        raise RunError(f"The client is {client.status}. Give one that is connected to a scheduler.")
    return client


@contextmanager
def own_client(spec: RunSpec, cluster: Any = None) -> Iterator[Client]:
    """Connect to the cluster that was started for this run, or else to the scheduler that the spec names."""
    if cluster is not None:
        client = _connect(cluster, spec.wait)
    elif spec.scheduler_file is not None:
        client = _connect_by_file(spec, spec.scheduler_file)
    else:
        client = _connect_by_address(spec, str(spec.scheduler), spec.wait)
    try:
        yield client
    finally:
        with suppress(OSError):  # the scheduler is silent
            client.close(timeout=_CLOSING_SECONDS)


def _connect_by_file(spec: RunSpec, file: str) -> Client:
    """Read the file again and again, as a dead scheduler's may get replaced. Dask would wait for it for ever."""
    deadline = time.monotonic() + spec.wait
    while True:
        try:
            return _connect_by_address(spec, _address_in(file), min(deadline - time.monotonic(), _ATTEMPT_SECONDS))
        except RunError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_REREAD_SECONDS)


def _address_in(file: str) -> str:
    try:
        return str(json.loads(Path(file).expanduser().read_bytes())["address"])
    except OSError as error:
        raise RunError(
            f"Cannot read the scheduler file {file}: {error.strerror}. Start the scheduler, or raise --wait."
        ) from error
    except (ValueError, KeyError, TypeError) as error:  # or it is still being written
        raise RunError(
            f"{file} holds no address. Give the file that `dask scheduler --scheduler-file` writes."
        ) from error


def _connect_by_address(spec: RunSpec, address: str, seconds: float) -> Client:
    security = _security(spec)
    if "://" not in address:
        address = f"{'tls' if security.require_encryption else 'tcp'}://{address}"
    protocol = _protocol_of(address)
    if security.require_encryption and protocol not in ("tls", "wss"):
        raise InputError(f"TLS is asked for, but {address} is not encrypted. Give the scheduler's tls:// address.")
    if protocol == "tls" and security.get_connection_args("client")["ssl_context"] is None:
        raise InputError(f"{address} needs --tls-ca-file and --tls-cert.")
    return _connect(address, seconds, security=security)


def _protocol_of(address: str) -> str:
    with suppress(ValueError, NotImplementedError):
        protocol, _ = parse_address(address)
        host, port = get_address_host_port(address)
        if host and 0 < port <= _MOST_PORT:
            return protocol
    raise InputError(f"{address!r} is not a scheduler's address. One looks like tcp://HOST:8786.")


def _security(spec: RunSpec) -> Security:
    """Take the TLS settings from the options, and the rest from Dask's configuration."""
    files = {"tls_ca_file": spec.tls_ca_file, "tls_client_cert": spec.tls_cert, "tls_client_key": spec.tls_key}
    given = {name: os.path.expanduser(file) for name, file in files.items() if file is not None}
    for file in given.values():
        if not os.path.isfile(file):
            raise InputError(f"There is no file {file!r}. Check --tls-ca-file, --tls-cert and --tls-key.")
    security = Security(require_encryption=True, **given) if given else Security()
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise InputError(
            f"The TLS files cannot be used: {error}. Give PEM files, and the certificate's key with --tls-key."
        ) from error
    return security


def _connect(target: Any, seconds: float, **options: Any) -> Client:
    address = getattr(target, "scheduler_address", target)
    try:
        return Client(target, timeout=max(seconds, LEAST_PATIENCE_SECONDS), set_as_default=False, **options)
    except (OSError, ImportError) as error:
        cause = error.__cause__ or error
        if isinstance(cause, ssl.SSLError):
            raise RunError(
                f"TLS with the scheduler at {address} failed: {cause.reason}. "
                "Its certificate and --tls-cert must both come from the authority in --tls-ca-file."
            ) from error
        if isinstance(error, ImportError):
            raise RunError(f"The scheduler at {address} refused this client: {error}") from error
        raise RunError(
            f"No scheduler answered at {address}. Check the address, its protocol (tcp or tls) and that the "
            "scheduler is running, or raise --wait."
        ) from error
