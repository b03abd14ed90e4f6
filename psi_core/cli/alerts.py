"""`psi alerts`"""

import getpass
from dataclasses import dataclass
from datetime import date
from typing import Annotated

import typer

from psi_core.alerts import actions
from psi_core.alerts.actions import ActionDetails, Scope, acknowledge
from psi_core.alerts.history import list_alerts
from psi_core.alerts.life import Alert
from psi_core.cli import alert_views
from psi_core.cli.alert_views import print_alert, print_done
from psi_core.cli.arguments import day_option, with_groups
from psi_core.config.running import parse_duration
from psi_core.errors import InputError, did_you_mean
from psi_core.pipeline.runtime import Runtime
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.store.alerts import monitor_of
from psi_core.store.history import column_names
from psi_core.store.monitors import KnownMonitor

alerts = typer.Typer(no_args_is_help=True)

OfKind = Annotated[str | None, typer.Option("--kind", help="Only this kind, such as drift or missing_rate.")]
OfColumn = Annotated[str | None, typer.Option("--column", help="Only this column's.")]
OfSegment = Annotated[str | None, typer.Option("--segment", help="Only this segment's, such as channel=app.")]
OfSeverity = Annotated[Severity | None, typer.Option("--severity", help="Only this severity.")]
Because = Annotated[str, typer.Option("--reason", help="Why, for the trail.")]
Author = Annotated[str | None, typer.Option("--author", help="Who, for the trail. Default: your login.")]
For = Annotated[str | None, typer.Option("--for", metavar="DURATION", help="How long it lasts, such as 12h, 7d or 4w.")]
Until = Annotated[date | None, day_option("--until", help="The day at whose start it ends, in the monitor's zone.")]


@dataclass(frozen=True)
class _Choice:
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="From `psi alerts list`.")] = None
    monitor: Annotated[str | None, typer.Option("--monitor", help="Only this monitor's.")] = None
    kind: OfKind = None
    column: OfColumn = None
    segment: OfSegment = None
    every: Annotated[bool, typer.Option("--all", help="Every alert of every monitor.")] = False

    @property
    def has_filter(self) -> bool:
        return self.every or any(value is not None for value in (self.monitor, self.kind, self.column, self.segment))

    @property
    def scope(self) -> Scope:
        if self.kind not in (None, *AlertKind):
            raise InputError(f'"{self.kind}" is not a kind of alert. The kinds are: {", ".join(AlertKind)}.')
        return Scope(AlertKind(self.kind) if self.kind else None, self.column, self.segment)


@alerts.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(metavar="[MONITOR]", help="A name or a path. Default: all.")] = None,
    monitor: Annotated[str | None, typer.Option(hidden=True)] = None,
    kind: OfKind = None,
    column: OfColumn = None,
    segment: OfSegment = None,
    severity: OfSeverity = None,
    ended: Annotated[bool, typer.Option("--all", help="Resolved and withdrawn ones too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the open and acknowledged alerts."""
    runtime, choice = Runtime(), _Choice(None, name or monitor, kind, column, segment)
    monitors = _monitors(runtime, choice.monitor)
    found = [alert for known in monitors for alert in _matching(runtime, known, choice, severity, ended)]
    if as_json:
        alert_views.print_json(found)
    else:
        alert_views.print_list(found, has_run=bool(monitors))


@alerts.command()
def show(alert_id: Annotated[int, typer.Argument(metavar="ID", help="From `psi alerts list`.")]) -> None:
    """Show an alert period by period, with its trail and the messages about it."""
    runtime = Runtime()
    with runtime.store.reading() as connection:
        print_alert(connection, alert_id, runtime.clock())


@alerts.command()
@with_groups
def ack(
    choice: _Choice,
    severity: OfSeverity = None,
    reason: Because = "",
    author: Author = None,
    duration: For = None,
    until: Until = None,
) -> None:
    """Acknowledge alerts, by id or by filter. Reminders stop until one worsens or resolves."""
    runtime, done = Runtime(), []
    for known, given in _targets(runtime, choice, severity):
        details = _details(runtime, known, author, reason, duration, until)
        matching = [] if given else _matching(runtime, known, choice, severity)
        chosen = given or [alert.id for alert in matching if not alert.acknowledgement]
        done += acknowledge(runtime.store, known.name, chosen, details)
    print_done("Acknowledged", done)


@alerts.command()
@with_groups
def silence(reason: Because, choice: _Choice, author: Author = None, duration: For = None, until: Until = None) -> None:
    """Keep alerts out of messages for a time, even if they worsen. A filter covers later alerts too."""
    if not (duration or until):
        raise InputError("a silence needs an end: give --for or --until.")
    runtime, done = Runtime(), []
    for known, given in _targets(runtime, choice):
        details = _details(runtime, known, author, reason, duration, until)
        done += actions.silence(runtime.store, known.name, given or choice.scope, details)
    print_done("Silenced", done, later=not choice.ids)


@alerts.command()
@with_groups
def reopen(choice: _Choice, reason: Because = "", author: Author = None) -> None:
    """Undo acknowledgements and silences."""
    runtime, done = Runtime(), []
    for known, given in _targets(runtime, choice):
        done += actions.reopen(
            runtime.store, known.name, given or choice.scope, _details(runtime, known, author, reason)
        )
    print_done("Reopened", done, later=not choice.ids)


def _monitors(runtime: Runtime, name: str | None) -> list[KnownMonitor]:
    """The named monitor, or all. Monitor files are read only for a name that the store does not know."""
    from psi_core.store.monitors import known_monitors

    with runtime.store.reading() as connection:
        stored = known_monitors(connection)
    if name is None or name in stored:
        return [monitor for monitor in stored.values() if name in (None, monitor.name)]
    from psi_core.pipeline.files.finding import find_monitor
    from psi_core.pipeline.timing import as_stored

    try:
        return [as_stored(find_monitor(name))]
    except InputError:
        if hint := did_you_mean(name, stored):
            raise InputError(f'the store has no monitor named "{name}".{hint}') from None
        raise


def _matching(
    runtime: Runtime, monitor: KnownMonitor, choice: _Choice, severity: Severity | None, ended: bool = False
) -> list[Alert]:
    scope = choice.scope
    with runtime.store.reading() as connection:
        found = list_alerts(connection, monitor.name, runtime.clock(), ended=ended, echoes=bool(choice.segment))
    return [alert for alert in found if scope.holds(alert.key) and severity in (None, alert.latest.severity)]


def _targets(
    runtime: Runtime, choice: _Choice, severity: Severity | None = None
) -> list[tuple[KnownMonitor, list[int]]]:
    """The monitors to act on, each with its ids if ids were given."""
    if bool(choice.ids) == (choice.has_filter or bool(severity)):
        raise InputError("give either ids, or filters such as --monitor and --column, or --all.")
    monitors = _monitors(runtime, choice.monitor)
    if not monitors:
        raise InputError("no monitor has run on this store. PSI_DATABASE_URL names another.")
    if choice.column:
        _refuse_misspelt(runtime, monitors, choice.column)
    if not choice.ids:
        return [(monitor, []) for monitor in monitors]
    with runtime.store.reading() as connection:
        owners = {alert_id: monitor_of(connection, alert_id) for alert_id in choice.ids}
    chosen = [
        (monitor, [alert_id for alert_id, name in owners.items() if name == monitor.name]) for monitor in monitors
    ]
    return [(monitor, ids) for monitor, ids in chosen if ids]


def _refuse_misspelt(runtime: Runtime, monitors: list[KnownMonitor], column: str) -> None:
    with runtime.store.reading() as connection:
        names = column_names(connection, [monitor.name for monitor in monitors])
    if column not in names and (hint := did_you_mean(column, names)):
        raise InputError(f'no result or alert is about a column "{column}".{hint}')


def _details(
    runtime: Runtime,
    monitor: KnownMonitor,
    author: str | None,
    reason: str,
    duration: str | None = None,
    until: date | None = None,
) -> ActionDetails:
    if duration and until:
        raise InputError("give --for or --until, not both.")
    now = runtime.clock()
    try:
        expiry = now + parse_duration(duration) if duration else monitor.calendar.midnight(until) if until else None
    except ValueError, OverflowError:
        raise InputError(f'--for takes a duration such as 12h, 7d or 4w, not "{duration}".') from None
    return ActionDetails(_login() if author is None else author, reason, now, expiry)


def _login() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        raise InputError("your login has no name: give --author.") from None
