"""A revision's results and findings, to and from their rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from psi_core.stats.baseline import BaselineKind
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.reasons import Reason
from psi_core.stats.results import ColumnResult, CutoffResult, Finding, ScoreMove, Verdict
from psi_core.store import codec
from psi_core.store.tables import alerts, bin_tables, cutoffs, matching, measures, results

_COLUMNS = frozenset(results.c.keys())
_RESULTS_AT_ONCE = 2_000
"""Their bin tables are all in memory as text while they are written."""


class ResultStatus(NamedTuple):
    """What a result says about its column, without bins."""

    column_name: str
    psi: float | None
    status: str
    missing_status: str
    baseline_rows: int
    current_rows: int
    note: Reason | None


# Built once: an alert's history asks for many, and building a statement takes longer than running it.
_OF_SEGMENT = (
    sa.select(*results.c[ResultStatus._fields])
    .filter_by(revision_id=sa.bindparam("revision"), segment=sa.bindparam("segment"))
    .where(results.c.baseline.in_(sa.bindparam("baselines")))
    .order_by(results.c.id)
)
_OF_COLUMN = _OF_SEGMENT.filter_by(column_name=sa.bindparam("column"))


def add_results(
    connection: sa.Connection, revision_id: int, found: Sequence[ColumnResult], versions: Mapping[BaselineKind, str]
) -> None:
    for some in batched(found, _RESULTS_AT_ONCE, strict=False):
        _add_some(connection, revision_id, some, versions)


def _add_some(
    connection: sa.Connection, revision_id: int, found: Sequence[ColumnResult], versions: Mapping[BaselineKind, str]
) -> None:
    rows = [
        _row(result) | {"revision_id": revision_id, "baseline_version": versions[result.baseline]} for result in found
    ]
    connection.execute(results.insert(), rows)
    newest = sa.select(results.c.id).filter_by(revision_id=revision_id).order_by(results.c.id.desc()).limit(len(rows))
    by_id = dict(zip(sorted(connection.scalars(newest)), found, strict=True))
    tables = [{"result_id": id_, "bins": [vars(bin_) for bin_ in result.bins]} for id_, result in by_id.items()]
    connection.execute(bin_tables.insert(), tables)
    values = [
        {"result_id": id_, "measure": measure, "value": value}
        for id_, result in by_id.items()
        for measure, value in result.measures.items()
        if measure != "psi"  # It is in the result's own row.
    ]
    if values:
        connection.execute(measures.insert(), values)
    rates = [
        {key: value for key, value in codec.plain(cutoff).items() if key in cutoffs.c} | {"result_id": id_}
        for id_, result in by_id.items()
        for cutoff in result.cutoffs
    ]
    if rates:
        connection.execute(cutoffs.insert(), rates)


def get_results(
    connection: sa.Connection,
    revision_id: int,
    *,
    baseline: str | None = None,
    segment: str | None = None,
    column: str | None = None,
) -> list[ColumnResult]:
    """A revision's results with their bins and measures, in the order in which they were judged."""
    chosen = matching(results, revision_id=revision_id, baseline=baseline, segment=segment, column_name=column)
    values: dict[int, dict[str, float]] = defaultdict(dict)
    for result_id, measure, value in connection.execute(measures.select().join(results).where(*chosen)):
        values[result_id][measure] = value
    query = sa.select(results, bin_tables.c.bins).join(bin_tables).where(*chosen).order_by(results.c.id)
    rates = _cutoffs_by(connection, chosen)
    return [_result(row, values[row.id], rates[row.id]) for row in connection.execute(query)]


def get_cutoffs(
    connection: sa.Connection, revision_ids: Sequence[int], segment: str | None = None
) -> dict[int, list[CutoffResult]]:
    """Each revision's cut-offs against the development baseline, without reading any bins."""
    chosen = matching(results, revision_id=list(revision_ids), baseline=BaselineKind.DEVELOPMENT, segment=segment)
    return _cutoffs_by(connection, chosen, results.c.revision_id)


def get_score_moves(
    connection: sa.Connection,
    revision_ids: Collection[int],
    segment: str = ALL_ROWS,
    baseline: BaselineKind = BaselineKind.DEVELOPMENT,
) -> dict[int, list[ScoreMove]]:
    """By revision, what moved each score, the first score first, without reading any bins."""
    chosen = matching(results, revision_id=set(revision_ids), baseline=baseline, segment=segment)
    query = sa.select(results.c.revision_id, results.c.score_move).where(*chosen, results.c.score_move.is_not(None))
    found: dict[int, list[ScoreMove]] = defaultdict(list)
    for revision_id, move in connection.execute(query.order_by(results.c.id)):
        found[revision_id].append(codec.load(ScoreMove, move))
    return found


def get_column_cutoffs(
    connection: sa.Connection, revision_id: int, baselines: Sequence[str], segment: str, column: str
) -> list[CutoffResult]:
    chosen = matching(results, revision_id=revision_id, baseline=list(baselines), segment=segment, column_name=column)
    return _cutoffs_by(connection, chosen, results.c.revision_id)[revision_id]


def _cutoffs_by(
    connection: sa.Connection, chosen: Sequence[sa.ColumnElement[bool]], key: sa.Column[Any] = results.c.id
) -> dict[int, list[CutoffResult]]:
    """The chosen results' cut-offs, by a column of the result."""
    query = sa.select(key.label("key"), cutoffs, results.c.segment, results.c.column_name.label("score")).join(results)
    found: dict[int, list[CutoffResult]] = defaultdict(list)
    for row in sorted(connection.execute(query.where(*chosen)), key=lambda row: (row.result_id, row.name)):
        found[row.key].append(codec.load(CutoffResult, dict(row._mapping)))
    return found


def get_statuses(
    connection: sa.Connection, revision_id: int, baselines: Sequence[str], segment: str, column: str | None = None
) -> list[ResultStatus]:
    """The statuses of one column or of all, without reading their bins."""
    place = {"revision": revision_id, "baselines": list(baselines), "segment": segment, "column": column}
    rows = connection.execute(_OF_SEGMENT if column is None else _OF_COLUMN, place)
    return [ResultStatus._make((*fields, note and codec.load(Reason, note))) for *fields, note in rows]


def _row(result: ColumnResult) -> dict[str, Any]:
    return {key: value for key, value in vars(result).items() if key in _COLUMNS} | {
        "column_name": result.name,
        "psi_warning": result.psi_limits.warning,
        "psi_critical": result.psi_limits.critical,
        "missing_warning": result.missing_limits.warning,
        "missing_critical": result.missing_limits.critical,
        "smoothing": str(result.smoothing),
        "note": codec.plain(result.note),
        "score_move": result.score_move and codec.plain(result.score_move),
    }


def _result(row: sa.Row[Any], values: dict[str, float], rates: Sequence[CutoffResult]) -> ColumnResult:
    renamed = {
        "cutoffs": rates,
        "name": row.column_name,
        "measures": values if row.psi is None else {"psi": row.psi, **values},
        "psi_limits": {"warning": row.psi_warning, "critical": row.psi_critical},
        "missing_limits": {"warning": row.missing_warning, "critical": row.missing_critical},
    }
    return codec.load(ColumnResult, {**row._mapping, **renamed})


def add_alerts(
    connection: sa.Connection,
    revision_id: int | None,
    monitor: str,
    period_start: date,
    found: Iterable[Finding],
    now: datetime,
    outcome_revision_id: int | None = None,
) -> None:
    place = {"revision_id": revision_id, "monitor": monitor, "period_start": period_start, "created_at": now}
    place["outcome_revision_id"] = outcome_revision_id
    rows = [
        {key: value for key, value in codec.plain(finding).items() if key in alerts.c}
        | {"column_name": finding.column, "message": finding.message, "state": "open", **place}
        for finding in found
    ]
    if rows:
        connection.execute(alerts.insert(), rows)


def get_findings(connection: sa.Connection, revision_id: int) -> list[Finding]:
    rows = connection.execute(alerts.select().filter_by(revision_id=revision_id).order_by(alerts.c.id))
    return [finding_of(row) for row in rows]


def get_verdict(connection: sa.Connection, revision_id: int) -> Verdict:
    return Verdict(tuple(get_results(connection, revision_id)), tuple(get_findings(connection, revision_id)))


def finding_of(row: sa.Row[Any]) -> Finding:
    """The finding in a row of the alerts table."""
    return codec.load(Finding, {**row._mapping, "column": row.column_name})
