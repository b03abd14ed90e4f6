"""Population Stability Index monitoring. `compare` is the whole public Python API."""

from typing import TYPE_CHECKING, Any

from psi_core.errors import InputError, PsiError

if TYPE_CHECKING:
    from psi_core.comparison import Comparison, compare

__version__ = "0.1.0"
__all__ = ["Comparison", "InputError", "PsiError", "compare"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `psi --help` and DAG parsing do not pay for NumPy and Arrow.
    if name in ("Comparison", "compare"):
        from psi_core import comparison

        return getattr(comparison, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
