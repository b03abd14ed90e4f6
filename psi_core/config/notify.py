"""Who is told, and how."""

from psi_core.config.base import Block, Many
from psi_core.stats.results import AlertKind, Severity


class Channel(Block):
    url: str
    """An Apprise URL, usually as ${VARIABLE} or airflow://connection_id."""
    kinds: Many[AlertKind] | None = None
    """The kinds of alert that it takes. Default: all."""
    min_severity: Severity = Severity.WARNING


class NotifySettings(Block):
    """The top-level keys about messages. They apply to every period, and take no part in its results."""

    notify: tuple[Channel, ...] = ()
