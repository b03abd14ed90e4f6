"""What every source offers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

import pyarrow as pa

from psi_core.errors import ColumnError
from psi_core.periods import Period
from psi_core.stats.names import column_key

BATCH_ROWS = 262_144
"""A column of this many doubles stays in the processor's cache while it is counted."""


@dataclass(frozen=True)
class Part:
    """Some of a snapshot's rows, such as a row group or a block of a CSV file, already limited to its periods."""

    schema: pa.Schema
    """The columns asked for that this part holds, under the names they were asked for by."""
    rows: int
    read: Callable[[Sequence[str]], Iterator[pa.RecordBatch]]
    """Batches of some of those columns. It may be called many times, from several threads at once."""
    in_memory: bool = False
    """Whether keeping the part keeps its rows."""
    undated: int = 0
    """Rows left out because their time is empty or unreadable."""
    rows_by_day: Mapping[date, int] = field(default_factory=dict)
    """The rows of each day that has any, in the monitor's zone, where they have a day."""
    days: tuple[date, date] | None = None
    """For rows without a day of their own, the first and last day that their path or query stands for."""

    def held(self, columns: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(columns) if self.schema.get_field_index(name) >= 0]

    def column(self, name: str) -> Iterator[pa.Array]:
        """One column's values, batch by batch. They are all null if the part lacks it."""
        return (batch.column(0) for batch in self.read([name])) if self.held([name]) else iter([pa.nulls(self.rows)])


class Snapshot(Protocol):
    @property
    def label(self) -> str:
        """What messages call it. It holds no secret."""

    @property
    def engine(self) -> str:
        """Where its rows are counted: "sql" in the database, "spark" on Spark, and otherwise in this process."""

    def columns(self) -> list[str]:
        """Every column's name, without padding."""

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        """Each call reads anew. A column that the data lacks is left out, and is no error here."""

    def fingerprint(self) -> str:
        """A line that says which data this is, for the audit trail. It holds no secret and no row."""


class Origin(Protocol):
    """Files or a database, before the rules about archives and overwritten tables."""

    def snapshot(self, periods: Sequence[Period] | None = None) -> Snapshot:
        """The rows of these spans of days, which are in order and do not overlap; with None, every row."""

    def is_ready(self, period: Period) -> bool:
        """Whether the period's data has arrived."""


class Source(Origin, Protocol):
    @property
    def overwritten(self) -> bool:
        """Whether it holds only its latest period. If so, `snapshot(periods)` gives what the archive has of them."""

    def pull(self, period: Period, columns: Sequence[str], latest: bool) -> Snapshot:
        """The snapshot of the period being judged, whose `columns` go to the archive if there is one."""


def match_columns(available: Sequence[str], wanted: Iterable[str]) -> dict[str, str]:
    """Each wanted name's spelling in the data: the nearest, where they differ in case or in the gaps between words.

    Where dpd_30 and dpd30 are both wanted, neither stands in for the other.
    """
    folded = {name: name.strip().casefold() for name in wanted}
    taken = set(folded.values())
    alike: dict[str, list[str]] = {}
    for name in available:
        alike.setdefault(column_key(name), []).append(name)
    found = {}
    for name, own in folded.items():
        near = [(spelling, spelling.strip().casefold()) for spelling in alike.get(column_key(name), [])]
        matches = (
            [spelling for spelling, _ in near if spelling.strip() == name.strip()]
            or [spelling for spelling, lower in near if lower == own]
            or [spelling for spelling, lower in near if lower not in taken]
        )
        if len(matches) > 1:
            raise ColumnError(name, f'the data has {len(matches)} columns named "{name}". Rename all but one of them.')
        if matches:
            found[name] = matches[0]
    return found


def memory_part(rows: pa.Table | pa.RecordBatch) -> Part:
    def read(columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        chosen = rows.select(list(columns))
        table = chosen if isinstance(chosen, pa.Table) else pa.Table.from_batches([chosen])
        yield from table.to_batches(BATCH_ROWS)

    return Part(rows.schema, rows.num_rows, read, in_memory=True)
