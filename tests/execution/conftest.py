import pytest

from tests.execution.servers import Servers


@pytest.fixture(scope="package")
def shared_servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("cluster")) as servers:
        yield servers


@pytest.fixture
def servers(shared_servers):
    """A scheduler with two single-threaded workers. Those that an earlier test killed are replaced."""
    return shared_servers.staff(2)
