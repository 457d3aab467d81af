"""The few multipoles at which C_ℓ is computed, and the way from them to any other."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, spline_matrix

# The spacing in ln k of the table of P. The nodes are a whole number of these apart in
# ln(ℓ+½), so that at each redshift one set of weights interpolates P for all of them.
LN_K_STEP = 0.08


@dataclass(frozen=True)
class Multipoles:
    """The nodes in ℓ at which C_ℓ is computed, which span `low` to `high`.

    They are `stride` × `LN_K_STEP` apart in ln(ℓ+½).
    """

    low: float
    high: float
    stride: int = 4

    @property
    def nodes(self) -> Array:
        """The multipoles of the nodes, which need not be whole numbers."""
        step = self.stride * LN_K_STEP
        count = max(math.ceil(math.log((self.high + 0.5) / (self.low + 0.5)) / step) + 1, 4)
        return (self.low + 0.5) * np.exp(step * np.arange(count)) - 0.5

    def interpolation(self, ell: Array) -> Array:
        """Build the matrix that splines C_ℓ from the nodes to `ell`, of shape (len(ell), nodes)."""
        # C can change sign, so spline ℓC, which is nearly flat, and not ln C.
        nodes, ell = self.nodes + 0.5, ell + 0.5
        return spline_matrix(np.log(nodes), np.log(ell)) * nodes / ell[:, None]

    def quadrature(self, theta_max: float) -> tuple[Array, Array]:
        """Give points and weights for ∫dℓ of Bessel functions of ℓθ, for θ ≤ `theta_max` in rad."""
        edges = np.union1d(
            np.arange(self.low, self.high, 2 * np.pi / theta_max),
            np.geomspace(self.low, self.high, 60),
        )
        x, weights = np.polynomial.legendre.leggauss(6)
        half = np.diff(edges)[:, None] / 2
        return (edges[:-1, None] + half * (x + 1)).ravel(), (half * weights).ravel()


def spin_factor(ell: np.ndarray) -> Array:
    """Compute the shear's C_ℓ on the curved sky over the flat sky's, (ℓ+2)! / (ℓ−2)! / (ℓ+½)⁴."""
    return (ell + 2) * (ell + 1) * ell * (ell - 1) / (ell + 0.5) ** 4
