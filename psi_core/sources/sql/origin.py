"""A table or query as a source."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from psi_core.columns.days import EARLIEST, LATEST
from psi_core.columns.times import TimeColumn
from psi_core.errors import InputError, did_you_mean, no_such_column
from psi_core.periods import Calendar, Period
from psi_core.sources.base import Part
from psi_core.sources.reading import Reading
from psi_core.sources.spans import and_after, joined
from psi_core.sources.sql.column_types import ColumnType
from psi_core.sources.sql.database import Database
from psi_core.sources.sql.dialects import DIALECTS
from psi_core.sources.sql.read import Read
from psi_core.sources.sql.text import bound_names, bound_query, refuse_misordered_text, table_name
from psi_core.sources.sql.times import SqlTimes

if TYPE_CHECKING:
    from psi_core.config.source import SourceSettings

_ALL_TIME = Period(EARLIEST, LATEST)


@dataclass
class SqlOrigin:
    database: Database
    settings: SourceSettings
    reading: Reading
    calendar: Calendar
    time: TimeColumn | None

    @property
    def label(self) -> str:
        what = f"table {self.settings.table}" if self.settings.table else "the query"
        return f"{what} in {self.database.label}"

    def snapshot(self, periods: Sequence[Period] | None = None) -> SqlSnapshot:
        return SqlSnapshot(self, None if periods is None else joined(periods))

    def is_ready(self, period: Period) -> bool:
        if self.settings.ready_query:
            with self.database.reading() as connection:
                answer = connection.scalar(self._bound(connection, self.settings.ready_query, period))
            return str(answer or "").strip().lower() not in ("none", "", "0", "0.0", "false", "f", "n", "no")
        spans = [period if self.holds_period else and_after(period, self.calendar)]
        with self.reads(spans if self.time or self.holds_period else None) as reads:
            for read in reads:
                if read.filter and not read.filter.exact:
                    return any(part.rows for part in read.stream([]))
                if read.connection.scalar(read.select(sa.literal_column("1")).limit(1)):
                    return True
        return False

    @contextmanager
    def reads(self, spans: Sequence[Period] | None) -> Iterator[Iterator[Read]]:
        """The reads that give these days, all in one transaction. A query with :start and :end takes one a period."""
        with self.database.reading() as connection:
            yield (self._read(connection, period, days) for period, days in self._evaluations(spans))

    def names(self, spans: Sequence[Period] | None) -> list[str]:
        with self.database.reading() as connection:
            period = self.calendar.holding(spans[0].start) if spans else _ALL_TIME
            return list(self._relation(connection, period)[1])

    @cached_property
    def holds_period(self) -> bool:
        return bool(bound_names(self.settings.query or ""))

    @cached_property
    def _times(self) -> SqlTimes | None:
        return SqlTimes(self.time, self.database, self.label) if self.time else None

    def _evaluations(self, spans: Sequence[Period] | None) -> list[tuple[Period, Sequence[Period] | None]]:
        if spans is None or not self.holds_period:
            return [(_ALL_TIME, spans)] if spans != [] else []
        return [
            (period, [Period(max(period.start, span.start), min(period.end, span.end))])
            for span in spans
            for period in self.calendar.covering(span)
        ]

    def _read(self, connection: sa.Connection, period: Period, spans: Sequence[Period] | None) -> Read:
        dialect = self.database.dialect
        read = Read(self.database, connection, dialect, self.reading, *self._relation(connection, period))
        if spans is None:
            return read
        if self._times:
            name = self._times.column.name
            if not read.columns([name]):
                raise no_such_column(name, self.label, read.kinds)
            found = self._times.filter(connection, read.column(name), read.kind(name), spans, not self.holds_period)
            read = replace(read, filter=found, spans=spans)
        else:
            read = replace(read, period=period)
        if self.holds_period and not dialect.follows_zone:
            self._refuse_unknown_midnights(read, period)
        return read

    def _refuse_unknown_midnights(self, read: Read, period: Period) -> None:
        """A database that cannot be told the monitor's zone compares a date with an instant as if it were UTC."""
        is_utc = all(f"{self.calendar.midnight(day):%H%M}" == "0000" for day in (period.start, period.end))
        if not is_utc and (not read.filter or read.filter.is_zoned):
            raise InputError(
                f"{self.database.label} cannot be told that :start and :end are midnights in {self.calendar.zone.key}, "
                "so the query could give another period's rows. Set `time_column`, and if its times have a zone, "
                "leave :start and :end out of the query."
            )

    def _relation(self, connection: sa.Connection, period: Period) -> tuple[sa.FromClause, dict[str, ColumnType]]:
        text, dialect = self.settings.query, self.database.dialect
        query = self._bound(connection, dialect.as_subquery(text), period) if text else None
        if text and dialect.date_as_text and self.holds_period and period != _ALL_TIME:
            refuse_misordered_text(connection, text, period, dialect.date_as_text)

        def relation(*columns: sa.ColumnClause[Any]) -> sa.FromClause:
            if query is not None:
                return query.columns(*columns).subquery("source")
            schema, name = table_name(str(self.settings.table))
            return sa.table(name, *columns, schema=schema)

        try:
            result = connection.execute(sa.select(sa.text("*")).select_from(relation()).where(sa.false()))
        except sa.exc.DBAPIError as error:
            if self.settings.table and dialect.lists_tables and not error.connection_invalidated:
                self._check_table(connection)
            raise
        with result:
            names, codes = dialect.column_names(result), [column[1] for column in result.cursor.description]
        if repeated := next((name for name, times in Counter(names).items() if times > 1), None):
            raise InputError(f'{self.label} has several columns named "{repeated}". Give each a name of its own.')
        kinds = {name: dialect.column_type(code) for name, code in zip(names, codes, strict=True)}
        # Names that came from the database are quoted as they are, unless the dialect has folded their case.
        quote = None if connection.dialect.requires_name_normalize else True
        return relation(*(sa.column(sa.quoted_name(name, quote)) for name in names)), kinds

    def _bound(self, connection: sa.Connection, query: str, period: Period) -> sa.TextClause:
        return bound_query(query, *self.database.dialect.prepare_period(connection, query, period, self.calendar))

    def _check_table(self, connection: sa.Connection) -> None:
        schema, name = table_name(str(self.settings.table))
        connection.rollback()
        try:
            tables = [*(found := sa.inspect(connection)).get_table_names(schema), *found.get_view_names(schema)]
        except sa.exc.SQLAlchemyError:
            return
        if name not in tables:
            raise InputError(f"there is no {self.label}.{did_you_mean(name, tables)}") from None


@dataclass(frozen=True)
class SqlSnapshot:
    origin: SqlOrigin
    spans: Sequence[Period] | None

    @property
    def label(self) -> str:
        return self.origin.label

    @property
    def engine(self) -> str:
        engine, dialect = self.origin.settings.engine, self.origin.database.dialect
        if engine == "sql" and not dialect.can_count:
            *others, last = (title for known in DIALECTS if known.can_count for title in known.titles)
            name = self.origin.database.label
            raise InputError(f"`engine: sql` works with {', '.join(others)} and {last}, not {name}.")
        return "sql" if engine == "auto" and dialect.can_count and dialect.counts_faster else engine

    def columns(self) -> list[str]:
        return [name.strip() for name in self.origin.names(self.spans)]

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        with self.origin.reads(self.spans) as reads:
            for read in reads:
                yield from read.stream(columns)

    def fingerprint(self) -> str:
        query = self.origin.settings.query
        digest = f", SQL {sha256(query.encode()).hexdigest()[:12]}" if query else ""
        return self.label + digest + "".join(f", {span.start} to {span.end}" for span in self.spans or ())
