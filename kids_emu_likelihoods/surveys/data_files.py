"""A user's own measurements, in whichever format they come."""

from functools import lru_cache
from pathlib import Path

from ..errors import InputError
from ..support import options
from .measurements import Measurements
from .sacc_files import is_hdf5, read_sacc
from .text_tables import require_readable
from .twopoint_files import ARCMIN_IN, is_twopoint, read_twopoint

MOST_BYTES = 20 * 10**9


def read_measurements(
    file: Path, theta_unit: str | None = None, nz_extension: str | None = None
) -> Measurements:
    """Read the cosmic-shear measurements in a SACC or 2point file.

    Parameters
    ----------
    theta_unit
        The unit of angles in a file that names none: arcsec, arcmin, deg or rad.
    nz_extension
        The extension of a 2point file that holds the n(z), by default the one that the data name.
    """
    unit = theta_unit and options.choice("theta_unit", theta_unit, ARCMIN_IN)
    require_readable(file, MOST_BYTES)
    if not is_hdf5(file) and is_twopoint(file):
        found = read_twopoint(file, unit, nz_extension)
    elif nz_extension:
        raise InputError(f"`nz_extension` is for 2point files, and {file} is not one. Remove it.")
    else:
        found = read_sacc(file, unit)
    if unit and not any(point.statistic.startswith("xi") for point in found.points):
        raise InputError(f"{file} has no ξ±, and so no angles. Remove `theta_unit`.")
    return found


def bins_in(file: Path, theta_unit: str | None = None, nz_extension: str | None = None) -> int:
    """Count the redshift bins in a SACC or 2point file, with the options of `read_measurements`.

    The count is cached, as Cobaya asks for it several times.
    """
    require_readable(file, MOST_BYTES)
    unit, extension = (option and str(option) for option in (theta_unit, nz_extension))
    return _bins(file.resolve(), unit, extension, file.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _bins(file: Path, theta_unit: str | None, nz_extension: str | None, _modified: int) -> int:
    return read_measurements(file, theta_unit, nz_extension).bins
