"""The kinds and severities of alerts. Monitor files name them, so they need no NumPy."""

from enum import StrEnum


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return 2 if self is Severity.CRITICAL else 1


class AlertKind(StrEnum):
    DRIFT = "drift"
    CUTOFF = "cutoff"
    PERFORMANCE = "performance"
    MISSING_RATE = "missing_rate"
    NEW_CATEGORY = "new_category"
    QUALITY = "quality"
    NO_DATA = "no_data"
    PIPELINE = "pipeline"
