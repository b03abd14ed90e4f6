"""What happened to a monitor, in one line."""

import re
from collections.abc import Sequence

from psi_core.notify.events import events_of, lead_of
from psi_core.notify.message import MessageAlert, Section
from psi_core.notify.news import OVER, STANDING, News
from psi_core.notify.rendering import phrases
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.reasons import Sentence
from psi_core.stats.rules.outcomes import RANKS_WORSE
from psi_core.stats.rules.runs import FILE_BROKEN, OUTCOMES_FAILED, OVERDUE, RUN_FAILED
from psi_core.store.revisions import PeriodState
from psi_core.wording import translatable
from psi_core.wording.language import Language

_PLAIN_NAME = re.compile(r"[\w.-]{1,40}")
"""A title becomes an email's header, so the only text from the data that it takes is a column's name like this."""

_FAILURES: dict[Sentence, str] = {
    FILE_BROKEN: translatable("its file is broken"),
    RUN_FAILED: translatable("the run failed"),
    OUTCOMES_FAILED: translatable("outcomes could not be counted"),
    OVERDUE: translatable("overdue"),
}
_STATES = {
    News.WORSE: translatable("{problem} is worse"),
    News.LATE: translatable("{problem} was found late"),
    News.ONGOING: translatable("{problem} is still open"),
    News.RESOLVED: translatable("{problem} is resolved"),
    News.ENDED: translatable("{problem} has ended with a change of baseline or settings"),
    News.WITHDRAWN: translatable("{problem} is withdrawn"),
}


def headline(language: Language, section: Section, severity: Severity | None) -> str:
    period = phrases.period(language, section.schedule, section.period_start) if section.period_start else ""
    line = phrases.labelled(language, phrases.commas(language, section.monitor, period), summary(language, section))
    return f"{language.name(severity).upper()} {line}" if severity else line


def summary(language: Language, section: Section) -> str:
    """The first event, then any drift and loss of performance. With no event: what is over, or else what is open."""
    events, lead = events_of(section.items), lead_of(section.items)
    if events:
        fresh = [event for event in events[1:] if event.lead.news is not News.LATE]
        firsts = {event.topic: event for event in reversed(fresh) if event.topic.is_of_model}
        parts = [
            _happened(language, section, event.alerts)
            for event in (events[0], *map(firsts.__getitem__, sorted(firsts)))
        ]
    elif lead:
        # A column counts once, as in the line that lists them.
        standing = {alert.finding.subject or id(alert) for alert in section.items if alert.news in STANDING}
        still_open = len(standing) if lead.news in OVER else 0
        parts = [_happened(language, section, sorted(section.items, key=lambda alert: alert is not lead))]
        parts.append(language("{count} still open", count=still_open) if still_open else "")
    else:
        parts = [_without_news(language, section) if section.outcome == PeriodState.MEASURED else ""]
    return phrases.clauses(language, *dict.fromkeys([_unjudged(language, section, lead), *parts]))


def _unjudged(language: Language, section: Section, lead: MessageAlert | None) -> str:
    if section.outcome == PeriodState.MEASURED or (lead and not section.outcome):
        return ""
    return language("no data") if section.outcome == PeriodState.NO_DATA else language("not judged")


def _without_news(language: Language, section: Section) -> str:
    if section.items:
        return language("{count} acknowledged", count=len(section.items))
    if section.elsewhere or section.silenced:
        return language("no alerts for this channel")
    unsure = len(section.inconclusive)
    return language("no alerts, {count} inconclusive", count=unsure) if unsure else language("all clear")


def _happened(language: Language, section: Section, alerts: Sequence[MessageAlert]) -> str:
    lead = alerts[0]
    if lead.finding.kind is AlertKind.PIPELINE and lead.news in (News.NEW, News.ONGOING):
        text = language(_FAILURES[lead.finding.reasons[0].sentence])
    elif lead.finding.kind is AlertKind.NO_DATA and lead.news in (News.NEW, News.ONGOING):
        text = language("no data")
    elif lead.finding.kind is AlertKind.CUTOFF and lead.news in (News.NEW, News.WORSE) and not lead.keeps_returning:
        text = phrases.decisions(language, lead.finding.reasons[0])
    else:
        name = phrases.problem(language, lead.finding)
        alike = [
            alert for alert in alerts if (alert.news, phrases.problem(language, alert.finding)) == (lead.news, name)
        ]
        text = phrases.problem(language, lead.finding, _columns(language, alike) if lead.finding.column else "")
        if lead.keeps_returning and lead.news is News.NEW:
            text = language("{problem} keeps returning", problem=text)
        elif lead.news in _STATES and not (lead.news is News.WORSE and lead.finding.has(RANKS_WORSE)):
            text = language(_STATES[lead.news], problem=text)
    is_dated = lead.news is not News.ONGOING or lead.finding.kind is AlertKind.PIPELINE
    is_elsewhen = is_dated and lead.news_period != section.period_start and not lead.finding.has(FILE_BROKEN)
    when = phrases.period(language, section.schedule, lead.news_period) if is_elsewhen else ""
    same = (alert for alert in alerts if alert.news is lead.news and alert.finding.kind is lead.finding.kind)
    is_local = all(alert.finding.segment for alert in same if alert.finding.column == lead.finding.column)
    where = language("in a segment") if is_local else ""
    return phrases.with_remark(language, text, phrases.commas(language, where, when))


def _columns(language: Language, alerts: Sequence[MessageAlert]) -> str:
    names = list(dict.fromkeys(alert.finding.column for alert in alerts if alert.finding.column))
    if not _PLAIN_NAME.fullmatch(names[0]):
        return language("{count} columns", count=len(names)) if names[1:] else language("one column")
    if len(names) == 2 and _PLAIN_NAME.fullmatch(names[1]):
        return language("{0} and {1}", *names)
    return language("{names} and {count} more", names=names[0], count=len(names) - 1) if names[1:] else names[0]
