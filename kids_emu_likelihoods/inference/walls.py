"""The Fisher Gaussian within hard walls: flat priors and `bounds`, which do not bend it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from ..arrays import Array

SWEEPS = 30
NODES = 400
REACH = 8  # σ, beyond which a wall changes nothing


@dataclass(frozen=True)
class WalledGaussian:
    """A Gaussian in δ = x − best, truncated to low ≤ normals·δ ≤ high.

    Its density is exp(gradient·δ − δ·fisher·δ / 2). For n parameters, `fisher` has shape (n, n),
    `normals` has shape (walls, n), and `low` and `high` have shape (walls,).

    `fisher` may be singular along directions that the walls close. `scales` are rough upper
    limits on the width of each parameter.
    """

    best: Array
    gradient: Array
    fisher: Array
    normals: Array  # by pair of walls and parameter
    low: Array
    high: Array
    scales: Array

    def ln_density(self, points: Array) -> Array:
        """Return the log density at each row of `points`, relative to that at `best`."""
        offsets = points - self.best
        across = offsets @ self.normals.T
        inside = ((self.low <= across) & (across <= self.high)).all(axis=1)
        values = offsets @ self.gradient - np.vecdot(offsets @ self.fisher, offsets) / 2
        return np.where(inside, values, -np.inf)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The mean and covariance, by expectation propagation (Minka 2001).

        Each pair of walls is replaced in turn by the Gaussian factor that has the same effect on
        the mean and variance across it. Walls that are far away get none.
        """
        precisions, pulls = 12 / (self.high - self.low) ** 2, np.zeros(len(self.low))
        floor = np.diag((1e3 * self.scales) ** -2)

        def solved() -> tuple[np.ndarray, np.ndarray]:
            precision = self.fisher + floor + self.normals.T * precisions @ self.normals
            covariance = np.linalg.inv(precision)
            return covariance @ (self.gradient + pulls @ self.normals), covariance

        for wall in np.tile(np.flatnonzero(self.normals.any(axis=1)), SWEEPS):
            (mean, covariance), normal = solved(), self.normals[wall]
            variance = normal @ covariance @ normal
            # The Gaussian across this pair of walls, without their own factor.
            precision = max(1 / variance - precisions[wall], 1e-9 / variance)
            pull = normal @ mean / variance - pulls[wall]
            centre, spread = _truncated(precision, pull, self.low[wall], self.high[wall])
            precisions[wall] = max(1 / spread - precision, 0)
            pulls[wall] = centre * (precision + precisions[wall]) - pull
        mean, covariance = solved()
        return self.best + mean, (covariance + covariance.T) / 2

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Draw points of shape (count, n), by resampling many more of a wider Gaussian."""
        mean, covariance = self.moments
        unit = random.normal(size=(50_000, len(mean)))
        points = mean + 1.15 * unit @ np.linalg.cholesky(covariance).T
        shares = softmax(self.ln_density(points) + np.vecdot(unit, unit) / 2)
        return random.choice(points, count, p=shares)


def _truncated(precision: float, pull: float, low: float, high: float) -> tuple[float, float]:
    """The mean and variance of exp(pull x − precision x² / 2) from `low` to `high`.

    The closed forms lose all their digits where that is almost flat, as it often is.
    """
    peak = np.clip(pull / precision, low, high)
    reach = REACH**2 / max(REACH * precision**0.5, 2 * abs(pull - precision * peak))
    start, stop = max(low, peak - reach), min(high, peak + reach)
    x = start + (stop - start) * (np.arange(NODES) + 0.5) / NODES
    shares = softmax((pull - precision * peak) * (x - peak) - precision * (x - peak) ** 2 / 2)
    return shares @ x, shares @ (x - shares @ x) ** 2
