"""Band powers: C_ℓ averaged over the modes between two multipoles."""

import numpy as np

from ..arrays import Array
from .multipoles import Multipoles
from .statistic import Statistic


def band_powers(edges: Array) -> Statistic:
    """Build the statistic ∫ 2ℓ C_ℓ dℓ / (ℓ_high² − ℓ_low²), the E-mode mean in each band.

    `edges` are the bands' limits in ℓ, of shape (bands + 1,).
    """
    pieces = np.union1d(edges, np.geomspace(edges[0], edges[-1], 60))
    x, weights = np.polynomial.legendre.leggauss(4)
    half = np.diff(pieces)[:, None] / 2
    ell = (pieces[:-1, None] + half * (x + 1)).ravel()
    inside = (edges[:-1, None] < ell) & (ell < edges[1:, None])
    return Statistic(
        bands=[("C_ell", centre) for centre in np.sqrt(edges[1:] * edges[:-1])],
        # Unlike a correlation function, a narrow band does not smooth over the nodes.
        multipoles=Multipoles(edges[0], edges[-1], stride=2),
        ell=ell,
        weights=(half * weights).ravel(),
        filters=inside * 2 * ell / np.diff(edges**2)[:, None],
    )
