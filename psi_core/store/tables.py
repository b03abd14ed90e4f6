"""The tables of baselines and periods. Rows are added, and never rewritten but for the columns that say so."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from psi_core.store.text import Text

metadata = sa.MetaData()


class Instant(sa.TypeDecorator[datetime]):
    """A time that is in UTC on the way in and out, although SQLite keeps no zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def matching(table: sa.Table, **values: Any) -> list[sa.ColumnElement[bool]]:
    """A condition for each named column: it equals the value, or is among a list or set. None matches every row."""
    return [
        table.c[name].in_(value) if isinstance(value, list | tuple | set) else table.c[name] == value
        for name, value in values.items()
        if value is not None
    ]


Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# Rewritten by each run, so that readers of the store know a monitor's calendar without its file.
monitors = sa.Table(
    "psi_monitors",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("schedule", Text, nullable=False),
    sa.Column("timezone", Text, nullable=False),
    sa.Column("description", Text, nullable=False),
    sa.Column("grace_seconds", sa.BigInteger, nullable=False),
    sa.Column("file", Text, nullable=False, server_default=""),
    sa.Column("week_start", Text, nullable=False, server_default="monday"),
    sa.Column("quiet_periods", sa.JSON, nullable=False, server_default="[]"),
)

# The cuts of fine counts, once for all the baselines and profiles of a monitor that share them.
grids = sa.Table(
    "psi_grids",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("cuts", sa.LargeBinary, nullable=False),
)

baselines = sa.Table(
    "psi_baselines",
    metadata,
    sa.Column("monitor", Text, primary_key=True),
    sa.Column("version", Text, primary_key=True),
    sa.Column("identity", Text, nullable=False),
    sa.Column("generation", sa.Integer, nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("origin", Text, nullable=False),
    sa.Column("spans", sa.JSON, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("reason", Text, nullable=False),
    sa.Column("product_version", Text, nullable=False),
    sa.Column("created_at", Instant, nullable=False),
    # Hashes of what selects its rows and of how they are read. In a version from 0.1.0 they are set on first use.
    sa.Column("selection", Text, nullable=False, server_default=""),
    sa.Column("reading", Text, nullable=False, server_default=""),
    # Shared by the versions that are made of the same rows. Alerts take another lineage for a new baseline.
    sa.Column("lineage", Text, nullable=False, server_default=""),
    sa.Column("refit", Text),  # Of a refitted version: the refit in which its rows last changed.
    sa.Column("grid_id", Text),  # This and `cells` are null in what 0.1.0 stored.
    sa.Column("cells", sa.LargeBinary),
    sa.UniqueConstraint("monitor", "identity", "generation"),
)

profiles = sa.Table(
    "psi_profiles",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("monitor", Text, nullable=False),
    sa.Column("period_start", sa.Date, nullable=False),
    sa.Column("period_end", sa.Date, nullable=False),
    sa.Column("versions", sa.JSON, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("grid_id", Text),
    sa.Column("cells", sa.LargeBinary),
    sa.Column("finer_than", Text, index=True),  # A profile of whose columns this counts a few on more cuts.
)

# The profile that stands for a period in later windows. It is replaced when the period is pulled again.
kept_profiles = sa.Table(
    "psi_kept_profiles",
    metadata,
    sa.Column("monitor", Text, primary_key=True),
    sa.Column("period_start", sa.Date, primary_key=True),
    sa.Column("recipe", Text, primary_key=True),
    sa.Column("profile_id", Text, sa.ForeignKey("psi_profiles.id"), nullable=False),
    sa.Column("counted_at", Instant, nullable=False),
)


def revision_table(name: str, *own_columns: sa.Column[Any]) -> sa.Table:
    """A table in which each row is one judging of a period."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", Id, primary_key=True),
        sa.Column("monitor", Text, nullable=False),
        sa.Column("period_start", sa.Date, nullable=False),
        sa.Column("period_end", sa.Date, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("is_current", sa.Boolean, nullable=False),  # Cleared when a later revision is added.
        sa.Column("cause", Text, nullable=False),
        sa.Column("run", Text, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("development_version", Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("fingerprint", Text, nullable=False),
        sa.Column("method_version", sa.Integer, nullable=False),
        sa.Column("pulled_at", Instant, nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        *own_columns,
        sa.UniqueConstraint("monitor", "period_start", "number"),
    )


revisions = revision_table(
    "psi_revisions",
    sa.Column("outcome", Text, nullable=False),
    sa.Column("profile_id", Text, sa.ForeignKey("psi_profiles.id"), nullable=False),
    sa.Column("rolling_version", Text),
    sa.Column("gate", sa.JSON, nullable=False),
    sa.Column("monitor_file", Text, nullable=False),
    sa.Column("product_version", Text, nullable=False),
    sa.Column("earlier_profiles", sa.JSON, nullable=False, server_default="{}"),
)

results = sa.Table(
    "psi_result_history",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("revision_id", Id, sa.ForeignKey("psi_revisions.id"), nullable=False),
    sa.Column("baseline", Text, nullable=False),
    sa.Column("baseline_version", Text, nullable=False),
    sa.Column("segment", Text, nullable=False),
    sa.Column("column_name", Text, nullable=False),
    sa.Column("role", Text, nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("psi", sa.Double),
    sa.Column("status", Text, nullable=False),
    sa.Column("p_value", sa.Double),
    sa.Column("noise_level", sa.Double),
    sa.Column("psi_warning", sa.Double, nullable=False),
    sa.Column("psi_critical", sa.Double, nullable=False),
    sa.Column("baseline_rows", sa.BigInteger, nullable=False),
    sa.Column("current_rows", sa.BigInteger, nullable=False),
    sa.Column("missing_rate_baseline", sa.Double),
    sa.Column("missing_rate_current", sa.Double),
    sa.Column("missing_status", Text, nullable=False),
    sa.Column("missing_p_value", sa.Double),
    sa.Column("missing_warning", sa.Double, nullable=False),
    sa.Column("missing_critical", sa.Double, nullable=False),
    sa.Column("missing", Text, nullable=False),
    sa.Column("missing_share", sa.Double),
    sa.Column("missing_driven", sa.Boolean, nullable=False),
    sa.Column("smoothing", Text, nullable=False),
    sa.Column("empty_bin", sa.Boolean, nullable=False),
    sa.Column("points_shift", sa.Double),
    sa.Column("note", sa.JSON(none_as_null=True)),
    sa.Column("score_effect", sa.Double),
    sa.Column("score_move", sa.JSON(none_as_null=True)),
    sa.UniqueConstraint("revision_id", "baseline", "segment", "column_name"),
)

# Apart from the results, so that a scan of years of them does not read every bin.
bin_tables = sa.Table(
    "psi_result_bins",
    metadata,
    sa.Column("result_id", Id, sa.ForeignKey("psi_result_history.id"), primary_key=True, autoincrement=False),
    sa.Column("bins", sa.JSON, nullable=False),
)

measures = sa.Table(
    "psi_result_measures",
    metadata,
    sa.Column("result_id", Id, sa.ForeignKey("psi_result_history.id"), primary_key=True, autoincrement=False),
    sa.Column("measure", Text, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
    sqlite_with_rowid=False,
)

cutoffs = sa.Table(
    "psi_result_cutoffs",
    metadata,
    sa.Column("result_id", Id, sa.ForeignKey("psi_result_history.id"), primary_key=True, autoincrement=False),
    sa.Column("name", Text, primary_key=True),
    sa.Column("condition", Text, nullable=False),
    sa.Column("status", Text, nullable=False),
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

alerts = sa.Table(
    "psi_alert_history",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("revision_id", Id, sa.ForeignKey("psi_revisions.id"), index=True),  # Null if no drift run found it.
    sa.Column("monitor", Text, nullable=False),
    sa.Column("period_start", sa.Date, nullable=False),
    sa.Column("segment", Text, nullable=False),
    sa.Column("column_name", Text, nullable=False),
    sa.Column("role", Text),
    sa.Column("kind", Text, nullable=False),
    sa.Column("severity", Text, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("threshold", sa.Double),
    sa.Column("message", Text, nullable=False),
    sa.Column("reasons", sa.JSON, nullable=False),
    sa.Column("echo", sa.Boolean, nullable=False),
    sa.Column("state", Text, nullable=False),  # Derived from the other rows, and rewritten when they change.
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("outcome_revision_id", Id),  # Of a performance alert.
    sa.Index("ix_psi_alert_history_period", "monitor", "period_start"),
)
