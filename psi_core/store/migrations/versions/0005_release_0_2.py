"""Release 0.2.0: fine counts, measures, cut-offs, effects and outcomes, and more about baselines and messages."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_FIGURES = (
    *("gini", "gini_low", "gini_high", "ks", "ks_low", "ks_high", "actual_rate", "predicted_rate", "expected_rate"),
    *("baseline_gini", "baseline_ks", "baseline_rate"),
)

_RESULTS = """
VIEW psi_results AS
SELECT v.monitor, v.period_start, v.period_end, r.baseline, r.baseline_version, r.segment, r.column_name, r.role,
       r.psi, r.status, r.baseline_rows, r.current_rows, r.missing_rate_baseline, r.missing_rate_current,
       r.missing_status, r.kind, r.p_value, r.noise_level, r.missing_p_value, r.psi_warning, r.psi_critical,
       r.missing_warning, r.missing_critical, r.missing, r.missing_share, r.smoothing, r.empty_bin, r.points_shift,
       v.number AS revision, v.fingerprint, v.product_version, r.id AS result_id, r.score_effect
FROM psi_result_history r JOIN psi_revisions v ON v.id = r.revision_id
WHERE v.is_current
"""

# A rerun with no verdict leaves the earlier revision's alert open.
_ALERTS = """
VIEW psi_alerts AS
SELECT a.id, a.monitor, a.period_start, a.segment, a.column_name, a.kind, a.severity, a.value, a.threshold, a.state,
       a.message, a.role, a.echo, a.created_at
FROM psi_alert_history a
LEFT JOIN psi_revisions v ON v.id = a.revision_id
LEFT JOIN psi_outcome_revisions o ON o.id = a.outcome_revision_id
WHERE a.kind = 'pipeline' OR v.is_current OR o.is_current OR a.state NOT IN ('withdrawn', 'superseded')
"""

# PSI decides a result's status, and stays in the result's own row.
_MEASURES = """
CREATE VIEW psi_measures AS
SELECT {place}, 'psi' AS measure, r.psi AS value, r.result_id FROM psi_results r WHERE r.psi IS NOT NULL
UNION ALL
SELECT {place}, m.measure, m.value, r.result_id
FROM psi_results r JOIN psi_result_measures m ON m.result_id = r.result_id
"""

_CUTOFFS = """
CREATE VIEW psi_cutoffs AS
SELECT r.monitor, r.period_start, r.segment, c.name, c.baseline_rate, c.current_rate, c.rows_change, c.status,
       r.column_name AS score, c.condition, c.current_rows, c.odds_factor, c.p_value,
       c.baseline_is_approximate, c.current_is_approximate
FROM psi_results r JOIN psi_result_cutoffs c ON c.result_id = r.result_id
WHERE r.baseline = 'development'
"""

_OUTCOMES = """
CREATE VIEW psi_outcomes AS
SELECT v.monitor, v.period_start, r.segment, r.score, r.rows, r.events, r.gini, r.ks, r.predicted_rate, r.actual_rate,
       r.status, r.ranking, r.level, r.rows_without_outcome, r.gini_low, r.gini_high, r.ks_low, r.ks_high,
       r.expected_rate, r.baseline_gini, r.baseline_ks, r.baseline_rate, v.number AS revision
FROM psi_outcome_history r JOIN psi_outcome_revisions v ON v.id = r.revision_id
WHERE v.is_current
"""


def upgrade() -> None:
    _add_columns()
    _add_fine_counts()
    _add_measures_and_cutoffs()
    _add_outcomes()
    _add_recipients_and_pacing()
    _make_views()
    _store_shown_edges()


def _add_columns() -> None:
    op.add_column("psi_monitors", sa.Column("file", sa.Text, nullable=False, server_default=""))
    op.add_column("psi_monitors", sa.Column("week_start", sa.Text, nullable=False, server_default="monday"))
    op.add_column("psi_monitors", sa.Column("quiet_periods", sa.JSON, nullable=False, server_default="[]"))
    for name in ("selection", "reading", "lineage"):
        op.add_column("psi_baselines", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("psi_baselines", sa.Column("refit", sa.Text))
    # 0.1.0 took every refit for one with new rows.
    op.execute("UPDATE psi_baselines SET lineage = origin, refit = CASE WHEN reason != '' THEN version END")
    op.add_column("psi_revisions", sa.Column("method_version", sa.Integer, nullable=False, server_default="1"))
    op.add_column("psi_result_history", sa.Column("score_effect", sa.Double))
    op.add_column("psi_result_history", sa.Column("score_move", sa.JSON))
    op.add_column("psi_outbox", sa.Column("is_refused", sa.Boolean, nullable=False, server_default=sa.false()))


def _add_fine_counts() -> None:
    op.create_table(
        "psi_grids", sa.Column("id", sa.Text, primary_key=True), sa.Column("cuts", sa.LargeBinary, nullable=False)
    )
    for table in ("psi_baselines", "psi_profiles"):
        op.add_column(table, sa.Column("grid_id", sa.Text))
        op.add_column(table, sa.Column("cells", sa.LargeBinary))
    op.add_column("psi_profiles", sa.Column("finer_than", sa.Text))
    op.create_index("ix_psi_profiles_finer_than", "psi_profiles", ["finer_than"])
    op.create_table(
        "psi_kept_profiles",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("period_start", sa.Date, primary_key=True),
        sa.Column("recipe", sa.Text, primary_key=True),
        sa.Column("profile_id", sa.Text, sa.ForeignKey("psi_profiles.id"), nullable=False),
        sa.Column("counted_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.add_column("psi_revisions", sa.Column("earlier_profiles", sa.JSON, nullable=False, server_default="{}"))


def _add_measures_and_cutoffs() -> None:
    op.create_table(
        "psi_result_measures",
        sa.Column("result_id", _ID, sa.ForeignKey("psi_result_history.id"), primary_key=True, autoincrement=False),
        sa.Column("measure", sa.Text, primary_key=True),
        sa.Column("value", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "psi_result_cutoffs",
        sa.Column("result_id", _ID, sa.ForeignKey("psi_result_history.id"), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("condition", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("thresholds", sa.JSON, nullable=False),
        sa.Column("baseline_rate", sa.Double),
        sa.Column("current_rate", sa.Double),
        sa.Column("current_rows", sa.BigInteger, nullable=False),
        sa.Column("rows_change", sa.BigInteger),
        sa.Column("odds_factor", sa.Double),
        sa.Column("p_value", sa.Double),
        sa.Column("baseline_is_approximate", sa.Boolean, nullable=False),
        sa.Column("current_is_approximate", sa.Boolean, nullable=False),
    )


def _add_outcomes() -> None:
    op.create_table(
        "psi_outcome_counts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "psi_outcome_revisions",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("period_start", sa.Date, nullable=False),
        sa.Column("period_end", sa.Date, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("is_current", sa.Boolean, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("counts_id", sa.Text, sa.ForeignKey("psi_outcome_counts.id")),
        sa.Column("baseline_counts_id", sa.Text, sa.ForeignKey("psi_outcome_counts.id")),
        sa.Column("development_version", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("information", sa.JSON, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("method_version", sa.Integer, nullable=False),
        sa.Column("pulled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("monitor", "period_start", "number"),
    )
    op.create_table(
        "psi_outcome_history",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("revision_id", _ID, sa.ForeignKey("psi_outcome_revisions.id"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("segment", "score", "status", "ranking", "level")),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("rows_without_outcome", sa.BigInteger, nullable=False),
        sa.Column("events", sa.BigInteger),
        *(sa.Column(name, sa.Double) for name in _FIGURES),
        sa.Column("details", sa.JSON, nullable=False),
        sa.UniqueConstraint("revision_id", "segment", "score"),
    )
    op.add_column("psi_alert_history", sa.Column("outcome_revision_id", _ID))


def _add_recipients_and_pacing() -> None:
    op.create_table(
        "psi_alert_recipients",
        sa.Column("alert_id", _ID, sa.ForeignKey("psi_alert_history.id"), primary_key=True, autoincrement=False),
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("is_owed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "psi_pacing",
        sa.Column("destination", sa.Text, primary_key=True),
        sa.Column("turns", sa.JSON, nullable=False),
        sa.Column("paused_until", sa.Float, nullable=False),
    )


def _make_views() -> None:
    for name, view in (("psi_results", _RESULTS), ("psi_alerts", _ALERTS)):
        if op.get_bind().dialect.name == "sqlite":
            op.execute(f"DROP VIEW {name}")
            op.execute(f"CREATE {view}")
        else:  # Replacing it keeps its grants, and the views that are built on it.
            op.execute(f"CREATE OR REPLACE {view}")
    op.execute(_MEASURES.format(place="r.monitor, r.period_start, r.baseline, r.segment, r.column_name"))
    op.execute(_CUTOFFS)
    op.execute(_OUTCOMES)


def _store_shown_edges() -> None:
    """0.1.0 kept each edge's text and closed side only in the label of the bin below it, such as `[10, 20)`."""
    store, baselines = op.get_bind(), sa.table("psi_baselines", *map(sa.column, ("monitor", "version", "content")))
    for key in store.execute(sa.select(baselines.c.monitor, baselines.c.version)).mappings().all():
        content = json.loads(store.execute(sa.select(baselines.c.content).filter_by(**key)).scalar_one())
        for bins in content["binning"]["columns"].values():
            if "range_labels" in bins:
                bins["shown_edges"] = [
                    {"text": label.split()[-1].rstrip(")]"), "is_in_bin_below": label.endswith("]") or "=" in label}
                    for label in bins.pop("range_labels")[:-1]
                ]
        store.execute(baselines.update().filter_by(**key).values(content=json.dumps(content, separators=(",", ":"))))
