"""Snowflake."""

from datetime import date, datetime
from typing import ClassVar

import sqlalchemy as sa

from psi_core.sources.sql.column_types import Column, ColumnType
from psi_core.sources.sql.dialects.base import Dialect


class Snowflake(Dialect):
    schemes: ClassVar = {"snowflake": "snowflake"}
    titles = ("Snowflake",)
    begin = ("ALTER SESSION SET TIMEZONE = '{zone}'",)
    can_count = follows_zone = groups_by_hex = True
    is_number = "{} <> 'NaN'::DOUBLE"
    type_codes: ClassVar = {
        ColumnType.DECIMAL: (0,),
        ColumnType.FLOAT: (1,),
        ColumnType.TEXT: (2,),
        ColumnType.DATE: (3,),
        ColumnType.INSTANT: (6, 7),
        ColumnType.LOCAL_TIME: (8,),
        ColumnType.BOOLEAN: (13,),
    }

    def bound(self, moment: date) -> Column:
        kind = "DATE" if not isinstance(moment, datetime) else "TIMESTAMP_TZ" if moment.tzinfo else "TIMESTAMP_NTZ"
        return sa.literal_column(f"'{moment}'::{kind}")

    def epoch_seconds(self, column: Column) -> Column:
        return sa.func.date_part(sa.literal_column("epoch_second"), column)

    def group_key(self, column: Column, kind: ColumnType) -> Column:
        return sa.func.hex_encode(column) if kind is ColumnType.TEXT else column

    def double(self, value: float) -> str:
        """A bare number is a decimal, even with an exponent."""
        return f"'{float(value)!r}'::DOUBLE"
