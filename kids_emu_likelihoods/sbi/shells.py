"""Concentric shells of matter: their angular spectra, and how they lens and align galaxies."""

from typing import NamedTuple

import glass
import numpy as np
from scipy import fft

from ..arrays import Array, spline_matrix
from ..cosmology.background import is_curved
from ..cosmology.interface import Cosmology, Grid
from ..errors import InputError
from ..lensing.alignments.nla import AMPLITUDE, K_GROWTH
from ..lensing.redshifts import Sources

CELLS = 240  # of the integrals along the line of sight
LEFT_OUT = 2e-3  # the share of a bin's galaxies that may lie beyond the last shell
LIMBER_FROM = 250  # the multipole from which Limber's approximation is used as it stands
CHI = np.geomspace(0.5, 1e5, 1024)  # Mpc, for FFTLog
K_SHAPE = 0.05  # 1/Mpc, where the growth of the large-scale modes is read


class Matter(NamedTuple):
    """The angular spectra of the matter shells in one cosmology, and their effect on galaxies.

    Parameters
    ----------
    spectra
        C_ℓ of the density contrast δ from ℓ = 0, of shape (shells, shells, lmax + 1).
    lensing
        The matrix in κ_i = Σ_j lensing_ij δ_j, for the galaxies of shell i: (shells, shells).
    alignment
        The convergence that mimics intrinsic alignment, per unit δ and for A_IA = −1: (shells,).
    """

    spectra: Array
    lensing: Array
    alignment: Array


class MatterShells:
    """Concentric shells of matter, with overlapping triangular windows in redshift.

    Parameters
    ----------
    sources
        The n(z), whose tail sets how far the shells reach.
    count
        The number of shells.
    lmax
        The highest multipole of their spectra.
    """

    def __init__(self, sources: Sources, count: int, lmax: int) -> None:
        beyond = sources.fraction_beyond(sources.z, np.zeros(sources.bins)).max(axis=0)
        last = 1.15 * np.interp(-LEFT_OUT, -beyond, sources.z) + 0.05
        nodes = 0.5 * np.expm1(np.linspace(0, np.log1p(last / 0.5), count + 2))
        self.windows = glass.linear_windows(nodes)
        self._edges = np.interp(np.linspace(0, count + 1, CELLS + 1), range(count + 2), nodes)
        self._z, self._widths = (self._edges[1:] + self._edges[:-1]) / 2, np.diff(self._edges)
        heights = np.array([np.interp(self._z, w.za, w.wa, 0, 0) for w in self.windows])
        self._shares = heights * self._widths / (heights @ self._widths)[:, None]
        # From any weights along the line of sight to the sum of windows that is closest. Its
        # error in the power is far below that of sampling the weights at each shell's peak.
        root = np.sqrt(self._widths)
        self._projection = np.linalg.pinv(self._shares / root) / root[:, None]

        self._ell = np.unique(np.geomspace(2, lmax, round(5 * np.log(lmax))).round())
        every = np.arange(lmax + 1)
        self._to_every = (
            spline_matrix(np.log(self._ell), np.log(every.clip(2))) * (every >= 2)[:, None]
        )
        self._distances = Grid(np.insert(self._z, 0, 0))
        self._power = Grid(self._distances.z, np.geomspace(1e-4, 40, 260))

    def populations(self, sources: Sources, shifts: Array) -> Array:
        """Compute the fraction of each bin's galaxies that goes with each shell.

        Parameters
        ----------
        sources
            The n(z), which may have a leading axis of realisations.
        shifts
            How far each bin's n(z) moves up in redshift, of shape (bins,).

        Returns
        -------
        Fractions that add up to 1 over the shells, of shape (..., bins, shells).
        """
        shares = -np.diff(sources.fraction_beyond(self._edges, shifts)) @ self._projection
        return shares / shares.sum(axis=-1, keepdims=True)

    def matter(self, cosmology: Cosmology) -> Matter:
        """Compute the shells' spectra, and their weights in lensing and intrinsic alignments.

        The spectra are Limber's, C_ij(ℓ) = ∫ dχ W_i W_j / χ² × P((ℓ+½)/χ, z), with the linear part
        integrated exactly below ℓ = `LIMBER_FROM`.
        """
        if is_curved(cosmology):
            raise InputError("The simulator's shells are in flat space only. Remove Omega_k.")
        (_, *rest), hubble_distance = cosmology.distances(self._distances)
        chi, depth = np.array(rest), hubble_distance[1:] * self._widths
        linear, nonlinear = (cosmology.ln_power(self._power, nonlinear=n) for n in (False, True))
        ln_k = np.log(self._power.k)
        shape, growth = (
            np.exp((column[1:] - column[0]) / 2)
            for column in linear.T[ln_k.searchsorted(np.log([K_SHAPE, K_GROWTH]))]
        )

        wanted = np.log((self._ell + 0.5) / chi[:, None])
        along = np.exp(
            [np.interp(x, ln_k, row) for x, row in zip(wanted, nonlinear[1:], strict=True)]
        )
        # Limber's integral of the non-linear power, with the exact one for its linear part.
        exact = self._ell < LIMBER_FROM
        along -= exact * shape[:, None] ** 2 * np.exp(np.interp(wanted, ln_k, linear[0]))
        weighted = self._shares[:, None] * self._shares / (depth * chi**2)
        spectra = weighted @ along
        kernels = np.array([np.interp(CHI, chi, row, 0, 0) for row in self._shares * shape / depth])
        for index, ell in enumerate(self._ell[exact]):
            spectra[..., index] += _beyond_limber(kernels, ell, ln_k, linear[0])

        efficiency = self._shares @ np.maximum(1 - chi / chi[:, None], 0)
        strength = 1.5 * cosmology.Omega_m / hubble_distance[0] ** 2 * (1 + self._z) * chi * depth
        return Matter(
            spectra @ self._to_every.T,
            efficiency * strength @ self._projection,
            AMPLITUDE * cosmology.Omega_m * self._shares @ (1 / growth),
        )


def _beyond_limber(kernels: Array, ell: float, ln_k: Array, ln_power: Array) -> Array:
    """Compute 2/π ∫dk k² P F_i F_j, where FFTLog gives each F = ∫dχ W j_ℓ(kχ)."""
    step, order = np.log(CHI[1] / CHI[0]), ell + 0.5
    offset = fft.fhtoffset(step, order, initial=np.log(order))
    k = np.exp(offset) / CHI[::-1]
    transforms = fft.fht(kernels / np.sqrt(CHI), step, order, offset)
    return transforms * (step * np.exp(np.interp(np.log(k), ln_k, ln_power))) @ transforms.T
