"""For processes that are the product's own: the `psi` command, the service's workers and Airflow's tasks."""

import atexit
import gc
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from platform import machine


def tune_process() -> None:
    # Most of a short run is imports, which make many objects and no garbage. Scanning them took a sixth of it.
    gc.set_threshold(200_000)
    # Taking those objects apart at the end took a fifth. So what must be closed cannot be left to the collector.
    atexit.register(gc.freeze)
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # In huge pages, Arrow takes a tenth more memory and no less time.
    # With jemalloc, Arrow takes up to a third less memory. Its builds for other systems may not have it.
    if sys.platform == "linux" and machine() == "x86_64":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "jemalloc")
    for name, value in numpy_settings().items():
        os.environ.setdefault(name, value)


def numpy_settings() -> dict[str, str]:
    """Variables that NumPy reads as it is imported."""
    settings = {"OPENBLAS_NUM_THREADS": "1"}  # Nothing here multiplies matrices, and idle threads spin at start-up.
    with suppress(OSError), Path("/proc/cpuinfo").open() as processors:
        if re.search(r"AuthenticAMD\ncpu family\s+: 25\n", processors.read(200)):
            # On AMD's Zen 4, sorting is four times as fast without AVX-512.
            settings["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
    return settings
