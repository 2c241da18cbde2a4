"""Finds the cluster that a spec names, and connects to it."""

import json
import os
import ssl
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Security
from distributed.comm.addressing import get_address_host_port, parse_address
from distributed.versions import VersionMismatchWarning

from daskeval.errors import InputError, RunError
from daskeval.execution.progress import silenced
from daskeval.execution.watch import LEAST_PATIENCE_SECONDS
from daskeval.options.running import RunSpec

_CLOSING_SECONDS = 2


def callers_client(client: Any) -> Client:
    if not isinstance(client, Client):
        raise InputError(f"client takes a dask.distributed.Client, not {type(client).__name__}.")
    if client.asynchronous:
        raise InputError("client is asynchronous. Give one made with asynchronous=False.")
    if client.status != "running":
        raise RunError(f"The client is {client.status}. Give one that is connected to a scheduler.")
    return client


@contextmanager
def own_client(spec: RunSpec, cluster: Any = None) -> Iterator[Client]:
    """A client of the cluster that was started for this run, or else of the scheduler that the spec names."""
    with silenced("distributed.client", "distributed.batched"):
        client = _connect(cluster, spec.wait) if cluster is not None else _connect_by_name(spec)
        try:
            yield client
        finally:
            with suppress(OSError):  # the scheduler is silent
                client.close(timeout=_CLOSING_SECONDS)


def _connect_by_name(spec: RunSpec) -> Client:
    deadline = time.monotonic() + spec.wait
    if spec.scheduler_file is None:
        return _connect_by_address(spec, str(spec.scheduler), spec.wait)
    # Dask would wait for the file for ever. It is read again and again, as a dead scheduler's file may get replaced.
    while True:
        try:
            return _connect_by_address(spec, _address_in(spec.scheduler_file), min(deadline - time.monotonic(), 5))
        except RunError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.1)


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
    try:
        protocol, _ = parse_address(address)
        host, port = get_address_host_port(address)
    except (ValueError, NotImplementedError):
        host, port = "", 0
    if not host or not 0 < port < 1 << 16:
        raise InputError(f"{address!r} is not a scheduler's address. One looks like tcp://HOST:8786.")
    if security.require_encryption and protocol not in ("tls", "wss"):
        raise InputError(f"TLS is asked for, but {address} is not encrypted. Give the scheduler's tls:// address.")
    if protocol == "tls" and security.get_connection_args("client")["ssl_context"] is None:
        raise InputError(f"{address} needs --tls-ca-file and --tls-cert.")
    return _connect(address, seconds, security=security)


def _security(spec: RunSpec) -> Security:
    """From the options, and for the rest from Dask's configuration."""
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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", VersionMismatchWarning)  # the versions that matter are checked next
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
