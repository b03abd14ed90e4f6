"""docker-compose.yml: that it is valid and safe, and that its commands and settings work as plain processes."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa
import yaml

from psi_core.store.database import Store
from tests.support.airflow_api import AirflowApi
from tests.support.inboxes import mail_server
from tests.support.monitors import FIRST_MONDAY, Bench, query, week
from tests.support.servers import free_port, is_listening, wait_until

ROOT = Path(__file__).parents[1]


@pytest.fixture
def compose(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    for name in ("docker-compose.yml", "Dockerfile"):
        shutil.copy(ROOT / name, tmp_path)
    return lambda: subprocess.run(["docker-compose", "config"], cwd=tmp_path, capture_output=True, text=True)


@pytest.fixture
def services(compose, tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write_env.py"], cwd=tmp_path, check=True)
    done = compose()
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def test_there_are_no_built_in_passwords(compose, tmp_path):
    (tmp_path / "monitors.env").touch()
    done = compose()
    assert done.returncode
    assert "run make env" in done.stderr


def test_the_file_is_valid_and_publishes_only_on_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert len(ports) == 4
    assert all("127.0.0.1" in str(port) for port in ports)


@contextmanager
def process(command, environment, folder):
    with (folder / "processes.log").open("a") as log:
        started = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
    try:
        yield started
    finally:
        started.terminate()
        started.wait(90)


@pytest.mark.production
def test_the_services_work_as_plain_processes(services, postgres, tmp_path):
    """Only hosts, ports and paths are replaced. PostgreSQL here trusts its clients, so its passwords go unchecked."""
    latest = (date.today() - FIRST_MONDAY).days // 7 - 1
    bench = Bench(tmp_path / "config" / "monitors")
    bench.write(*range(latest - 3, latest))
    bench.write(latest, shift=1)
    bench.configure(
        baseline={"start": week(latest - 3).start, "end": week(latest).start}, notify=[{"url": "${PSI_TEST_MAIL_URL}"}]
    )
    shutil.copytree(ROOT / "dags", tmp_path / "dags")
    with sa.create_engine(postgres.new_database(), isolation_level="AUTOCOMMIT").connect() as connection:
        for statement in ("CREATE ROLE airflow LOGIN", "CREATE DATABASE airflow OWNER airflow", "CREATE DATABASE psi"):
            connection.exec_driver_sql(statement)

    with ExitStack() as stack:
        mail, redis, ui, service = stack.enter_context(mail_server()), free_port(), free_port(), free_port()
        places = {
            "airflow-db:5432": postgres.port,
            "psi-db:5432": postgres.port,
            "redis:6379": redis,
            "mail:1025": mail.port,
        }
        places |= {"api-server:8080": ui, "127.0.0.1:8080": ui}
        here = {name: f"127.0.0.1:{port}" for name, port in places.items()} | {"/opt/psi": str(tmp_path), "$$": "$"}

        def local(text):
            for old, new in here.items():
                text = text.replace(old, new)
            return {"0.0.0.0": "127.0.0.1", "8080": str(ui), "8000": str(service)}.get(text, text)

        def settings(name):
            outside = {
                "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
                "AIRFLOW_HOME": str(tmp_path / "airflow"),
            }
            return os.environ | outside | {key: local(value) for key, value in services[name]["environment"].items()}

        def start(name, *more):
            return stack.enter_context(
                process([*map(local, services[name]["command"]), *more], settings(name), tmp_path)
            )

        start("redis", "--bind", "127.0.0.1", "--port", str(redis))
        for _ in range(2):  # It runs at every `up`.
            assert start("airflow-init").wait(300) == 0
        for name in ("api-server", "scheduler", "dag-processor", "worker", "psi-api"):
            start(name)
        wait_until(lambda: is_listening(ui) and is_listening(service), "the servers", 180)
        api = AirflowApi(f"http://127.0.0.1:{ui}", settings("airflow-init")["ADMIN_PASSWORD"])
        api.unpause("psi_loans")
        assert api.finished("psi_loans", "scheduled", 1)[0]["state"] == "success"

        store = Store(settings("worker")["PSI_DATABASE_URL"])
        assert query(store, "SELECT column_name, kind FROM psi_alerts") == [("score", "drift")]
        assert len(mail.messages) == 1
        assert "loans" in api.client.get(f"http://127.0.0.1:{ui}/psi/").text
        token = {"Authorization": f"Bearer {settings('psi-api')['PSI_API_TOKEN']}"}
        assert "loans" in httpx.get(f"http://127.0.0.1:{service}/v1/monitors", headers=token, trust_env=False).text
