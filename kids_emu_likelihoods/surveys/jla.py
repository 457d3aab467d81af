"""The Joint Light-curve Analysis of supernovae (Betoule et al. 2014)."""

from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..supernovae.light_curves import LightCurves

TABLE = "jla_lcparams.txt"
# In the order of `LightCurves.covariance_terms`.
MATRICES = tuple(f"jla_{name}_covmatrix.dat" for name in ("v0", "va", "vb", "v0a", "v0b", "vab"))
SIZE = 740
HOST_MASS_STEP = 10  # log10 of solar masses
REMEDY = "Restore the file, or install the data again with `cobaya-install sn.jla --force`."


def read_jla(folder: Path) -> LightCurves:
    """The 740 supernovae, from a folder with the table and all six matrices."""
    table = _numbers(folder / TABLE, usecols=range(1, 15), ndmin=2)
    if len(table) != SIZE:
        raise InputError(f"{folder / TABLE} has {len(table)} supernovae, not {SIZE}. {REMEDY}")
    z_cmb, z_helio, _, mb, dmb, x1, dx1, colour, dcolour, host_mass, _, *covariances = table.T
    statistical = (dmb**2, dx1**2, dcolour**2, *covariances)
    terms = [
        _matrix(folder / name, SIZE) + np.diag(diagonal)
        for name, diagonal in zip(MATRICES, statistical, strict=True)
    ]
    design = np.c_[np.ones(SIZE), host_mass > HOST_MASS_STEP, -x1, colour]
    return LightCurves(f"JLA in {folder}", z_cmb, z_helio, mb, design, np.array(terms))


def read_binned() -> tuple[Array, Array, Array]:
    """The redshifts, distance moduli and covariance of the 31-bin release, which is bundled."""
    z, modulus = _numbers(Path(__file__).with_name("jla_mub.txt")).T
    return z, modulus, _matrix(Path(__file__).with_name("jla_mub_covmatrix.dat"), len(z))


def _matrix(file: Path, size: int) -> Array:
    values = _numbers(file, ndmin=1).ravel()
    if len(values) != size**2 + 1 or values[0] != size:
        raise InputError(
            f"{file} should hold its size, {size}, and then {size**2} numbers, but it holds "
            f"{len(values)} in all. It may be truncated. {REMEDY}"
        )
    matrix = values[1:].reshape(size, size)
    # A cross term enters the covariance together with its transpose.
    return (matrix + matrix.T) / 2


def _numbers(file: Path, **layout: object) -> Array:
    try:
        values = np.loadtxt(file, encoding="utf-8-sig", **layout)  # type: ignore[call-overload]
    except (OSError, ValueError) as error:
        problem = f"is truncated or damaged ({error})" if file.exists() else "is missing"
        raise InputError(f"{file} {problem}. {REMEDY}") from None
    if not np.isfinite(values).all():
        raise InputError(f"{file} has values that are not finite. {REMEDY}")
    return values
