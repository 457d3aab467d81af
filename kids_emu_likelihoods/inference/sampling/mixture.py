"""The density from which points are proposed: a mixture of Student's t, fitted to earlier ones."""

import warnings

import numpy as np
from scipy.special import gammaln, softmax

from ...arrays import Array
from .bends import Bends
from .points import Population
from .weights import ln_sum, resampled

MOST_CLUSTERS = 10
CLUSTERED = 2500  # points
# Two shares guard against a poor fit: the prior's, and that of wider copies with heavy tails.
FROM_PRIOR, FROM_WIDE = 0.01, 0.15
PRIOR_REACH = 6.0  # σ


class Mixture:
    """A normalised density in unit coordinates: the prior, and two t for each cluster.

    Parameters
    ----------
    shares, means, covariances
        Of the clusters, with shapes (k,), (k, parameters) and (k, parameters, parameters).
        With no cluster, it is the prior.
    reach
        How many σ of each prior are worth evaluating. Further out, a theory may fail.
    bends
        The map to the coordinates in which the clusters are given, if it is not the identity.
    """

    def __init__(
        self,
        shares: Array,
        means: Array,
        covariances: Array,
        reach: Array,
        bends: Bends | None = None,
    ) -> None:
        self.size, self.reach, self.bends = means.shape[1], reach, bends
        self._means, self._roots = means, np.linalg.cholesky(covariances)
        self._from_prior = FROM_PRIOR if len(shares) else 1
        # The close t and the wide one: the share of each cluster, degrees of freedom and scale².
        self._shares = np.outer([1 - FROM_PRIOR - FROM_WIDE, FROM_WIDE], shares)
        self._freedoms = np.array([8.0 + self.size, 5])
        self._scales = np.array([1, 1 + 3 / self.size**0.5])

    @classmethod
    def prior(cls, size: int) -> "Mixture":
        """Give the prior itself, for `size` parameters."""
        none = np.empty((0, size, size))
        return cls(np.empty(0), none[:, 0], none, np.full(size, PRIOR_REACH))

    @classmethod
    def fitted(cls, population: Population, random: np.random.Generator) -> "Mixture":
        """Fit weighted points, with as many clusters as they can bear."""
        points, weights, beta = population
        size = points.units.shape[1]
        # Level the largest weights, or a few points would draw the mixture onto themselves.
        weights = np.minimum(weights, np.sort(weights[weights > 0])[-2 * size - 10 :][0])
        kept = weights > 1e-3 * weights @ weights / weights.sum()
        units, weights = points.units[kept], weights[kept] / weights[kept].sum()
        reach = np.maximum(PRIOR_REACH, abs(units).max(axis=0) + 2)
        # A thin tail can hold much of a variance and few of the points, so it counts for more.
        weights *= 1 + (_standardised(units, weights) ** 2).max(axis=1).clip(0, 50) / 2
        weights /= weights.sum()
        ln_posterior = points[kept].ln_posterior(beta)
        clustered = _clusters(_standardised(units, weights), weights, random) * weights

        def fit(bends: Bends | None) -> tuple[float, "Mixture"]:
            straight = bends.straightened(units) if bends else units
            parts = cls(*_moments(straight, clustered), reach, bends).ln_parts(units)
            # So do the points that this first fit would leave heavy.
            ln_excess = ln_posterior - ln_sum(parts)
            excess = np.exp((ln_excess - weights @ ln_excess).clip(-20, 5) / 2)
            owned = softmax(parts[:-1], axis=0) * weights * excess
            return weights @ ln_excess, cls(*_moments(straight, owned), reach, bends)

        # Bends mislead where they only thread separate modes, so the nearer fit is taken.
        fits = [fit(None), fit(bends)] if (bends := Bends(units, weights)) else [fit(None)]
        return min(fits, key=lambda one: one[0])[1]

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Draw independent points, of shape (count, parameters), with the outlying ones last.

        One such point sends its whole batch down a model's slow path, so they are kept together.
        """
        units = random.normal(size=(count, self.size))
        chosen = random.choice(
            self._shares.size + 1, count, p=[*self._shares.flat, self._from_prior]
        )
        radii = np.where(chosen < self._shares.size, np.linalg.norm(units, axis=1), np.inf)
        for index, (kind, cluster) in enumerate(np.ndindex(self._shares.shape)):
            rows, freedom = np.flatnonzero(chosen == index), self._freedoms[kind]
            stretch = np.sqrt(self._scales[kind] * freedom / random.chisquare(freedom, len(rows)))
            radii[rows] *= stretch
            units[rows] = (
                self._means[cluster] + stretch[:, None] * units[rows] @ self._roots[cluster].T
            )
        if self.bends:
            rows = np.flatnonzero(chosen < self._shares.size)
            units[rows] = self.bends.bent(units[rows])
        return units[radii.argsort(kind="stable")]

    def ln_density(self, units: Array) -> Array:
        """Evaluate the log density at each row of `units`."""
        return ln_sum(self.ln_parts(units))

    def ln_parts(self, units: Array) -> Array:
        """Give each cluster's part of it and then the prior's, of shape (k + 1, points)."""
        size, parts = self.size, []
        straight = self.bends.straightened(units) if self.bends else units
        for shares, mean, root in zip(self._shares.T, self._means, self._roots, strict=True):
            offsets = (straight - mean) @ np.linalg.inv(root).T
            freedoms, widths = self._freedoms, self._freedoms * self._scales
            heights = np.log(shares) + gammaln((freedoms + size) / 2) - gammaln(freedoms / 2)
            heights -= size / 2 * np.log(np.pi * widths) + np.log(root.diagonal()).sum()
            falls = np.log1p(np.vecdot(offsets, offsets) / widths[:, None])
            parts.append(ln_sum(heights[:, None] - (freedoms[:, None] + size) / 2 * falls))
        prior = np.log(self._from_prior) - (np.vecdot(units, units) + size * np.log(2 * np.pi)) / 2
        return np.array([*parts, prior])


def _clusters(scaled: Array, weights: Array, random: np.random.Generator) -> Array:
    """The share of each point that belongs to each cluster, of shape (clusters, points)."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    # More would fit the points' own noise.
    effective, size = 1 / (weights @ weights), scaled.shape[1]
    count = int(np.clip(effective / (size**2 + 20), 2, MOST_CLUSTERS))
    seed = random.integers(2**31)
    fit = GaussianMixture(count, reg_covar=1e-9, max_iter=15, tol=5e-3, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # any mixture is a valid proposal
        fit.fit(scaled[resampled(weights, CLUSTERED, random)])
    return fit.predict_proba(scaled).T


def _moments(units: Array, owned: Array) -> tuple[Array, Array, Array]:
    """The share, mean and covariance of each cluster, from the weights that it owns."""
    size, owned = units.shape[1], owned[owned.sum(axis=1) > 1e-6 * owned.sum()]
    masses = owned.sum(axis=1)
    means = owned @ units / masses[:, None]
    own = np.array([np.cov(units.T, aweights=w, bias=True).reshape(size, size) for w in owned])
    # A cluster with few points borrows the shape of the others, at its own size.
    pooled = np.average(own, axis=0, weights=masses)
    pooled += 1e-9 * np.diag(pooled.diagonal())
    counts = masses**2 / (owned**2).sum(axis=1)
    ratios = np.linalg.solve(pooled, own).diagonal(axis1=1, axis2=2).clip(1e-6)
    sizes = np.median(ratios, axis=1) + 1 / counts**2
    borrowed = (3 * size / (3 * size + counts))[:, None, None]
    covariances = (1 - borrowed) * own + borrowed * sizes[:, None, None] * pooled
    # A small mode gets more than its share, so that it is measured well and not lost.
    shares = 0.9 * masses / masses.sum() + 0.1 / len(masses)
    return shares, means, covariances


def _standardised(units: Array, weights: Array) -> Array:
    offsets = units - weights @ units
    return offsets / np.sqrt(weights @ offsets**2)
