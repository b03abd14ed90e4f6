"""A report as a workbook, in which formulas compute each share, contribution and PSI from the bins' counts."""

from collections.abc import Callable, Sequence
from textwrap import wrap

from psi_core.errors import InputError
from psi_core.reports.views import evidence
from psi_core.reports.views.evidence import TextTable
from psi_core.reports.views.outcomes import Outcomes
from psi_core.reports.views.overview import AlertLine
from psi_core.reports.views.report import Report, ReportHistory
from psi_core.reports.views.results import HeatCell
from psi_core.reports.writers.sheets import MAX_LETTERS, MAX_ROWS, Cell, Sheet, Workbook
from psi_core.stats.results import BinResult, ColumnResult
from psi_core.stats.settings import Smoothing
from psi_core.wording.language import Language


def workbook(report: Report, language: Language) -> bytes:
    results = report.judgement.verdict.results
    if (bins := sum(len(result.bins) for result in results)) >= MAX_ROWS:
        raise InputError(f"{bins:,} bins are more than the rows of a worksheet. Write the report as .html.")
    book = Workbook()
    _summary(book.sheet(language("Summary"), [26, 24, 24, 20, 50, 14]), report, language)
    first = {(line.result.baseline, line.result.name): index for index, line in enumerate(report.judgement.lines)}
    ordered = sorted(
        results, key=lambda result: (result.segment, first.get((result.baseline, result.name), len(first)))
    )
    widths = [26, 18, *[14] * 13, 50, *[16] * len(evidence.further_measures())]
    _results(book.sheet("PSI", widths), ordered, report, language)
    _bins(book.sheet(language("Bins"), [26, 18, 14, 24, *[14] * 6]), ordered, language)
    _definitions(book.sheet(language("Edges and groups"), [26, 14, 34, 100]), ordered, report, language)
    if outcomes := report.overview.matters.outcomes:
        _outcomes(book.sheet(language("Outcomes"), [26, 24, *[14] * 9]), outcomes, language)
    if past := report.past:
        _history(book.sheet(language("History"), [26, *[12] * len(past.recent.entries)]), past, language)
        _audit(book.sheet(language("Audit trail"), [22, 34, 22, 34, 22, 60]), past, language)
    return book.finished()


def _summary(sheet: Sheet, report: Report, language: Language) -> None:
    sheet.add(Cell(f"{language('Stability report')}: {report.title}", "title"))
    for line in filter(None, (report.subtitle, report.notice)):
        sheet.add(line)
    sheet.add()
    sheet.add(Cell(language("Status"), "label"), Cell(language.name(report.status), report.status))
    sheet.add_across("", report.overview.in_words(language), 4)
    for label, value in report.provenance:
        sheet.add_across(label, value, 4)
    sheet.add()
    columns: dict[str, Callable[[AlertLine], str]] = {
        language("Column"): lambda line: line.finding.column,
        language("Segment"): lambda line: language.label(line.finding.segment),
        language("Kind"): lambda line: language.name(line.finding.kind),
        language("Severity"): lambda line: language.name(line.finding.severity),
        language("What happened"): lambda line: language.sentences(line.finding.reasons),
    }
    if report.past:
        columns[language("State")] = lambda line: language.name(line.label)
    alerts = TextTable.of(language("Alerts"), report.overview.alerts, columns)
    sheet.add_table(alerts._replace(rows=alerts.rows or [[language("None.")]]))
    for table in (evidence.cutoffs(report.judgement.verdict.cutoffs, language), *report.settings(language)):
        if table.rows:
            sheet.add_table(table)
    live = language(
        "Formulas compute each share and PSI from the counts on the Bins sheet. Filter it freely, but do not sort it."
    )
    for index, paragraph in enumerate([*report.method_in_words(language), live]):
        sheet.add_across("" if index else language("Method"), paragraph, 4)
    for index, (name, why) in enumerate(report.skipped.items()):
        sheet.add_across("" if index else language("Not monitored:"), f"{name} ({language.name(why)})", 4)


def _place(result: ColumnResult, language: Language) -> list[str]:
    return [result.name, language.label(result.segment) or language("all rows"), language.name(result.baseline)]


def _results(sheet: Sheet, results: Sequence[ColumnResult], report: Report, language: Language) -> None:
    agrees, differs = language("yes"), language("NO")
    headers = [language("Column"), language("Segment"), language("Baseline"), language("PSI by formula")]
    headers += [language("PSI as stored"), language("They agree"), language("Status"), language("Warning limit")]
    headers += [language("Critical limit"), language("Noise level"), language("Baseline rows")]
    headers += [language("Current rows"), language("Missing in the baseline"), language("Missing now")]
    headers += [language("Missing status"), language("Note")]
    headers += [language(measure.title) for measure in evidence.further_measures()]
    sheet.add_header(headers)
    first = 2
    for result in results:
        row, live = sheet.rows + 1, [Cell(None, "psi")] * 3
        if result.bins:
            total = f"=SUM('{language('Bins')}'!$I${first}:$I${first + len(result.bins) - 1})"
            agree = f'=IF(ABS(D{row}-E{row})<1E-9,"{agrees}","{differs}")'
            live = [Cell(result.psi, "psi", total), Cell(result.psi, "psi"), Cell(agrees, "centred", agree)]
        sheet.add(*_place(result, language), *live, *_result_cells(result, report.judgement.cell_of(result), language))
        first += len(result.bins)
    sheet.make_filterable()


def _result_cells(result: ColumnResult, cell: HeatCell, language: Language) -> list[Cell]:
    return [
        Cell(language.name(cell.status), cell.status),
        *(Cell(threshold, "plain") for threshold in (result.psi_limits.warning, result.psi_limits.critical)),
        Cell(result.noise_level, "psi"),
        *(Cell(rows, "count") for rows in (result.baseline_rows, result.current_rows)),
        *(Cell(rate, "share") for rate in (result.missing_rate_baseline, result.missing_rate_current)),
        Cell(language.name(result.missing_status), result.missing_status),
        Cell(language.sentences([result.note]) if result.note else ", ".join(map(language.name, cell.marks)), "text"),
        *(Cell(result.measures.get(measure.name), "psi") for measure in evidence.further_measures()),
    ]


def _bins(sheet: Sheet, results: Sequence[ColumnResult], language: Language) -> None:
    headers = [language("Column"), language("Segment"), language("Baseline"), language("Bin")]
    headers += [language("Baseline rows"), language("Current rows")]
    headers += [language("Baseline share"), language("Current share"), language("Contribution"), language("Points")]
    sheet.add_header(headers)
    for result in results:
        # A missing bin that PSI leaves out comes last, and so is outside the totals.
        used = len(result.psi_bins)
        span = sheet.rows + 1, sheet.rows + used
        for bin_ in result.bins:
            counts = Cell(bin_.baseline_count, "count"), Cell(bin_.current_count, "count")
            terms = _terms(bin_, sheet.rows + 1, span, result.smoothing) or ["", "", language("left out")]
            label = language.label(bin_.label)
            sheet.add(*_place(result, language), label, *counts, *terms, Cell(bin_.points, "plain"))
    sheet.make_filterable()


def _definitions(sheet: Sheet, results: Sequence[ColumnResult], report: Report, language: Language) -> None:
    """What the labels on the Bins sheet round or leave out."""
    sheet.add_header([language("Column"), language("Baseline"), language("Bin"), language("In full")])
    for result in results:
        if result.bins and not result.segment:
            for label, in_full in report.definitions(result, language):
                for part in wrap(in_full, MAX_LETTERS):
                    sheet.add(result.name, language.name(result.baseline), label, Cell(part, "wrapped"))
    sheet.make_filterable()


def _terms(bin_: BinResult, row: int, span: tuple[int, int], smoothing: Smoothing) -> list[Cell | str]:
    if bin_.baseline_share is None:
        return []
    before, now = ((f"{letter}{row}", f"SUM({letter}${span[0]}:{letter}${span[1]})") for letter in "EF")
    return [
        Cell(bin_.baseline_share, "share", _share(*before, *now, smoothing)),
        Cell(bin_.current_share, "share", _share(*now, *before, smoothing)),
        Cell(bin_.contribution, "psi", f"=IF(H{row}=0,0,(H{row}-G{row})*LN(H{row}/G{row}))"),
    ]


def _share(count: str, total: str, other_count: str, other_total: str, smoothing: Smoothing) -> str:
    stand_in = {
        "half_row": f"MIN(0.5/{total},{other_count}/{other_total})",
        "by_size": f"IF({total}>100000,0.000001,IF({total}>=10000,0.0001,0.001))",
    }.get(str(smoothing), str(smoothing).upper())
    return f"=IF({count}>0,{count}/{total},IF({other_count}>0,{stand_in},0))"


def _outcomes(sheet: Sheet, outcomes: Outcomes, language: Language) -> None:
    if outcomes.period:
        sheet.add(Cell(language("outcomes of {period}", period=language.period(outcomes.period)), "label"))
    score, rows, before, now = language("Score"), language("Rows"), language("Baseline"), language("Actual event rate")
    headers = [score, language("Segment"), language("Status"), rows, "Gini", language("Gini in the baseline"), "KS"]
    sheet.add_header([*headers, now, language("Rate that the scores imply")])
    for result in outcomes.verdict.results:
        sheet.add(
            result.score,
            language.label(result.segment) or language("all rows"),
            Cell(language.name(result.status), result.status),
            Cell(result.rows, "count"),
            *(Cell(value, "gini") for value in (result.gini, result.baseline_gini, result.ks)),
            *(Cell(rate, "share") for rate in (result.actual_rate, result.expected_rate)),
        )
    sheet.add()
    sheet.add_header([score, language("Bin"), rows, now, before])
    for result in outcomes.results:
        for band in result.bands:
            rates = Cell(band.rate, "share"), Cell(band.baseline_rate, "share")
            sheet.add(result.score, language.label(band.label), Cell(band.rows, "count"), *rates)
    sheet.add()
    sheet.add_header([language("Column"), language("Information value"), before])
    for value in outcomes.information:
        sheet.add(value.feature, Cell(value.current, "gini"), Cell(value.baseline, "gini"))


def _history(sheet: Sheet, past: ReportHistory, language: Language) -> None:
    sheet.add_header(
        [language("PSI as stored"), *(language.short_period(entry.period) for entry in past.recent.entries)]
    )
    for row in past.heat:
        sheet.add(row.name, *(Cell(cell and cell.result.psi, "psi") for cell in row.cells))
    sheet.make_filterable()


def _audit(sheet: Sheet, past: ReportHistory, language: Language) -> None:
    for table in past.trail:
        sheet.add_table(table._replace(rows=table.rows or [[language("None.")]]))
    sheet.add(Cell(language("Monitor file"), "label"))
    for line in past.monitor_file.splitlines():
        sheet.add(line)
