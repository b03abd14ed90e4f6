"""The monitors and rows behind the stores in tests/store/released, and ways to save and restore those stores.

It imports nothing of the product, so that it runs beside any release.
"""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random
from statistics import NormalDist

import pandas as pd
import sqlalchemy as sa

FOLDER = Path(__file__).parents[1] / "store" / "released"
VIEWS = ("psi_results", "psi_bins", "psi_alerts", "psi_history", "psi_measures", "psi_cutoffs", "psi_outcomes")
MONITORS = {
    "loans": """\
name: loans
schedule: weekly
source: {path: "data/*.parquet", time_column: at}
baseline: {start: 2025-01-06, end: 2025-02-03, refresh: {window: 4}}
scores: [score]
segments: [channel]
notify: [{url: "${TEAM_HOOK}"}]
""",
    "cards": """\
name: cards
schedule: weekly
source: {path: "data/*.parquet", time_column: at}
baseline: {source: {url: "sqlite:///training.db", table: train}, refresh: false}
scores: [score]
features: [age]
notify: [{url: "${TEAM_HOOK}"}]
""",
}
TROUBLE = {"gaps": 0.3, "score": 1.0, "age": 0.41}
"""How the last stored week differs from the baseline."""


def monday(week):
    return date(2025, 1, 6) + timedelta(weeks=week)


def morning_after(week):
    return datetime.combine(monday(week + 1), time(6), UTC)


def rows_of(week, rows=3000, gaps=0.02, score=0.0, age=0.0):
    """Python's `random` gives the same numbers in every version, which NumPy does not promise."""
    draw = Random(week * 10_000 + rows).random

    def normal(shift):
        return [min(max(NormalDist(shift).inv_cdf(draw()), -2), 2) for _ in range(rows)]

    return pd.DataFrame(
        {
            "at": [datetime.combine(monday(week), time()) + timedelta(7 * at / rows) for at in range(rows)],
            "score": normal(score),
            "age": [round(45 + 10 * value) for value in normal(age)],
            "income": [None if draw() < gaps else round(50_000 + 9_000 * value, 2) for value in normal(0)],
            "channel": ["app" if draw() < 0.6 else "branch" for _ in range(rows)],
        }
    )


def write_monitors(folder):
    (folder / "data").mkdir(parents=True)
    for name, text in MONITORS.items():
        (folder / f"{name}.yaml").write_text(text)


def write_week(folder, week, name="", **shape):
    rows_of(week, **shape).to_parquet(folder / "data" / f"{week}{name}.parquet")


def read_views(url, views=VIEWS):
    """Each view's rows, as JSON gives them back."""
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("SET TimeZone = 'UTC'")
        found = {view: connection.exec_driver_sql(f"SELECT * FROM {view}").mappings().all() for view in views}
    return json.loads(json.dumps({view: list(map(dict, rows)) for view, rows in found.items()}, default=str))


def save(url, release):
    address = sa.make_url(url)
    if address.get_backend_name() == "sqlite":
        with closing(sqlite3.connect(address.database)) as connection:
            dump = connection.serialize().hex()  # As SQL text, its floats would lose their last digit.
    else:
        command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url.replace("+psycopg", "")]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
        dump = "\n".join(line for line in lines if not line.startswith("\\"))  # Those are commands for psql.
    _path(url, release).write_bytes(gzip.compress(json.dumps([dump, read_views(url)]).encode(), mtime=0))


def restore(url, release):
    """Fills an empty database, and gives the views as the release showed them."""
    dump, views = json.loads(gzip.decompress(_path(url, release).read_bytes()))
    if url.startswith("sqlite"):
        Path(sa.make_url(url).database).write_bytes(bytes.fromhex(dump))
    else:
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            connection.connection.driver_connection.execute(dump)
    return views


def _path(url, release):
    return FOLDER / f"{release}-{sa.make_url(url).get_backend_name()}.json.gz"
