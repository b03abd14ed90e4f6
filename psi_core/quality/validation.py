"""Running Great Expectations on a DataFrame: quietly, in memory, and with its analytics off."""

import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

from psi_core.errors import InputError, did_you_mean

_ONE_AT_A_TIME = threading.Lock()
"""Its context is global to the process."""


@contextmanager
def _hidden(*modules: str) -> Iterator[None]:
    """Great Expectations imports every back end that is installed. Spark's is slow, and can exit the process."""
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


def _defer_scipy_stats() -> None:
    """It is a quarter of the time that Great Expectations takes to import, and only three expectations use it."""
    import scipy

    if "scipy.stats" not in sys.modules and (spec := find_spec("scipy.stats")) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        scipy.stats = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(scipy.stats)


@cache
def _batch_definition() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)  # Its errors can quote a cell.
    _defer_scipy_stats()
    with _hidden("pyspark", "pyspark.sql.connect"):
        import great_expectations as gx
        from great_expectations.data_context.types import base

    settings = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=settings, mode="ephemeral")
    return (
        context.data_sources.add_pandas("psi").add_dataframe_asset("rows").add_batch_definition_whole_dataframe("all")
    )


def build(name: str, arguments: Mapping[str, Any]) -> Any:
    """The expectation of that name, or an InputError that says what is wrong with it."""
    _batch_definition()
    from great_expectations.expectations import registry

    known = registry.list_registered_expectation_implementations()
    if name not in known:
        raise InputError(f'"{name}" is not an expectation.{did_you_mean(name, known)}')
    try:
        return registry.get_expectation_impl(name)(**arguments)
    except (ValueError, TypeError) as error:
        problem = ": ".join(line.split(" (type=")[0].strip() for line in str(error).splitlines()[1:3])
        raise InputError(f"{name} has a wrong argument: {problem or error}.") from None


def validate(frame: Any, expectation: Any) -> Any:
    with _ONE_AT_A_TIME:
        return _batch_definition().get_batch({"dataframe": frame}).validate(expectation, result_format="BASIC")
