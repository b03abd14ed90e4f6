"""Population Stability Index monitoring. `compare`, `fit` and `load` are the whole public Python API."""

from typing import TYPE_CHECKING, Any

from psi_core.errors import InputError, PsiError

if TYPE_CHECKING:
    from psi_core.comparison import Comparison, FittedBaseline, PeriodComparison, compare, fit, load

__version__ = "0.2.0"
__all__ = ["Comparison", "FittedBaseline", "InputError", "PeriodComparison", "PsiError", "compare", "fit", "load"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `psi --help` and DAG parsing do not pay for NumPy and Arrow.
    if name in __all__:
        from psi_core import comparison

        return getattr(comparison, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
