"""Where a development baseline has no Gini, the model's first matured period that has one stands in for it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

import sqlalchemy as sa

from psi_core.stats.outcomes.judge import has_gini
from psi_core.store.outcomes import (
    OutcomeRevision,
    add_counts,
    find_outcome_revisions,
    get_counts,
    model_by_version,
)


def with_stand_in(connection: sa.Connection, new: OutcomeRevision) -> Iterator[OutcomeRevision]:
    """A new revision with the counts to compare it with, and then the later periods for which it changes those."""
    counts_of = cache(partial(get_counts, connection))

    def lacks_gini(revision: OutcomeRevision) -> bool:
        before = counts_of(revision.baseline_counts_id) if revision.baseline_counts_id else None
        return not (before and has_gini(before) and not before.stands_in_from)

    if not lacks_gini(new):
        yield new
        return
    stand_in = None
    for revision in _of_same_model(connection, new):
        counts_id = stand_in or new.baseline_counts_id
        if revision.period_start == new.period_start:
            yield replace(new, baseline_counts_id=counts_id)
        elif (
            revision.period_start > new.period_start
            and revision.baseline_counts_id != counts_id
            and lacks_gini(revision)
        ):
            yield replace(revision, baseline_counts_id=counts_id)
        if not stand_in and revision.counts_id and has_gini(counts := counts_of(revision.counts_id)):
            stand_in = add_counts(connection, new.monitor, replace(counts, stands_in_from=revision.period_start))


def _of_same_model(connection: sa.Connection, new: OutcomeRevision) -> list[OutcomeRevision]:
    """The revisions in a row with `new` that have its model and outcome column, as they will stand, oldest first."""
    models = model_by_version(connection, new.monitor)
    current = find_outcome_revisions(connection, new.monitor, is_current=True)
    found = {revision.period_start: revision for revision in current if revision.counts_id}
    if not (new.period_start in found and new.gives_way_to(found[new.period_start])):
        found[new.period_start] = new
    runs = groupby(
        (found[start] for start in sorted(found)),
        lambda revision: (models[revision.development_version], revision.settings["outcome"]["column"].casefold()),
    )
    return next(run for run in (list(revisions) for _, revisions in runs) if found[new.period_start] in run)
