"""Every period of some data compared with one baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from psi_core.comparison.results import Comparison
from psi_core.periods import Period
from psi_core.stats.baseline import Baseline, BaselineKind
from psi_core.stats.judge import Pairing, judge
from psi_core.stats.profile import Profile
from psi_core.stats.results import Finding
from psi_core.stats.settings import Method, Role
from psi_core.wording.language import ENGLISH

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 5


@dataclass(frozen=True, repr=False)
class PeriodComparison:
    periods: Mapping[Period, Comparison]
    """Each is what comparing its rows alone gives. One without rows has the status `no_data`, and no alert."""
    undated_rows: int
    """The rows whose time is empty or unreadable, which are in no period."""

    @classmethod
    def of(
        cls, baseline: Baseline, profiles: Mapping[Period, Profile], method: Method, undated_rows: int
    ) -> PeriodComparison:
        def compared(profile: Profile) -> Comparison:
            if profile.total_rows:
                return Comparison.of(baseline, profile, method)
            verdict = judge({BaselineKind.DEVELOPMENT: Pairing(baseline, profile)}, method)
            return Comparison(verdict, method, baseline.skipped, baseline.binning, baseline.documented)

        return cls({period: compared(profile) for period, profile in profiles.items()}, undated_rows)

    @property
    def alerts(self) -> list[Finding]:
        return [finding for comparison in self.periods.values() for finding in comparison.alerts]

    def __getitem__(self, day: date | str) -> Comparison:
        """The period that holds a day, or the first day of a month such as "2026-03"."""
        text = str(day)
        wanted = date.fromisoformat(f"{text}-01"[:10])
        for period, comparison in self.periods.items():
            if wanted in period:
                return comparison
        raise KeyError(day)

    def to_dict(self) -> dict[str, Any]:
        """What `psi compare --schedule ... --json` prints."""
        periods = [
            {"period_start": f"{period.start}", "period_end": f"{period.end}"} | comparison.to_dict()
            for period, comparison in self.periods.items()
        ]
        return {"periods": periods, "undated_rows": self.undated_rows}

    def to_pandas(self, *, segments: bool = False) -> pd.DataFrame:
        """A row per period and column; with `segments`, a row per period, column and segment as well."""
        import pandas as pd

        rows = [(period, row) for period, result in self.periods.items() for row in result.table_rows(segments)]
        frame = Comparison.data_frame([row for _, row in rows])
        frame.insert(0, "period_start", pd.to_datetime([period.start for period, _ in rows]))
        return frame

    def summary(self) -> list[list[str]]:
        """A line of headers, and then each period's rows, status, PSI of each score, and columns with an alert."""
        first = next(iter(self.periods.values()))
        scores = [result.name for result in first.columns if result.role is Role.SCORE]
        lines = [["period", "rows", "status", *(f"PSI of {name}" for name in scores), "alerts"]]
        for period, comparison in self.periods.items():
            psi = ["" if (value := comparison[name].psi) is None else f"{value:.4f}" for name in scores]
            worst_first = sorted(comparison.alerts, key=lambda finding: -finding.severity.rank)
            names = list(dict.fromkeys(finding.column or finding.kind for finding in worst_first))
            rows = f"{comparison.columns[0].current_rows:,}"
            lines.append([f"{period.start}", rows, comparison.status, *psi, ENGLISH.some_of(names, _NAMES_SHOWN)])
        return lines

    def remarks(self) -> list[str]:
        undated = [f"{self.undated_rows:,} rows have an empty or unreadable time, and are in no period."]
        skipped = next(iter(self.periods.values())).skipped
        return [*undated * bool(self.undated_rows), *(f"Skipped {name}: {why}." for name, why in skipped.items())]

    def __repr__(self) -> str:
        lines = self.summary()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
        return "\n".join([*table, *self.remarks()])

    def _repr_html_(self) -> str:
        from psi_core.comparison.report import heat_map_html

        return heat_map_html(self)
