"""Tables of numbers, as people and spreadsheets save them."""

import math
import re
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError

MOST_BYTES = 500_000_000
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #DIV/0!


def require_readable(file: Path, most_bytes: int = MOST_BYTES) -> None:
    """Refuse a file that is missing, or too large to be what was meant."""
    if not file.is_file():
        raise InputError(f"{file} is missing. Check its name, and the folder that you run from.")
    if file.stat().st_size > most_bytes:
        raise InputError(f"{file} is larger than the limit of {most_bytes // 10**6} MB.")


def read_table(file: Path) -> Array:
    """The rows of numbers in a text file.

    Cells may be separated by spaces, tabs, commas or semicolons. Comments, empty rows and
    lines of text above the numbers are skipped.
    """
    require_readable(file)
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as that.") from None
    table = [(number, cells) for number, line in enumerate(lines, 1) if (cells := _cells(line))]
    width = next((len(cells) for _, cells in table if all(map(_is_number, cells))), None)
    if width is None:
        raise InputError(f"{file} has no rows of numbers alone. Remove any column of text.")
    # A line that is nearly all numbers is a row with a bad cell, and not a heading.
    first = next(
        i for i, (_, c) in enumerate(table) if sum(map(_is_number, c)) >= max(width - 1, 1)
    )
    headings = [cells for _, cells in table[:first]]
    return np.array(
        [_row(f"{file}, line {n}", c, width) for n, c in table[first:] if c not in headings]
    )


def _row(place: str, cells: list[str], width: int) -> list[float]:
    for cell in cells:
        if not (_is_number(cell) and math.isfinite(float(cell))):
            raise InputError(
                f"{place} has {cell!r}, which is not a finite number. Correct it, or start "
                "the line with # if it is not data."
            )
    if len(cells) != width:
        raise InputError(
            f"{place} has {len(cells)} numbers, and the first row has {width}. The file may be "
            "truncated, or a cell may be missing."
        )
    return [float(cell) for cell in cells]


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _cells(line: str) -> list[str]:
    line = re.sub(r'"(-?\d+),(\d[^",]*)"', r"\1.\2", COMMENT.sub("", line))
    line = line.replace('"', "").replace("−", "-").strip(" \t,;\xa0")
    if ";" in line or re.search(r"\d\s+[-+]?\d", line):
        # A comma that does not separate cells is a decimal point.
        return re.split(r"\s*;\s*|\s+", line.replace(",", ".")) if line else []
    return re.split(r"\s*,\s*|\s+", line) if line else []
