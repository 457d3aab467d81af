"""The correlation functions ξ±."""

import numpy as np
from scipy.special import j0, j1

from ..arrays import Array
from .multipoles import Multipoles
from .statistic import Statistic

ARCMIN = np.pi / (180 * 60)
ELL_MAX = 60000  # for angles down to 0.5 arcmin


def bessel_integrals(y: Array) -> Array:
    """∫y J₀(y) dy and ∫y J₄(y) dy, in closed form."""
    first = j1(y)
    return np.array([y * first, (y - 24 / y) * first + 8 * j0(y)])


def bin_averages(edges: Array, ell: Array) -> Array:
    """J₀(ℓθ), then J₄(ℓθ), averaged over the annuli between `edges` in radians."""
    y = edges[:, None] * ell
    return (2 * np.diff(bessel_integrals(y), axis=1) / np.diff(y**2, axis=0)).reshape(-1, len(ell))


def correlations(edges: Array) -> Statistic:
    """ξ+ and then ξ−, averaged over the annuli between `edges` in arcmin."""
    theta = edges * ARCMIN
    multipoles = Multipoles(1, max(ELL_MAX, ELL_MAX * 0.5 / edges[0]))
    ell, weights = multipoles.quadrature(theta[-1])
    centres = np.sqrt(edges[1:] * edges[:-1])
    return Statistic(
        bands=[(name, centre) for name in ("xi_plus", "xi_minus") for centre in centres],
        multipoles=multipoles,
        ell=ell,
        weights=weights,
        filters=bin_averages(theta, ell) * ell / (2 * np.pi),
        # Shape noise is in E and B modes alike, and is independent between annuli.
        shape_noise=np.diag(np.tile(2 / (np.pi * np.diff(theta**2)), 2)),
    )
