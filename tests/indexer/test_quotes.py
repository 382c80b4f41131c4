"""In CSV and TSV, a quote that is part of the text joins no rows, and quotes around a cell still hold it together."""

import csv
import io
import random
from pathlib import Path

import pytest

from pincite_indexer import readers
from pincite_indexer.tables import line_of as row
from pincite_indexer.types import File

DELIMITERS = pytest.mark.parametrize("delimiter", ["\t", ",", ";", "|"])
ENDINGS = pytest.mark.parametrize("ending", ["\n", "\r\n"])
WORDS = ["saw", "drill", "café", "12", "7.5", "heavy duty"]
STRAYS = ['"', '"Best in town', '12"', '"Big" deal', 'a 3" nail', '"open "again']
CELLS = ['say "hi"', '"', "a, b; c", "1,000", "two\nlines", "Dear Al,\n\nYes, do.\nBo", '"A"\n"B"', "\nx\n", "a\n" * 30]


def lines_of(text):
    Path("a.csv").write_bytes(text.encode())
    [part] = readers.read(File(Path("a.csv")))
    return part.text.split("\n")


def as_excel_saves(cells, delimiter):
    csv.writer(saved := io.StringIO(), delimiter=delimiter).writerow(cells)
    return saved.getvalue().removesuffix("\r\n")


def table(chance):
    width = chance.randint(2, 6)
    return [[f"r{number}", *chance.choices(WORDS, k=width - 1)] for number in range(chance.randint(3, 60))]


@DELIMITERS
@pytest.mark.parametrize("later", ["plain", '12"', '"'])
def test_a_cell_that_starts_with_a_quote_swallows_no_rows(delimiter, later):
    rows = [[str(number), f"tool {number}", "in stock"] for number in range(200)]
    rows[2][1], rows[150][1] = '"Best in town', later
    assert lines_of("\n".join(map(delimiter.join, rows))) == list(map(row, rows))


@DELIMITERS
@ENDINGS
def test_stray_quotes_anywhere_keep_every_row_and_every_character(delimiter, ending):
    for seed in range(200):
        chance = random.Random(seed)
        rows = table(chance)
        for cells in chance.sample(rows[1:], chance.randint(1, len(rows) - 1)):
            cells[chance.randrange(len(cells))] = chance.choice(STRAYS)
        assert lines_of("".join(delimiter.join(cells) + ending for cells in rows)) == list(map(row, rows)), seed


@DELIMITERS
@ENDINGS
@pytest.mark.parametrize("stray", ["", '"Best in town'])
def test_quoted_cells_keep_their_line_breaks_and_delimiters(delimiter, ending, stray):
    for seed in range(200):
        chance = random.Random(seed)
        rows = table(chance)
        for cells in chance.sample(rows[1:], chance.randint(1, len(rows) - 1)):
            cells[chance.randrange(len(cells))] = chance.choice(CELLS)
        lines = [as_excel_saves(cells, delimiter) for cells in rows]
        if stray:
            rows.append([stray, *rows[0][1:]])
            lines.append(delimiter.join(rows[-1]))
        assert lines_of(ending.join(lines) + ending) == list(map(row, rows)), seed


@pytest.mark.parametrize(
    "text",
    [
        'tool,maker,town\nsaw,Acme,Leeds\ndrill,","\nfile,","\nvice,Bolt,"',  # ditto marks side by side
        'tool, maker\nsaw, "\ndrill, "',
        'saw,",1\ndrill,",2\nfile,",3\nvice,",4',  # no header
        'a,"b,c\n' + "d,e,f\n" * 20 + 'g",h,i',  # from the first row to the last
        'a,b,c,d\ne,"f,g\n' + "h,i,j\n\n" * 20 + 'k,12"',  # short rows and blank lines
        'sayings\n"Well begun\n' + "more\n" * 20 + 'is 12"',  # one column
        "size,tool,maker\n" + '12",saw,"\n' * 20_000 + '3",nail,Acme',  # each quote seems to close the one before
    ],
    ids=range(7),
)
def test_stray_quotes_in_tables_of_other_shapes(text):
    assert lines_of(text) == [row(line.split(",")) for line in text.split("\n")]


@pytest.mark.parametrize(
    "text",
    [
        'id,data\r\n1,"a,b\nc,d"\r\n2,e\r\n',  # only Excel's line ends show that these are not rows
        'id,code\n1,"f(\n' + "  x,\n" * 20 + ')"\n',
        'note\n"two\nlines"\nnext\n',
        '1,"a\nb",c\n2,"d\ne",f\n',
        'a,b,c\n1,",",3\nTotal,"1,000"\n',
    ],
    ids=range(5),
)
def test_quoted_cells_that_look_like_rows(text):
    assert lines_of(text) == list(map(row, csv.reader(io.StringIO(text))))
