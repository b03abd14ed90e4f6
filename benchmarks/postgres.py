"""A period of 1M rows and 50 columns in PostgreSQL, counted on a stored baseline's bins, against pandas.read_sql.

Run as `python -m benchmarks.postgres [ROWS]`. It starts its own server, with PostgreSQL's default settings.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa

from psi_core.engine.counting import count
from psi_core.engine.fit import fit_development
from psi_core.stats.settings import Method
from tests.support.servers import running_postgres
from tests.support.sources import NEXT_WEEK, WEEK, source_at
from tests.support.warehouses import connected, execute

NUMBERS = [f"number_{at}" for at in range(40)]
TEXTS = [f"text_{at}" for at in range(10)]
BASELINE_ROWS = 50_000
GOAL = 5


def fill(url, rows):
    values = [f"-ln(1 - random()) * {at + 1} AS {name}" for at, name in enumerate(NUMBERS)]
    values += [f"'value ' || floor(random() * random() * 12) AS {name}" for name in TEXTS]
    start = f"CASE WHEN n <= {BASELINE_ROWS} THEN timestamp '{WEEK.start}' ELSE timestamp '{NEXT_WEEK.start}' END"
    execute(
        url,
        "SELECT setseed(0.5)",
        f"CREATE UNLOGGED TABLE scored AS SELECT {start} + random() * interval '6 days' AS scored_at, "
        f"{', '.join(values)} FROM generate_series(1, {BASELINE_ROWS + rows}) AS n",
        "CREATE INDEX ON scored (scored_at)",
    )
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql("VACUUM ANALYZE scored")


def with_pandas(url, binning):
    with connected(url) as connection:
        query = sa.text("SELECT * FROM scored WHERE scored_at >= :start AND scored_at < :end")
        frame = pd.read_sql(query, connection, params=vars(NEXT_WEEK))
    edges = {name: [-np.inf, *binning.columns[name].cuts, np.inf] for name in NUMBERS}
    counts = {name: np.histogram(frame[name], edges[name])[0].tolist() for name in NUMBERS}
    for name in TEXTS:
        found = frame[name].value_counts()
        counts[name] = [int(found[value]) for (value,) in binning.columns[name].groups] + [0]
    return counts


def with_engine(url, binning, engine):
    source = source_at(Path(), url=url, table="scored", time_column="scored_at", engine=engine)
    [profile] = count(source.snapshot([NEXT_WEEK]), [binning])
    return {name: list(profile.column(name).bins) for name in binning.columns}


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def main(rows=1_000_000):
    with running_postgres() as server:
        fill(url := server.new_database(), rows)
        source = source_at(Path(), url=url, table="scored", time_column="scored_at")
        binning = fit_development(source.snapshot([WEEK]), Method(), ["scored_at"]).binning
        expected, usual = timed(with_pandas, url, binning)
        print(f"{rows:,} rows, {len(binning.columns)} columns\n{'pandas.read_sql and histograms':32}{usual:6.1f} s")
        for engine, title in ("local", "streamed (engine: local)"), ("auto", "in the database (default)"):
            counts, seconds = timed(with_engine, url, binning, engine)
            assert counts == expected, f"{title}: the counts differ from pandas'"
            print(f"{title:32}{seconds:6.1f} s  {usual / seconds:4.1f} times as fast")
    return 0 if usual / seconds >= GOAL else f"short of the goal of {GOAL} times"


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
