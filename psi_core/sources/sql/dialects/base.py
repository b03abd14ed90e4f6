"""What a database may do in its own way. The defaults are plain SQLAlchemy, which is enough to stream rows."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa

from psi_core.columns.buffers import from_texts
from psi_core.periods import Calendar, Period
from psi_core.sources.python_values import to_table
from psi_core.sources.reading import Reading
from psi_core.sources.sql.column_types import Column, ColumnType, fetched_column

_CONNECT_SECONDS = 20


class Dialect:
    schemes: ClassVar[Mapping[str, str]] = {}
    """How its URLs start, each with the driver to use where the URL names none."""
    titles: Sequence[str] = ()
    """Its products, as messages name them."""
    begin: Sequence[str] = ()
    """The SQL that starts a read-only transaction which sees one state of the data. {zone} is the monitor's zone."""
    look_alike: Dialect | None = None
    """The dialect of a server that takes these URLs but refuses `begin`."""
    follows_zone = False
    """Whether a date that a user's query compares with an instant means midnight in the monitor's zone."""
    is_file = False
    lists_tables = True
    """Whether its driver can name the tables, for a hint after a misspelling."""
    type_codes: ClassVar[Mapping[ColumnType, Sequence[object]]] = {}
    """The driver's codes for each type. Without them, the time column's type is told from its values."""
    has_server_cursor = True
    date_as_text: str | None = None
    """Where a date is silently compared with text: the SQL that writes :start in the pattern {}."""
    substring = "substring"

    can_count = False
    """Whether the database can count in place. What follows matters only if so."""
    counts_faster = True
    """Whether that beats streaming, so that `engine: auto` chooses it."""
    has_grouping_sets = True
    max_groupings = 56
    """How many columns, times the segment columns, one statement can count."""
    max_cuts = 12_000
    """How many cuts fit in one statement."""
    is_number = "{} IS NOT NULL"
    """The SQL which says that a double is neither NULL nor NaN."""
    groups_by_hex = False
    """Whether `group_key` gives text as the hexadecimal digits of its UTF-8."""
    subquery_end = ""
    can_share_rows = False
    """Whether it has `share_rows`."""

    def connect_with(self, url: sa.URL, file: Path | None) -> tuple[sa.URL, dict[str, Any]]:
        """The URL to open, and the driver's arguments."""
        needs_timeout = url.drivername.endswith(("psycopg", "pymysql")) and "connect_timeout" not in url.query
        return url, {"connect_timeout": _CONNECT_SECONDS} if needs_timeout else {}

    def mend(self, driver: sa.Dialect) -> None:
        """Corrects what the driver's own SQLAlchemy dialect gets wrong."""

    def column_names(self, result: sa.CursorResult[Any]) -> list[str]:
        return list(result.keys())

    def column_type(self, code: Any) -> ColumnType:
        name = code.partition("(")[0] if isinstance(code, str) else code
        return next((kind for kind, codes in self.type_codes.items() if name in codes), ColumnType.OTHER)

    def message(self, error: BaseException) -> str:
        """What the database said in the driver's error."""
        return str(error.args[1]) if len(error.args) == 2 and isinstance(error.args[0], int) else str(error)

    def as_subquery(self, query: str) -> str:
        """A user's query in a form that may stand in brackets."""
        return query

    def prepare_period(
        self, connection: sa.Connection, query: str, period: Period, calendar: Calendar
    ) -> tuple[date | str, date | str]:
        """Readies the session for a user's query of this period, and gives its :start and :end."""
        return period.start, period.end

    def bound(self, moment: date) -> Any:
        """A date, a local time or a time in UTC, in the form to compare a column of its kind with."""
        return moment

    def epoch_seconds(self, column: Column) -> Column | None:
        """A column of instants as seconds since 1970. None unless `bound` is known to keep a time's zone."""
        return None

    def as_sent(self, column: Column, kind: ColumnType) -> Column:
        """The column in a form that arrives with all its digits, and in a known zone."""
        return column

    def tables(
        self, connection: sa.Connection, query: sa.Select[Any], kinds: Sequence[ColumnType], reading: Reading, size: int
    ) -> Iterator[pa.Table]:
        """A query's rows, about `size` at a time."""
        for rows in self.fetch(connection, query, size):
            columns = zip(kinds, zip(*rows, strict=True), strict=True)
            yield to_table([fetched_column(values, kind, reading) for kind, values in columns])

    def fetch(self, connection: sa.Connection, query: sa.Select[Any], size: int) -> Iterator[Sequence[Any]]:
        options = {"yield_per": size} if self.has_server_cursor else {}
        with connection.execute(query, execution_options=options) as result:
            yield from result.partitions(size)

    def share_rows(self, connection: sa.Connection) -> Sequence[str]:
        """The SQL that makes another transaction see the same rows as this one."""
        raise NotImplementedError

    def group_key(self, column: Column, kind: ColumnType) -> Column:
        """The column in a form that groups by its bytes, since a collation may take "a" and "A" for one value."""
        return sa.cast(column, sa.Text).collate("C") if kind is ColumnType.TEXT else column

    def group_values(self, keys: pa.Array, kind: ColumnType) -> pa.Array:
        """The values that fetched group keys stand for."""
        if self.groups_by_hex and kind is ColumnType.TEXT:
            return from_texts([bytes.fromhex(key or "").decode(errors="replace") for key in keys.to_pylist()])
        return keys

    def as_double(self, column: Column) -> Column:
        return sa.cast(column, sa.Double)

    def double(self, value: float) -> str:
        """The SQL of exactly this double. Without an exponent it would be a decimal."""
        return text if "e" in (text := repr(float(value))) else f"{text}e0"

    def cell(self, connection: sa.Connection, column: str, cuts: Sequence[float]) -> str:
        """The SQL of how many cuts a column of doubles has reached. NULL and NaN give NULL, or one more than all."""

        def search(first: int, last: int) -> str:
            if first == last:
                return str(first)
            middle = (first + last) // 2
            below, above = search(first, middle), search(middle + 1, last)
            return f"CASE WHEN {column}<{self.double(cuts[middle])} THEN {below} ELSE {above} END"

        return f"CASE WHEN {self.is_number.format(column)} THEN {search(0, len(cuts))} END"


def written_bound(moment: date) -> Column:
    """A bound as a literal of standard SQL, which no driver can move to another zone."""
    return sa.literal_column(f"{'TIMESTAMP' if isinstance(moment, datetime) else 'DATE'} '{moment}'")
