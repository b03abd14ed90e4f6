"""The demo: a simulated portfolio with planted incidents. No row of it describes a real person or payment."""
