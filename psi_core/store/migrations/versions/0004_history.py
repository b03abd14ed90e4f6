"""The view of every revision, with the messages sent about it."""

from alembic import op

revision = "0004"
down_revision = "0003"

_HISTORY = """
CREATE VIEW psi_history AS
SELECT v.monitor, v.period_start, v.period_end, v.number AS revision, v.is_current, v.created_at,
       (SELECT MIN(n.created_at) FROM psi_revisions n
        WHERE n.monitor = v.monitor AND n.period_start = v.period_start AND n.number > v.number) AS superseded_at,
       v.cause, v.run, v.outcome, v.rows AS current_rows, v.development_version, v.rolling_version, v.fingerprint,
       v.monitor_file, v.product_version,
       (SELECT COUNT(*) FROM psi_alert_history a WHERE a.revision_id = v.id AND NOT a.echo) AS alerts,
       (SELECT COUNT(*) {sent}) AS messages_sent,
       (SELECT {joined}(m.channel || ': ' || m.title, '; ') {sent}) AS messages,
       v.id AS revision_id
FROM psi_revisions v
"""
_SENT = "FROM psi_outbox m WHERE m.monitor = v.monitor AND m.revision_id = v.id AND m.state = 'sent'"


def upgrade() -> None:
    joined = "GROUP_CONCAT" if op.get_bind().dialect.name == "sqlite" else "STRING_AGG"
    op.execute(_HISTORY.format(sent=_SENT, joined=joined))
