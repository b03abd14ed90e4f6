"""The tables of outcomes. They have revisions of their own, so that counting them leaves the drift results alone."""

import sqlalchemy as sa

from psi_core.store.tables import Id, metadata, revision_table
from psi_core.store.text import Text

_FIGURES = (
    *("gini", "gini_low", "gini_high", "ks", "ks_low", "ks_high", "actual_rate", "predicted_rate", "expected_rate"),
    *("baseline_gini", "baseline_ks", "baseline_rate"),
)

# A period's are named by their content, and a baseline's by its version and the outcome's column and source.
outcome_counts = sa.Table(
    "psi_outcome_counts",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("monitor", Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

outcome_revisions = revision_table(
    "psi_outcome_revisions",
    sa.Column("counts_id", Text, sa.ForeignKey("psi_outcome_counts.id")),
    sa.Column("baseline_counts_id", Text, sa.ForeignKey("psi_outcome_counts.id")),
    sa.Column("information", sa.JSON, nullable=False),
)

outcome_results = sa.Table(
    "psi_outcome_history",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("revision_id", Id, sa.ForeignKey("psi_outcome_revisions.id"), nullable=False),
    *(sa.Column(name, Text, nullable=False) for name in ("segment", "score", "status", "ranking", "level")),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("rows_without_outcome", sa.BigInteger, nullable=False),
    sa.Column("events", sa.BigInteger),
    *(sa.Column(name, sa.Double) for name in _FIGURES),
    sa.Column("details", sa.JSON, nullable=False),  # The result's other fields.
    sa.UniqueConstraint("revision_id", "segment", "score"),
)
