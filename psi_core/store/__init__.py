"""The store: baselines, profiles, results and alerts, in SQLite or PostgreSQL."""
