"""Baselines, profiles, revisions, results and alerts, and the views of each period's current revision."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")

_RESULTS = """
CREATE VIEW psi_results AS
SELECT v.monitor, v.period_start, v.period_end, r.baseline, r.baseline_version, r.segment, r.column_name, r.role,
       r.psi, r.status, r.baseline_rows, r.current_rows, r.missing_rate_baseline, r.missing_rate_current,
       r.missing_status, r.kind, r.p_value, r.noise_level, r.missing_p_value, r.psi_warning, r.psi_critical,
       r.missing_warning, r.missing_critical, r.missing, r.missing_share, r.smoothing, r.empty_bin, r.points_shift,
       v.number AS revision, v.fingerprint, v.product_version, r.id AS result_id
FROM psi_result_history r JOIN psi_revisions v ON v.id = r.revision_id
WHERE v.is_current
"""

_ALERTS = """
CREATE VIEW psi_alerts AS
SELECT a.id, a.monitor, a.period_start, a.segment, a.column_name, a.kind, a.severity, a.value, a.threshold, a.state,
       a.message, a.role, a.echo, a.created_at
FROM psi_alert_history a LEFT JOIN psi_revisions v ON v.id = a.revision_id
WHERE a.revision_id IS NULL OR v.is_current
"""

_BIN_FIELDS = {
    "label": "TEXT",
    "lower": "DOUBLE PRECISION",
    "upper": "DOUBLE PRECISION",
    "baseline_count": "BIGINT",
    "current_count": "BIGINT",
    "baseline_share": "DOUBLE PRECISION",
    "current_share": "DOUBLE PRECISION",
    "contribution": "DOUBLE PRECISION",
    "points": "DOUBLE PRECISION",
}


def upgrade() -> None:
    _create_tables()
    op.execute(_RESULTS)
    op.execute(_ALERTS)
    if op.get_bind().dialect.name == "sqlite":
        each, number, read = "json_each(t.bins) b", "b.key + 1", "json_extract(b.value, '$.{}')"
    else:
        each, number, read = "json_array_elements(t.bins) WITH ORDINALITY b", "b.ordinality", "b.value ->> '{}'"
    fields = ", ".join(f"CAST({read.format(name)} AS {kind}) AS {name}" for name, kind in _BIN_FIELDS.items())
    op.execute(
        "CREATE VIEW psi_bins AS "
        f"SELECT r.monitor, r.period_start, r.baseline, r.segment, r.column_name, {number} AS bin, {fields} "
        f"FROM psi_results r JOIN psi_result_bins t ON t.result_id = r.result_id, {each}"
    )


def _create_tables() -> None:
    op.create_table(
        "psi_monitors",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("schedule", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("grace_seconds", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "psi_baselines",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("spans", sa.JSON, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("product_version", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("monitor", "identity", "generation"),
    )
    op.create_table(
        "psi_profiles",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("period_start", sa.Date, nullable=False),
        sa.Column("period_end", sa.Date, nullable=False),
        sa.Column("versions", sa.JSON, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "psi_revisions",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("period_start", sa.Date, nullable=False),
        sa.Column("period_end", sa.Date, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("is_current", sa.Boolean, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("profile_id", sa.Text, sa.ForeignKey("psi_profiles.id"), nullable=False),
        sa.Column("development_version", sa.Text, nullable=False),
        sa.Column("rolling_version", sa.Text),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("gate", sa.JSON, nullable=False),
        sa.Column("monitor_file", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("product_version", sa.Text, nullable=False),
        sa.Column("pulled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("monitor", "period_start", "number"),
    )
    op.create_table(
        "psi_result_history",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("revision_id", _ID, sa.ForeignKey("psi_revisions.id"), nullable=False),
        sa.Column("baseline", sa.Text, nullable=False),
        sa.Column("baseline_version", sa.Text, nullable=False),
        sa.Column("segment", sa.Text, nullable=False),
        sa.Column("column_name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("psi", sa.Double),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("p_value", sa.Double),
        sa.Column("noise_level", sa.Double),
        sa.Column("psi_warning", sa.Double, nullable=False),
        sa.Column("psi_critical", sa.Double, nullable=False),
        sa.Column("baseline_rows", sa.BigInteger, nullable=False),
        sa.Column("current_rows", sa.BigInteger, nullable=False),
        sa.Column("missing_rate_baseline", sa.Double),
        sa.Column("missing_rate_current", sa.Double),
        sa.Column("missing_status", sa.Text, nullable=False),
        sa.Column("missing_p_value", sa.Double),
        sa.Column("missing_warning", sa.Double, nullable=False),
        sa.Column("missing_critical", sa.Double, nullable=False),
        sa.Column("missing", sa.Text, nullable=False),
        sa.Column("missing_share", sa.Double),
        sa.Column("missing_driven", sa.Boolean, nullable=False),
        sa.Column("smoothing", sa.Text, nullable=False),
        sa.Column("empty_bin", sa.Boolean, nullable=False),
        sa.Column("points_shift", sa.Double),
        sa.Column("note", sa.JSON),
        sa.UniqueConstraint("revision_id", "baseline", "segment", "column_name"),
    )
    op.create_table(
        "psi_result_bins",
        sa.Column("result_id", _ID, sa.ForeignKey("psi_result_history.id"), primary_key=True, autoincrement=False),
        sa.Column("bins", sa.JSON, nullable=False),
    )
    op.create_table(
        "psi_alert_history",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("revision_id", _ID, sa.ForeignKey("psi_revisions.id"), index=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("period_start", sa.Date, nullable=False),
        sa.Column("segment", sa.Text, nullable=False),
        sa.Column("column_name", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("threshold", sa.Double),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("reasons", sa.JSON, nullable=False),
        sa.Column("echo", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Index("ix_psi_alert_history_period", "monitor", "period_start"),
    )
