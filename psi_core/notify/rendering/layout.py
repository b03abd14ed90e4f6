"""What a message says about one monitor: what changed, the next step, and a line each for all else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from psi_core.notify.events import DATA_FAULTS, Event, Topic, events_of, importance, lead_of, urgency
from psi_core.notify.message import MessageAlert, Section
from psi_core.notify.news import OVER, RAISED, STANDING, News
from psi_core.notify.rendering import phrases
from psi_core.notify.rendering.explanation import explanation
from psi_core.notify.rendering.phrases import commas, inert, labelled, note, with_remark
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.reasons import Sentence
from psi_core.stats.rules import explain, matters, outcomes, runs
from psi_core.store.revisions import PeriodState
from psi_core.wording import translatable
from psi_core.wording.language import Language

_MOST_IDS = 6
_FEW_NAMES = 3
"""How many names a list gives where it holds no news."""
_ENDINGS = {
    News.RESOLVED: translatable("Resolved"),
    News.ENDED: translatable("Ended by a change of baseline or settings"),
    News.WITHDRAWN: translatable("Withdrawn after a rerun"),
}
_NEXT_STEPS: dict[Sentence | AlertKind, str] = {
    runs.FILE_BROKEN: translatable("mend the file, then confirm with psi check"),
    runs.OVERDUE: translatable("check that the scheduler is running and that this monitor is not paused"),
    AlertKind.PIPELINE: translatable("mend the cause, then run the period again"),
    AlertKind.NO_DATA: translatable("check whether the data is late, then run the period again"),
    AlertKind.QUALITY: translatable("check how the data was loaded, and run the period again after a repair"),
    AlertKind.MISSING_RATE: translatable("ask the data's owner what changed, and run the period again after a repair"),
    AlertKind.NEW_CATEGORY: translatable("check how the model treats this value"),
    matters.MODEL_CHANGED: translatable("check whether the model or its scoring was changed"),
    outcomes.OUTCOMES_MISSING: translatable("check that outcomes still arrive, then run their period again"),
    outcomes.RANKS_WORSE: translatable("retrain the model, because recalibrating cannot mend its ranking"),
    outcomes.OTHER_LEVEL: translatable("recalibrate the score, and review its cut-offs"),
    explain.SUDDEN: translatable("look for a release, a campaign or a new rule at that time"),
    explain.GRADUAL: translatable("check the model against recent outcomes"),
}
"""The first that fits the first event is given."""


@dataclass(frozen=True)
class Detail:
    """How much a message says. It counts what it does not name."""

    events: int
    """Events that get a paragraph."""
    sentences: int
    """Sentences about an event's first alert."""
    names: int
    """Names in a list, for each kind of alert."""
    monitors: int = 200
    """How many monitors get lines of their own in a digest."""


class Paragraph(NamedTuple):
    alert: MessageAlert
    """The one that it explains."""
    opening: str
    lines: list[str]


@dataclass(frozen=True)
class Layout:
    """The parts of a message, which text and email each put together."""

    language: Language
    section: Section
    detail: Detail

    @property
    def _events(self) -> list[Event]:
        return events_of(self.section.items)

    @property
    def _explained(self) -> list[Event]:
        """A return is explained only if it is all the news, and a reminder explains the worst that is open."""
        events, lead = self._events, lead_of(self.section.items)
        if not events and lead and lead.news is News.ONGOING:
            return [Event(Topic.OTHER, (lead,))]
        fresh = [event for event in events if event.topic is not Topic.RETURNING]
        kept = sorted(fresh, key=lambda event: event is not fresh[0] and not event.topic.is_of_model)
        kept = kept[: self.detail.events]
        return [event for event in fresh if event in kept] or [
            Event(event.topic, (event.lead,)) for event in events[:1]
        ]

    def paragraphs(self) -> list[Paragraph]:
        return [self._paragraph(event) for event in self._explained]

    def _paragraph(self, event: Event) -> Paragraph:
        language, lead = self.language, event.lead
        # A score and its cut-offs are told as one.
        own = [alert for alert in event.alerts if alert.finding.subject == lead.finding.subject]
        opening = phrases.subject(language, lead.finding)
        if lead.finding.kind in (AlertKind.DRIFT, AlertKind.CUTOFF):
            follows = any(map(event.may_follow_from, self._explained))
            template = translatable("At the same time, {0} moved") if follows else translatable("{0} moved")
            opening = language(template, opening)
        elif lead.finding.kind is AlertKind.PERFORMANCE and opening:
            opening = language("Outcomes of {0}", opening)
        remarks = self._remarks(lead)
        if remarks:
            opening = with_remark(language, opening or phrases.problem(language, lead.finding).capitalize(), remarks)
        what, why, driver = explanation(language, own, self.section.items, self.detail.sentences)
        named = (driver, lead.finding.segment)
        rest = [
            alert
            for alert in _one_per_subject(event.alerts)[1:]
            if (alert.finding.column, alert.finding.segment) != named
        ]
        others = self._others(event, rest)
        lines = [what, why, others] if why else [language.paragraph([what, others])]
        return Paragraph(lead, opening, list(filter(None, [*lines, self._latest_outcomes(event)])))

    def _latest_outcomes(self, event: Event) -> str:
        """Whether the model still works, once under the drift, unless an alert's own paragraph says so."""
        language, latest, explained = self.language, self.section.latest_outcomes, self._explained
        drift = [other for other in explained if other.lead.finding.kind in (AlertKind.DRIFT, AlertKind.CUTOFF)]
        if not latest or drift[:1] != [event] or any(other.topic is Topic.PERFORMANCE for other in explained):
            return ""
        label = language("Outcomes of {0}", phrases.inert(latest.score))
        label = with_remark(language, label, phrases.period(language, self.section.schedule, latest.period_start))
        return labelled(language, label, phrases.sentences(language, latest.reasons))

    def _remarks(self, alert: MessageAlert) -> str:
        """What the title may not say of an alert: how it changed, since when, and which period its figures are of."""
        language, finding, worse = self.language, alert.finding, ""
        if alert.news is News.WORSE:
            has_risen = "psi" in finding.reasons[0].figures and (finding.value or 0) > (alert.told_value or math.inf)
            worse = language("worse, PSI was {psi:.2f}", psi=alert.told_value) if has_risen else language("worse")
        return commas(
            language,
            worse,
            language("found late, and over or eased since") if alert.news is News.LATE else "",
            self._since(alert) if alert.periods > 1 and alert.news is not News.WORSE else "",
            self._if_other_period(alert),
            self._effect(alert, language("effect on the score")),
        )

    def _others(self, event: Event, others: Sequence[MessageAlert]) -> str:
        language, names = self.language, self.detail.names

        def name(alert: MessageAlert) -> str:
            is_graver = alert.finding.severity.rank > event.lead.finding.severity.rank
            remarks = [
                phrases.decisions(language, alert.finding.reasons[0]) if alert.finding.kind is AlertKind.CUTOFF else "",
                language("worse") if alert.news is News.WORSE else "",
                language.name(alert.finding.severity) if is_graver else "",
                "" if alert.has_no_effect else self._effect(alert, language("effect")),
            ]
            return with_remark(language, phrases.subject(language, alert.finding), commas(language, *remarks))

        label = language("Also moved") if event.topic is Topic.DRIFT else language("Also affected")
        lists = [
            (label, [alert for alert in others if not alert.has_no_effect]),
            (language("Moved with no effect on the score"), [alert for alert in others if alert.has_no_effect]),
        ]
        return language.paragraph(
            note(language, label, phrases.some(language, list(map(name, alerts)), names)) for label, alerts in lists
        )

    def _effect(self, alert: MessageAlert, name: str) -> str:
        if not alert.effect or alert.has_no_effect:
            return self.language("no effect on the score") if alert.effect else ""
        name = self.language("estimated {0}", name) if alert.effect.is_estimate else name
        return f"{name} {phrases.rounded(alert.effect.points):+g}"

    def _since(self, alert: MessageAlert) -> str:
        return self.language("since {period}", period=phrases.period(self.language, self.section.schedule, alert.since))

    def _if_other_period(self, alert: MessageAlert) -> str:
        if alert.news_period == self.section.period_start or alert.finding.has(runs.FILE_BROKEN):
            return ""
        period = phrases.period(self.language, self.section.schedule, alert.news_period)
        return self.language("as of {period}", period=period) if alert.news is News.ONGOING else period

    def next_step(self) -> str:
        if not (events := self._explained):
            return ""
        lead = events[0].lead.finding
        findings = [alert.finding for alert in events[0].alerts if alert.finding.subject == lead.subject]
        findings += [event.lead.finding for event in self._events if event.topic is Topic.PERFORMANCE]
        present = {lead.kind, *(reason.sentence for finding in findings for reason in finding.reasons)}
        usual = translatable("find out what changed, and whether the model still fits")
        step = next((step for cue, step in _NEXT_STEPS.items() if cue in present), usual)
        if any(event.may_follow_from(events[0]) for event in self._events):
            step = translatable("check the data first, because a fault there can look like drift")
        elif not self._events and lead.kind not in DATA_FAULTS:
            step = translatable("acknowledge it if it is in hand, or set a new baseline if the change is here to stay")
        return note(self.language, self.language("Next step"), self.language(step))

    def command(self) -> str:
        """The command that acknowledges what the message is about."""
        news = (News.NEW, News.WORSE) if self._events else (News.ONGOING,) if self._explained else ()
        ids = sorted(alert.alert_id for alert in self.section.items if alert.news in news and alert.alert_id)
        which = f"--monitor {self.section.monitor}" if ids[_MOST_IDS:] else " ".join(map(str, ids))
        return which and f"psi alerts ack {which}"

    def command_line(self) -> str:
        return labelled(self.language, self.language("To acknowledge"), self.command())

    def alert_notes(self) -> list[str]:
        """A line each for the rest of the news, for what is over, and for all that is still open."""
        language, items, explained = self.language, self.section.items, self._explained
        rest = [event for event in self._events if event not in explained and event.topic is not Topic.RETURNING]
        others = [alert for event in rest for alert in event.alerts]
        returning = [alert for event in self._events if event.topic is Topic.RETURNING for alert in event.alerts]
        lists = [
            (language("Also new"), [alert for alert in others if alert.news is News.NEW]),
            (language("Also worse"), [alert for alert in others if alert.news is News.WORSE]),
            (language("Also found late"), [alert for alert in others if alert.news is News.LATE]),
            (language("Keeps returning (no more messages unless it gets worse)"), returning),
            *((language(_ENDINGS[news]), [alert for alert in items if alert.news is news]) for news in OVER),
        ]
        notes = [note(language, label, self._listing(alerts)) for label, alerts in lists if alerts]
        return list(filter(None, [*notes, note(language, language("Still open"), self._still_open())]))

    def _listing(self, alerts: Sequence[MessageAlert]) -> str:
        if not self.detail.names:
            return str(len(alerts))
        return phrases.problems(self.language, alerts, self.detail.names, self._if_other_period)

    def _still_open(self) -> str:
        """The most urgent few, each column once: "income (missing data, since March 2026), age and 3 more"."""
        language, explained = self.language, [event.lead for event in self._explained]
        standing = [alert for alert in self.section.items if alert.news in STANDING and alert not in explained]
        alerts = _one_per_subject(sorted(sorted(standing, key=importance), key=urgency))

        def name(alert: MessageAlert) -> str:
            subject, problem = phrases.subject(language, alert.finding), phrases.problem(language, alert.finding)
            remarks = [
                problem if subject and alert.finding.kind is not AlertKind.DRIFT else "",
                self._since(alert) if alert is alerts[0] or alert.finding.kind is AlertKind.PIPELINE else "",
                alert.acknowledged_by and language("acknowledged by {author}", author=inert(alert.acknowledged_by)),
            ]
            return with_remark(language, subject or problem, commas(language, *remarks))

        return self._few(list(map(name, alerts)))

    def _few(self, names: Sequence[str]) -> str:
        most = min(self.detail.names, _FEW_NAMES)
        return phrases.some(self.language, names, most) if most else str(len(names) or "")

    def coverage_notes(self) -> list[str]:
        """What was and was not checked, so that quiet is not mistaken for health."""
        language, section, is_quiet = self.language, self.section, not self.section.items
        raised = {alert.finding.column for alert in section.items if alert.news in RAISED and not alert.finding.segment}
        unsure = [
            with_remark(language, inert(column), language("PSI {psi:.2f}, within noise", psi=psi) if psi else "")
            if is_quiet
            else inert(column)
            for column, psi in section.inconclusive
            if column not in raised  # It has a verdict on its PSI or on its missing rate, and the message gives that.
        ]
        checked = language("Rows: {rows:,}. Columns judged: {columns:,}.", rows=section.rows, columns=section.columns)
        elsewhere = language("Alerts that this channel does not take: {count}.", count=section.elsewhere)
        line = [
            note(
                language,
                language("Inconclusive"),
                self._few(unsure),
            ),
            checked if is_quiet and section.outcome == PeriodState.MEASURED else "",
            language("Silenced alerts: {count}.", count=section.silenced) if section.silenced else "",
            elsewhere if section.elsewhere and not self._explained else "",
        ]
        return list(filter(None, [language.paragraph(line)]))


def _one_per_subject(alerts: Sequence[MessageAlert]) -> list[MessageAlert]:
    """The first alert of each column and segment, and all that have neither."""
    firsts: dict[object, MessageAlert] = {}
    for alert in alerts:
        firsts.setdefault(alert.finding.subject or id(alert), alert)
    return list(firsts.values())
