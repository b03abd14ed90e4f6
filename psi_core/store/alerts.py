"""The rows of the alerts table, from which `alerts` works out each alert's life."""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import batched
from typing import Any

import sqlalchemy as sa

from psi_core.errors import InputError
from psi_core.stats.alert_kinds import AlertKind
from psi_core.store.tables import alerts, revisions
from psi_core.store.text import JsonAsText

_IDS_AT_ONCE = 5_000
_ROWS = (
    sa.select(
        *alerts.c["id", "revision_id", "period_start", "kind", "column_name", "segment", "severity", "role"],
        *alerts.c["value", "threshold", "echo"],
        sa.cast(alerts.c.reasons, JsonAsText),
        *alerts.c["state", "created_at"],
        sa.func.coalesce(revisions.c.rows, 0),
        alerts.c.outcome_revision_id,
    )
    .outerjoin_from(alerts, revisions)
    .order_by(alerts.c.id)
)


def alert_rows(
    connection: sa.Connection, monitor: str, as_of: datetime | None, states: Collection[str] | None
) -> Sequence[Sequence[Any]]:
    """Oldest first. With `states`, only the rows in those states and the rows of pipeline alerts."""
    query = _ROWS.where(alerts.c.monitor == monitor, alerts.c.created_at <= as_of if as_of else sa.true())
    if states:
        query = query.where(alerts.c.state.in_(states) | (alerts.c.kind == AlertKind.PIPELINE))
    return connection.execute(query).all()


def set_state(connection: sa.Connection, ids: Sequence[int], state: str) -> None:
    for some in batched(ids, _IDS_AT_ONCE, strict=False):
        connection.execute(alerts.update().where(alerts.c.id.in_(some)).values(state=state))


def monitor_of(connection: sa.Connection, alert_id: int) -> str:
    name: str | None = (
        connection.scalar(sa.select(alerts.c.monitor).filter_by(id=alert_id)) if 0 < alert_id < 2**63 else None
    )
    if name is None:
        raise InputError(f"there is no alert {alert_id}. `psi alerts list` shows their ids.")
    return name
