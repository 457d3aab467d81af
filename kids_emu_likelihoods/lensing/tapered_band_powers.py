"""Band powers as KiDS-1000 measures them: about ℓ²C_ℓ, from tapered ξ± (Joachimi et al. 2021)."""

import numpy as np
from scipy.special import j1, jv

from ..arrays import Array
from .correlations import ARCMIN, weighted_correlations
from .multipoles import Multipoles
from .statistic import Statistic

TAPER = 0.5  # its width in ln θ


def tapered_band_powers(edges: Array, low: float, high: float) -> Statistic:
    """Build the statistic of E-mode band powers, about ℓ²C_ℓ, as sums of tapered ξ±.

    Parameters
    ----------
    edges
        The bands' limits in ℓ, of shape (bands + 1,).
    low, high
        The angles in arcmin at which the taper is one half.
    """
    first, last = low * np.exp(-TAPER / 2), high * np.exp(TAPER / 2)
    # The annuli must follow the oscillations of the highest band's kernel.
    annuli = np.union1d(
        np.geomspace(first, last, 400), np.arange(first, last, 0.15 / (edges[-1] * ARCMIN))
    )
    theta = np.sqrt(annuli[1:] * annuli[:-1])
    taper = _rise(np.log(theta / low)) * _rise(np.log(high / theta))
    y = np.outer(edges, theta * ARCMIN)
    kernels = np.diff(np.stack([y * j1(y), (y - 8 / y) * j1(y) - 8 * jv(2, y)], axis=1), axis=0)
    scale = np.pi / np.diff(np.log(edges))
    weights = scale[:, None, None] * kernels * taper * np.diff(np.log(annuli))
    bands = [("band_power", centre) for centre in np.sqrt(edges[1:] * edges[:-1])]
    return weighted_correlations(bands, annuli, weights, Multipoles(1, max(1e4, 6 * edges[-1])))


def _rise(y: Array) -> Array:
    return np.sin(np.pi / 2 * np.clip(y / TAPER + 0.5, 0, 1)) ** 2
