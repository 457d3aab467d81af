"""Tables of numbers, as people and spreadsheets save them."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .bin_order import bin_order

MOST_BYTES = 500_000_000
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #DIV/0!
NAME = re.compile(r"(?!(n/?a|null|none|nan|inf)$)[^\W\d]", re.IGNORECASE)  # and no missing value


def require_readable(file: Path, most_bytes: int = MOST_BYTES) -> None:
    """Refuse a file that is missing, or too large to be what was meant."""
    if not file.is_file():
        raise InputError(f"{file} is missing. Check its name, and the folder that you run from.")
    if file.stat().st_size > most_bytes:
        raise InputError(f"{file} is larger than the limit of {most_bytes // 10**6} MB.")


def read_table(file: Path) -> Array:
    """Read the numbers in a text file, as an array of shape (rows, columns).

    Columns with numbered names, such as band2 and band1, are put in order.
    """
    table, names = read_named_table(file)
    return table[:, bin_order(file, names)]


def read_named_table(file: Path, expected_rows: int | None = None) -> tuple[Array, list[str]]:
    """Read the numbers in a text file, and the names of its columns.

    Cells may be separated by spaces, tabs, commas or semicolons. Comments, empty rows and headings
    are skipped. `expected_rows` settles whether a first line of whole numbers is a heading.

    Returns
    -------
    The table, of shape (rows, columns), and each column's name, which may be empty.
    """
    require_readable(file)
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as that.") from None
    table = [(number, cells) for number, line in enumerate(lines, 1) if (cells := _cells(line))]
    widths = Counter(len(cells) for _, cells in table if all(map(_is_number, cells)))
    if not widths:
        raise InputError(f"{file} has no rows of numbers alone. Remove any column of text.")
    ((width, _),) = widths.most_common(1)
    first = next(i for i, (_, cells) in enumerate(table) if not _is_heading(cells, width))
    headings = [cells for _, cells in table[:first]]
    if len(table) - first != expected_rows and _numbers_the_columns(file, table[first:], width):
        headings += [table[first][1]] * (width > 1)  # a lone 0 further down is a number
        first += 1
    rows = [_row(f"{file}, line {n}", c, width) for n, c in table[first:] if c not in headings]
    return np.array(rows), _column_names(lines[: table[first][0] - 1], width)


def _is_heading(cells: list[str], width: int) -> bool:
    """Whether a line above the numbers is text, and not a row with a bad cell."""
    numbers = [cell for cell in cells if _is_number(cell)]
    if NAME.match(cells[0]):
        # A word before a whole row, as in "about 0.05" or "z=0.05", spoils its first cell.
        lead = " ".join(cells[: len(cells) - width + 1])
        return len(numbers) < max(width - 1, 1) or not re.search(r"\d\.\d", lead)
    if any(map(NAME.match, cells)) and all(map(str.isdecimal, numbers)):
        return True
    like_a_row = len(cells) == width and _is_number(cells[0])
    return not like_a_row and len(numbers) < max(width - 1, 1)


def _numbers_the_columns(file: Path, table: list[tuple[int, list[str]]], width: int) -> bool:
    """Whether the first line is 0, 1, 2 … or the like, as pandas heads columns with no names."""
    (line, cells), *rest = table
    if not (rest and all(map(str.isdecimal, cells))):
        return False
    steps = np.diff([int(cell) for cell in cells])
    if (steps <= 0).any():
        return False
    # In a table of counts, whole numbers are nothing unusual.
    counts = width > 1 and all(cell.isdecimal() for _, row in rest for cell in row[1:])
    consecutive = (steps == 1).all()
    if len(cells) < width or (consecutive and not (counts and width == 2)):
        return True
    if counts and not consecutive:
        return False
    raise InputError(
        f"{file}, line {line} could be the columns' names or a row of data. Start it with # if it "
        f"is a heading, or write its first number as {cells[0]}.0 if it is data."
    )


def _column_names(lines: list[str], width: int) -> list[str]:
    """The numbered names in the last of these lines that heads the columns, even as a comment."""
    for line in reversed(lines):
        heading = re.sub(r"^\s*#+(.*:)?", "", line)
        names = _cells(heading)
        if len(names) > width:
            names = _cells(re.sub(r"(?<=[^\W\d]) (?=\d)", "", heading))  # "bin 1" is one name
        # Bare numbers in a comment are more likely values, such as the bins' densities.
        words = names[:1] if heading == line else names
        numbered = all(map(NAME.match, words)) and re.search(r"\d", heading)
        # A column of row labels may have no name.
        if numbered and width - 1 <= len(names) <= width:
            return [""] * (width - len(names)) + names
    return [""] * width


def _row(place: str, cells: list[str], width: int) -> list[float]:
    for cell in cells:
        if not (_is_number(cell) and math.isfinite(float(cell))):
            raise InputError(
                f"{place} has {cell!r}, which is not a finite number. Correct it, or start "
                "the line with # if it is not data."
            )
    if len(cells) != width:
        raise InputError(
            f"{place} has {len(cells)} numbers, and most rows have {width}. The file may be "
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
