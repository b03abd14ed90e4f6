"""Reports as files: one self-contained HTML page, or a workbook."""

from datetime import UTC, date, datetime
from pathlib import Path

from psi_core.reports.views.pack import Pack
from psi_core.reports.views.report import Report, read_report
from psi_core.reports.writers.rendering import templates
from psi_core.reports.writers.saving import save, suffix_of
from psi_core.store.database import Store
from psi_core.wording.language import Language

FORMATS = (".html", ".xlsx")


def period_report(store: Store, monitor_name: str, period_start: date, language: str = "en") -> str:
    """A period's report as self-contained HTML."""
    return rendered(stored_report(store, monitor_name, period_start, language), ".html", language).decode()


def write_report(
    store: Store,
    monitor_name: str,
    period_start: date | None,
    out: Path,
    language: str = "en",
    as_of: date | None = None,
) -> Report:
    """Any day of the period will do for `period_start`, and None is the latest period. The suffix picks the format."""
    suffix = suffix_of(out, FORMATS)
    report = stored_report(store, monitor_name, period_start, language, as_of)
    save(out, rendered(report, suffix, language))
    return report


def stored_report(store: Store, name: str, day: date | None, language: str, as_of: date | None = None) -> Report:
    with store.reading() as connection:
        return read_report(connection, name, day, as_of, datetime.now(UTC), Language.named(language))


def rendered(report: Report, suffix: str, language: str) -> bytes:
    if suffix == ".xlsx":
        from psi_core.reports.writers.workbook import workbook

        return workbook(report, Language.named(language))
    return templates(language).get_template("report.html").render(report=report).encode()


def rendered_pack(pack: Pack, suffix: str, language: str) -> bytes:
    if suffix == ".xlsx":
        from psi_core.reports.writers.pack_workbook import pack_workbook

        return pack_workbook(pack, Language.named(language))
    return templates(language).get_template("pack.html").render(pack=pack).encode()
