"""Writing worksheets, in which users' text is always text."""

import io
from collections.abc import Sequence
from datetime import date
from textwrap import wrap
from typing import Any, NamedTuple

import xlsxwriter

from psi_core.errors import InputError
from psi_core.reports.views.evidence import TextTable
from psi_core.wording.language import text_width

MAX_ROWS = 1_048_576
MAX_LETTERS = 32_767
"""The most that one cell holds."""
_A4 = 9
_NUMBER = {"align": "right", "indent": 1}
_FORMATS: dict[str, dict[str, Any]] = {
    "text": {"num_format": "@"},
    "wrapped": {"text_wrap": True},
    "across": {"text_wrap": True},
    "title": {"bold": True, "font_size": 14},
    "label": {"bold": True},
    "header": {"bold": True, "bg_color": "#eef0f4", "bottom": 1, "text_wrap": True},
    "count": {"num_format": "#,##0", **_NUMBER},
    "share": {"num_format": "0.00%", **_NUMBER},
    "psi": {"num_format": "0.000000", **_NUMBER},
    "rough share": {"num_format": '"≈"0.00%', **_NUMBER},
    "effect": {"num_format": "+0.000;-0.000;0", **_NUMBER},
    "gini": {"num_format": "0.000", **_NUMBER},
    "day": {"num_format": "yyyy-mm-dd", "align": "left"},
    "plain": {},
    "centred": {"align": "center"},
    "critical": {"bold": True, "font_color": "#ffffff", "bg_color": "#c22b3a"},
    "error": {"bold": True, "font_color": "#ffffff", "bg_color": "#5d3a8f"},
    "warning": {"bold": True, "font_color": "#7a4a00", "bg_color": "#fde3a3"},
    "stable": {"font_color": "#17653a", "bg_color": "#e2f3e8"},
    "inconclusive": {"font_color": "#2c4a78", "bg_color": "#dfe8f7"},
    "no_data": {"bg_color": "#dcdfe5"},
}


class Cell(NamedTuple):
    value: str | float | date | None
    style: str
    formula: str | None = None
    """A viewer that does not calculate shows `value` in its place."""


Row = Sequence[Cell | str]


class Sheet:
    def __init__(self, book: Any, formats: dict[str, Any], name: str, widths: Sequence[int]) -> None:
        self._sheet, self._formats, self.rows = book.add_worksheet(name), formats, 0
        self._widths, self._header = widths, (0, 0)
        self._sheet.set_paper(_A4)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        for index, width in enumerate(widths):
            self._sheet.set_column(index, index, width)

    def add(self, *cells: Cell | str) -> None:
        if self.rows == MAX_ROWS:
            raise InputError(f"a worksheet holds at most {MAX_ROWS:,} rows. Write the report as .html.")
        wrapped = [str(cell.value) if isinstance(cell, Cell) and cell.style == "wrapped" else "" for cell in cells]
        if any(wrapped):
            self._make_room(wrapped, self._widths)
        for index, cell in enumerate(cells):
            value, style, formula = Cell(cell, "text") if isinstance(cell, str) else cell
            place, form = (self.rows, index), self._formats[style]
            if formula:
                self._sheet.write_formula(*place, formula, form, value)
            elif isinstance(value, date):
                self._sheet.write_datetime(*place, value, form)
            elif not isinstance(value, str | None):
                self._sheet.write_number(*place, value, form)
            elif value and value.startswith("<r>"):
                # xlsxwriter takes such a string for its own markup, and would write it unescaped.
                self._sheet.write_rich_string(*place, value[0], value[1], value[2:], form)
            elif value:
                self._sheet.write_string(*place, value, form)
        self.rows += 1

    def add_header(self, headers: Sequence[str]) -> None:
        self._make_room(headers, [width - 2 for width in self._widths])
        self._header = self.rows, len(headers)
        self.add(*(Cell(header, "header") for header in headers))

    def add_table(self, table: TextTable) -> None:
        self.add(Cell(table.title, "label"))
        self.add_header(table.headers)
        for row in table.rows:
            self.add(*(Cell(cell, "wrapped") for cell in row))
        self.add()

    def add_across(self, label: str, words: str, last: int) -> None:
        """Text in cells merged up to column `last`."""
        self._sheet.merge_range(self.rows, 1, self.rows, last, "", self._formats["across"])
        self._make_room([words], [sum(self._widths[1 : last + 1])])
        self.add(Cell(label, "label"), Cell(words, "across"))

    def _make_room(self, texts: Sequence[str], widths: Sequence[int]) -> None:
        """A row of wrapped text does not grow by itself in every program."""
        lines = (
            sum(len(wrap(line, max(width * len(line) // max(text_width(line), 1), 1))) for line in text.split("\n"))
            for text, width in zip(texts, widths, strict=False)
        )
        self._sheet.set_row(self.rows, min(15 * max(1, *lines) + 1, 409))

    def make_filterable(self) -> None:
        """For the rows under the last header."""
        row, columns = self._header
        self._sheet.freeze_panes(row + 1, 1)
        self._sheet.autofilter(row, 0, self.rows - 1, columns - 1)
        self._sheet.repeat_rows(row)


class Workbook:
    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._book = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self._formats = {name: self._book.add_format({"valign": "top", **form}) for name, form in _FORMATS.items()}

    def sheet(self, name: str, widths: Sequence[int]) -> Sheet:
        return Sheet(self._book, self._formats, name, widths)

    def finished(self) -> bytes:
        self._book.close()
        return self._file.getvalue()
