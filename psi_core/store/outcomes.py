"""Outcome counts, and the revisions that judge them. Each revision is written whole, and is never changed."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from psi_core.stats.outcomes.counts import OutcomeCounts
from psi_core.stats.outcomes.judge import OutcomeVerdict
from psi_core.stats.outcomes.results import InformationValue, Performance
from psi_core.stats.settings import AlertOn
from psi_core.store import codec
from psi_core.store.history import JudgedPeriod, with_lineage
from psi_core.store.outcome_tables import outcome_counts, outcome_results, outcome_revisions
from psi_core.store.results import add_alerts, finding_of
from psi_core.store.revisions import BaseRevision, Cause, PeriodState, add_revision
from psi_core.store.tables import alerts, baselines, matching


@dataclass(frozen=True)
class OutcomeRevision(BaseRevision):
    """Its `rows` are those that have an outcome."""

    counts_id: str | None = None
    """None in the revision that marks where a monitor stopped having an outcome."""
    baseline_counts_id: str | None = None
    """None if the baseline has no outcomes."""

    def cause_after(self, earlier: OutcomeRevision) -> Cause | None:
        """Why this should supersede `earlier`, or None if it should not."""
        if self.gives_way_to(earlier):
            return None
        changes = {
            Cause.SETTINGS: self.settings != earlier.settings,
            Cause.BASELINE: (self.development_version, self.baseline_counts_id)
            != (earlier.development_version, earlier.baseline_counts_id),
            Cause.METHOD: self.method_version != earlier.method_version,
            Cause.DATA: self.counts_id != earlier.counts_id,
        }
        return next((cause for cause, has_changed in changes.items() if has_changed), None)


def add_counts(connection: sa.Connection, monitor: str, counts: OutcomeCounts, counts_id: str | None = None) -> str:
    """Stores counts unless their id is taken, and returns it. The default id is a hash of the content."""
    content = codec.dump(OutcomeCounts, counts)
    counts_id = counts_id or codec.digest([monitor, content])[:24]
    if not has_counts(connection, counts_id):
        row = {"id": counts_id, "monitor": monitor, "content": zlib.compress(content.encode())}
        connection.execute(outcome_counts.insert(), row)
    return counts_id


def has_counts(connection: sa.Connection, counts_id: str) -> bool:
    return bool(connection.scalar(sa.select(outcome_counts.c.id).filter_by(id=counts_id)))


def get_counts(connection: sa.Connection, counts_id: str) -> OutcomeCounts:
    content = connection.execute(sa.select(outcome_counts.c.content).filter_by(id=counts_id)).scalar_one()
    return codec.load(OutcomeCounts, zlib.decompress(content).decode())


def add_outcome_revision(
    connection: sa.Connection, revision: OutcomeRevision, verdict: OutcomeVerdict
) -> OutcomeRevision:
    revision_id = add_revision(connection, revision, outcome_revisions, information=codec.plain(verdict.information))
    if verdict.results:
        connection.execute(outcome_results.insert(), [_row(result, revision_id) for result in verdict.results])
    add_alerts(
        connection, None, revision.monitor, revision.period_start, verdict.findings, revision.created_at, revision_id
    )
    return replace(revision, id=revision_id)


def find_outcome_revisions(connection: sa.Connection, monitor: str | None, **fields: Any) -> list[OutcomeRevision]:
    """The revisions whose fields have these values, in order of period and number."""
    table = outcome_revisions
    query = sa.select(*(column for column in table.c if column is not table.c.information))
    query = query.where(*matching(table, monitor=monitor, **fields)).order_by(table.c.period_start, table.c.number)
    return [OutcomeRevision(**{**row._mapping, "cause": Cause(row.cause)}) for row in connection.execute(query)]


def outcome_revisions_by_period(
    connection: sa.Connection, monitor: str, as_of: datetime | None = None
) -> list[list[JudgedPeriod]]:
    """Oldest first, each period as its revisions in order. With `as_of`, only those that had been stored by then."""
    fixed = {"outcome": PeriodState.MEASURED.value, "rolling_version": None, "alert_on": AlertOn.DEVELOPMENT.value}
    derived = {name: sa.literal(value, sa.Text) for name, value in fixed.items()}
    return with_lineage(connection, outcome_revisions, derived, monitor, as_of)


def next_model(matured: JudgedPeriod, periods: Iterable[JudgedPeriod]) -> JudgedPeriod | None:
    """The first period after a matured one whose development baseline is made of other rows."""
    later = (judged for judged in periods if judged.period_start > matured.period_start)
    return next((judged for judged in later if judged.lineage != matured.lineage), None)


def model_by_version(connection: sa.Connection, monitor: str) -> dict[str, tuple[str, str | None]]:
    """For each baseline version, its lineage and refit. Versions that share both are made of the same rows."""
    rows = connection.execute(sa.select(*baselines.c["version", "lineage", "refit"]).filter_by(monitor=monitor))
    return {version: (lineage, refit) for version, lineage, refit in rows}


def get_performances(
    connection: sa.Connection, revision_ids: Collection[int], segment: str | None = None
) -> dict[int, list[Performance]]:
    """By revision, in the order in which they were judged."""
    query = outcome_results.select().where(*matching(outcome_results, revision_id=set(revision_ids), segment=segment))
    found: dict[int, list[Performance]] = {revision_id: [] for revision_id in revision_ids}
    for row in connection.execute(query.order_by(outcome_results.c.id)):
        found[row.revision_id].append(codec.load(Performance, {**row._mapping, **row.details}))
    return found


def get_outcome_verdict(connection: sa.Connection, revision_id: int) -> OutcomeVerdict:
    information = connection.scalar(sa.select(outcome_revisions.c.information).filter_by(id=revision_id))
    found = connection.execute(alerts.select().filter_by(outcome_revision_id=revision_id).order_by(alerts.c.id))
    findings = tuple(map(finding_of, found))
    results = get_performances(connection, [revision_id])[revision_id]
    return OutcomeVerdict(tuple(results), codec.load(tuple[InformationValue, ...], information), findings)


def _row(result: Performance, revision_id: int) -> dict[str, Any]:
    plain = codec.plain(result)
    details = {key: plain.pop(key) for key in list(plain) if key not in outcome_results.c}
    return {**plain, "details": details, "revision_id": revision_id}
