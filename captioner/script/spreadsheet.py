"""Reads a script that a spreadsheet saved as CSV."""

import csv
import io
import re

_SUFFIXES = (".csv", ".tsv")
_FIRST_CELL = re.compile(r'(?:"[^"\n]{0,40}"|[^,;\t"\n]{0,40})([,;\t])(["\w])')
_SAMPLE_ROWS = 20


def with_tabs(text: str, suffix: str) -> str:
    """Cells parted by tabs and without their quotes, as in a pasted table. Other text is left as it is."""
    rows = [row for row in text.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS] if row.strip()]
    starts = [match for row in rows if (match := _FIRST_CELL.match(row))]
    if not starts:
        return text
    delimiter = starts[0][1]
    # Prose has a space or a small letter after its commas.
    is_table = sum(m[1] == delimiter and (m[2] == '"' or m[2].isupper()) for m in starts) == len(rows) > 1
    # With tabs, only quotes around the first cell show that the others are not a speaker's.
    is_table = is_table and (delimiter != "\t" or rows[0].startswith('"'))
    if not (is_table or suffix in _SUFFIXES):
        return text
    try:
        return "\n".join(map("\t".join, csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)))
    except csv.Error:  # Its quotes are a speaker's, and not a spreadsheet's.
        return text
