"""The method: bins, PSI, noise and verdicts. Pure arithmetic, with no I/O and no clock."""
