"""Three weeks of rows whose columns each trip some reader or database."""

import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

ZONE = "America/New_York"
"""Its clocks change on Sunday 2026-03-08, the last day of the week that is counted."""
ROWS = 504
ODD_NAME = 'Odd "näme" %s :x.y'


def _cycle(*values):
    return [values[(row * row + row // 7) % len(values)] for row in range(ROWS)]


INSTANTS = [datetime(2026, 2, 23, 5, tzinfo=UTC) + timedelta(hours=row) for row in range(ROWS)]
INSTANTS[10] = INSTANTS[200] = None
LOCAL = [moment and moment.astimezone(ZoneInfo(ZONE)).replace(tzinfo=None) for moment in INSTANTS]
TIMES = {
    "instant": INSTANTS,
    "local": LOCAL,
    "day": [moment and moment.date() for moment in LOCAL],
    "day_key": [moment and int(f"{moment:%Y%m%d}") for moment in LOCAL],
    "iso_text": [moment and f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in INSTANTS],
    "us_text": [moment and f"{moment.month}/{moment.day}/{moment:%y}" for moment in LOCAL],
}
COLUMNS = {
    "score": [None if row % 17 == 0 else math.sin(row) * (1 + row / 200) for row in range(ROWS)],
    "rate": _cycle(0.1, 0.7, 0.3333333, 1234.567, None),
    "amount": _cycle(*map(Decimal, ("0.10", "0.30", "9999.99", "10000.00", "-5.25")), None),
    "term": _cycle(36, 60, -999, 0, None, 36, 2**40),
    "wild": _cycle(1.5, math.nan, math.inf, -math.inf, 2.5, None, -0.0),
    "dressed": _cycle("$1,200.50", " 7.25 ", "(3.50)", "NA", "oops", "12.5%", "", None, "0.75"),
    "grade": _cycle("a", "A", "a ", "á", "b", "", None, "中文", 'x,"y"\nz', "1.0", "1"),
    "code": _cycle(1, 2, 3, None, 2),
    "flag": _cycle(True, False, None),
    "merchant": [f"m{row}" if row % 3 else "new" if row > 170 else "old" for row in range(ROWS)],
    "empty": [None] * ROWS,
    ODD_NAME: _cycle(1.25, 2.5, 5.0),
    "channel": _cycle("app", "App", "web", None),
}
