"""The dashboard's addresses. Messages link to these too."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from urllib.parse import quote

from psi_core.periods import Period
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.results import Finding


@dataclass(frozen=True)
class Links:
    root: str | None
    """None where the dashboard's address is unknown. Every link is then empty text."""
    monitor: str = ""
    kept: Mapping[str, object] = field(default_factory=dict)
    """What the visitor has chosen, which carries on from page to page."""

    def to(self, path: str = "", **query: object) -> str:
        pairs = (f"{key}={_quoted(str(value))}" for key, value in query.items() if value)
        return "" if self.root is None else "?".join(filter(None, (f"{self.root}/{path}", "&".join(pairs))))

    def of(self, monitor: str) -> Links:
        return Links(self.root, monitor)

    def under(self, path: str, **query: object) -> str:
        return self.to(f"monitors/{_quoted(self.monitor)}/{path}".removesuffix("/"), **query)

    def alerts(self, **query: object) -> str:
        return self.to("alerts", monitor=self.monitor, **query)

    def overview(self, period: Period | date | None = None, **changes: object) -> str:
        return self.under("", **self._choice(period, changes))

    def column(self, name: str, period: Period | date | None = None, **changes: object) -> str:
        return self.under("column", name=name, **self._choice(period, changes))

    def finding(self, finding: Finding, period: date | None = None) -> str:
        """The page that shows a finding: its column's or its monitor's, in its segment and against its baseline."""
        place = {"segment": finding.segment, "baseline": finding.is_of_rolling and BaselineKind.ROLLING}
        is_of_column = finding.column and finding.kind not in (AlertKind.PERFORMANCE, AlertKind.PIPELINE)
        return self.column(finding.column, period, **place) if is_of_column else self.overview(period, **place)

    def _choice(self, period: Period | date | None, changes: Mapping[str, object]) -> dict[str, object]:
        """A revision is one period's, so it does not carry on to another."""
        start = period.start if isinstance(period, Period) else period
        moved = {"period": start, "revision": None} if start and start != self.kept.get("period") else {}
        return {**self.kept, **moved, **changes}


@lru_cache(maxsize=4096)
def _quoted(text: str) -> str:
    return quote(text, safe="")
