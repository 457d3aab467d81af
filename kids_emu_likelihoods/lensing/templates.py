"""Quick predictions of each statistic at any scale, good to about 1%, for the checks of a file."""

import numpy as np
from scipy.fft import fht

from ..arrays import Array, spline_matrix
from ..cosmology.interface import Cosmology
from .correlations import ARCMIN
from .cosebis import logarithmic_filters
from .multipoles import Multipoles
from .redshifts import Sources
from .spectra import nla_terms
from .survey import pair_numbers

MULTIPOLES = Multipoles(1, 3e5)
# FFTLog's grid, which runs far past the nodes so that its ends do not ring.
ELL = np.geomspace(1e-3, 1e8, 512)
DEEPEST = 4.5  # sources beyond are left out, as the emulators end at z = 5


class Templates:
    """The GG, GI and II terms of one cosmology. A prediction is GG − A_IA GI + A_IA² II."""

    def __init__(self, sources: Sources, cosmology: Cosmology) -> None:
        z = np.linspace(0, DEEPEST, 901)
        density = np.array([np.interp(z, sources.z, n, 0, 0) for n in sources.mean.density])
        terms = nla_terms(Sources(z, density + 1e-12), MULTIPOLES)(cosmology)
        nodes = MULTIPOLES.nodes
        within = np.clip(ELL, nodes[0], nodes[-1])
        taper = np.minimum(ELL / within, within / ELL) ** 2
        to_grid = spline_matrix(np.log(nodes), np.log(within)) * nodes * taper[:, None]
        ell_times_C = terms @ to_grid.T

        theta, step = 1 / ELL[::-1], np.log(ELL[1] / ELL[0])
        self._tables = {
            "C_ell": (ELL, ell_times_C / ELL),
            "band_power": (ELL, ell_times_C * ELL),
        } | {
            name: (theta / ARCMIN, fht(ell_times_C, step, order) / (2 * np.pi * theta))
            for name, order in (("xi_plus", 0), ("xi_minus", 4))
        }
        self._pairs = pair_numbers(sources.bins)

    def __call__(self, points: np.recarray, limits: Array) -> Array:
        """Compute GG, GI and II at each data point, with shape (3, len(points)).

        Parameters
        ----------
        points
            Labels as from `layout`. Band powers are taken as ℓ²C_ℓ, which is rougher.
        limits
            [low, high] for each point, in arcmin or in ℓ. A term is averaged over the area between.
            For COSEBIs it is the range of their angles.
        """
        x, weights = np.polynomial.legendre.leggauss(5)
        scales = limits[:, :1] + np.diff(limits) * (x + 1) / 2
        shares = weights * scales / (scales @ weights)[:, None]
        pairs = self._pairs[points.bin1 - 1, points.bin2 - 1]
        terms = np.empty((3, len(points)))
        for name in self._tables:
            rows = points.statistic == name
            terms[:, rows] = np.vecdot(self._at(name, pairs[rows], scales[rows]), shares[rows])
        modes = points.statistic == "E_n"
        for angles in np.unique(limits[modes], axis=0):
            rows = modes & (limits == angles).all(axis=1)
            terms[:, rows] = self._cosebis(pairs[rows], points.scale[rows].astype(int), *angles)
        return terms

    def _at(self, name: str, pairs: np.ndarray, scales: Array) -> Array:
        """The terms of each of `pairs` at its row of `scales`, of shape (3, *scales.shape)."""
        grid, table = self._tables[name]
        place = np.interp(np.log(scales), np.log(grid[:-1]), np.arange(len(grid) - 1))
        past, below = np.modf(place)
        low, high = (table[:, pairs[:, None], below.astype(int) + i] for i in (0, 1))
        return low + past * (high - low)

    def _cosebis(self, pairs: np.ndarray, modes: np.ndarray, low: float, high: float) -> Array:
        span, (unit, steps) = np.log(high / low), np.polynomial.legendre.leggauss(100)
        x = span * (unit + 1) / 2
        theta = low * np.exp(x)
        filters = np.array([T(x) for T in logarithmic_filters(span, modes.max())])
        weights = filters[modes - 1] * (theta * ARCMIN) ** 2 * steps * span / 2
        return np.vecdot(self._at("xi_plus", pairs, theta[None]), weights)
