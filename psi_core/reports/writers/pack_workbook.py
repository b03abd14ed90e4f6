"""The pack as a workbook. It holds every cut-off, alert and column, where the printed pack has the first few."""

from collections.abc import Iterator

from psi_core.reports.views.evidence import rates_of
from psi_core.reports.views.overview import Overview, subjects
from psi_core.reports.views.pack import Chapter, Pack, highest_psi
from psi_core.reports.writers.sheets import Cell, Row, Workbook
from psi_core.wording.language import Language


def pack_workbook(pack: Pack, language: Language) -> bytes:
    monitor, period, status = language("Monitor"), language("Period"), language("Status")
    summary = {monitor: 24, status: 20, language("Last period"): 20, language("Score"): 16, "PSI": 11}
    summary |= {language("Highest PSI"): 11, language("Cut-offs"): 34, language("Top driver"): 18}
    summary |= {language("Effect"): 10, language("Gini"): 10, language("Gini in the baseline"): 11}
    summary |= {language("Period of the Gini"): 20, language("Open alerts, and their owners' reasons"): 60}
    periods = {monitor: 24, period: 14, status: 14, language("Rows"): 12, language("Column"): 24, "PSI": 12}
    cutoffs = {monitor: 24, period: 14, language("Cut-off"): 36, status: 14, language("Baseline share"): 12}
    cutoffs |= {language("Current share"): 12, language("± rows"): 12}
    columns = {monitor: 24, language("Column"): 28, status: 14, "PSI": 12, language("Highest PSI"): 12}
    columns |= {language("Missing in the baseline"): 14, language("Missing now"): 14, language("Effect"): 12}
    alerts = {monitor: 24, language("Severity"): 12, language("Kind"): 14, language("Column"): 24}
    alerts |= {language("What happened"): 60, language("First period"): 14, language("State"): 16}
    alerts |= {language("By"): 14, language("Reason"): 40, language("Until"): 22}
    book = Workbook()
    for title, widths, rows_of in (
        (language("Summary"), summary, _summary),
        (language("Periods"), periods, _periods),
        (language("Cut-offs"), cutoffs, _cutoffs),
        (language("Columns"), columns, _columns),
        (language("Alerts"), alerts, _alerts),
    ):
        sheet = book.sheet(title, list(widths.values()))
        if rows_of is _summary:
            sheet.add(Cell(f"{language('Model monitoring pack')}: {pack.days(language)}", "title"))
            sheet.add(pack.notice(language))
        sheet.add_header(list(widths))
        for chapter in pack.chapters:
            for row in rows_of(chapter, language):
                sheet.add(chapter.monitor.name, *row)
        sheet.make_filterable()
    return book.finished()


def _status(status: str, language: Language) -> Cell:
    return Cell(language.name(status), status)


def _summary(chapter: Chapter, language: Language) -> Iterator[Row]:
    standing = language(", ").join(language.name(word) for _, word in chapter.standing)
    absence: Row = [Cell(chapter.absence(language), "wrapped")]
    figures = _figures(chapter, chapter.overview, language) if chapter.overview else absence
    groups = chapter.alerts_by_answer
    answers = [f"{subjects(lines, language)} · {lines[0].answer_in_words(language)}" for lines in groups]
    yield [Cell(standing, chapter.status), *figures, *[""] * (10 - len(figures)), Cell("\n".join(answers), "wrapped")]


def _figures(chapter: Chapter, overview: Overview, language: Language) -> Row:
    score, driver = overview.score, overview.driver
    outcomes, works = overview.matters.outcomes, overview.performance
    rates = [f"{decision.now.name}: {rates_of(decision.now, language)}" for decision in overview.decisions]
    return [
        language.period(overview.period) if overview.period else "",
        score.column_name if score else "",
        Cell(score and score.psi, "psi"),
        Cell(score and highest_psi(chapter.heat[0]), "psi"),
        Cell("\n".join(rates), "wrapped"),
        driver,
        Cell(overview.matters.effects.get(driver), "effect"),
        *(Cell(gini, "gini") for gini in ((works.gini, works.baseline_gini) if works else (None, None))),
        language.period(outcomes.period) if outcomes and outcomes.period else "",
    ]


def _periods(chapter: Chapter, language: Language) -> Iterator[Row]:
    if trend := chapter.overview and chapter.overview.trend:
        for (period, judged), result in zip(chapter.window.entries, trend.results, strict=True):
            status = _status(chapter.line.statuses[judged.id], language) if judged else language("no result")
            rows, psi = Cell(judged and judged.rows, "count"), Cell(result and result.psi, "psi")
            yield [Cell(period.start, "day"), status, rows, trend.name, psi]


def _cutoffs(chapter: Chapter, language: Language) -> Iterator[Row]:
    for decision in chapter.overview.decisions if chapter.overview else ():
        for entry, cutoff in zip(chapter.window.entries, decision.past, strict=True):
            if cutoff:
                yield [
                    Cell(entry.period.start, "day"),
                    f"{cutoff.name} ({cutoff.condition})",
                    _status(cutoff.status, language),
                    Cell(cutoff.baseline_rate, "rough share" if cutoff.baseline_is_approximate else "share"),
                    Cell(cutoff.current_rate, "rough share" if cutoff.current_is_approximate else "share"),
                    Cell(cutoff.rows_change, "count"),
                ]


def _columns(chapter: Chapter, language: Language) -> Iterator[Row]:
    for row in chapter.by_effect(chapter.heat):
        if row.now and chapter.overview:
            result = row.now.result
            yield [
                row.name,
                _status(row.now.status, language),
                *(Cell(psi, "psi") for psi in (result.psi, highest_psi(row))),
                *(Cell(rate, "share") for rate in (result.missing_rate_baseline, result.missing_rate_current)),
                Cell(chapter.overview.matters.effects.get(row.name), "effect"),
            ]


def _alerts(chapter: Chapter, language: Language) -> Iterator[Row]:
    for line in chapter.alerts:
        finding, answer = line.finding, line.answer
        yield [
            _status(finding.severity, language),
            language.name(finding.kind),
            Cell(line.subject(language), "wrapped"),
            Cell(language.sentences(finding.reasons), "wrapped"),
            Cell(line.alert.since if line.alert else None, "day"),
            Cell(language.name(line.label), "wrapped"),
            answer.author if answer else "",
            Cell(answer.reason if answer else "", "wrapped"),
            language.time(answer.expires_at) if answer else "",
        ]
