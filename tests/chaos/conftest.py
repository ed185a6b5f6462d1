import pytest

from benchmarks.chaos.processes import Supervisor
from benchmarks.chaos.stores import Server


@pytest.fixture
def supervisor():
    supervisor = Supervisor()
    yield supervisor
    supervisor.close()


@pytest.fixture
def server(supervisor, tmp_path):
    """A Redis of the test's own, which it may break."""
    return Server(supervisor, tmp_path)
