"""PSI in Polars, tuned by hand: a comparison per edge, and the current file streamed. BASELINE CURRENT."""

import json
import math
import sys

import polars as pl

baseline, current = (pl.scan_parquet(path) for path in sys.argv[1:])
schema = baseline.collect_schema()
numeric = [name for name, kind in schema.items() if kind.is_numeric()]


def deciles(name):
    ordered = pl.col(name).drop_nulls().sort()
    return ordered.gather(pl.int_range(1, 10, dtype=pl.Int64) * pl.col(name).count() // 10)


edges = {
    name: sorted(set(values)) for name, values in baseline.select(map(deciles, numeric)).collect().to_dict().items()
}


def counts(frame):
    sums = [
        (pl.col(name) < edge).sum().alias(f"{name} {at}") for name in numeric for at, edge in enumerate(edges[name])
    ]
    sums += [pl.col(name).count() for name in numeric]
    totals = frame.select(*sums, pl.len()).collect(engine="streaming").row(0, named=True)
    found = {}
    for name in numeric:
        below = [0, *(totals[f"{name} {at}"] for at in range(len(edges[name]))), totals[name], totals["len"]]
        found[name] = {at: below[at + 1] - below[at] for at in range(len(below) - 1)}
    text = [name for name in schema if name not in numeric]
    grouped = pl.collect_all([frame.group_by(name).len() for name in text], engine="streaming")
    return found | {name: dict(table.iter_rows()) for name, table in zip(text, grouped, strict=True)}


def psi(before, now):
    m, n = sum(before.values()), sum(now.values())
    shares = [(max(before.get(key, 0) / m, 1e-6), max(now.get(key, 0) / n, 1e-6)) for key in before | now]
    return sum((actual - expected) * math.log(actual / expected) for expected, actual in shares)


before, now = counts(baseline), counts(current)
print(json.dumps({name: psi(before[name], now[name]) for name in schema}))
