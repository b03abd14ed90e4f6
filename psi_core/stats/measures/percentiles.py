"""The period's median, and the percentiles on either side of it."""

from psi_core.stats.measures import Measure
from psi_core.wording import translatable


def _percentile(share: float, name: str, title: str, description: str) -> Measure:
    return Measure(name, title, description, lambda column: column.percentile(share), is_distance=False)


MEDIAN = _percentile(0.5, "median", translatable("Median"), translatable("Half of the values are below it."))
LOW = _percentile(0.05, "percentile_5", translatable("5th percentile"), translatable("5% of the values are below it."))
HIGH = _percentile(
    0.95, "percentile_95", translatable("95th percentile"), translatable("95% of the values are below it.")
)
