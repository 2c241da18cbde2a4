"""Where a run happens."""

from dataclasses import dataclass
from typing import Any

from daskeval.options.declare import Spec, option


@dataclass(frozen=True, kw_only=True)
class RunSpec(Spec):
    workers: int | None = option("Local cores to use. Default: all that the memory allows.", "N", kind=int, minimum=1)
    scheduler: str | None = option("Run on the Dask cluster at this address.", "ADDRESS")
    scheduler_file: str | None = option("Run on the Dask cluster that this file describes.", "FILE", is_path=True)
    tls_ca_file: str | None = option("The authority that signed a TLS cluster's certificates.", "FILE", is_path=True)
    tls_cert: str | None = option("This client's certificate, for a TLS cluster.", "FILE", is_path=True)
    tls_key: str | None = option("The key of --tls-cert, if it is in a file of its own.", "FILE", is_path=True)
    wait: float = option(
        "Give up after this long with no scheduler or no worker.", "SECONDS", default=120.0, kind=float, minimum=0
    )
    temp_dir: str | None = option("Where a local run spills what does not fit in memory.", "DIR", is_path=True)
    client: Any = option("A dask.distributed client to run on. It is left open.", kind=object, on_command_line=False)
    cluster: Any = option(
        "A cluster to start for the run: class, workers, options.", kind=object, on_command_line=False
    )
    progress: bool = option("Report progress on stderr.", kind=bool, on_command_line=False)
