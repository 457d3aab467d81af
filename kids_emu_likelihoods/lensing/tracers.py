"""Tracers: how a sample of galaxies sees the matter along the line of sight."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, xp
from .limber import Lightcone, Limber
from .redshifts import Sources

BLOCK = 32  # shells


class Kernels(NamedTuple):
    """Radial kernels, each of shape (bins, shells), scaled so that C_ℓ = Σ_shells K_i K_j P.

    With realisations of n(z), those make a leading axis.
    """

    lensing: Array
    density: Array  # of the galaxies themselves, which their alignments follow


class Shear:
    """The shapes of the galaxies `sources`, on the shells of `limber`."""

    def __init__(self, sources: Sources, limber: Limber) -> None:
        self.sources, self.limber = sources, limber
        self._unshifted = self._galaxies(np.zeros(sources.bins))

    def kernels(self, cone: Lightcone, shifts: Array | None = None) -> Kernels:
        """Compute each bin's kernels.

        The lensing efficiency is q(χ) = ∫_χ dχ′ n(χ′) f_K(χ′ − χ) / f_K(χ′). That ratio is
        f_K′(χ) − f_K(χ) f_K′(χ′) / f_K(χ′), which in a flat universe is 1 − χ/χ′.

        Parameters
        ----------
        cone
            The cosmology along the line of sight.
        shifts
            How far each bin's n(z) moves up in redshift, of shape (bins,).
        """
        near = len(self.limber.z)
        share, beyond = self._unshifted if shifts is None else self._galaxies(shifts)
        beyond, inverse = beyond[..., :-1], share / cone.distances
        if cone.slopes is not None:
            beyond, inverse = beyond * cone.slopes, inverse * cone.slopes
        efficiency = beyond[..., :near] - cone.distances[:near] * _sums_to_end(inverse)[..., :near]
        return Kernels(cone.lensing * efficiency, cone.density * share[..., :near])

    def _galaxies(self, shifts: Array) -> tuple[Array, Array]:
        """The share of each bin's galaxies in each shell, and beyond its near edge."""
        beyond = self.sources.fraction_beyond(self.limber.edges, shifts)
        beyond = beyond / beyond[..., :1]
        return beyond[..., :-1] - beyond[..., 1:], beyond


def _sums_to_end(terms: Array) -> Array:
    """Sum the last axis from each entry on. Small matrices do it faster than JAX's `cumsum`."""
    *leading, size = terms.shape
    if size <= 3 * BLOCK:
        return terms @ np.tri(size)
    padded = xp.concatenate([terms, np.zeros((*leading, -size % BLOCK))], axis=-1)
    within = padded.reshape(*leading, -1, BLOCK) @ np.tri(BLOCK)
    later = within[..., 0] @ np.tri(within.shape[-2], k=-1)
    return (within + later[..., None]).reshape(*leading, -1)[..., :size]
