"""The Joint Light-curve Analysis of supernovae (Betoule et al. 2014)."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..supernovae.light_curves import LightCurves

TABLE = "jla_lcparams.txt"
# In the order of `LightCurves.covariance_terms`.
MATRICES = tuple(f"jla_{name}_covmatrix.dat" for name in ("v0", "va", "vb", "v0a", "v0b", "vab"))
COLUMNS = (
    "zcmb", "zhel", "mb", "dmb", "x1", "dx1", "color", "dcolor", "3rdvar",
    "cov_m_s", "cov_m_c", "cov_s_c",
)  # fmt: skip
SIZE = 740
HOST_MASS_STEP = 10  # log10 of solar masses
REMEDY = "Restore the file, or install the data again with `cobaya-install sn.jla --force`."


def read_jla(folder: Path) -> LightCurves:
    """Read the 740 JLA supernovae from a folder with the table and all six covariance matrices.

    The table's statistical errors are added to the diagonal of each matrix.
    """
    z_cmb, z_helio, mb, dmb, x1, dx1, colour, dcolour, host_mass, *covariances = _table(
        folder / TABLE
    )
    statistical = (dmb**2, dx1**2, dcolour**2, *covariances)
    terms = [
        _matrix(folder / name, SIZE) + np.diag(diagonal)
        for name, diagonal in zip(MATRICES, statistical, strict=True)
    ]
    design = np.c_[np.ones(SIZE), host_mass > HOST_MASS_STEP, -x1, colour]
    return LightCurves(f"JLA in {folder}", z_cmb, z_helio, mb, design, np.array(terms))


def read_binned() -> tuple[Array, Array, Array]:
    """Read the 31-bin compression of JLA, which is bundled with the package.

    Returns
    -------
    The redshifts and the distance moduli in mag, each of shape (31,), and the covariance of the
    moduli in mag², of shape (31, 31).
    """
    z, modulus = _numbers(Path(__file__).with_name("jla_mub.txt")).T
    return z, modulus, _matrix(Path(__file__).with_name("jla_mub_covmatrix.dat"), len(z))


def _table(file: Path) -> Array:
    """Read a row for each of `COLUMNS`, which are found by name, as in Cobaya's `sn.jla`."""
    with _reading(file):
        heading, *rows = (
            line.split() for line in file.read_text("utf-8-sig").lstrip("# ").split("\n")
        )
        columns = [heading.index(name) for name in COLUMNS]
    names = np.array([row[0] for row in rows if row and not row[0].startswith("#")])
    table = _numbers(file, usecols=columns, ndmin=2)
    if len(table) != SIZE:
        raise InputError(f"{file} has {len(table)} supernovae, not {SIZE}. {REMEDY}")
    # The matrices have no labels. Their rows are the release's, which is sorted by name.
    if (misplaced := names[1:] <= names[:-1]).any():
        raise InputError(
            f"{file} is not in the order of its covariance matrices, which is by name: "
            f"{names[misplaced.argmax() + 1]} follows {names[misplaced.argmax()]}. {REMEDY}"
        )
    return table.T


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


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        problem = f"is truncated or damaged ({error})" if file.exists() else "is missing"
        raise InputError(f"{file} {problem}. {REMEDY}") from None


def _numbers(file: Path, **layout: object) -> Array:
    with _reading(file):
        values = np.loadtxt(file, encoding="utf-8-sig", **layout)  # type: ignore[call-overload]
    if not np.isfinite(values).all():
        raise InputError(f"{file} has values that are not finite. {REMEDY}")
    return values
