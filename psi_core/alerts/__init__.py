"""Alerts: their state, who is told, and the outbox that tells them."""
