"""Whether the Fisher Gaussian describes the posterior, and what the posterior is where not."""

import time
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..arrays import Array
from ..comparison.estimators import reweighted
from ..inference.posterior import Posterior
from ..inference.sampling import methods
from ..inference.sampling.peak import best_fit
from ..inference.sampling.target import Batch, Target
from ..inference.sampling.weights import resampled
from ..inference.walls import WalledGaussian

# An error holds if the posterior's mean is this near the best fit, in σ, and its width this near.
LARGEST_SHIFT = 0.3
LARGEST_WIDTH_ERROR = 0.1
# The shares within a pair's two ellipses, and how far the posterior's may be from them.
LEVELS, LEVEL_ERRORS = np.array([0.68, 0.95]), np.array([0.05, 0.025])
RADII = np.sqrt(-2 * np.log(1 - LEVELS))  # in σ
SAMPLES, EFFECTIVE = 5000, 4000
# Processor seconds: for a point, and to spare. A slower posterior is tested at a few points only.
SLOWEST, PATIENCE = 3e-3, 5.0
FEW_POINTS = 200
LEAST_FRACTION = 0.7  # of those few that must stay effective


class Check(NamedTuple):
    """The test of the Fisher errors, for the sampled and then the derived parameters.

    `samples`, of shape (samples, parameters), have equal weights. They are the posterior's if
    `measured`, and otherwise the Gaussian's. `holds` is square: its diagonal says which errors
    hold, and the rest which ellipses do.
    """

    samples: Array
    measured: bool
    holds: np.ndarray
    highest: Array  # the sampled parameters at the best point that was met


class Measured(NamedTuple):
    """Equally weighted `samples` of the sampled and derived parameters, and the `highest` point."""

    samples: Array
    highest: Array


class TooSlow(Exception):
    """The posterior cannot be sampled in a few minutes."""


def measure(posterior: Posterior, derived: list[str]) -> Measured:
    """Sample a posterior by importance, or raise `TooSlow` or `NotSampled`."""
    target, random = Target(posterior.density, _timed), np.random.default_rng(0)
    if not posterior.density.untraced:  # so that compiling is not taken for a slow posterior
        target.table(posterior.prior_transform(np.full((1, target.size), 0.5)))
    found = methods.sample(target, "importance", EFFECTIVE, random)
    names = [*posterior.names, *posterior.model.parameterization.derived_params()]
    values = found.points.values[:, [names.index(name) for name in (*posterior.names, *derived)]]
    highest = best_fit(target, found) if posterior.density.theory else None
    if highest is None:
        highest = values[found.points.terms.sum(axis=1).argmax(), : target.size]
    return Measured(values[resampled(found.weights, SAMPLES, random)], highest)


def check(
    posterior: Posterior,
    gaussian: WalledGaussian,
    measured: Measured | None,
    derived: list[str],
    best: Array,
    slopes: Array,
) -> Check:
    """Test the errors of `gaussian` against the posterior that it approximates.

    Parameters
    ----------
    measured
        The posterior's samples. Without them, it is computed at a few samples of `gaussian`.
    derived
        The names of the derived parameters.
    best
        The sampled and then the derived parameters at the best fit.
    slopes
        Their derivatives, of shape (sampled parameters, all parameters).
    """
    covariance = slopes.T @ gaussian.moments[1] @ slopes
    if measured:
        return Check(
            measured.samples, True, _holds(measured.samples, best, covariance), measured.highest
        )
    draws = gaussian.draw(SAMPLES, np.random.default_rng(0))
    linear, points = best + (draws - gaussian.best) @ slopes, draws[:FEW_POINTS]
    results = [posterior.model.logposterior(point, as_dict=True) for point in points]
    rows = [[one["derived"].get(name, np.nan) for name in derived] for one in results]
    ln_posterior, exact = np.array([one["logpost"] for one in results]), np.hstack([points, rows])
    confirmed = _confirmed(linear, exact, ln_posterior - gaussian.ln_density(points), best)
    holds = _holds(linear, best, covariance) & np.outer(confirmed, confirmed)
    return Check(linear, False, holds, points[ln_posterior.argmax()])


def _timed(_: str, function: Batch) -> Batch:
    """`function`, in batches that start small, and raising `TooSlow` once it falls behind."""
    spare = PATIENCE

    def timed(points: Array) -> Array:
        nonlocal spare
        values = []
        for some in np.split(points, [n for n in (2, 8, 48, 240, 1200) if n < len(points)]):
            start = time.process_time()
            values.append(function(some))
            if (spare := spare + SLOWEST * len(some) - (time.process_time() - start)) < 0:
                raise TooSlow
        return np.concatenate(values)

    return timed


def _agree(shift: Array, width_ratio: Array, noise: tuple[Array, Array] | Array) -> np.ndarray:
    shifted = np.abs(shift) + noise[0] <= LARGEST_SHIFT
    return shifted & (np.abs(width_ratio - 1) + noise[1] <= LARGEST_WIDTH_ERROR)


def _holds(samples: Array, best: Array, covariance: Array) -> np.ndarray:
    """Which errors and ellipses around `best` describe `samples`."""
    errors = np.sqrt(np.diag(covariance))
    with np.errstate(divide="ignore", invalid="ignore"):  # a derived parameter may be constant
        pulls, correlation = (samples - best) / errors, covariance / np.outer(errors, errors)
        alone = _agree(pulls.mean(axis=0), pulls.std(axis=0), np.zeros(2))
    holds = np.outer(alone, alone)
    for i, j in combinations(np.flatnonzero(alone), 2):
        if (rest := 1 - correlation[i, j] ** 2) > 1e-9:  # or one is a function of the other
            squared = pulls[:, i] ** 2 + (pulls[:, j] - correlation[i, j] * pulls[:, i]) ** 2 / rest
            shares = np.mean(squared[:, None] < RADII**2, axis=0)
            holds[i, j] = holds[j, i] = (np.abs(shares - LEVELS) <= LEVEL_ERRORS).all()
    return holds


def _confirmed(linear: Array, exact: Array, ln_ratio: Array, best: Array) -> np.ndarray:
    """Which errors survive reweighting the Gaussian's first few samples, noise included."""
    shares = softmax(ln_ratio) if np.isfinite(ln_ratio).any() else np.ones(len(ln_ratio))
    if 1 / (shares @ shares) < LEAST_FRACTION * len(shares):
        return np.zeros(len(best), bool)
    shift, ratio = reweighted(linear[: len(exact)], np.nan_to_num(exact), ln_ratio)
    with np.errstate(divide="ignore", invalid="ignore"):
        offset = (linear.mean(axis=0) - best) / linear.std(axis=0)
        return _agree(offset - shift.value, 1 / ratio.value, (2 * shift.error, 2 * ratio.error))
