"""For processes that are the product's own: the `psi` command and Airflow's tasks."""

import gc


def collect_garbage_less_often() -> None:
    """Most of a short run is imports, which make many objects and no garbage. Scanning them took a sixth of it."""
    gc.set_threshold(200_000)
