"""A catalogue whose true redshifts are known."""

import numpy as np
from scipy.stats import norm

from kids_emu_likelihoods.photometry import Catalogue

EDGES = np.linspace(0, 2.5, 51)
Z = (EDGES[1:] + EDGES[:-1]) / 2
SMOOTH = Z**2 * np.exp(-((Z / 0.5) ** 1.5))


def observed(galaxies, seed, shares=SMOOTH, cuts=(0.1, 0.3, 0.5, 0.7, 0.9, 1.2), scatter=0.07):
    """The catalogue, each bin's true n(z), and the n(z) that stacking gives."""
    random = np.random.default_rng(seed)
    cell = random.choice(len(Z), galaxies, p=shares / shares.sum())
    sigma = scatter * random.uniform(0.6, 1.4, galaxies)
    measured = random.normal(Z[cell], sigma * (1 + Z[cell]))
    likelihood = norm.pdf(measured[:, None], Z, sigma[:, None] * (1 + Z))
    bins, weight = np.digitize(measured, cuts) % len(cuts), random.uniform(0.5, 1.5, galaxies)
    members = weight * (bins == np.arange(1, len(cuts))[:, None])
    members /= members.sum(axis=1, keepdims=True) * 0.05
    stacked = members @ (likelihood / likelihood.sum(axis=1, keepdims=True))
    return Catalogue(EDGES, likelihood, bins, weight), members @ np.eye(len(Z))[cell], stacked
