import shutil

import pytest

from tests.support.warehouses import mariadb_program, running_mariadb, running_s3


@pytest.fixture(scope="session")
def mariadb():
    if not mariadb_program():
        pytest.skip("MariaDB's server is not installed")
    with running_mariadb() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def s3():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with running_s3() as url_of:
            yield url_of


@pytest.fixture(scope="session")
def spark():
    """The engine starts its own local session, on loopback. This stops it."""
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, which is not installed")
    yield
    from pyspark.sql import SparkSession

    if session := SparkSession.getActiveSession():
        session.stop()


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "mysql"])
def warehouse(request, tmp_path):
    """The URL of an empty database of each kind."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    if request.param == "mysql":
        return request.getfixturevalue("mariadb")()
    return f"{request.param}:///{tmp_path}/warehouse.{request.param}"
