"""The correlation functions ξ±, and statistics that are weighted sums of them."""

import numpy as np
from scipy.special import j0, j1

from ..arrays import Array
from .multipoles import Multipoles, spin_factor
from .statistic import Statistic

ARCMIN = np.pi / (180 * 60)
ELL_MAX = 60000  # for angles down to 0.5 arcmin
MOST_AT_ONCE = 500_000  # Bessel functions


def bessel_integrals(y: Array) -> Array:
    """∫y J₀(y) dy and ∫y J₄(y) dy, in closed form."""
    first = j1(y)
    return np.array([y * first, (y - 24 / y) * first + 8 * j0(y)])


def bin_averages(edges: Array, ell: Array) -> Array:
    """J₀(ℓθ) and J₄(ℓθ), averaged over the annuli between the rows of `edges` in radians."""
    y = edges[..., None] * ell
    return 2 * np.diff(bessel_integrals(y), axis=1) / np.diff(y**2, axis=0)


def multipoles_for(smallest: float) -> Multipoles:
    """The multipoles that ξ± needs down to this angle in arcmin."""
    return Multipoles(1, max(ELL_MAX, ELL_MAX * 0.5 / smallest))


def correlations(edges: Array) -> Statistic:
    """ξ+ and then ξ−, averaged over the annuli between `edges` in arcmin."""
    centres = np.sqrt(edges[1:] * edges[:-1])
    bands = [(name, centre) for name in ("xi_plus", "xi_minus") for centre in centres]
    weights = np.eye(len(bands)).reshape(len(bands), 2, -1)
    return weighted_correlations(bands, edges, weights, multipoles_for(edges[0]))


def weighted_correlations(
    bands: list[tuple[str, float]], edges: Array, weights: Array, multipoles: Multipoles
) -> Statistic:
    """Sums of ξ± in the annuli between `edges`, with `weights` by band, sign and annulus."""
    theta = edges * ARCMIN
    ell, steps = multipoles.quadrature(theta[-1])
    parts = np.array_split(ell, 1 + len(ell) * len(theta) // MOST_AT_ONCE)
    filters = np.hstack([np.tensordot(weights, bin_averages(theta, part)) for part in parts])
    # Shape noise is in E and B modes alike, and is independent between annuli.
    noise = np.tensordot(weights * 2 / (np.pi * np.diff(theta**2)), weights, ((1, 2), (1, 2)))
    return Statistic(bands, multipoles, ell, steps, filters * ell / (2 * np.pi), noise)


def annuli_operator(limits: Array, multipoles: Multipoles) -> Array:
    """From C at the nodes to ξ+ and ξ− in annuli that may overlap, given as [low, high] rows.

    This is the transform on the curved sky, whose Wigner functions are close to Bessel
    functions of a slightly different wavenumber.
    """
    ell, steps = multipoles.quadrature(limits.max() * ARCMIN)
    weights = (ell + 0.5) * spin_factor(ell) * steps / (2 * np.pi)
    from_nodes = weights[:, None] * multipoles.interpolation(ell)
    waves = np.sqrt(np.maximum((ell + 0.5) ** 2 - 4, 1))
    parts = np.array_split(limits, min(1 + len(ell) * limits.size // MOST_AT_ONCE, len(limits)))
    return np.hstack([bin_averages(part.T * ARCMIN, waves)[:, 0] @ from_nodes for part in parts])
