"""PICO (Fendt & Wandelt 2007): a polynomial for each cluster of the training points."""

from dataclasses import dataclass
from math import comb

import numpy as np

from ...arrays import Array, xp

HIGHEST_DEGREE = 4
POINTS_PER_TERM = 2.5


@dataclass(frozen=True)
class Pico:
    """A polynomial for each cluster of points. The nearest one is used, so the result has steps."""

    centre: Array
    scale: Array
    clusters: Array
    powers: Array  # of each input in each term
    coefficients: Array  # by cluster, term and output

    @classmethod
    def fit(cls, x: Array, y: Array) -> "Pico":
        """Fit polynomials to `x` of shape (points, inputs) and `y` of shape (points, outputs).

        They have the highest degree, and then the most clusters, that the points can determine.
        """
        from sklearn.cluster import KMeans
        from sklearn.preprocessing import PolynomialFeatures

        def points_needed(degree: int) -> int:
            return int(POINTS_PER_TERM * comb(x.shape[1] + degree, degree))

        degree = max(d for d in range(HIGHEST_DEGREE + 1) if points_needed(d) <= len(x))
        unit = (x - x.mean(axis=0)) / x.std(axis=0)
        kmeans = KMeans(len(x) // points_needed(degree), n_init=3, random_state=0).fit(unit)
        polynomial = PolynomialFeatures(degree).fit(unit)
        coefficients = []
        for cluster, distances in enumerate(kmeans.transform(unit).T):
            # A small cluster borrows its nearest neighbours.
            used = kmeans.labels_ == cluster
            used[np.argsort(distances)[: points_needed(degree)]] = True
            coefficients.append(np.linalg.lstsq(polynomial.transform(unit[used]), y[used])[0])
        centre, scale = x.mean(axis=0), x.std(axis=0)
        return cls(
            centre, scale, kmeans.cluster_centers_, polynomial.powers_, np.array(coefficients)
        )

    def __call__(self, x: Array) -> Array:
        """Predict the outputs, of shape (..., outputs), at `x` of shape (..., inputs)."""
        unit = ((x - self.centre) / self.scale)[..., None, :]
        nearest = ((unit - self.clusters) ** 2).sum(axis=-1).argmin(axis=-1)
        ladder = xp.stack([unit[..., 0, :] ** n for n in range(HIGHEST_DEGREE + 1)], axis=-2)
        terms = ladder[..., self.powers, np.arange(len(self.centre))].prod(axis=-1)
        coefficients = xp.take(self.coefficients, nearest, axis=0)
        return (terms[..., None, :] @ coefficients)[..., 0, :]
