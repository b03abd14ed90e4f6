"""The `quality:` and `wait:` blocks."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from psi_core.config.base import Block
from psi_core.stats.results import Severity

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if value in (0, "0"):
        return timedelta()
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", str(value))):
        raise ValueError(f"expected a duration such as 30m, 6h or 2d, not {value!r}")
    return timedelta(**{_UNITS[match[2]]: float(match[1])})


Duration = Annotated[timedelta, BeforeValidator(parse_duration, json_schema_input_type=str)]


class Wait(Block):
    delay: Duration = timedelta()
    """How long after a period's end to leave for late rows."""
    timeout: Duration = timedelta(hours=12)
    """How long after that to wait for data. The period is then judged on whatever there is."""
    poll: Duration = timedelta(minutes=10)
    """How often to look."""


class Expectation(Block):
    """A Great Expectations expectation. Keys other than these three are its arguments."""

    model_config = ConfigDict(extra="allow")

    type: str
    """Its name, such as expect_column_values_to_be_between."""
    severity: Severity = Severity.WARNING
    blocking: bool = False
    """Whether a failure stops the period from being judged."""


class QualitySettings(Block):
    min_rows: int = Field(0, ge=0)
    """A period with fewer rows is not judged."""
    check_row_count: bool = True
    """Whether to alert when a period has under half or over twice the usual rows."""
    expectations: tuple[Expectation, ...] = ()
    suite: str | None = None
    """A saved Great Expectations suite (JSON), relative to this file."""
    max_rows: int = Field(5_000_000, ge=1)
    """Expectations hold their columns in memory. A period with more rows raises an alert in their place."""
