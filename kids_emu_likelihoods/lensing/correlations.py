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
    """Compute ∫y J₀(y) dy and ∫y J₄(y) dy in closed form, with shape (2, *y.shape)."""
    first = j1(y)
    return np.array([y * first, (y - 24 / y) * first + 8 * j0(y)])


def bin_averages(edges: Array, ell: Array) -> Array:
    """Average J₀(ℓθ) and J₄(ℓθ) over the area of each annulus.

    `edges` are in radians, of shape (annuli + 1, ...). The result has the shape (2, annuli, ...,
    len(ell)).
    """
    y = edges[..., None] * ell
    return 2 * np.diff(bessel_integrals(y), axis=1) / np.diff(y**2, axis=0)


def multipoles_for(smallest: float) -> Multipoles:
    """Choose the multipoles that ξ± needs down to the angle `smallest`, in arcmin."""
    return Multipoles(1, max(ELL_MAX, ELL_MAX * 0.5 / smallest))


def correlations(edges: Array) -> Statistic:
    """Build the statistic of ξ+ and then ξ−, averaged over the annuli between `edges` in arcmin.

    On the flat sky, ξ±(θ) = ∫ ℓ dℓ / 2π × J₀,₄(ℓθ) C_ℓ.
    """
    centres = np.sqrt(edges[1:] * edges[:-1])
    bands = [(name, centre) for name in ("xi_plus", "xi_minus") for centre in centres]
    weights = np.eye(len(bands)).reshape(len(bands), 2, -1)
    return weighted_correlations(bands, edges, weights, multipoles_for(edges[0]))


def weighted_correlations(
    bands: list[tuple[str, float]], edges: Array, weights: Array, multipoles: Multipoles
) -> Statistic:
    """Build a statistic whose bands are weighted sums of ξ± in annuli.

    Parameters
    ----------
    bands
        Each band's name and scale.
    edges
        The limits of the annuli in arcmin, of shape (annuli + 1,).
    weights
        The weights of ξ+ and of ξ−, of shape (bands, 2, annuli).
    multipoles
        The nodes at which C_ℓ is computed.
    """
    theta = edges * ARCMIN
    ell, steps = multipoles.quadrature(theta[-1])
    parts = np.array_split(ell, 1 + len(ell) * len(theta) // MOST_AT_ONCE)
    # ξ± is the transform of E ± B.
    both = np.array([weights, weights * [[1], [-1]]])
    of_E, of_B = np.dstack([np.tensordot(both, bin_averages(theta, part)) for part in parts])
    # Shape noise is in E and B modes alike, and is independent between annuli.
    noise = np.tensordot(weights * 2 / (np.pi * np.diff(theta**2)), weights, ((1, 2), (1, 2)))
    measure = ell / (2 * np.pi)
    return Statistic(bands, multipoles, ell, steps, of_E * measure, noise, of_B * measure)


def annuli_operator(limits: Array, multipoles: Multipoles) -> Array:
    """Build the matrix from C_ℓ at the nodes to ξ+ and ξ−, of shape (2, annuli, nodes).

    This is the transform on the curved sky, whose Wigner functions are close to Bessel
    functions of a slightly different wavenumber.

    `limits` has [low, high] in arcmin for each annulus, and these may overlap.
    """
    ell, steps = multipoles.quadrature(limits.max() * ARCMIN)
    weights = (ell + 0.5) * spin_factor(ell) * steps / (2 * np.pi)
    from_nodes = weights[:, None] * multipoles.interpolation(ell)
    waves = np.sqrt(np.maximum((ell + 0.5) ** 2 - 4, 1))
    parts = np.array_split(limits, min(1 + len(ell) * limits.size // MOST_AT_ONCE, len(limits)))
    return np.hstack([bin_averages(part.T * ARCMIN, waves)[:, 0] @ from_nodes for part in parts])
