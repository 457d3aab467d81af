"""KiDS+VIKING-450 correlation functions (Hildebrandt et al. 2020)."""

from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from ..arrays import Array, vector
from ..cosmology.interface import Values
from ..lensing.correlations import correlations
from ..lensing.redshifts import Sources
from ..lensing.survey import Survey, layout
from ..lensing.systematics import Systematics
from ..support import options
from .releases import Files, Release

RELEASE = Release(
    "kv450",
    "https://raw.githubusercontent.com/brinckmann/montepython_public/"
    "5b365b093982099b926a0c0c169697c9dc6cbbc4/data/KV450_COSMIC_SHEAR_DATA_RELEASE/",
)
CALIBRATIONS = (
    "DIR",
    "sDIR",
    "CCfit",
    "DIR_C15",
    "DIR_woCOSMOS",
    "DIR_woCOSMOS-VVDS",
    "DIR_woDEEP2",
    "DIR_woVVDS",
)
BINS = ("0.1t0.3", "0.3t0.5", "0.5t0.7", "0.7t0.9", "0.9t1.2")
PAIRS = [f"{i}_{j}" for i, j in combinations_with_replacement(range(1, 6), 2)]
THETA_EDGES = np.geomspace(0.5, 300, 10)  # arcmin
CALIBRATION_ERROR = 0.02


class KV450Systematics(Systematics):
    """The KV-450 nuisance model: redshift shifts, and two additive shear biases (c-terms).

    Parameters
    ----------
    pattern
        The ξ+ of the c-term's pattern across the camera in each angular bin, of shape (9,).
    """

    def __init__(self, pattern: Array) -> None:
        super().__init__("kv450", len(BINS))
        in_xi_plus = np.array([np.ones_like(pattern), pattern])
        self.templates = np.hstack([in_xi_plus, 0 * in_xi_plus])

    def additive(self, values: Values) -> Array:
        """Compute δc² + A_c² × pattern in ξ+ and 0 in ξ−, with shape (18,), alike for all pairs."""
        c_terms = vector(values["kv450_dc"], values["kv450_Ac"])
        return (c_terms * c_terms) @ self.templates


def kv450_files(nz: str) -> list[str]:
    """Return the names of the files that `read_kv450` reads with the n(z) calibration `nz`."""
    shared = ("COV_MAT/", "DATA_VECTOR/", "SUPPLEMENTARY_FILES/")
    return [name for name in RELEASE.checksums if name.startswith(shared)] + _nz_files(nz)


def read_kv450(nz: str = "DIR", files: Files = RELEASE.files) -> Survey:
    """Read the KV-450 ξ±, without scale cuts: 9 logarithmic bins from 0.5 to 300 arcmin.

    The covariance includes the error of the shear calibration, 4 σ_m² ξ ξᵀ with σ_m = 0.02.

    Parameters
    ----------
    nz
        The calibration of n(z), one of `CALIBRATIONS`.
    files
        The function that finds the release's files.
    """
    sources = _sources(files, nz)
    statistic = correlations(THETA_EDGES)
    points = layout(len(BINS), statistic.bands)
    covariance, c_term = files(
        ["COV_MAT/Cov_mat_all_scales.txt", "SUPPLEMENTARY_FILES/KV450_xi_pm_c_term.dat"]
    )
    data = _vector(files, "DATA_VECTOR/KV450_xi_pm_files/KV450_xi_pm_tomo_{}_logbin_mcor.dat")
    fiducial = _vector(
        files,
        "SUPPLEMENTARY_FILES/THEORY_for_COV_MAT_xi_pm_files/"
        "THEORY_for_COV_MAT_xi_pm_tomo_{}_logbin.dat",
    )
    return Survey(
        name="KV-450",
        sources=sources,
        multipoles=statistic.multipoles,
        operator=statistic.operator,
        b_operator=statistic.b_operator,
        points=points,
        data=data,
        covariance=_covariance(covariance)
        + 4 * CALIBRATION_ERROR**2 * np.outer(fiducial, fiducial),
        systematics=KV450Systematics(np.loadtxt(c_term)[:, 3]),
    )


def _vector(files: Files, pattern: str) -> Array:
    return np.ravel([np.loadtxt(file)[:, 1:].T for file in files(map(pattern.format, PAIRS))])


def _nz_files(nz: str) -> list[str]:
    nz = options.choice("nz", str(nz).removeprefix("Nz_"), CALIBRATIONS)
    return [f"REDSHIFT_DISTRIBUTIONS/Nz_{nz}/Nz_{nz}_Mean/Nz_{nz}_z{z}.asc" for z in BINS]


def _sources(files: Files, nz: str) -> Sources:
    tables = np.array([np.loadtxt(file, usecols=(0, 1)) for file in files(_nz_files(nz))])
    left_edges = tables[0, :, 0]
    return Sources(left_edges + np.diff(left_edges)[0] / 2, tables[:, :, 1])


def _covariance(file: Path) -> Array:
    """Read a covariance from a list of its upper triangle, each row labelled with two points."""
    rows = np.loadtxt(file)
    bands = len(THETA_EDGES) - 1

    def slots(labels: Array) -> np.ndarray:
        i, j, minus = labels[:, :3].T.astype(int)
        pair = np.searchsorted([int(pair.replace("_", "")) for pair in PAIRS], 10 * i + j)
        return (2 * pair + minus) * bands + np.searchsorted(THETA_EDGES, labels[:, 3]) - 1

    first, second = slots(rows[:, :4]), slots(rows[:, 4:8])
    covariance = np.zeros((2 * bands * len(PAIRS),) * 2)
    covariance[first, second] = covariance[second, first] = rows[:, 8] + rows[:, 9]
    return covariance
