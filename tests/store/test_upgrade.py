"""Stores that releases wrote open whole, and go on. released/README.md says what they hold."""

import json
from datetime import timedelta

import pytest
import sqlalchemy as sa

from psi_core.config.loading import load_monitor
from psi_core.pipeline import delivering, runs
from psi_core.pipeline.runtime import Runtime
from psi_core.store.baselines import get_baseline
from tests.support import released
from tests.support.inboxes import webhook
from tests.support.monitors import psi_command, query
from tests.support.service import answer_of, client_of


class Installation:
    """A user's folder after the upgrade. The baselines' data has been purged."""

    def __init__(self, folder, url, inbox, release):
        self.folder, self.url, self.inbox, self.now = folder, url, inbox, released.morning_after(8)
        self.views = released.restore(url, release)
        self.runtime = Runtime(url, clock=lambda: self.now)
        released.write_monitors(folder)

    def monitor(self, name):
        return load_monitor(self.folder / f"{name}.yaml")

    def run(self, name, week):
        monitor, self.now = self.monitor(name), max(self.now, released.morning_after(week))
        period = monitor.calendar.holding(released.monday(week))
        evaluation = runs.run(self.runtime, monitor, period, started_by="test", notify=True)
        delivering.deliver(self.runtime, [monitor])
        return evaluation

    def news(self):
        return [{alert["column"]: alert["news"] for alert in message["alerts"]} for message in self.inbox.messages()]


@pytest.fixture
def release():
    return "0.1.0"


@pytest.fixture
def upgraded(tmp_path, database_url, monkeypatch, release):
    with webhook() as inbox:
        monkeypatch.setenv("TEAM_HOOK", inbox.url())
        monkeypatch.setenv("PSI_DATABASE_URL", database_url)
        monkeypatch.setenv("PSI_MONITORS", str(tmp_path / "monitors"))
        installation = Installation(tmp_path / "monitors", database_url, inbox, release)
        yield installation
        installation.runtime.store.close()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_views_are_unchanged_and_the_results_verify(upgraded, capsys):
    for name in {row["monitor"] for row in upgraded.views["psi_results"]}:
        assert psi_command(capsys, "verify", name)[0] == 0
    for view, rows in released.read_views(upgraded.url, upgraded.views).items():
        before = upgraded.views[view]
        assert before
        assert sorted(str([row[column] for column in before[0]]) for row in rows) == sorted(
            str(list(row.values())) for row in before
        )


def test_a_users_view_on_the_stores_views_outlasts_the_upgrade(upgraded):
    with sa.create_engine(upgraded.url, poolclass=sa.NullPool).begin() as connection:
        for view in upgraded.views:
            connection.exec_driver_sql(f"CREATE VIEW our_{view} AS SELECT monitor FROM {view}")
    for view in upgraded.views:
        assert len(query(upgraded.runtime.store, f"SELECT * FROM our_{view}")) == len(upgraded.views[view])


def test_every_bin_keeps_its_label(upgraded):
    with sa.create_engine(upgraded.url, poolclass=sa.NullPool).connect() as connection:
        stored = connection.exec_driver_sql("SELECT monitor, version, content FROM psi_baselines").all()
    before, after = [], []
    with upgraded.runtime.store.reading() as connection:
        for monitor, version, content in stored:
            columns = get_baseline(connection, monitor, version).baseline.binning.columns
            for name, bins in json.loads(content)["binning"]["columns"].items():
                if bins["kind"] == "numeric":
                    before.append(bins["range_labels"])
                    after.append(list(columns[name].range_labels))
    assert before
    assert after == before


def test_the_next_period_repeats_no_message(upgraded):
    released.write_week(upgraded.folder, 9, **released.TROUBLE)
    evaluation = upgraded.run("loans", 9)
    assert evaluation.revision.development_version == "development-20250106-20250203-5429960b24.2"
    assert upgraded.news() == [{"age": "new", "score": "acknowledged"}]  # The message that was waiting.
    states = "SELECT column_name, state FROM psi_alerts WHERE period_start = '2025-03-10' AND segment = ''"
    assert sorted(query(upgraded.runtime.store, states)) == [
        ("age", "open"),
        ("income", "open"),
        ("score", "acknowledged"),
    ]


@pytest.mark.parametrize("release", ["0.2.0"])
def test_stored_fine_counts_give_the_next_rolling_baseline(upgraded):
    released.write_week(upgraded.folder, 10, **released.TROUBLE)
    evaluation = upgraded.run("loans", 10)
    assert evaluation.revision.rolling_version
    assert upgraded.news() == []


def test_a_baseline_whose_database_is_gone_goes_on(upgraded):
    released.write_week(upgraded.folder, 8, score=1.0)
    assert [finding.column for finding in upgraded.run("cards", 8).verdict.findings] == ["score"]
    assert upgraded.news() == []
    released.write_week(upgraded.folder, 9)
    upgraded.run("cards", 9)
    assert upgraded.news() == [{"score": "resolved"}]


def test_a_rerun_under_todays_method_adds_a_revision_and_no_message(upgraded, capsys):
    released.write_week(upgraded.folder, 7, gaps=0.3, score=1.0)
    assert upgraded.run("cards", 7).revision.number == 2
    assert upgraded.news() == []
    assert psi_command(capsys, "verify", "cards")[0] == 0


def test_live_events_are_kept(upgraded):
    upgraded.now += timedelta(hours=1)
    with client_of(upgraded.runtime, upgraded.folder) as client:
        assert answer_of(client.get("/v1/monitors/loans/live", params={"window": "24h"}))["rows"] == 50
