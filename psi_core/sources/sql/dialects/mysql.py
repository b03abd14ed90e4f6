"""MySQL and MariaDB, whose servers may know no time zones."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timezone
from typing import Any, ClassVar

import sqlalchemy as sa

from psi_core.errors import InputError
from psi_core.periods import Calendar, Period
from psi_core.sources.sql.column_types import Column, ColumnType
from psi_core.sources.sql.dialects.base import Dialect

_SESSION_ZONE: Column = sa.literal_column("@@session.time_zone")
_COMPARED_WITH_END = re.compile(r"(?i)(\w+)`?\s*(?:[<>]=?|between\s+:start\s+and)\s*:end\b")
_TIMESTAMP_COLUMNS = "SELECT table_name, column_name FROM information_schema.columns WHERE data_type = 'timestamp'"
_AFTER_MEAN_TIME = date(2000, 1, 1)
"""Long ago a zone's offset had seconds in it, which MySQL does not take."""


class MySqlLookAlike(Dialect):
    """TiDB, StarRocks, Doris and others that speak MySQL's protocol. Their rows are streamed."""

    begin: Sequence[str] = ("SET time_zone = '+00:00'",)  # `prepare_period` sets the monitor's.
    follows_zone = True
    date_as_text = "date_format(:start, '{}')"
    type_codes: ClassVar = {
        ColumnType.INTEGER: (1, 2, 3, 8, 9, 13),
        ColumnType.FLOAT32: (4,),
        ColumnType.FLOAT: (5,),
        ColumnType.DECIMAL: (0, 246),
        ColumnType.TEXT: (15, 247, 248, 249, 250, 251, 252, 253, 254),
        ColumnType.DATE: (10,),
        ColumnType.LOCAL_TIME: (12,),
        ColumnType.INSTANT: (7,),
    }

    def prepare_period(
        self, connection: sa.Connection, query: str, period: Period, calendar: Calendar
    ) -> tuple[date, date]:
        if offset := _set_zone(connection, period, calendar):
            end = calendar.midnight(period.end).astimezone(offset).replace(tzinfo=None)
            if (end.hour or end.minute) and _compares_end_with_instants(connection, query, calendar):
                return period.start, end
        return period.start, period.end

    def bound(self, moment: date) -> Any:
        if isinstance(moment, datetime) and moment.tzinfo:
            return sa.func.convert_tz(moment.replace(tzinfo=None), "+00:00", _SESSION_ZONE)
        return moment

    def epoch_seconds(self, column: Column) -> Column:
        return sa.func.unix_timestamp(column)

    def as_sent(self, column: Column, kind: ColumnType) -> Column:
        """A FLOAT is sent with six digits only."""
        return self.as_double(column) if kind is ColumnType.FLOAT32 else column

    def as_double(self, column: Column) -> Column:
        return column + sa.literal_column("0e0")


class MySql(MySqlLookAlike):
    schemes: ClassVar = {"mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql"}
    titles = ("MySQL", "MariaDB")
    begin = (
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        *MySqlLookAlike.begin,
    )
    look_alike = MySqlLookAlike()
    can_count = groups_by_hex = True
    has_grouping_sets = False

    def group_key(self, column: Column, kind: ColumnType) -> Column:
        if kind is not ColumnType.TEXT:
            return self.as_sent(column, kind)
        return sa.func.hex(sa.func.convert(column.op("USING")(sa.literal_column("utf8mb4"))))


def _set_zone(connection: sa.Connection, period: Period, calendar: Calendar) -> timezone | None:
    """Sets the session to the monitor's zone. A server that knows no zones gets a fixed offset, which is returned."""
    zone = calendar.zone
    if connection.scalar(sa.select(sa.func.convert_tz("2000-01-01", "+00:00", zone.key))):
        connection.execute(sa.text("SET time_zone = :zone"), {"zone": zone.key})
        return None
    start = calendar.midnight(max(period.start, _AFTER_MEAN_TIME)).astimezone(zone)
    connection.execute(sa.text("SET time_zone = :zone"), {"zone": start.isoformat()[-6:]})
    return timezone(start.replace(tzinfo=None) - start.astimezone(UTC).replace(tzinfo=None))


def _compares_end_with_instants(connection: sa.Connection, query: str, calendar: Calendar) -> bool:
    """Whether :end meets a TIMESTAMP column. Once the clocks have changed, only those need another end."""
    words = set(re.findall(r"\w+", query.lower()))
    columns = connection.execute(sa.text(_TIMESTAMP_COLUMNS))
    instants = {column.lower() for table, column in columns if table.lower() in words} & words
    compared = _COMPARED_WITH_END.findall(query.lower())
    if instants and len(compared) < len(re.findall(r":end\b", query)):
        raise InputError(
            f"the clocks change in this period, and the database does not know the zone {calendar.zone.key}, so the "
            "query could end an hour off. Compare a bare column, as in `scored_at < :end`, or load the server's time "
            "zone tables."
        )
    return not instants.isdisjoint(compared)
