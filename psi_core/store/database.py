"""Opening the store, and its two kinds of transaction."""

import os
import sqlite3
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from psi_core.errors import InputError, PsiError
from psi_core.secrets import Secrets
from psi_core.store.text import dump_json, json_text, load_json
from psi_core.store.upgrade import is_current, upgrade

_WAIT_SECONDS = 120


class StoreError(PsiError):
    """The store cannot be reached, read or written."""


def psi_home() -> Path:
    return Path(os.environ.get("PSI_HOME") or ".psi").absolute()


class Store:
    """The database of results. It connects, and brings the tables up to date, on first use."""

    def __init__(self, url: str | None = None, secrets: Secrets | None = None) -> None:
        self._secrets = secrets or Secrets()
        self._reference = url or os.environ.get("PSI_DATABASE_URL") or f"sqlite:///{psi_home() / 'psi.db'}"
        self._engine: sa.Engine | None = None
        self._is_current = False

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees one state of the store, and waits for no writer."""
        with self._connection() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, lock: str) -> Iterator[sa.Connection]:
        """A transaction that commits whole or not at all. Those with the same `lock`, a monitor's name, take turns."""
        with self._connection() as connection, _locked(connection, lock):
            yield connection

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()

    def _open(self) -> sa.Engine:
        self._engine = engine = _engine(self._secrets.resolve(self._reference))
        if engine.dialect.name == "sqlite":  # Closing moves its log into the file, which is then whole to copy.
            weakref.finalize(self, engine.dispose)
        return engine

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        engine = self._engine or self._open()
        try:
            with engine.connect() as connection:
                if not self._is_current:
                    _bring_up_to_date(connection)
                    self._is_current = True
                yield connection
        except sa.exc.DBAPIError as error:
            cause = self._secrets.scrub(str(error.orig).strip().split("\n")[0])
            place = engine.url.set(query={}).render_as_string(hide_password=True)
            raise StoreError(f"cannot use the store at {place}: {cause}") from None


def _bring_up_to_date(connection: sa.Connection) -> None:
    current = is_current(connection)
    connection.rollback()
    if not current:
        with _locked(connection, "(schema)"):
            upgrade(connection)


@contextmanager
def _locked(connection: sa.Connection, lock: str) -> Iterator[None]:
    with connection.begin():
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            key = sa.literal(zlib.crc32(f"psi {lock}".encode()), sa.BigInteger)
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
        yield


def _engine(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        raise InputError("PSI_DATABASE_URL is not a URL such as postgresql://user:password@host/psi.") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        timeout = {} if "connect_timeout" in url.query else {"connect_timeout": 15}
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(
            url,
            pool_pre_ping=True,
            hide_parameters=True,
            # A prepared statement would outlive its transaction, and trouble the next client of pgbouncer.
            connect_args=timeout | {"prepare_threshold": None},
            json_serializer=dump_json,
            json_deserializer=load_json,
        )
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("PSI_DATABASE_URL must name a SQLite file or a PostgreSQL database.")
    try:
        Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot make the store's folder {error.filename}: {error.strerror}.") from None
    # The driver's own transactions are off, because they begin too late to lock or to cover DDL.
    engine = sa.create_engine(
        url,
        hide_parameters=True,
        json_serializer=json_text,
        connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
    )
    sa.event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    # The switch does not wait for a lock. The mode stays with the file, so it is enough that one connection wins.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")
