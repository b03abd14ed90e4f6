"""The Airflow layer: DAGs, their tasks and the UI plugin. No other package imports Airflow."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psi_airflow.dags import build_dags

__all__ = ["build_dags"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, because every Airflow process imports this package for its plugin.
    if name == "build_dags":
        from psi_airflow.dags import build_dags

        return build_dags
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
