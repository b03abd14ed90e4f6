"""The `quality:` block."""

from pydantic import ConfigDict, Field

from psi_core.config.base import SettingsBlock
from psi_core.stats.alert_kinds import Severity


class Expectation(SettingsBlock):
    """A Great Expectations expectation. Keys other than these three are its arguments."""

    model_config = ConfigDict(extra="allow")

    type: str
    """Its name, such as expect_column_values_to_be_between."""
    severity: Severity = Severity.WARNING
    blocking: bool = False
    """Whether a failure stops the period from being judged."""


class QualitySettings(SettingsBlock):
    min_rows: int = Field(0, ge=0)
    """A period with fewer rows is not judged."""
    check_row_count: bool = True
    """Whether to alert when a period has far more or fewer rows than usual."""
    expectations: tuple[Expectation, ...] = ()
    suite: str | None = None
    """A saved Great Expectations suite (JSON), relative to this file."""
    max_rows: int = Field(5_000_000, ge=1)
    """Expectations hold their columns in memory. A period with more rows raises an alert in their place."""
