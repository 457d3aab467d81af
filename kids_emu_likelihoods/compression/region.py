"""The ellipsoid in which a surrogate is used, and the shell in which it fades out."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array

SHELL = 1.15  # the outer radius, in units of the inner one


@dataclass(frozen=True)
class Region:
    centre: Array
    to_unit: Array  # takes the inner ellipsoid to the unit sphere

    @classmethod
    def around(cls, x: Array) -> "Region":
        """The ellipsoid that holds all but the farthest few rows of `x`."""
        # Inputs can be tied to each other, so no axis may be thinner than this.
        covariance = np.cov(x.T) + 1e-4 * np.diag(x.var(axis=0))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        radii = np.linalg.norm((x - x.mean(axis=0)) @ whiten, axis=1)
        return cls(x.mean(axis=0), whiten / (1.1 * np.quantile(radii, 0.998)))

    def radius(self, x: Array) -> float:
        unit = (x - self.centre).dot(self.to_unit)
        return math.sqrt(unit.dot(unit))

    def weight(self, x: Array) -> float:
        """1 inside, 0 outside the shell, and smooth between."""
        t = min(max((SHELL - self.radius(x)) / (SHELL - 1), 0), 1)
        return t * t * (3 - 2 * t)
