"""Straightening curved degeneracies, so that few clusters fit a posterior.

The parameters are put in order, the least constrained first. From each is taken a quadratic in
those before it, which is found by sparse regression. Such a map keeps volumes as they are.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ...arrays import Array, ndtr

MOST_TERMS = 25  # for one parameter
MOST_CURVED = 45  # parameters in which the quadratics are


class Bend(NamedTuple):
    """What is taken from the parameter `target`.

    That is a weighted sum of products of two features, and the other parameters times `slopes`.
    """

    target: int
    first: np.ndarray
    second: np.ndarray
    coefficients: Array
    slopes: Array

    def size(self, units: Array, features: Array) -> Array:
        """Evaluate it at each row of `units`, whose `features` are columns."""
        return (
            self.coefficients @ (features[self.first] * features[self.second]) + units @ self.slopes
        )


class Bends:
    """A map from unit coordinates to straight ones, fitted to `units` of shape (points, size).

    A parameter's feature is its prior's quantile, scaled. Under a flat prior that is the parameter
    itself, in which a degeneracy is usually simplest. The last feature is the constant 1.
    It is false if nothing is curved.
    """

    def __init__(self, units: Array, weights: Array) -> None:
        # A regression hardly depends on where its points lie, so it gains from more even weights.
        quantiles, weights = ndtr(units), np.sqrt(weights) / np.sqrt(weights).sum()
        self._centre = weights @ quantiles
        self._scale = np.sqrt(weights @ (quantiles - self._centre) ** 2) + 1e-100
        self._bends = _fit(units, self._features(units), weights) if units.shape[1] > 1 else []

    def __bool__(self) -> bool:
        return any(len(bend.coefficients) for bend in self._bends)

    def straightened(self, units: Array) -> Array:
        """Map rows of unit coordinates to straight ones."""
        features, straight = self._features(units), units.copy()
        for bend in self._bends:
            straight[:, bend.target] -= bend.size(units, features)
        return straight

    def bent(self, straight: Array) -> Array:
        """Undo `straightened`. Each bend depends only on parameters that are already restored."""
        units, features = straight.copy(), self._features(straight)
        for bend in self._bends:
            i = bend.target
            units[:, i] += bend.size(units, features)
            features[i] = (ndtr(units[:, i]) - self._centre[i]) / self._scale[i]
        return units

    def _features(self, units: Array) -> Array:
        return np.vstack([((ndtr(units) - self._centre) / self._scale).T, np.ones(len(units))])


def _fit(units: Array, features: Array, weights: Array) -> list[Bend]:
    """Regress each parameter on those before it, and on the products that are significant."""
    size, effective, root = units.shape[1], float(1 / (weights @ weights)), np.sqrt(weights)
    offsets = units - weights @ units
    order = np.argsort(-weights @ offsets**2)
    ranked = np.r_[size, order]  # the features, of which the constant comes first
    later, earlier = (ranks[1:] for ranks in np.tril_indices(min(size, MOST_CURVED)))
    terms = features[ranked[earlier]] * features[ranked[later]] * root
    linear = np.vstack([root, offsets[:, order].T * root])
    # Each row of `overlaps` is the terms' part along what one parameter adds to those before it.
    factor = np.linalg.cholesky(linear @ linear.T)
    overlaps = solve_triangular(factor, linear @ terms.T, lower=True)
    gram, bends = terms @ terms.T, []
    for rank, target in enumerate(order, 1):
        gram -= np.outer(overlaps[rank - 1], overlaps[rank - 1])
        usable = np.flatnonzero((later < rank) & (gram.diagonal() > 1e-9))
        found = factor[rank, rank] * _sparse_fit(gram, overlaps[rank], usable, effective)
        rows = np.flatnonzero(found)
        slopes, rest = np.zeros(size), factor[rank, :rank] - overlaps[:rank, rows] @ found[rows]
        slopes[order[: rank - 1]] = np.linalg.solve(factor[:rank, :rank].T, rest)[1:]
        bends.append(Bend(target, ranked[earlier[rows]], ranked[later[rows]], found[rows], slopes))
    return bends


def _sparse_fit(gram: Array, overlaps: Array, usable: np.ndarray, effective: float) -> Array:
    """Fit a vector of unit length by matching pursuit, and give each term's coefficient.

    `gram` has the terms' products with one another, and `overlaps` those with the vector.
    """
    from sklearn.linear_model import orthogonal_mp_gram

    norms, penalty = np.sqrt(gram.diagonal()[usable]), 2 * np.log(1 + len(usable)) + 4
    aim, coefficients = overlaps[usable] / norms, np.zeros(len(gram))
    if effective * (aim**2).max(initial=0) < penalty:
        return coefficients
    own, most = gram[np.ix_(usable, usable)] / np.outer(norms, norms), min(MOST_TERMS, len(usable))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # that it has run out of useful terms
        path = orthogonal_mp_gram(own, aim, n_nonzero_coefs=most, return_path=True)
    path = path.reshape(len(usable), -1)
    costs = effective * np.log((1 - aim @ path).clip(1e-12)) + penalty * np.arange(path.shape[1])
    coefficients[usable] = path[:, costs.argmin()] / norms
    return coefficients
