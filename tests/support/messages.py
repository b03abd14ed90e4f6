"""Messages made by hand, and sending them without a store."""

from datetime import UTC, date, datetime

from psi_core.config.notify import Channel
from psi_core.notify.channels import services
from psi_core.notify.channels.attempts import Pace
from psi_core.notify.message import Bar, Message, MessageAlert, Section
from psi_core.notify.news import MessageReason, News
from psi_core.periods import Schedule
from psi_core.secrets import Secrets
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.results import Finding
from psi_core.stats.rules.columns import DRIFT
from psi_core.stats.rules.explain import CATEGORY_MOVED

MONDAY = date(2026, 3, 2)
LINK = "https://airflow.example.com/psi/monitors/card_fraud?period=2026-03-02"


def item(column, label="app", severity=Severity.CRITICAL, news=News.NEW):
    why = DRIFT(psi=0.31, limit=0.25), CATEGORY_MOVED(label=label, before=0.1, now=0.24, rows=48_210)
    finding = Finding(AlertKind.DRIFT, severity, why, column, value=0.31, threshold=0.25)
    return MessageAlert(news, 7, finding, MONDAY, date(2026, 2, 16), 3, link=LINK, bars=(Bar(label, 0.1, 0.24),))


def message(*items, language="en"):
    section = Section("card_fraud", Schedule.WEEKLY, MONDAY, items, "measured", 48_210, 12, link=LINK)
    return Message("0123abcd", MessageReason.CHANGE, language, datetime(2026, 3, 9, tzinfo=UTC), (section,))


def crowded(language):
    return message(*(item(f"交易_{at}_{'金额' * 40}", "渠道 <&> " * 10) for at in range(500)), language=language)


def send(url, sent, report=None):
    return services.open_channel(Channel(url=url), Secrets()).send(sent, report, Pace())


LIVELY = '<!channel> <at user_id="all">x</at> @all [a](https://e.example) *b* <b>\r\nBcc: x'
