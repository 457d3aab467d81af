"""Samples of a posterior by adaptive importance sampling, which needs only batches of points.

Each prior is mapped to a unit Gaussian, which removes its walls. A mixture of Student-t densities
is fitted there to the weighted points so far, and gives the next round of points. Every point is
weighed against all the rounds together (Cornuet et al. 2012).
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax
from scipy.stats import multivariate_t, norm

from ..arrays import Array

ROUND = 5000  # points
ROUNDS = (5, 20)  # the fewest and the most
ENOUGH = 4000  # effective samples
MOST_COMPONENTS = 8
TAILS = 6  # degrees of freedom
FROM_PRIOR = 0.03  # the share of points drawn from the prior
FROM_WIDE = 0.2  # the share from one wide component, which covers the gaps between the others

Mixture = list[tuple[float, Any]]  # each component's share and its SciPy distribution


class Weighted(NamedTuple):
    """Weighted samples: points of shape (samples, parameters), and weights that sum to 1.

    They give every mean and width as well as `effective` samples of a Gaussian would.
    """

    points: Array
    ln_posterior: Array
    weights: Array
    effective: float


def sample(
    ln_posterior: Callable[[Array], Array],
    priors: Sequence[Any],
    guess: Array,
    random: np.random.Generator,
) -> Weighted:
    """Sample a posterior. The result is to be trusted only if its `effective` is large.

    Parameters
    ----------
    ln_posterior
        From points of shape (samples, parameters) to ln(prior × likelihood).
    priors
        Each parameter's prior, as a SciPy distribution.
    guess
        Samples of a first approximation.
    """
    size = len(priors)
    start = np.transpose([ndtri(p.cdf(x)) for p, x in zip(priors, guess.T, strict=True)]).clip(
        -8, 8
    )
    # Further into a prior's tails there is nothing to find, and a theory may fail.
    reach = np.maximum(5, np.abs(start).max(axis=0) + 2)
    prior = (FROM_PRIOR, multivariate_t(np.zeros(size), df=30))
    mixtures = [[prior, (1 - FROM_PRIOR, _student(start, np.ones(len(start)), widen=2))]]
    units, points = np.empty((2, 0, size))
    ln_post, ln_target, ln_drawn = np.empty((3, 0))
    while True:
        new = _draw(mixtures[-1], random)
        x, ln_priors = _from_unit(priors, new)
        values, sensible = np.full(ROUND, -np.inf), (np.abs(new) < reach).all(axis=1)
        values[sensible] = ln_posterior(x[sensible])
        ln_drawn = np.r_[
            np.logaddexp(ln_drawn, _ln_density(mixtures[-1], units)) if len(units) else [],
            logsumexp([_ln_density(mixture, new) for mixture in mixtures], axis=0),
        ]
        units, points, ln_post = np.r_[units, new], np.r_[points, x], np.r_[ln_post, values]
        ln_rest = np.subtract(values, ln_priors, out=values.copy(), where=values > -np.inf)
        ln_target = np.r_[ln_target, ln_rest + norm.logpdf(new).sum(axis=1)]
        weights, rounds = softmax(ln_target - ln_drawn), len(mixtures)
        squares = (units - weights @ units) ** 2
        squares /= weights @ squares + 1e-300
        # A thin tail can hold much of a variance and few of the points.
        effective = 1 / max(weights @ weights, *(weights**2 @ (squares - 1) ** 2 / 2))
        if rounds == ROUNDS[1] or (rounds >= ROUNDS[0] and effective > ENOUGH):
            return Weighted(points, ln_post, weights, effective)
        emphasis = 1 + squares.max(axis=1).clip(0, 50) / 4  # on such tails
        mixtures.append([prior, *_fit(units, weights * emphasis, random)])


def _from_unit(priors: Sequence[Any], units: Array) -> tuple[Array, Array]:
    """The points at these quantiles of the priors, and ln(prior) there."""
    columns = [
        np.where(u < 0, prior.ppf(ndtr(u)), prior.isf(ndtr(-u)))
        for prior, u in zip(priors, units.clip(-30, 30).T, strict=True)
    ]
    ln_priors = [prior.logpdf(x) for prior, x in zip(priors, columns, strict=True)]
    return np.transpose(columns), np.sum(ln_priors, axis=0)


def _draw(mixture: Mixture, random: np.random.Generator) -> Array:
    counts = random.multinomial(ROUND, [share for share, _ in mixture])
    parts = zip(counts, mixture, strict=True)
    return np.vstack([one.rvs(n, random).reshape(n, one.dim) for n, (_, one) in parts if n])


def _ln_density(mixture: Mixture, units: Array) -> Array:
    return logsumexp([np.log(share) + one.logpdf(units) for share, one in mixture], axis=0)


def _student(units: Array, weights: Array, widen: float = 1, ridge: Any = 0) -> Any:
    covariance = np.atleast_2d(np.cov(units.T, aweights=weights, bias=True)) + ridge
    mean = np.average(units, axis=0, weights=weights)
    return multivariate_t(mean, widen * covariance + 1e-9 * np.diag(np.diag(covariance)), TAILS)


def _fit(units: Array, weights: Array, random: np.random.Generator) -> Mixture:
    """Fit a mixture by expectation–maximisation, with as many components as the points allow."""
    size = units.shape[1]
    # Level the largest weights, or a few points would draw the mixture onto themselves.
    weights = np.minimum(weights, np.sort(weights[weights > 0])[-10 * size - 50 :][0])
    effective = weights.sum() ** 2 / (weights @ weights)
    drawn = random.choice(len(units), ROUND, p=weights / weights.sum())
    rows, repeats = np.unique(drawn, return_counts=True)
    units, weights = units[rows], repeats.astype(float)
    whole = _student(units, weights).shape
    # More would fit the points' own noise, and so take weight from those in the tails.
    count = int(np.clip(effective / (4 * size**2 + 50), 1, MOST_COMPONENTS))
    centres = random.choice(units, count, replace=False)
    mixture = [(1 / count, multivariate_t(centre, whole, TAILS)) for centre in centres]
    for _ in range(15):
        owned = weights * softmax([np.log(s) + one.logpdf(units) for s, one in mixture], axis=0)
        owned = owned[owned.sum(axis=1) > 0.005 * ROUND]
        mixture = [
            (
                (1 - FROM_PRIOR - FROM_WIDE) * own.sum() / owned.sum(),
                _student(units, own, ridge=whole * size / effective),
            )
            for own in owned
        ]
    return [*mixture, (FROM_WIDE, _student(units, weights, widen=1.5))]
