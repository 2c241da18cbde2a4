"""Checks that a cluster has the client's software and can see its files."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from uuid import uuid4

from distributed import Client, Worker
from distributed.versions import get_package_info

from daskeval.errors import DaskevalError, RunError
from daskeval.record import Record
from daskeval.version import __version__


class Requirements(Record):
    """The versions that a run needs on its workers, and the locations that they must see."""

    versions: tuple[tuple[str, str | None], ...]
    locations: tuple[str, ...]
    run: str  # so that a worker remembers a passed check for this run only

    @classmethod
    def of(cls, locations: Sequence[str], packages: Sequence[str]) -> "Requirements":
        return cls(tuple(_versions_here(packages).items()), tuple(locations), uuid4().hex)

    @property
    def packages(self) -> list[str]:
        return [name for name, _ in self.versions if name != "python"]

    async def check_scheduler(self, client: Client) -> None:
        reply = await client.scheduler.versions(packages=["daskeval"])
        self._compare(f"The scheduler at {client.scheduler.address}", reply["packages"], only=("python", "daskeval"))

    async def check_workers(self, client: Client, addresses: Collection[str]) -> None:
        """Check workers. Versions come first, through Dask's own call, because a worker may lack daskeval."""
        message = {"op": "versions", "packages": self.packages}
        replies = await client.scheduler.broadcast(msg=message, workers=list(addresses), on_error="ignore")
        for address, reply in replies.items():
            self._compare(f"Worker {address}", reply["packages"])
        outcomes = await client.run(_check_off_the_loop, self, workers=list(replies), on_error="return")
        for outcome in outcomes.values():
            if isinstance(outcome, DaskevalError):  # any other error is a worker that has just left
                raise outcome

    @lru_cache(maxsize=64)  # noqa: B019
    def check_here(self, address: str) -> None:
        """Check the worker that runs this."""
        self._compare(f"Worker {address}", _versions_here(self.packages))
        for location in self.locations:
            _check_visible(address, location)

    def _compare(self, who: str, found: Mapping[str, str | None], only: Collection[str] = ()) -> None:
        for name, wanted in self.versions:
            if only and name not in only:
                continue
            version = found.get(name)
            if _release(name, version) != _release(name, wanted):
                has = f"{name} {_release(name, version)}" if version else f"no {name}"
                raise RunError(
                    f"{who} has {has}, and this client has {name} {_release(name, wanted)}. "
                    "Install the same version on the scheduler and every worker, and restart them."
                )


def _versions_here(packages: Sequence[str]) -> dict[str, str | None]:
    # The code that is loaded counts: a worker may have been running since before an upgrade.
    return get_package_info(packages) | {"daskeval": __version__}


def _release(name: str, version: str | None) -> str | None:
    """Return the part of a version that must agree."""
    return ".".join(version.split(".")[:2]) if name == "python" and version else version


async def _check_off_the_loop(requirements: Requirements, dask_worker: Worker) -> None:
    await asyncio.to_thread(requirements.check_here, dask_worker.address)


def _check_visible(address: str, location: str) -> None:
    from pyarrow.fs import FileType

    from daskeval import storage

    remedy = (
        "Workers use their own credentials and endpoint settings."
        if storage.is_remote(location)
        else "Workers read the files themselves: mount them at the same path on each, or use object storage. "
        "To bypass an active Dask client, give --workers."
    )
    try:
        filesystem, path = storage.filesystem(location)
        found = storage.retrying(lambda: filesystem.get_file_info(path), location).type != FileType.NotFound
    except FileNotFoundError:
        found = False
    except DaskevalError as error:
        raise RunError(f"Worker {address} cannot reach the input. {error} {remedy}") from error
    if not found:
        raise RunError(f"Worker {address} cannot see {storage.redacted(location)}. {remedy}")
