"""Measures: numbers for how far a column has moved. Each `Measure` in a module here is found and used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pkgutil import iter_modules

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats.cells import Cells
from psi_core.stats.settings import Smoothing


@dataclass
class Distributions:
    """One column in the baseline and in the period. A measure that needs more than this adds a field."""

    baseline: Sequence[float]
    """Rows per bin, at least one in all. The last bin is the missing values, unless the column drops them."""
    current: Sequence[int]
    smoothing: Smoothing = "half_row"
    baseline_cells: Cells | None = None
    """A numeric column's fine counts, where it has them. Segments are measured without, to keep the store small."""
    current_cells: Cells | None = None

    def percentile(self, share: float) -> float | None:
        """Of the period's values. None where it would point at a few rows, which could be one person's."""
        return _percentile(self.current_cells, share) if self.current_cells else None


@lru_cache(maxsize=1024)  # Each baseline's result asks for the same ones.
def _percentile(cells: Cells, share: float) -> float | None:
    return cells.percentile(share) if cells.rows.sum() * min(share, 1 - share) >= FEWEST_ROWS else None


@dataclass(frozen=True)
class Measure:
    name: str
    """Its key in `ColumnResult.measures`, in JSON and in the store."""
    title: str
    """In English, as is the description. Views translate both."""
    description: str
    compute: Callable[[Distributions], float | None]
    """Gives None for a column that the measure does not apply to."""
    is_distance: bool = True
    """Whether it compares the two sides. If not, it is a value of the period, in the column's own units."""


@cache
def all_measures() -> tuple[Measure, ...]:
    """PSI, then the other distances, then the values, each by name."""
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    found = {value for module in modules for value in vars(module).values() if isinstance(value, Measure)}
    return tuple(sorted(found, key=lambda measure: (measure.name != "psi", not measure.is_distance, measure.name)))


def measure_all(column: Distributions) -> dict[str, float]:
    return {measure.name: value for measure in all_measures() if (value := measure.compute(column)) is not None}
