import pyarrow.parquet as pq
import pytest

from psi_core.errors import InputError
from tests.support.sources import NEXT_WEEK, WEEK, source_at, table, values


def test_an_overwritten_table_serves_only_the_latest_period(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    source = source_at(tmp_path, path="a.csv")
    assert source.overwritten
    assert values(source.pull(NEXT_WEEK, ["n"], latest=True), "n") == ["1"]
    assert values(source.snapshot([WEEK]), "n") == []
    with pytest.raises(InputError, match=r"week of 2026-03-02.*only the latest period\. Set `archive`"):
        source.pull(WEEK, ["n"], latest=False)


@pytest.mark.parametrize("remote", [False, True])
def test_older_periods_come_from_the_archive(tmp_path, request, remote):
    archive = request.getfixturevalue("s3")("archives/card") if remote else "kept"
    source = source_at(tmp_path, path=".", archive=archive)
    for week, text in (WEEK, "n,name\n1,Ann\n"), (NEXT_WEEK, "n,name\n22,Bo\n"):
        (tmp_path / "a.csv").write_text(text)
        assert len(values(source.pull(week, ["n"], latest=True), "name")) == 1
    assert table(source.pull(WEEK, ["n"], latest=False)) == {"n": ["1"]}
    assert values(source.snapshot([WEEK, NEXT_WEEK]), "n") == ["1", "22"]
    with pytest.raises(InputError, match="The archive does not have it"):
        source.pull(source.calendar.shift(WEEK, -1), ["n"], latest=False)


def test_only_a_different_and_whole_pull_is_added(tmp_path):
    source = source_at(tmp_path, path="a.csv", archive="kept")
    for text, columns in (
        ("n,m\n1,1\n", ["n"]),
        ("n,m\n1,22\n", ["n"]),
        ("n,m\n333,1\n", ["n"]),
        ("n,m\n", ["n"]),
        ("n\n4", []),
    ):
        (tmp_path / "a.csv").write_text(text)
        source.pull(WEEK, columns, latest=True)
    (tmp_path / "a.csv").write_text("n,m\n5,5\n6\n7,7\n")
    with pytest.raises(InputError, match="line 3"):
        source.pull(WEEK, ["n"], latest=True)
    pulls = sorted((tmp_path / "kept" / "2026-03-02").iterdir())
    assert [pq.read_table(pull).to_pydict() for pull in pulls] == [{"n": ["1"]}, {"n": ["333"]}]
    assert values(source.snapshot([WEEK]), "n") == ["333"]


def test_two_sources_cannot_share_an_archive(tmp_path):
    for name in "a.csv", "b.csv":
        (tmp_path / name).write_text("n\n1\n")
    source_at(tmp_path, path="a.csv", archive="kept").pull(WEEK, ["n"], latest=True)
    with pytest.raises(InputError, match="folder of its own"):
        source_at(tmp_path, path="b.csv", archive="kept").pull(WEEK, ["n"], latest=True)
