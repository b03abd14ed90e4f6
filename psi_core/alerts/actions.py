"""What a person can do about alerts. Each call is all or nothing, and is recorded in the trail."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from psi_core.alerts.history import AlertHistory, alert_holding, read_history, update_states
from psi_core.alerts.life import Alert, AlertKey
from psi_core.alerts.states import covers
from psi_core.errors import InputError
from psi_core.stats.alert_kinds import AlertKind
from psi_core.store.database import Store
from psi_core.store.trail import Action, Entry, add_entries

MAX_REASON = 1_000


@dataclass(frozen=True)
class ActionDetails:
    """Who acts, why, when, and for how long."""

    author: str
    reason: str
    now: datetime
    until: datetime | None = None

    def __post_init__(self) -> None:
        if not self.author.strip():
            raise InputError("the trail needs an author.")
        if max(len(self.author), len(self.reason)) > MAX_REASON or "\0" in self.author + self.reason:
            raise InputError(f"an author or a reason must be text of at most {MAX_REASON:,} characters.")
        if self.until and self.until <= self.now:
            raise InputError(f"the expiry, {self.until:%Y-%m-%d %H:%M %Z}, is in the past.")


@dataclass(frozen=True)
class Scope:
    """Alerts that match, now or later. None stands for any."""

    kind: AlertKind | None = None
    column: str | None = None
    segment: str | None = None

    def holds(self, key: AlertKey) -> bool:
        return (
            self.kind in (None, key.kind) and self.column in (None, key.column) and self.segment in (None, key.segment)
        )


def acknowledge(store: Store, monitor: str, alert_ids: Sequence[int], details: ActionDetails) -> list[Alert]:
    """Marks alerts as being handled, until they worsen or resolve, or until the given expiry."""
    return _act(store, monitor, Action.ACKNOWLEDGED, alert_ids, details)


def silence(store: Store, monitor: str, which: Sequence[int] | Scope, details: ActionDetails) -> list[Alert]:
    """Keeps alerts out of messages until the given expiry, even if they worsen, or resolve and come back."""
    if details.until is None:
        raise InputError("a silence needs an expiry. To mute an alert for as long as it lasts, acknowledge it.")
    if not details.reason.strip():
        raise InputError("a silence needs a reason.")
    return _act(store, monitor, Action.SILENCED, which, details)


def reopen(store: Store, monitor: str, which: Sequence[int] | Scope, details: ActionDetails) -> list[Alert]:
    """Undoes acknowledgements and silences. Where there is none to undo, it records nothing."""
    return _act(store, monitor, Action.REOPENED, which, details)


def _act(
    store: Store, monitor: str, action: Action, which: Sequence[int] | Scope, details: ActionDetails
) -> list[Alert]:
    """Records the action in the trail, and returns the live alerts that it applies to, in their new state."""

    def entry(scope: Scope, alert_id: int | None) -> Entry:
        place = scope.kind, scope.column, scope.segment, alert_id
        return Entry(
            monitor, action, details.author.strip(), details.reason.strip(), details.now, details.until, *place
        )

    with store.writing(monitor) as connection:
        history = read_history(connection, monitor, details.now)
        if isinstance(which, Scope):
            chosen = [alert for alert in history.listed(echoes=True) if which.holds(alert.key)]
        else:
            chosen = list({alert.id: alert for alert in (_live(history, id_, action) for id_ in which)}.values())
        if action is Action.REOPENED:
            chosen = [alert for alert in chosen if alert.acknowledgement or alert.silence]
        if not isinstance(which, Scope):
            add_entries(connection, [entry(Scope(*alert.key[:3]), alert.id) for alert in chosen])
        elif chosen or action is not Action.REOPENED or _has_silence(history, which):
            add_entries(connection, [entry(which, None)])
        alerts = update_states(connection, monitor, details.now).listed(echoes=not isinstance(which, Scope))
    ids = {alert.id for alert in chosen}
    return [alert for alert in alerts if alert.id in ids]


def _has_silence(history: AlertHistory, scope: Scope) -> bool:
    """Whether a silence is in force for any alert in the scope, even one that does not exist yet."""
    for entry in history.trail:
        # The key that both would match. Empty text stands in where either takes any.
        kind = scope.kind or AlertKind(entry.kind or AlertKind.DRIFT)
        key = AlertKey(kind, scope.column or entry.column_name or "", scope.segment or entry.segment or "")
        if scope.holds(key) and history.is_silenced(key):
            return True
    return False


def _live(history: AlertHistory, alert_id: int, action: Action) -> Alert:
    alert = alert_holding(history, alert_id)
    if not alert.is_live:
        raise InputError(f"alert {alert_id} is already {alert.state}.")
    if action is Action.ACKNOWLEDGED and not covers(history.findings[alert_id], alert):
        raise InputError(f"alert {alert_id} has worsened since. Look at it again, as alert {alert.id}.")
    return alert
