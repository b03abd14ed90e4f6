"""Stores with something in them to look at."""

import numpy as np

from psi_core.pipeline import steps
from tests.support.monitors import Bench, week, week_of_rows

SCRIPT = "<script>alert(1)</script>"
FORMULA = '=HYPERLINK("http://example.com/","x")'
MARKUP = "<r><t>&amp;\"'{0}{{7*7}}/?#%</t></r>"
ODD_NAMES = (SCRIPT, FORMULA, MARKUP, "月收入")


def judge(bench, *numbers, notify=False):
    """Runs each week on the day after it, without the quality gate, which is slow to load."""
    for number in numbers:
        bench.now = max(bench.now, bench.monitor.calendar.midnight(week(number + 1).start))
        pulled = steps.pull(bench.runtime, bench.monitor, week(number))
        evaluation = steps.evaluate(bench.runtime, bench.monitor, pulled, [], run="test", notify=notify)
    return evaluation


def early_bench(folder, database_url=None, **settings):
    """Its clock stands at the end of its baseline, whose data is written."""
    bench = Bench(folder, database_url)
    bench.configure(**settings)
    bench.now = bench.monitor.calendar.midnight(week(4).start)
    bench.write(0, 1, 2, 3)
    return bench


def shifted(folder, database_url=None, **settings):
    """Week 4 is calm, 5 has gaps in `income`, 6 was never run, and in 7 the score shifts."""
    bench = early_bench(folder, database_url, **{"segments": ["region"], **settings})
    bench.write(4, 6)
    bench.write(5, gaps=0.3)
    bench.write(7, shift=1.0)
    judge(bench, 4, 5, 7)
    return bench


def oddly_named(folder):
    """Columns, categories, segments and the description are all ODD_NAMES, and every column drifts in week 5."""
    bench = early_bench(folder, description=SCRIPT, scores=[SCRIPT], segments=[FORMULA], features=list(ODD_NAMES[1:]))
    for number in range(6):
        random, late = np.random.default_rng(number), number == 5
        rows = week_of_rows(number, shift=late).rename(columns={"score": SCRIPT})
        for name in ODD_NAMES[1:]:
            rows[name] = random.choice(ODD_NAMES, len(rows), p=[0.7, 0.1, 0.1, 0.1] if late else None)
        rows.to_parquet(folder / "data" / f"{number}.parquet")
    judge(bench, 4, 5)
    return bench
