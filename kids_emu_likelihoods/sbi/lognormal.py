"""Correlated lognormal maps of the density contrast."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import glass
import numpy as np

from ..arrays import Array

ITERATIONS = 6
logging.getLogger("healpy").setLevel(logging.WARNING)  # it would log two lines for each map


def contrasts(
    windows: Sequence[glass.RadialWindow], spectra: Array, nside: int, random: np.random.Generator
) -> Iterator[Any]:
    """Draw correlated lognormal maps of the density contrast δ, one for each shell.

    Parameters
    ----------
    windows
        The shells' radial windows.
    spectra
        C_ℓ of δ from ℓ = 0, of shape (shells, shells, lmax + 1).

    Returns
    -------
    An iterator over full HEALPix maps in ring order, each of shape (12 nside²,).
    """
    gaussian = gaussian_spectra(spectra)
    pairs = [gaussian[i, j] for i, j in glass.spectra_indices(len(windows))]
    return glass.generate(glass.lognormal_fields(windows), pairs, nside, rng=random)


def gaussian_spectra(spectra: Array) -> Array:
    """Solve for the C_ℓ of the Gaussian fields whose lognormal transforms have `spectra`.

    The correlation functions obey ξ = exp(ξ_G) − 1. Both sets of spectra have shape (shells,
    shells, lmax + 1), and the result is made positive semi-definite at each ℓ. GLASS solves for one
    pair at a time, which would take most of a simulation.
    """
    to_angles, to_multipoles = _legendre_transforms(spectra.shape[-1])
    gaussian = np.zeros_like(spectra)
    for _ in range(ITERATIONS):
        correlation = np.exp(gaussian @ to_angles)
        missing = spectra - (correlation - 1) @ to_multipoles
        missing[..., :2] = 0  # the monopole and dipole do not lens
        gaussian += np.log1p(missing @ to_angles / correlation) @ to_multipoles
        gaussian[..., :2] = 0
    values, vectors = np.linalg.eigh(gaussian.T)
    values = np.maximum(values, 1e-8 * values[:, -1:])
    return (vectors * values[:, None] @ vectors.swapaxes(1, 2)).T


@cache
def _legendre_transforms(size: int) -> tuple[Array, Array]:
    x, steps = np.polynomial.legendre.leggauss(2 * size)
    legendre = np.polynomial.legendre.legvander(x, size - 1)
    to_angles = (legendre * (2 * np.arange(size) + 1) / (4 * np.pi)).T
    return to_angles, 2 * np.pi * steps[:, None] * legendre
