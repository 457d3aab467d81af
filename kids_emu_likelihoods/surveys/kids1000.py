"""KiDS-1000 cosmic shear in three statistics (Asgari et al. 2021)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ..arrays import Array
from ..cosmology.interface import Values
from ..lensing.correlations import correlations
from ..lensing.cosebis import cosebis
from ..lensing.redshifts import Sources, splined
from ..lensing.statistic import Statistic
from ..lensing.survey import Survey, layout
from ..lensing.systematics import Systematics, correlated_bins
from ..lensing.tapered_band_powers import tapered_band_powers
from .releases import Files, Release
from .twopoint_files import covariance_of, opened, redshifts_of

RELEASE = Release(
    "kids1000",
    "https://raw.githubusercontent.com/KiDS-WL/Cat_to_Obs_K1000_P1/"
    "36676da44471979dacb779155d7e6e7212ae1f4f/data/kids/",
)
CATALOGUE = "V1.0.0A_ugriZYJHKs_photoz_SG_mask_LF_svn_309c_2Dbins_v2_goldclasses_Flag_SOM_Fid"
DATA = f"fits_iterative_covariance/{{}}_KIDS1000_BlindC_with_m_bias_{CATALOGUE}.fits"
FINE_BINNING = "nbins_4000_theta_0.5_300.0_nBins_5"
PAIR_COUNTS = f"xipm/XI_K1000_ALL_BLIND_C_{CATALOGUE}_{FINE_BINNING}_Bin{{}}_Bin{{}}.ascii"
SHIFT_COVARIANCE = "nofz/SOM_cov_multiplied.asc"
PREFIX, BINS = "k1000", 5
PAIRS = list(combinations_with_replacement(range(1, BINS + 1), 2))
THETA = (0.5, 300)  # arcmin
# Each angular bin of ξ± takes the fine bins from one of these to the next, both included.
FINE_EDGES = np.array([0, 444, 888, 1333, 1777, 2222, 2666, 3111, 3555, 3999])


class KiDS1000Systematics(Systematics):
    """The KiDS-1000 nuisance model: correlated redshift shifts, and a constant c-term in ξ+.

    Parameters
    ----------
    shift_covariance
        The prior covariance of the bins' redshift shifts, of shape (5, 5).
    bands
        The names and scales of the measured bands, of which those of ξ+ get the c-term.
    """

    def __init__(self, shift_covariance: Array, bands: Sequence[tuple[str, float]] = ()) -> None:
        super().__init__(PREFIX, BINS)
        # The means of the shifts are in the priors on the u.
        self.correlated = [correlated_bins(PREFIX, "dz", np.zeros(BINS), shift_covariance)]
        in_xi_plus = np.array([name == "xi_plus" for name, _ in bands], float)
        self._c_term = in_xi_plus if in_xi_plus.any() else None

    def arrays(self) -> dict[str, Array]:
        """Give nothing, as the release fixes every number in this model."""
        return {}

    def additive(self, values: Values) -> Array | None:
        """Compute the c-term of each band: δc² in ξ+ and 0 in ξ−. Other statistics give None."""
        offset = values.get("k1000_dc", 0)
        return None if self._c_term is None else offset * offset * self._c_term


def read_cosebis(files: Files = RELEASE.files) -> Survey:
    """Read the KiDS-1000 COSEBIs: all 20 E modes, over 0.5 to 300 arcmin."""
    statistic = cosebis(*THETA, modes=20)
    return _survey("COSEBIs", "cosebis", ["En"], statistic, files)


def read_band_powers(files: Files = RELEASE.files) -> Survey:
    """Read the KiDS-1000 E-mode band powers: 8 logarithmic bands from ℓ = 100 to 1500."""
    statistic = tapered_band_powers(np.geomspace(100, 1500, 9), *THETA)
    return _survey("band powers", "bp", ["PeeE"], statistic, files)


def read_xi(files: Files = RELEASE.files) -> Survey:
    """Read the KiDS-1000 ξ±, without scale cuts: 9 logarithmic bins from 0.5 to 300 arcmin.

    The model of each bin averages ξ± over angle, weighted by the survey's number of galaxy pairs.
    """
    fine = np.geomspace(*THETA, 4001)
    # Within a few fine bins the number of pairs simply follows the area.
    starts = np.union1d(np.arange(0, 4001, 40), [*FINE_EDGES, *(FINE_EDGES + 1)])
    narrow = correlations(fine[starts])
    names = (PAIR_COUNTS.format(*pair) for pair in PAIRS)
    counts = np.array([np.loadtxt(file, usecols=10) for file in files(names)])
    inside = (FINE_EDGES[:-1, None] <= starts[:-1]) & (starts[:-1] <= FINE_EDGES[1:, None])
    weights = inside * np.add.reduceat(counts, starts[:-1], axis=1)[:, None]
    weights = weights / weights.sum(axis=-1, keepdims=True)
    E, B = (
        np.hstack([weights @ part for part in np.split(operator, 2)])
        for operator in (narrow.operator, narrow.b_operator)
    )
    survey = _survey("ξ±", "xipm", ["xiP", "xiM"], correlations(np.geomspace(*THETA, 10)), files)
    return replace(survey, operator=E, b_operator=B)


def _survey(name: str, stem: str, parts: list[str], statistic: Statistic, files: Files) -> Survey:
    file, shift_covariance = files([DATA.format(stem), SHIFT_COVARIANCE])
    with opened(file) as extensions:
        tables = [extensions[part] for part in parts]
        data = np.concatenate([table.data["VALUE"] for table in tables]).astype(float)
        covariance = covariance_of(file, extensions, tables)
        z, density = redshifts_of(extensions["NZ_SOURCE"])
    # The file has all of ξ+ and then all of ξ−.
    points = layout(BINS, statistic.bands).reshape(len(PAIRS), len(parts), -1).swapaxes(0, 1)
    return Survey(
        name=f"KiDS-1000 {name}",
        sources=splined(Sources(z, density)),
        multipoles=statistic.multipoles,
        operator=statistic.operator,
        b_operator=statistic.b_operator,
        points=points.ravel(),
        data=data,
        covariance=covariance,
        systematics=KiDS1000Systematics(np.loadtxt(shift_covariance), statistic.bands),
    )
