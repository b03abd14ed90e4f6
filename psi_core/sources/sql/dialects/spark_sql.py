"""Spark SQL, through a Thrift server or Databricks, and Hive."""

import re
from datetime import date
from typing import Any, ClassVar

import sqlalchemy as sa

from psi_core.sources.sql.column_types import Column, ColumnType
from psi_core.sources.sql.dialects.base import Dialect, written_bound

_JAVA_CLASSES = re.compile(r"org\.apache\.[\w.]+: |Error running query: ")


class SparkSql(Dialect):
    """Its drivers do not tell instants from local times. In a session in the monitor's zone, both act as local."""

    schemes: ClassVar = {"hive": "hive", "databricks": "databricks"}
    titles = ("Spark SQL", "Databricks", "Hive")
    begin = ("SET TIME ZONE '{zone}'",)
    can_count = follows_zone = groups_by_hex = True
    lists_tables = False
    is_number = "{} <= CAST('Infinity' AS DOUBLE)"
    type_codes: ClassVar = {
        ColumnType.INTEGER: ("tinyint", "smallint", "int", "bigint"),
        ColumnType.FLOAT32: ("float",),
        ColumnType.FLOAT: ("double",),
        ColumnType.DECIMAL: ("decimal",),
        ColumnType.BOOLEAN: ("boolean",),
        ColumnType.TEXT: ("string", "varchar", "char"),
        ColumnType.DATE: ("date",),
        ColumnType.LOCAL_TIME: ("timestamp", "timestamp_ntz"),
    }

    def mend(self, driver: sa.Dialect) -> None:
        """PyHive puts names in backticks, but escapes double quotes."""
        driver.identifier_preparer.escape_quote, driver.identifier_preparer.escape_to_quote = "`", "``"

    def column_names(self, result: sa.CursorResult[Any]) -> list[str]:
        """Hive puts the table's name before each, and its driver cuts off all before any dot."""
        names = [column[0] for column in result.cursor.description]
        table = names[0].partition(".")[0] + "."
        return [name.removeprefix(table) for name in names] if all(name.startswith(table) for name in names) else names

    def column_type(self, code: Any) -> ColumnType:
        return super().column_type(str(code).lower().removesuffix("_type"))

    def message(self, error: BaseException) -> str:
        status = getattr(error.args[0], "status", None) if error.args else None
        return _JAVA_CLASSES.sub("", getattr(status, "errorMessage", None) or str(error))

    def bound(self, moment: date) -> Column:
        return written_bound(moment)

    def as_sent(self, column: Column, kind: ColumnType) -> Column:
        """Text with a collation would arrive in quotes."""
        return sa.cast(column, sa.Text) if kind is ColumnType.TEXT else column

    def group_key(self, column: Column, kind: ColumnType) -> Column:
        return self.as_sent(sa.func.hex(column), kind) if kind is ColumnType.TEXT else column
