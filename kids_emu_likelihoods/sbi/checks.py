"""Posteriors from a learned likelihood, their coverage, and the goodness of fit."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..densities.learned import LearnedLikelihood

BURN_IN, THINNING = 400, 5
LEVELS = (0.68, 0.95)


def posteriors(
    learned: LearnedLikelihood, summaries: Array, density: str, steps: int = 1500
) -> Array:
    """A Metropolis chain for each row of `summaries`, by sample, chain and parameter.

    The chains step together, so that the networks see many points at once.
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
    """From the Fisher matrix at each point, in units of the prior's ranges."""
    size, centre = points.shape[1], learned.standardised(summaries, points)[0]
    steps = 1e-3 * np.diag(learned.high - learned.low)
    slopes = (
        np.stack([learned.standardised(summaries, points + s)[0] - centre for s in steps], 1) / 1e-3
    )
    fisher = slopes @ slopes.swapaxes(1, 2) + 16 * np.eye(size)
    return 2 / size**0.5 * np.linalg.cholesky(np.linalg.inv(fisher))


def ranks(learned: LearnedLikelihood, points: Array, summaries: Array, density: str) -> Array:
    """The share of each mock's posterior that lies below its true parameters."""
    return (posteriors(learned, summaries, density, 5000) < points).mean(axis=0)


def coverage(ranks: Array, level: Any) -> Array:
    """How often each parameter's central interval of this probability holds the truth."""
    return (np.abs(ranks - 0.5) < np.asarray(level)[..., None, None] / 2).mean(axis=-2)


def unfitted_chi2(whitening: Array, vectors: Array, residuals: Array) -> Array:
    """The χ² of each row of `residuals`, less the part along the compression's `vectors`."""
    return ((residuals @ whitening.T) ** 2).sum(-1) - ((residuals @ vectors.T) ** 2).sum(-1)


def goodness_of_fit(
    whitening: Array, vectors: Array, data: Array, mocks: Array
) -> dict[str, float]:
    """χ² of what the compression leaves out, and the share of best-fit mocks that have more.

    The compressed part is what the parameters can fit, so this is the minimum of χ².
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
