"""A baseline that has too many rows to hold in memory."""

import errno
import tempfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import sqlalchemy as sa

from psi_core import InputError, PsiError, compare
from psi_core.engine import fit
from psi_core.engine.counting import count
from psi_core.sources.sql import read
from psi_core.stats.settings import Method
from tests.engine.test_weights import OPTIONS, population, sample
from tests.support.sources import WEEK, source_at

METHOD = Method(scores=("score",), segments=("channel",), exclude=("day",))


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(fit, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(read, "_PART_CELLS", 3000)


@pytest.fixture
def in_database(tmp_path):
    def snapshot(engine="local"):
        url = f"sqlite:///{tmp_path}/warehouse.db"
        rows = sample(2000).assign(day=np.repeat(["2026-03-02", "2026-03-04"], 2000), lender="Northern Mutual")
        rows.to_sql("loans", sa.create_engine(url, poolclass=sa.NullPool), index=False)
        return source_at(tmp_path, url=url, table="loans", time_column="day", engine=engine).snapshot([WEEK])

    return snapshot


@pytest.mark.parametrize(("engine", "weight"), [("local", None), ("local", "weight"), ("sql", "weight")])
def test_its_rows_leave_the_database_once_and_all_are_counted(in_database, monkeypatch, engine, weight):
    snapshot, stream, fetched = in_database(engine), read.Read.stream, []

    def watched(*arguments):
        for part in stream(*arguments):
            fetched.append(part.rows)
            yield part

    monkeypatch.setattr(read.Read, "stream", watched)
    baseline = fit.fit_development(snapshot, replace(METHOD, weight=weight))
    assert (baseline.sampled, sum(fetched)) == (True, 4000)
    (counted,) = count(snapshot, [baseline.binning])
    if weight:
        assert baseline.unweighted.column("debt").bins == counted.column("debt").bins
    else:
        assert (baseline.profile, len(counted.rows_by_day)) == (counted, 2)


def test_rows_that_wait_on_disk_have_no_name_and_cannot_be_read(in_database, monkeypatch, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    snapshot, temporary_file, count_parts, files, written = (
        in_database(),
        tempfile.TemporaryFile,
        fit.count_parts,
        [],
        [],
    )

    def looking(*arguments):
        files[0].seek(0)
        written.append((files[0].read(), list(folder.iterdir())))
        return count_parts(*arguments)

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: files.append(temporary_file(dir=folder)) or files[-1])
    monkeypatch.setattr(fit, "count_parts", looking)
    fit.fit_development(snapshot, METHOD)
    content, names = written[-1]
    assert (names, files[0].closed, b"Northern" in content, b"housing" in content) == ([], True, False, False)
    assert len(pa.compress(content, "zstd")) >= len(content) > 4000 * 8


def test_a_full_disk_is_named(in_database, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(PsiError, match=r"No space left on device.*TMPDIR"):
        fit.fit_development(in_database(), METHOD)


def test_weighted_shares_and_outcomes_are_those_of_every_row(tmp_path, monkeypatch):
    rows = sample(2000).assign(bad=np.repeat([0, 1], 2000))
    rows.to_parquet(path := tmp_path / "rows.parquet", row_group_size=700)
    result = compare(path, population(rows), weight="weight", outcome="bad", **OPTIONS)
    assert max(column.psi for column in result.verdict.results) == pytest.approx(0, abs=1e-9)
    assert result["debt"].baseline_rows == round(10_000**2 / (2000 * 16 + 2000))
    for outcomes in result.outcomes.results:
        assert outcomes.baseline_rate == pytest.approx(outcomes.actual_rate)
        assert outcomes.baseline_gini == pytest.approx(outcomes.gini, abs=5e-4)


def test_a_bad_weight_is_refused_in_any_row():
    rows = sample(2000)
    rows.loc[0, "weight"] = -1
    with pytest.raises(InputError, match="negative in 1 of 4,000 rows"):
        compare(rows, sample(), weight="weight")
