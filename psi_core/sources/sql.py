"""A table or query as a source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import sqlalchemy as sa

from psi_core.errors import InputError, did_you_mean, no_such_column
from psi_core.periods import Calendar, Period
from psi_core.sources.base import Part, match_columns, memory_part
from psi_core.sources.database import Database
from psi_core.sources.python_values import to_column
from psi_core.sources.reading import Reading
from psi_core.sources.spans import counts_only, cut, joined, narrowed, whole_days
from psi_core.sources.sql_text import bound_names, period_query, table_name
from psi_core.sources.sql_times import Column, Condition, SqlTimes, TimeFilter
from psi_core.sources.times import TimeColumn

if TYPE_CHECKING:
    from psi_core.config.source import SourceSettings

_PART_CELLS = 1_000_000
_ALL_TIME = Period(date(1901, 1, 1), date(9000, 1, 1))


def binds_period(query: str) -> bool:
    return bool(bound_names(query))


@dataclass(frozen=True)
class Read:
    """One evaluation of the table or query, within a transaction."""

    connection: sa.Connection
    rows: sa.FromClause
    names: list[str]
    time: Column | None = None
    filter: TimeFilter | None = None
    spans: Sequence[Period] = ()
    period: Period | None = None
    """The days that the query has chosen."""

    @property
    def where(self) -> Condition:
        return self.filter.where if self.filter else sa.true()

    def columns(self, wanted: Sequence[str]) -> dict[str, Column]:
        return {name: self.rows.c[spelling] for name, spelling in match_columns(self.names, wanted).items()}


@dataclass
class SqlOrigin:
    database: Database
    settings: "SourceSettings"
    reading: Reading
    calendar: Calendar
    time: TimeColumn | None

    @property
    def label(self) -> str:
        what = f"table {self.settings.table}" if self.settings.table else "the query"
        return f"{what} in {self.database.label}"

    def snapshot(self, periods: Sequence[Period] | None = None) -> "SqlSnapshot":
        return SqlSnapshot(self, None if periods is None else joined(periods))

    def is_ready(self, period: Period) -> bool:
        if self.settings.ready_query:
            with self.database.reading() as connection:
                answer = connection.execute(period_query(self.settings.ready_query, period)).scalar()
            return str(answer).strip().lower() not in ("none", "", "0", "0.0", "false", "f", "n", "no")
        # Rows after the period show that an empty one has passed.
        spans = [period if self._binds_period else Period(period.start, _ALL_TIME.end)]
        with self.reads(spans if self.time or self._binds_period else None) as reads:
            for read in reads:
                if read.filter and not read.filter.exact:
                    return any(part.rows for part in stream(read, [], self.reading))
                if read.connection.scalar(sa.select(sa.literal(1)).select_from(read.rows).where(read.where).limit(1)):
                    return True
        return False

    @contextmanager
    def reads(self, spans: Sequence[Period] | None) -> Iterator[Iterator[Read]]:
        """All in one transaction."""
        with self.database.reading() as connection:
            yield (self._read(connection, period, days) for period, days in self._evaluations(spans))

    def names(self, spans: Sequence[Period] | None) -> list[str]:
        with self.database.reading() as connection:
            return self._relation(connection, self.calendar.holding(spans[0].start) if spans else _ALL_TIME)[1]

    @cached_property
    def _binds_period(self) -> bool:
        return binds_period(self.settings.query or "")

    @cached_property
    def _times(self) -> SqlTimes | None:
        return SqlTimes(self.time, self.database, self.label) if self.time else None

    def _evaluations(self, spans: Sequence[Period] | None) -> list[tuple[Period, Sequence[Period] | None]]:
        if spans is None or not self._binds_period:
            return [(_ALL_TIME, spans)] if spans != [] else []
        return [
            (period, [Period(max(period.start, span.start), min(period.end, span.end))])
            for span in spans
            for period in self.calendar.covering(span)
        ]

    def _read(self, connection: sa.Connection, period: Period, spans: Sequence[Period] | None) -> Read:
        read = Read(connection, *self._relation(connection, period))
        if spans is None:
            return read
        if not self._times:
            return replace(read, period=period)
        name = self._times.column.name
        if (time := read.columns([name]).get(name)) is None:
            raise no_such_column(name, self.label, read.names)
        found = self._times.filter(connection, time, spans, keep=not self._binds_period)
        return replace(read, time=time, filter=found, spans=spans)

    def _relation(self, connection: sa.Connection, period: Period) -> tuple[sa.FromClause, list[str]]:
        def relation(*columns: sa.ColumnClause[Any]) -> sa.FromClause:
            if self.settings.query:
                return period_query(self.settings.query, period).columns(*columns).subquery("source")
            schema, name = table_name(str(self.settings.table))
            return sa.table(name, *columns, schema=schema)

        if self.database.dialect == "mysql" and period != _ALL_TIME:
            offset = self.calendar.midnight(period.start).astimezone(self.calendar.zone).isoformat()[-6:]
            connection.execute(sa.text("SET time_zone = :offset"), {"offset": offset})
        try:
            names = list(connection.execute(sa.select(sa.text("*")).select_from(relation()).where(sa.false())).keys())
        except sa.exc.DBAPIError as error:
            if self.settings.table and not error.connection_invalidated:
                self._check_table(connection)
            raise
        # Names that came from the database are quoted as they are, unless the dialect has folded their case.
        quote = None if connection.dialect.requires_name_normalize else True
        return relation(*(sa.column(sa.quoted_name(name, quote)) for name in dict.fromkeys(names))), names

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

    def columns(self) -> list[str]:
        return [name.strip() for name in self.origin.names(self.spans)]

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        with self.origin.reads(self.spans) as reads:
            for read in reads:
                yield from stream(read, columns, self.origin.reading)

    def fingerprint(self) -> str:
        query = self.origin.settings.query
        digest = f", SQL {sha256(query.encode()).hexdigest()[:12]}" if query else ""
        return self.label + digest + "".join(f", {span.start} to {span.end}" for span in self.spans or ())


def stream(read: Read, columns: Sequence[str], reading: Reading) -> Iterator[Part]:
    chosen = read.columns(columns)
    selected = [*chosen.values(), sa.literal(1) if read.time is None else read.time]
    query = sa.select(*(column.label(f"c{at}") for at, column in enumerate(selected)))
    size = max(_PART_CELLS // len(selected), 100)
    query = query.select_from(read.rows).where(read.where).execution_options(yield_per=size)
    with read.connection.execute(query) as result:
        for rows in result.partitions(size):
            found = [to_column(*pair, reading) for pair in zip([*chosen, ""], zip(*rows, strict=True), strict=True)]
            table = pa.Table.from_arrays([array for _, array in found], schema=pa.schema(field for field, _ in found))
            part = narrowed(memory_part(table, days=whole_days(read.period) if read.period else None), list(chosen))
            yield cut(part, read.filter.days(found[-1][1]), read.spans) if read.filter else part
    if read.filter and read.filter.undated:
        yield counts_only(undated=read.filter.undated)
