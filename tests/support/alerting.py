"""A monitor with a webhook, whose weeks a test plays one by one."""

from datetime import UTC, datetime, time, timedelta

from psi_core.alerts import actions
from psi_core.alerts.history import list_alerts
from psi_core.pipeline import delivering, runs
from tests.support.monitors import Bench, week

CALM, WARNING, CRITICAL = {}, {"shift": 0.41}, {"shift": 1.0}
"""Shapes of a week's score."""
GAPS = {"gaps": 0.3}
EMPTY = {"rows": 0}
TOO_FEW = {"rows": 12}


class Timeline(Bench):
    def __init__(self, folder, inbox, database_url=None):
        self.inbox = inbox
        super().__init__(folder, database_url)
        self.now = datetime.combine(week(4).end, time(6), UTC)
        self.write(0, 1, 2, 3, rows=3000)

    def configure(self, **settings):
        usual = {
            "baseline": {"start": week(0).start, "end": week(4).start, "refresh": False},
            "quality": {"check_row_count": False},
            "notify": [{"url": self.inbox.url()}],
        }
        super().configure(**usual | settings)

    def play(self, number, shape=None, notify=True):
        """Runs a week, on new rows if a shape is given, and returns the messages that came of it."""
        if shape is not None:
            self.write(number, **{"rows": 3000} | shape)
        self.now = max(self.now + timedelta(minutes=1), datetime.combine(week(number).end, time(6), UTC))
        before = len(self.inbox.accepted)
        runs.run(self.runtime, self.monitor, week(number), started_by="test", notify=notify)
        if notify:
            self.deliver()
        return self.inbox.messages()[before:]

    def told(self, number, shape=None):
        """The news of each alert in the week's one message, or None if there was no message."""
        messages = self.play(number, shape)
        assert len(messages) <= 1
        return news(messages[0]) if messages else None

    def deliver(self):
        return delivering.deliver(self.runtime, [self.monitor])

    def alerts(self, **options):
        with self.runtime.store.reading() as connection:
            return list_alerts(connection, "loans", self.now, **options)

    def note(self, days=None):
        self.now += timedelta(minutes=1)
        return actions.ActionDetails("ana", "looking into it", self.now, days and self.now + timedelta(days=days))

    def acknowledge(self, days=None):
        return actions.acknowledge(self.runtime.store, "loans", [alert.id for alert in self.alerts()], self.note(days))

    def states(self):
        """What an analyst finds in the view."""
        return [state for (state,) in self.query("SELECT state FROM psi_alerts ORDER BY period_start, id")]


def news(message):
    return [(alert["column"] or alert["kind"], alert["news"]) for alert in message["alerts"]]
