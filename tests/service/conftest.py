import pytest

from tests.support.monitors import Bench
from tests.support.service import client_of


@pytest.fixture
def client(bench):
    with client_of(bench.runtime, bench.folder) as client:
        yield client


@pytest.fixture
def each_store(tmp_path, database_url):
    """The monitor and a client, once for each kind of store."""
    bench = Bench(tmp_path / "bench", database_url)
    bench.write(0, 1, 2, 3)
    with client_of(bench.runtime, bench.folder) as client:
        yield bench, client
