"""A user's own measurements, in whichever format they come."""

from functools import lru_cache
from pathlib import Path

from .. import options
from ..errors import InputError
from .measurements import Measurements
from .sacc_files import is_hdf5, read_sacc
from .text_tables import require_readable
from .twopoint_files import ARCMIN_IN, is_twopoint, read_twopoint

MOST_BYTES = 20 * 10**9


def read_measurements(file: Path, theta_unit: str | None = None) -> Measurements:
    """The shear part of a SACC or 2point file."""
    unit = theta_unit and options.choice("theta_unit", theta_unit, ARCMIN_IN)
    require_readable(file, MOST_BYTES)
    twopoint = not is_hdf5(file) and is_twopoint(file)
    found = (read_twopoint if twopoint else read_sacc)(file, unit)
    if unit and all(point.statistic == "C_ell" for point in found.points):
        raise InputError(f"{file} has multipoles and no angles. Remove `theta_unit`.")
    return found


def bins_in(file: Path, theta_unit: str | None = None) -> int:
    """The number of redshift bins, which Cobaya asks for several times."""
    require_readable(file, MOST_BYTES)
    return _bins(file.resolve(), theta_unit, file.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _bins(file: Path, theta_unit: str | None, _modified: int) -> int:
    return len(read_measurements(file, theta_unit).density)
