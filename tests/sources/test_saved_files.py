"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from psi_core import compare
from psi_core.errors import InputError
from psi_core.sources.base import match_columns
from psi_core.sources.opening import open_bytes, open_path
from tests.support.sources import table

CLEAN = "amount,city,term\n1200.5,Köln,36\n,Paris,60\n7.25,Paris,\n"
SAVED = {
    "semicolons and decimal commas": "amount;city;term\r\n1.200,5;Köln;36\r\n;Paris;60\r\n7,25;Paris;",
    "tabs": CLEAN.replace(",", "\t"),
    "pipes and old Mac lines": CLEAN.replace(",", "|").replace("\n", "\r"),
    "a BOM": "\ufeff" + CLEAN,
    "a code fence": f"```csv\r\n{CLEAN}Total,,96\n```\r\n\r\n",
    "a separator line": "sep=,\n" + CLEAN,
    "titles": "Loans; March\nRun on,Monday\n\n" + CLEAN,
    "padded titles": "Loans,,\n,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("36\n", "36\n\n,,\n  \n") + ",,\n\n",
    "a total": CLEAN + "Total,,96\n",
    "an index and closing separators": ",amount,city,term\n0,1200.5,Köln,36,\n1,,Paris,60,\n2,7.25,Paris,,\n",
    "other headers and order": ' TERM ,Amount,city\n36," $1,200.50 ",Köln\n60,NA, Paris\n.,$7.25,Paris\n',
}


def counts(tmp_path, data, name="saved.csv", **options):
    (tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return compare(tmp_path / "clean.csv", tmp_path / name, **options).to_dict()


def read(tmp_path, data, name="rows.csv", **reading):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return table(open_path(str(tmp_path / name), reading))


@pytest.mark.parametrize("way", SAVED)
def test_the_clean_result(tmp_path, way):
    assert counts(tmp_path, SAVED[way]) == counts(tmp_path, CLEAN)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_needs_its_setting(tmp_path, encoding):
    data = "城市,n\n上海,1\n".encode(encoding)
    assert read(tmp_path, data, encoding=encoding) == {"城市": ["上海"], "n": ["1"]}
    with pytest.raises(InputError, match=r"is not UTF-8 text\. Set `encoding`"):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 fields, but the header has 2"),
        ("a,b,c\n" + "1,2,3\n" * 500_000 + "1,2", "line 500002: the row has 2 fields"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: the row has 3 fields"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote is never closed"),
        ("1.5,2\n3.5,4\n", "seems to have no header"),
        (b"a,b\n" + b"1,x\n" * 50_000 + b"2,\xe9\n", "Set `encoding`"),
    ],
    ids=["long row", "cut short", "short header", "open quote", "no header", "late Latin-1"],
)
def test_a_broken_csv_file(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, data)


def test_an_empty_baseline_is_called_empty(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(InputError, match=r'column "city" is not in .*a\.csv\. It is empty'):
        compare(tmp_path / "a.csv", tmp_path / "a.csv", segments=["city"])


def test_files_that_are_cut_short(tmp_path):
    pq.write_table(pa.table({"a": range(1000)}), tmp_path / "whole")
    sas = (Path(__file__).parent / "data" / "hard_columns.sas7bdat").read_bytes()
    whole = {"a.parquet": (tmp_path / "whole").read_bytes(), "a.csv.gz": gzip.compress(CLEAN.encode() * 9)}
    for name, data in (whole | {"a.sas7bdat": sas, "a.xlsx": b"PK\x03\x04" * 9, "a.jsonl": b'{"a": 1}\n' * 3}).items():
        with pytest.raises(InputError, match=name):
            read(tmp_path, data[: len(data) // 2], name)


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str)
@pytest.mark.parametrize("rows", [10, 30_000])
def test_damaged_text_in_parquet(tmp_path, rows, kind):
    pq.write_table(pa.table({"city": pa.array(["Paris"] * rows, kind)}), tmp_path / "whole", compression="none")
    with pytest.raises(InputError, match=r"cannot read .*a\.parquet"):
        read(tmp_path, (tmp_path / "whole").read_bytes().replace(b"Paris", b"Par\xffs"), "a.parquet")


def test_a_damaged_column_name_in_parquet(tmp_path):
    pq.write_table(pa.table({"city": ["Paris"]}), tmp_path / "whole")
    with pytest.raises(InputError, match=r"a\.parquet is cut short or is not a Parquet file"):
        read(tmp_path, (tmp_path / "whole").read_bytes().replace(b"city", b"c\xffty"), "a.parquet")


def test_one_column_keeps_its_empty_lines_and_decimal_commas(tmp_path):
    assert read(tmp_path, "amount\n1,5\n\n2,25\n3,5\n\n") == {"amount": ["1,5", "", "2,25", "3,5"]}


@pytest.mark.parametrize(("header", "full", "empty"), [("a", "1", '""'), ("a", "1", ""), ("a,b", "1,2", ",")])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("block", [50, 1 << 20])
def test_a_narrow_file_keeps_its_missing_values_in_any_order(tmp_path, monkeypatch, header, full, empty, ending, block):
    monkeypatch.setattr("psi_core.sources.formats.delimited._BYTES_PER_COLUMN", 1)
    monkeypatch.setattr("psi_core.sources.formats.delimited.BLOCK_BYTES", block)
    for rows in [full] * 320 + [empty] * 80, [empty] * 80 + [full] * 320, [empty, *[full] * 4] * 80:
        cells = read(tmp_path, ending.join([header, *rows, ""]))["a"]
        assert (len(cells), cells.count("")) == (400, 80)


@pytest.mark.parametrize("closing", ['TV 55"', '"Paris"'])
@pytest.mark.parametrize(("first", "last"), [(3, 4), (3, 2804), (4000, 6801)])
@pytest.mark.parametrize("row", ["{n},{note},0.5", "{note},{n}", "2026-03-02,x,{n},{note}"])
def test_a_stray_quote_swallows_no_rows(tmp_path, row, first, last, closing):
    notes = {first: '"urgent', last: closing}
    lines = [row.format(n=line, note=notes.get(line, "fine")) for line in range(2, 7002)]
    with pytest.raises(InputError, match=f"line {first}: a quote opens a cell that takes in the rows"):
        read(tmp_path, "\n".join([",".join("abcd"[: row.count(",") + 1]), *lines]))


@pytest.mark.parametrize("rows", [4, 3000])
@pytest.mark.parametrize("last", [3, 4, 5])
@pytest.mark.parametrize("row", ["web,{note}", "{note},Ann Lee", "web,{note},own"])
def test_a_stray_quote_swallows_no_rows_of_text(tmp_path, row, last, rows):
    notes = {2: '"urgent', last: 'TV 55"'}
    lines = [row.format(note=notes.get(line, "fine")) for line in range(2, rows + 2)]
    with pytest.raises(InputError, match="line 2: a quote opens a cell that takes in the rows"):
        read(tmp_path, "\n".join([",".join("abc"[: row.count(",") + 1]), *lines]))


@pytest.mark.parametrize(
    "cells",
    [["Ann\n12, High St"], ["Ann\nHigh St,Paris"] * 3, ["Ann\nHigh St,Paris", "Bo\nLyon", *["Cy"] * 50]],
    ids=["typed comma", "every cell", "among others"],
)
def test_an_address_may_have_the_shape_of_rows(tmp_path, cells):
    assert read(tmp_path, "n,a\n" + "".join(f'7,"{cell}"\n' for cell in cells))["a"] == cells


@pytest.mark.parametrize("block", [*range(9, 16), 1 << 20])
@pytest.mark.parametrize(("name", "text"), [("rows.csv", "a\nx\ny"), ("rows.jsonl", '{"a": "x"}\n{"a": "y"}')])
def test_a_code_fence_is_no_row(tmp_path, monkeypatch, name, text, block):
    monkeypatch.setattr("psi_core.sources.formats.json_lines.BLOCK_BYTES", block)
    assert read(tmp_path, f"\ufeff```text\n{text}\n```\n", name) == {"a": ["x", "y"]}


def test_names_match_whatever_parts_their_words():
    held = ["Scored At", "loanAmount", "Lag 1 2", "x_1_11", "a_b", "AB", "_id", "rate %"]
    found = match_columns(held, ["scored_at", "loan-amount", "lag_1_2", "x_11_1", "ab", "id", "rate"])
    assert found == {"scored_at": "Scored At", "loan-amount": "loanAmount", "lag_1_2": "Lag 1 2", "ab": "AB"}


def test_a_vanished_column_is_not_replaced_by_one_with_a_like_name():
    assert match_columns(["dpd30"], ["dpd_30", "DPD30"]) == {"DPD30": "dpd30"}


def test_a_renamed_column_is_neither_lost_nor_new(tmp_path):
    (tmp_path / "a.csv").write_text("scored_at,loan_term\n" + "46083.5,36\n46084,60\n" * 50)
    (tmp_path / "b.csv").write_text("Scored At,Loan Term\n" + "46183.5,36\n46184,60\n" * 50)
    found = compare(tmp_path / "a.csv", tmp_path / "b.csv")
    assert ([(column.name, column.psi) for column in found.columns], found.alerts) == ([("loan_term", 0)], [])
    assert found.skipped == {"scored_at": "dates written as Excel's numbers"}


def test_a_stray_quote_in_the_header_swallows_no_rows(tmp_path):
    with pytest.raises(InputError, match="a quote in the header"):
        read(tmp_path, 'a,"b\n' + "1,x\n" * 30 + '2,55"\n' + "3,y\n" * 30)


@pytest.mark.parametrize(
    "cell", ["Ann\n12 High St, Paris", "Ann\n12 High St, Paris, FR", 'a, b\n\nsay "c", d\n', "line\n" * 300 + "end"]
)
@pytest.mark.parametrize("names", ["na", "an", "nna", "nan"])
def test_true_cells_of_several_lines_are_read(tmp_path, cell, names):
    quoted = '"' + cell.replace('"', '""') + '"'
    row = ",".join(quoted if name == "a" else "7" for name in names)
    header = ",".join(name if name == "a" else f"n{place}" for place, name in enumerate(names))
    assert read(tmp_path, "\n".join([header, row, row]))["a"] == [cell] * 2


def test_a_total_is_left_out_wherever_a_block_ends(tmp_path, monkeypatch):
    monkeypatch.setattr("psi_core.sources.formats.delimited._BYTES_PER_COLUMN", 1)
    for size in range(12, 52):
        monkeypatch.setattr("psi_core.sources.formats.delimited.BLOCK_BYTES", size)
        assert read(tmp_path, "a,n\n" + "x,1\n" * 10 + "Total,10\n\n")["n"] == ["1"] * 10


def test_total_stays_where_it_is_a_category(tmp_path):
    assert read(tmp_path, "loss,n\nTotal,1\nPartial,2\nTotal,3\n")["n"] == ["1", "2", "3"]


def test_blocks_end_only_between_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("psi_core.sources.formats.delimited._BYTES_PER_COLUMN", 1)
    for size in range(5, 40):
        monkeypatch.setattr("psi_core.sources.formats.delimited.BLOCK_BYTES", size)
        found = read(tmp_path, "a,b\n" + '5" disk,"two\nlines"\n"say ""\n""",x\n' * 3)
        assert found == {"a": ['5" disk', 'say "\n"'] * 3, "b": ["two\nlines", "x"] * 3}


def test_a_late_word_among_fractions_is_unreadable_and_alerts(tmp_path):
    rows = "score,n\n" + "".join(f"0.{row:03},1\n" for row in range(1, 999))
    (tmp_path / "a.csv").write_text(rows)
    (tmp_path / "b.csv").write_text(rows + "error,1\nNA,1\n")
    [alert] = compare(tmp_path / "a.csv", tmp_path / "b.csv").alerts
    assert (alert.kind, alert.column, alert.value) == ("quality", "score", 1)


def test_an_ambiguous_comma_needs_decimal(tmp_path):
    data = 'amount,city,term\n"1,200",Paris,36\n'
    with pytest.raises(InputError, match="Set `decimal`"):
        counts(tmp_path, data)
    assert counts(tmp_path, data, decimal=".") == counts(tmp_path, data.replace('"1,200"', "1200"))


def test_json_keys_may_come_late_and_times_keep_their_zone(tmp_path):
    data = '\ufeff{"t": "2026-03-02T00:00:00Z"}\n\n{"t": "2026-03-02T00:00:00+08:00", "b": 1}\n'
    expected = {"t": ["2026-03-02T00:00:00Z", "2026-03-02T00:00:00+08:00"], "b": [None, 1]}
    assert read(tmp_path, data, "rows.jsonl") == expected
    with pytest.raises(InputError, match="line 1: this is not a whole JSON object"):
        read(tmp_path, '[{"a": 1}]', "rows.json")


def test_a_workbook_with_two_tables_needs_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title in "March", "April":
        sheet = book.create_sheet(title)
        for row in [["month", "n"], *[[title, 1]] * 5, ["Total", 5]]:
            sheet.append(row)
        book.save(tmp_path / f"{title}.xlsx")
    assert table(open_path(str(tmp_path / "March.xlsx")))["month"] == ["March"] * 5
    assert table(open_path(str(tmp_path / "April.xlsx"), {"sheet": "April"}))["month"] == ["April"] * 5
    with pytest.raises(InputError, match=r"several sheets of data: March, April\. Set `sheet`"):
        open_path(str(tmp_path / "April.xlsx")).columns()


def test_bytes_are_read_as_a_file_is():
    assert table(open_bytes(b"Title\n\n a ;b\n1;x\n", "csv", "the body")) == {"a": ["1"], "b": ["x"]}


def test_csv_spectrum(shared_data):
    files = sorted((shared_data / "csv_spectrum" / "csvs").iterdir())
    assert len(files) > 10
    for path in files:
        rows = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        assert table(open_path(str(path))) == {name: [row[name] for row in rows] for name in rows[0]}


def test_each_parquet_fixture_equals_itself_or_gives_a_reason(shared_data):
    measured = 0
    for path in (shared_data / "parquet_testing").glob("*.parquet"):
        try:
            found = {column.psi for column in compare(path, path).columns}
        except InputError as error:
            found, reason = None, str(error)
        assert found <= {0, None} if found else "holds " in reason or "distinct" in reason or "an id" in reason
        measured += bool(found)
    assert measured > 12


@pytest.mark.parametrize("name", ["optional", "required"])
def test_parquet_fixtures_equal_their_expected_files(shared_data, name):
    stem = shared_data / "parquet_testing" / f"delta_encoding_{name}_column"
    found = [
        ["" if cell is None else str(cell) for cell in cells] for cells in table(open_path(f"{stem}.parquet")).values()
    ]
    assert found == list(table(open_path(f"{stem}_expect.csv")).values())


@pytest.mark.parametrize("filler", ["NO HIT", "-", "0"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_numbers_beside_a_frequent_placeholder_are_still_numbers(tmp_path, filler, suffix):
    for name, shift in ("before", 0), ("now", -150):
        cells = [filler if row % 5 < 3 else str(600 + row % 199 + shift) for row in range(3000)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["bureau", *cells]))
        pq.write_table(pa.table({"bureau": cells}), tmp_path / f"{name}.parquet")
    (result,) = compare(tmp_path / f"before.{suffix}", tmp_path / f"now.{suffix}").columns
    assert (result.kind, result.status, result.missing_rate_current) == ("numeric", "critical", 0.6 * (filler != "0"))


def test_a_flag_may_change_its_spelling_either_way(tmp_path):
    (digits := tmp_path / "digits.csv").write_text("flag\n" + "0\n1\n1\n" * 50)
    (words := tmp_path / "words.csv").write_text("flag\n" + "False\nTrue\nTRUE\n" * 50)
    for pair, kind in ((digits, words), "numeric"), ((words, digits), "categorical"):
        result = compare(*pair)
        assert (result["flag"].kind, result["flag"].psi, result.alerts) == (kind, 0, [])
