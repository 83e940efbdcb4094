"""A table reads the same however it was saved, or the message names the cell."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.analysis.readers.tables import tables
from benchtrail.errors import UserError

PATH = "data/s/tables/t.csv"
CLEAN = "profile,concurrency,ttft.p50 [ms],cost [USD]\nq4,1,1399.5,12\nq8,16,80.25,2400\n"
EXPECTED = [
    ({"profile": "q4", "concurrency": "1"}, {"ttft.p50": [(1399.5, "ms")], "cost": [(12, "USD")]}),
    ({"profile": "q8", "concurrency": "16"}, {"ttft.p50": [(80.25, "ms")], "cost": [(2400, "USD")]}),
]
SEMICOLONS = CLEAN.replace(",", ";")


def read(text):
    return [
        (
            {name: label for name, label in run.labels.items() if name not in ("study", "table")},
            {
                name: [(figure.number, figure.unit) for figure in figures]
                for name, figures in run.cells.items()
            },
        )
        for run in tables.parse(text.encode(), PATH).runs
    ]


def numbers(text):
    return [number for _, cells in read(text) for figures in cells.values() for number, _ in figures]


SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace("9.5", "9,5").replace("0.25", "0,25"),
    "thousands points": SEMICOLONS.replace("1399.5", "1.399,5")
    .replace("0.25", "0,25")
    .replace("2400", "2.400"),
    "thousands spaces": SEMICOLONS.replace("1399.5", "1\u202f399,5").replace("2400", "2\xa0400"),
    "thousands commas": CLEAN.replace("1399.5", '"1,399.5"').replace("2400", '"2,400"'),
    "thousands apostrophes": CLEAN.replace("1399.5", "1’399.5"),
    "stray spaces": CLEAN.replace(",", " ,  "),
    "capitals": CLEAN.replace("profile,concurrency,ttft.p50 [ms]", "Profile,CONCURRENCY,TTFT.P50 [MS]"),
    "round brackets": CLEAN.replace("[", "(").replace("]", ")"),
    "statistic in words": CLEAN.replace("ttft.p50 [ms]", "Median TTFT (ms)"),
    "seconds": CLEAN.replace("[ms]", "[s]").replace("1399.5", "1.3995").replace("80.25", "0.08025"),
    "units in cells": CLEAN.replace("1399.5", "1.3995 s").replace("80.25", "80.25ms"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Results (second try),,,\n,,,\n" + CLEAN,
    "title with commas": "Fast, cheap, good, or all of them (draft)\nExported;2026\n" + SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "group headings": ",,Latency (lower is better),Money\n" + CLEAN,
    "row of units": CLEAN.replace("\nq4", "\n,-,ms,USD\nq4"),
    "code fence": f"```csv\n{CLEAN}```",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "pandas index": "," + CLEAN.replace("\nq4", "\n0,q4").replace("\nq8", "\n1,q8"),
    "header again": CLEAN.replace("\nq8", f"\n{CLEAN.splitlines()[0]}\nq8"),
    "totals": CLEAN + "Total,,1479.75,2412\n",
    "counts with a point": CLEAN.replace(",16,", ",16.0,"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x [ms]\n12,5\n1,399\n", [12.5, 1.399]),
        ("x [ms]\n1.399\n", [1.399]),
        ("a;x [ms];y [ms]\nq;1,399;2.5\n", [1399, 2.5]),
        ("a;x [ms];y [ms]\nq;1,399;2,5\n", [1.399, 2.5]),
        ("a;x [ms]\nq;1,399\nr;1,000,000\n", [1399, 1e6]),
        ("a;x [ms]\nq;0,125\n", [0.125]),
        ("a,x [ms]\nq,−1.5e3\nr,n/a\ns,—\n", [-1500]),
    ],
)
def test_other_cells_tell_what_a_separator_means(text, expected):
    assert numbers(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,x [ms]\nq,7\nr,"1,399"\n', r't.csv:3: "1,399" under "x \[ms\]" could be 1399 or 1.399'),
        ("a;x [ms]\nq;1.399\n", 't.csv:2: "1.399" .* could be'),
        ("a;x [ms]\nq;1.5\nr;2,5\ns;1,399\n", 't.csv:4: "1,399" .* could be'),
        ("a,x [ms]\nq,1,399\n", "t.csv:2: this row has 3 cells"),
        ("a,x [ms],\nq,1,399\n", 't.csv:2: "399" is in column 3, which has no heading'),
        ("a,x [ms]\nq,#DIV/0!\n", 't.csv:2: "#DIV/0!" .* is not a number'),
        ("a,x [ms]\nq,bad\nr,worse\ns,bad\n", 't.csv:2: "bad"'),
        ("a,x [ms],y [ms]\nq,1,bad\nr,worse,2\n", 't.csv:2: "bad"'),
        ("a,x [ms]\nq,12 kg\n", "is not a number"),
        ("a,x [ms]\nq,1.2.3\n", "is not a number"),
        ("a,x [ms]\nq,10²\n", "is not a number"),
        ("a,x [ms]\nq,1e999\n", "is not a number"),
        ("a,x (ms)\nq,slow\n", "is not a number"),
        ('a,x [ms]\n"q,1\nr,2\n', "t.csv:2: a quote opens"),
        ("a,x [ms],y [ms]\nq,1,2\nr,1", "t.csv:3: the file is cut off"),
        ("a,x.p50 [ms]\nq,1\nq,2\n", "t.csv:3: .* more than once"),
        ("a,X [ms],x [s]\nq,1,2\n", "two columns"),
        ("a,ttft,x [ms]\nq,1,2\n", "add its unit"),
        ("a,b\n1,2\n", "no heading has a unit"),
        (" \n", "is empty"),
    ],
)
def test_what_cannot_be_told_is_refused_with_its_line(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_brackets_above_words_are_part_of_a_label():
    assert read("Model (quantised),x (fps)\nq4 (fast),3\n") == [
        ({"model_(quantised)": "q4 (fast)"}, {"x": [(3, "fps")]})
    ]


def test_numeric_labels_lose_the_separators_of_the_sheet_and_versions_keep_theirs():
    ((labels, _),) = read("rate;context;version;x [ms]\n0,5;8.192;1.10;2,5\n")
    assert labels == {"rate": "0.5", "context": "8192", "version": "1.10"}


def test_a_row_named_total_that_is_no_sum_is_a_run():
    assert numbers("part,x [ms]\na,1\nb,2\ntotal,7\n") == [1, 2, 7]


def test_approximations_ranges_and_bounds_keep_their_meaning():
    run = tables.parse("a [W];b [W];c [W];d [W]\n≈430;2,5..3,5;≥ 80;23–26\n".encode(), PATH).runs[0]
    a, b, c, d = (run.reading(name) for name in "abcd")
    assert (a.approximate, b.span, c.span, d.span) == (True, (2.5, 3.5), (80, float("inf")), (23, 26))


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from([(".", ""), (".", ","), (",", "."), (",", " "), (",", ""), (".", "'")]),
    st.sampled_from(",;\t"),
)
def test_any_number_survives_any_notation(hundredths, notation, separator):
    marks = str.maketrans({".": notation[0], ",": notation[1]})
    spelled = (f"{x / 100:,.2f}".translate(marks) for x in hundredths)
    rows = [f'r{row}{separator}"{text}"' for row, text in enumerate(spelled)]
    assert numbers("\n".join([f"a{separator}x [ms]", *rows])) == [x / 100 for x in hundredths]


@given(st.text('ab01.,;\t\n"[]()~e- ', max_size=60), st.sampled_from(["", "a,x [ms]\n", "a;x (s)\n"]))
def test_any_text_is_a_table_or_a_message(body, header):
    try:
        table = tables.parse((header + body).encode(), PATH)
    except UserError as error:
        assert error.where.startswith(PATH)
    else:
        assert all(len(row) == len(table.columns) for _, row in table.rows)
