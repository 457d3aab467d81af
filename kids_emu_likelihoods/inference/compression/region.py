"""The ellipsoid in which a surrogate is used, and the shell in which it fades out."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, xp

REACH = 1.4  # the inner radius, in units of that of the farthest points
SHELL = 1.15  # the outer radius, in units of the inner one


@dataclass(frozen=True)
class Region:
    """The ellipsoid, in a regressor's inputs, within which a surrogate is used."""

    centre: Array
    to_unit: Array  # takes the inner ellipsoid to the unit sphere

    @classmethod
    def around(cls, x: Array) -> "Region":
        """Fit the ellipsoid that holds all but the farthest few of `x`, of shape (points, inputs).

        It also holds them with their correlations undone, as a chain proposes them at first.
        """
        x = np.vstack([x, np.random.default_rng(0).permuted(x, axis=0)])
        covariance = np.atleast_2d(np.cov(x.T))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        radii = np.linalg.norm((x - x.mean(axis=0)) @ whiten, axis=1)
        return cls(x.mean(axis=0), whiten / (REACH * np.quantile(radii, 0.998)))

    def radius(self, x: Array) -> float:
        """Measure how far the inputs `x` lie from the centre, in units of the inner ellipsoid."""
        return xp.sqrt((((x - self.centre) @ self.to_unit) ** 2).sum())

    def weight(self, x: Array) -> float:
        """Give 1 inside, 0 outside the shell, and a smooth step between."""
        t = xp.clip((SHELL - self.radius(x)) / (SHELL - 1), 0, 1)
        return t * t * (3 - 2 * t)
