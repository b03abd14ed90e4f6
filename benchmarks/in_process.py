"""Timings without imports, printed as JSON: `python -m benchmarks.in_process counting|frames BASELINE CURRENT`."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import pyarrow as pa
import pyarrow.parquet as pq

from psi_core import compare
from psi_core.engine.counting import count
from psi_core.engine.fit import fit_development
from psi_core.sources.opening import open_path
from psi_core.stats.settings import Method


def medians(**functions):
    def timed(function):
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    rounds = [{name: timed(function) for name, function in functions.items()} for _ in range(5)]
    return {name: median(one[name] for one in rounds) for name in functions}


def decode(path):
    """The quickest way found to decode every value and keep none: a thread per column, text as dictionaries."""

    def column(name):
        file = pq.ParquetFile(path, read_dictionary=[name], buffer_size=1 << 20, pre_buffer=False)
        for _ in file.iter_batches(131_072, columns=[name], use_threads=False):
            pass

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(column, pq.read_schema(path).names))


def counting(baseline, current):
    whole, split = (fit_development(open_path(baseline), Method(segments=names)).binning for names in ((), ("t1",)))
    rolling = fit_development(open_path(current), Method()).binning
    return medians(
        decode=lambda: decode(current),
        count=lambda: count(open_path(current), [whole]),
        segment=lambda: count(open_path(current), [split]),
        rolling=lambda: count(open_path(current), [whole, rolling]),
    )


def frames(baseline, current):
    from benchmarks.rivals import pandas_script

    before, now = pandas_script.read(baseline), pandas_script.read(current)
    return medians(psi=lambda: compare(before, now), pandas=lambda: pandas_script.psis(pandas_script.fit(before), now))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
