"""The likelihood of binned distance moduli, whose common offset is not known."""

import numpy as np

from ..arrays import Array, xp
from ..cosmology.background import angular_diameter_distance
from ..cosmology.interface import Grid, Point
from ..support.gaussian import whitening


class BinnedModel:
    """Moduli μ = 5 log₁₀ D_L + offset, with the offset at its best fit.

    Parameters
    ----------
    z, moduli
        The redshifts and the measured μ in magnitudes, of shape (bins,).
    covariance
        Of shape (bins, bins).
    """

    def __init__(self, z: Array, moduli: Array, covariance: Array) -> None:
        self.z, self.moduli, self.grid = z, moduli, Grid(z)
        whiten = whitening(covariance, "the binned supernovae")
        ones = whiten.sum(axis=1)
        self._best_offset = ones @ whiten / (ones @ ones)
        self._whitening = whiten - np.outer(ones, self._best_offset)

    def prediction(self, distances: Array) -> Array:
        """Model the moduli, from the angular diameter distances in Mpc at `z`."""
        excess = self._excess(distances)
        return self.moduli - excess + self._best_offset @ excess

    def chi2(self, distances: Array) -> float:
        """Compute χ², from the angular diameter distances in Mpc at `z`."""
        return ((self._whitening @ self._excess(distances)) ** 2).sum()

    def chi2_at(self, point: Point) -> float:
        """Compute χ² at a point."""
        return self.chi2(angular_diameter_distance(point.cosmology, self.grid, point.values))

    def _excess(self, distances: Array) -> Array:
        return self.moduli - 5 * xp.log10((1 + self.z) ** 2 * abs(distances))
