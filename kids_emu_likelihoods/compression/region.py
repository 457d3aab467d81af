"""The ellipsoid in which a surrogate is used, and the shell in which it fades out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array

REACH = 1.4  # the inner radius, in units of that of the farthest points
SHELL = 1.15  # the outer radius, in units of the inner one


@dataclass(frozen=True)
class Region:
    centre: Array
    to_unit: Array  # takes the inner ellipsoid to the unit sphere

    @classmethod
    def around(cls, x: Array) -> "Region":
        """The ellipsoid that holds all but the farthest few rows of `x`.

        It also holds them with their correlations undone, as a chain proposes them at first.
        """
        x = np.vstack([x, np.random.default_rng(0).permuted(x, axis=0)])
        covariance = np.atleast_2d(np.cov(x.T))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        radii = np.linalg.norm((x - x.mean(axis=0)) @ whiten, axis=1)
        return cls(x.mean(axis=0), whiten / (REACH * np.quantile(radii, 0.998)))

    def radius(self, x: Array) -> float:
        unit = (x - self.centre).dot(self.to_unit)
        return math.sqrt(unit.dot(unit))

    def holds(self, x: Array) -> Any:
        """Whether each row of `x` lies inside."""
        unit = (x - self.centre).dot(self.to_unit)
        return np.vecdot(unit, unit) <= 1

    def weight(self, x: Array) -> float:
        """1 inside, 0 outside the shell, and smooth between."""
        t = min(max((SHELL - self.radius(x)) / (SHELL - 1), 0), 1)
        return t * t * (3 - 2 * t)
