"""Installing outside the checkout: with the lowest dependencies allowed, with the newest, and with the image's."""

import os
import re
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.servers import free_port

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PYTHON = (ROOT / ".python-version").read_text().strip()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LOWEST = {
    need.name: min(Version(rule.version) for rule in need.specifier)
    for need in map(Requirement, PROJECT["dependencies"])
}

AIRFLOWS_PINS = """
    alembic==1.18.5 apprise==1.11.0 babel==2.18.0 fastapi==0.136.3 filelock==3.29.4 jinja2==3.1.6 markupsafe==3.0.3
    msgspec==0.21.1 numpy==2.5.0 pandas==2.3.3 pyarrow==24.0.0 pydantic==2.13.4 python-multipart==0.0.32 pyyaml==6.0.3
    requests==2.34.2 rich==13.9.4 scipy==1.18.0 sqlalchemy==2.0.51 starlette==1.3.1 typer==0.25.1 urllib3==2.7.0
    uvicorn==0.49.0 cryptography==46.0.5
"""
"""From the constraints-3.14.txt of Airflow's main branch on 2026-07-07, the week of 3.3.0.

FastAPI's is the last version that 3.3.0 allows, and cryptography's is from 2026-03-19.
The file does not name our other libraries.
"""

IN_SOMEONES_AIRFLOW = """
import pathlib, sys, httpx
from psi_airflow.local.airflow import LocalAirflow

here = pathlib.Path.cwd()
settings = {"PSI_MONITORS": f"{here}/.psi/demo/monitors", "PSI_DATABASE_URL": f"sqlite:///{here}/.psi/demo/psi.db"}
airflow = LocalAirflow(here / "airflow", here / "dags", int(sys.argv[1]), settings)
airflow.prepare()
airflow.command("dags", "test", "psi_demo_payments", "--conf", '{"notify": "no"}')
with airflow.running(["api-server"]), httpx.Client(base_url=airflow.url, trust_env=False, timeout=60) as client:
    token = client.post("/auth/token", json={"username": "admin", "password": airflow.password}).json()["access_token"]
    client.headers["Authorization"] = f"Bearer {token}"
    print(client.get("/psi/monitors/demo_payments").raise_for_status().text)
"""

OPEN_EACH_DRIVER = """
import pathlib, sys, zoneinfo
from psi_core.secrets import Secrets
from psi_core.sources.sql.database import Database

for url in sys.argv[1:]:
    engine = Database(url, pathlib.Path(), Secrets(), zoneinfo.ZoneInfo("UTC"))._engine
    print(engine.dialect.loaded_dbapi.Error.__module__.partition(".")[0].lstrip("_"))
"""
URLS = {
    "postgresql://ann@127.0.0.1/risk": "psycopg",
    "mysql://ann@127.0.0.1/risk": "pymysql",
    "duckdb:///risk.duckdb": "duckdb",
    "clickhouse://ann@127.0.0.1:8123/risk": "clickhouse_connect",
    "trino://ann@127.0.0.1/lake/risk": "trino",
    "hive://ann@127.0.0.1/risk": "pyhive",
    "databricks://token:secret@127.0.0.1?http_path=/sql&catalog=lake&schema=risk": "databricks",
    "snowflake://ann:secret@account/bank/risk": "snowflake",
    "bigquery://bank/risk?user_supplied_client=true": "google",  # Or it would look for Google's credentials.
    "oracle+oracledb://ann@127.0.0.1/?service_name=risk": "oracledb",
    "mssql+pymssql://ann@127.0.0.1/risk": "pymssql",
}
"""Each kind that docs/sources.md names, and its driver's package. No connection is opened."""

ON_THE_LOWEST = [
    *("tests/columns", "tests/engine", "tests/config", "tests/quality", "tests/stats/test_cases.py"),
    *("tests/stats/test_effects.py", "tests/store/test_store.py", "tests/store/test_upgrade.py"),
    *("tests/sources/test_contract.py", "tests/sources/test_hard_files.py", "tests/sources/test_saved_files.py"),
    *("tests/reports/test_workbook.py", "tests/cli/test_commands.py", "tests/notify/test_channels.py"),
    *("tests/web/test_pages.py", "tests/service", "tests/wording", "tests/pipeline/test_calendars.py"),
    "tests/airflow/test_scheduler.py",
]
"""Every library is used by some of these."""


def run_in(folder, *command):
    unwanted = ("PYTHONPATH", "PSI_HOME", "PYTHONDONTWRITEBYTECODE")  # Or each process would compile Airflow anew.
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-4000:]
    return done.stdout


def install(folder, *arguments):
    """Makes an environment in `folder`, and gives its Python."""
    python = folder / "env/bin/python"
    run_in(folder, UV, "venv", "--no-python-downloads", "--python", sys.executable, "env")
    run_in(folder, UV, "pip", "install", "--python", python, *arguments)
    # Unlike pip, uv installs a library that says it is not for so new a Python. This finds it.
    run_in(folder, UV, "pip", "check", "--python", python)
    return python


def check_the_demo_a_dag_and_the_dashboard(folder):
    run = partial(run_in, folder)
    assert run("env/bin/psi", "demo").count("Message sent") == 2
    manual = (ROOT / "docs/production.md").read_text()
    (folder / "dags").mkdir()
    (folder / "dags/psi_monitors.py").write_text(re.search(r'title="dags/psi_monitors.py"\n(.*?)```', manual, re.S)[1])
    assert "risk_score" in run(folder / "env/bin/python", "-c", IN_SOMEONES_AIRFLOW, str(free_port()))


def test_the_lowest_versions_fit_the_constraints_of_the_oldest_airflow():
    assert (PYTHON, LOWEST["apache-airflow"]) == ("3.14", Version("3.3")), "renew AIRFLOWS_PINS"
    pins = dict(pin.split("==") for pin in AIRFLOWS_PINS.split())
    assert [name for name, version in pins.items() if LOWEST[name] > Version(version)] == []


def test_one_python_is_named_everywhere():
    assert PROJECT["requires-python"] == f">={PYTHON}"
    assert (ROOT / "Dockerfile").read_text().startswith(f"FROM python:{PYTHON}-")
    assert f"PYTHON={PYTHON}\n" in (ROOT / "docs/production.md").read_text()


@pytest.mark.install
def test_it_works_from_git_with_the_lowest_versions(tmp_path):
    lowest = [f"{name}=={version}" for name, version in LOWEST.items()]
    from_wheels = [f"--only-binary={name}" for name in LOWEST]
    tools = ["pytest", "pytest-xdist", "hypothesis", "aiosmtpd", "httpx", "playwright", "openpyxl"]
    tools += ["moto[server]>=5", "schemathesis", "scikit-learn", "pymysql", "duckdb-engine"]
    python = install(tmp_path, f"psi-monitor @ git+{ROOT.as_uri()}", *lowest, *from_wheels, *tools)
    check_the_demo_a_dag_and_the_dashboard(tmp_path)
    run_in(ROOT, python, "-m", "pytest", "-q", "-n2", "--dist=loadfile", "-k", "not spark", *ON_THE_LOWEST)


@pytest.mark.install
def test_it_works_from_a_wheel_with_the_newest_versions(tmp_path):
    run_in(tmp_path, UV, "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", ROOT)
    install(tmp_path, *tmp_path.glob("dist/*.whl"))
    check_the_demo_a_dag_and_the_dashboard(tmp_path)


@pytest.mark.install
def test_the_images_libraries_hold_every_driver(tmp_path):
    python = install(tmp_path, "--no-deps", "--requirement", ROOT / "requirements/production.txt", ROOT)
    assert run_in(tmp_path, python, "-c", OPEN_EACH_DRIVER, *URLS).split() == list(URLS.values())


@pytest.mark.install
def test_connections_work_with_the_warehouses_own_providers(tmp_path):
    providers = [f"apache-airflow-providers-{name}" for name in ("snowflake", "google", "apache-hive", "postgres")]
    tools = ["pytest", "hypothesis", "aiosmtpd", "httpx"]
    python = install(tmp_path, ROOT, *providers, "sqlalchemy-bigquery", *tools)
    assert "skipped" not in run_in(ROOT, python, "-m", "pytest", "-q", "tests/airflow/test_connections.py")
