"""What can be checked of the compose file without a Docker engine."""

import pytest
import yaml
from distributed.cli import dask_scheduler, dask_worker

from tests.execution.servers import ROOT

SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def test_ports_are_published_on_loopback_only():
    assert {port.split(":")[0] for service in SERVICES.values() for port in service.get("ports", [])} == {"127.0.0.1"}


@pytest.mark.parametrize(("service", "program"), [("scheduler", dask_scheduler), ("worker", dask_worker)])
def test_dask_accepts_the_commands_and_no_dashboard_listens_everywhere(service, program):
    options = program.main.make_context(service, SERVICES[service]["command"][2:]).params
    assert options["dashboard_address"].split(":")[0] in ("scheduler", "127.0.0.1")
