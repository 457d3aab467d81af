"""The 2point FITS format of CosmoSIS, DES and KiDS."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..support import options
from ..support.gaussian import require_symmetric
from .bands import DataPoint
from .measurements import FILTERED, Measurements, require_point_count
from .nz_files import checked_sources

if TYPE_CHECKING:
    from astropy.io.fits import BinTableHDU, HDUList

STATISTICS = {("G+R", "G+R"): "xi_plus", ("G-R", "G-R"): "xi_minus", ("GEF", "GEF"): "C_ell"}
# The format has no quantities for KiDS's own statistics, which go by their extensions' names.
NAMED = {"EN": "E_n", "PEEE": "band_power", "BN": None, "PEEB": None}
ANGLE_CARDS = ("THETAMIN", "THETAMAX")  # in arcmin
ARCMIN_IN = {"arcsec": 1 / 60, "arcmin": 1.0, "deg": 60.0, "rad": 180 * 60 / np.pi}


@contextmanager
def opened(file: Path) -> Iterator["HDUList"]:
    """Open a FITS file, turning a missing or truncated part met in the block into `InputError`."""
    from astropy.io import fits

    try:
        with fits.open(file) as extensions:
            yield extensions
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} is damaged, or is neither a 2point nor a SACC file ({error})."
        ) from None


def is_twopoint(file: Path) -> bool:
    """Say whether a FITS file has an extension of two-point data in the 2point format."""
    with opened(file) as extensions:
        return any(extension.header.get("2PTDATA") for extension in extensions)


def read_twopoint(file: Path, unit: str | None = None, kernel: str | None = None) -> Measurements:
    """Read the ξ±, E-mode C_ℓ, COSEBIs and band powers of a 2point file.

    `unit` is that of the angles, for a file that names none. `kernel` is the extension with the
    n(z), by default the one that the data name. If only some name it, only those are read.
    """
    with opened(file) as extensions:
        tables = [one for one in extensions if _statistic(one) and len(one.data)]
        wanted = "G+R, G-R, GEF, En or PeeE"
        require_point_count(file, sum(len(table.data) for table in tables), wanted)
        present = [one.name for one in extensions if "Z_MID" in _column_names(one)]
        tables = _of_sample(tables, kernel, present)
        named = set().union(*map(_kernels, tables))
        if len(named) > 1:
            raise InputError(
                f"{file} has several source samples. Choose one with `nz_extension`, from "
                f"{', '.join(present or sorted(named))}."
            )
        if kernel is not None:
            if not present:
                raise InputError(f"{file} has no n(z). Give `nz_file` in place of `nz_extension`.")
            named = {options.choice("nz_extension", kernel, present)}
        name, remedy = named.pop(), "Give a table as `nz_file`."
        if present:
            remedy = f"Set `nz_extension` to one of {', '.join(present)}, or give `nz_file`."
        return Measurements(
            file,
            [point for table in tables for point in _points(file, table, unit)],
            np.concatenate([table.data["VALUE"] for table in tables]).astype(float),
            covariance_of(file, extensions, tables),
            checked_sources(file, *redshifts_of(extensions[name])) if name in extensions else None,
            f"Its data name the extension {name}, which it lacks. {remedy}",
            {
                one.name: len(one.data)
                for one in extensions
                if one.header.get("2PTDATA") and one not in tables
            },
        )


def covariance_of(file: Path, extensions: "HDUList", tables: Sequence["BinTableHDU"]) -> Array:
    """Read the part of a 2point file's covariance that belongs to the data in `tables`.

    Parameters
    ----------
    file, extensions
        The file's path, for error messages, and its open extensions.
    tables
        The extensions with the data, in the order wanted.

    Returns
    -------
    The symmetrised covariance, of shape (points, points).
    """
    matrices = [one for one in extensions if one.name == "COVMAT" or one.header.get("COVDATA")]
    if not matrices:
        raise InputError(f"{file} has no covariance. Add its COVMAT extension.")
    matrix = next((one for one in matrices if one.name == "COVMAT"), matrices[0])
    header, size = matrix.header, len(matrix.data)
    starts = {header[key].upper(): header[f"STRT_{key[5:]}"] for key in header["NAME_*"]}
    rows: list[int] = []
    for table in tables:
        start = starts.get(table.name.upper(), size)
        found = min([size, *(other for other in starts.values() if other > start)]) - start
        if found != len(table.data) or matrix.data.shape != (size, size):
            raise InputError(
                f"In {file}, {table.name} has {len(table.data)} points, but the covariance, of "
                f"shape {matrix.data.shape}, has {found} rows for it. Write the file again."
            )
        rows += range(start, start + found)
    covariance = np.empty((len(rows), len(rows)))
    for i, row in enumerate(rows):  # one at a time, as the matrix may fill much of the memory
        covariance[i] = matrix.data[row].take(rows)
    # Numerical integration leaves KiDS-1000's own up to 2% from symmetric.
    require_symmetric(covariance, file, tolerance=0.03)
    covariance += covariance.T
    covariance /= 2
    return covariance


def redshifts_of(extension: "BinTableHDU") -> tuple[Array, Array]:
    """Read the histograms in the n(z) extension of a 2point file.

    Returns
    -------
    The central redshifts, of shape (redshifts,), and the heights, of shape (bins, redshifts).
    """
    table = extension.data
    bins = sum(name.upper().startswith("BIN") for name in table.names)
    density = np.array([table[f"BIN{number + 1}"] for number in range(bins)], float)
    return np.array(table["Z_MID"], float), density


def _statistic(extension: "BinTableHDU") -> str | None:
    quantities = extension.header.get("QUANT1"), extension.header.get("QUANT2")
    return NAMED.get(extension.name.upper(), STATISTICS.get(quantities))


def _of_sample(
    tables: list["BinTableHDU"], kernel: str | None, present: list[str]
) -> list["BinTableHDU"]:
    """The tables that name the n(z) `kernel`, or else those whose own n(z) is not `present`."""
    if kernel is None:
        return tables
    own = [one for one in tables if _kernels(one) == {str(kernel).upper()}]
    lost = [one for one in tables if _kernels(one).isdisjoint(map(str.upper, present))]
    return own or lost or tables


def _kernels(table: "BinTableHDU") -> set[str]:
    return {table.header[f"KERNEL_{i}"].upper() for i in (1, 2)}


def _column_names(extension: "BinTableHDU") -> list[str]:
    return [name.upper() for name in extension.header["TTYPE*"].values()]


def _points(file: Path, table: "BinTableHDU", unit: str | None) -> list[DataPoint]:
    statistic, rows = str(_statistic(table)), table.data
    if (windows := table.header.get("WINDOWS", "SAMPLE")) != "SAMPLE":
        raise InputError(f"{file} has windows of the type {windows}. Convert it to SACC.")

    def scales(column: str) -> list[float]:
        own = table.columns[column].unit or table.columns["ANG"].unit
        factor = _arcmin_in(file, own, unit) if statistic.startswith("xi") else 1
        return (factor * rows[column].astype(float)).tolist()

    limits: Iterable[tuple[float, float] | None] = [None] * len(rows)
    if "ANGLEMIN" in _column_names(table) and statistic != "E_n":
        limits = zip(scales("ANGLEMIN"), scales("ANGLEMAX"), strict=True)
    bins = np.array([rows["BIN1"], rows["BIN2"]])  # which some files store as floats
    if (bins % 1).any():
        raise InputError(f"In {file}, {table.name} has bins that are not whole numbers.")
    columns = *bins.astype(int).tolist(), scales("ANG"), limits
    stated = statistic in FILTERED and all(card in table.header for card in ANGLE_CARDS)
    angles = tuple(table.header[card] for card in ANGLE_CARDS) if stated else None
    return [
        DataPoint(statistic, *row)._replace(angles=angles) for row in zip(*columns, strict=True)
    ]


def _arcmin_in(file: Path, own: str | None, given: str | None) -> float:
    name = (own or given or "").lower().removesuffix("s")
    name = {"degree": "deg", "radian": "rad", "arcminute": "arcmin"}.get(name, name)
    if name not in ARCMIN_IN or given not in (None, name):
        raise InputError(
            f"{file} has angles in {own or 'no unit'}, and `theta_unit` is {given or 'empty'}. "
            f"They must name one of {', '.join(ARCMIN_IN)}."
        )
    return ARCMIN_IN[name]
