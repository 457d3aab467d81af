"""Posteriors from a learned likelihood, their coverage, and the goodness of fit."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .learned import LearnedLikelihood

BURN_IN, THINNING = 400, 5
LEVELS = (0.68, 0.95)


def posteriors(
    learned: LearnedLikelihood, summaries: Array, density: str, steps: int = 1500
) -> Array:
    """Sample the posterior of each row of `summaries` with a Metropolis chain.

    The chains step together, so that the networks see many points at once.

    Parameters
    ----------
    summaries
        Compressed data, of shape (chains, summaries).
    density
        The name of the learned density: "gaussian", "mixture" or "flows".
    steps
        The number of steps after the burn-in, of which one in `THINNING` is kept.

    Returns
    -------
    The samples, of shape (samples, chains, parameters).
    """
    random, here = np.random.default_rng(0), learned.nearest(summaries)
    current, width, samples = learned(summaries, here, density), learned.high - learned.low, []
    for step in range(BURN_IN + steps):
        if step in (0, BURN_IN // 2):
            roots = _proposals(learned, summaries, here)
        trial = here + width * (roots @ random.standard_normal((*here.shape, 1)))[..., 0]
        inside = ((learned.low < trial) & (trial < learned.high)).all(axis=1)
        proposed = np.full(len(here), -np.inf)
        if inside.any():
            proposed[inside] = learned(summaries[inside], trial[inside], density)
        moved = proposed - current > -random.exponential(size=len(here))
        here, current = np.where(moved[:, None], trial, here), np.where(moved, proposed, current)
        if step >= BURN_IN and step % THINNING == 0:
            samples.append(here)
    return np.array(samples)


def _proposals(learned: LearnedLikelihood, summaries: Array, points: Array) -> Array:
    """Factorise a proposal covariance from each point's Fisher matrix, in units of the ranges."""
    size, centre = points.shape[1], learned.standardised(summaries, points)[0]
    steps = 1e-3 * np.diag(learned.high - learned.low)
    slopes = (
        np.stack([learned.standardised(summaries, points + s)[0] - centre for s in steps], 1) / 1e-3
    )
    fisher = slopes @ slopes.swapaxes(1, 2) + 16 * np.eye(size)
    return 2 / size**0.5 * np.linalg.cholesky(np.linalg.inv(fisher))


def ranks(learned: LearnedLikelihood, points: Array, summaries: Array, density: str) -> Array:
    """Compute the fraction of each mock's marginal posteriors that lies below the true values.

    These ranks are uniform from 0 to 1 if the learned `density` is right.

    Parameters
    ----------
    points
        The true parameters, of shape (mocks, parameters), which is also that of the result.
    summaries
        The compressed mocks, of shape (mocks, summaries).
    """
    return (posteriors(learned, summaries, density, 5000) < points).mean(axis=0)


def coverage(ranks: Array, level: ArrayLike) -> Array:
    """Compute how often each parameter's central credible interval holds the true value.

    Parameters
    ----------
    ranks
        The result of `ranks`, of shape (mocks, parameters).
    level
        The interval's probability, or an array of them.

    Returns
    -------
    The fraction of the mocks, of shape (*level.shape, parameters).
    """
    return (np.abs(ranks - 0.5) < np.asarray(level)[..., None, None] / 2).mean(axis=-2)


def unfitted_chi2(whitening: Array, vectors: Array, residuals: Array) -> Array:
    """Compute the χ² that remains after a linear fit of the parameters, |W r|² − |B r|².

    Parameters
    ----------
    whitening
        W, which gives the data unit covariance, of shape (points, points).
    vectors
        The MOPED vectors B, of shape (summaries, points).
    residuals
        r, of shape (..., points). The result has shape (...).
    """
    return ((residuals @ whitening.T) ** 2).sum(-1) - ((residuals @ vectors.T) ** 2).sum(-1)


def goodness_of_fit(
    whitening: Array, vectors: Array, data: Array, mocks: Array
) -> dict[str, float]:
    """Compare the minimum χ² of the data with its distribution in mocks at the best fit.

    Parameters
    ----------
    whitening, vectors
        As in `unfitted_chi2`.
    data, mocks
        Pseudo-C_ℓ, of shapes (points,) and (mocks, points).

    Returns
    -------
    The data's `chi2`, the mean `chi2_of_mocks`, and the `p_value`: the fraction of the mocks and
    the data together whose χ² is at least the data's.
    """
    # Leaving one mock out of the mean would widen its residual by this much.
    residuals = np.vstack(
        [data - mocks.mean(axis=0), (mocks - mocks.mean(axis=0)) / (1 - 1 / len(mocks))]
    )
    chi2 = unfitted_chi2(whitening, vectors, residuals)
    return {
        "chi2": float(chi2[0]),
        "chi2_of_mocks": float(chi2[1:].mean()),
        "p_value": float(np.mean(chi2 >= chi2[0])),
    }
