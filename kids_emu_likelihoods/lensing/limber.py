"""The Limber projection of P(k,z), with intrinsic alignments.

The work is split by what it depends on. `Limber` holds what the survey fixes, `Lightcone`
what a cosmology adds, and `Limber.spectra` does what is left for the nuisance parameters.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, spline_matrix
from ..cosmology.interface import Cosmology, Grid
from ..numbers import entries
from .multipoles import LN_K_STEP, Multipoles
from .redshifts import Sources
from .shells import Shells

ALIGNMENT_AMPLITUDE = 0.013877  # C₁ρ_crit
ALIGNMENT_PIVOT = 0.3
# Growth is read off the linear P at this k in 1/Mpc, inside any neutrino's free streaming.
K_GROWTH = 2.0
# Generous limits on χ/z in Mpc, which size the table of P.
DISTANCE_PER_REDSHIFT = (1900.0, 11000.0)

POWER_TOLERANCE = 3e-4  # in ln P

# From 1, t, t², t³ to the weights of four consecutive points, at t past the second.
POWERS = np.arange(4.0)
CUBIC = np.linalg.inv(np.vander(POWERS - 1, increasing=True))


class Lightcone(NamedTuple):
    """A cosmology as the projection sees it, shell by shell."""

    hubble_distance: float  # c/H0
    chi: Array
    # These two turn the lensing efficiency and the share of galaxies in a shell into
    # K·√dχ/χ, so that a spectrum is a plain sum over shells of two of them times `power`.
    lensing: Array
    alignment: Array
    power: Array  # P((ℓ+½)/χ, z), by shell and multipole


class Limber:
    """Angular spectra of every pair of bins, in the order (1,1), (1,2) … (2,2) …"""

    def __init__(self, sources: Sources, multipoles: Multipoles, refinement: int = 1) -> None:
        self.sources = sources
        self.pairs = np.triu_indices(sources.bins)
        self.ell = multipoles.nodes
        shells = Shells.around(sources, refinement)
        self.edges = shells.edges
        self.z = z = shells.centres[: shells.lit]
        self._widths = np.diff(shells.edges)[: shells.lit]
        self._unshifted = self._galaxies(np.zeros(sources.bins))

        # Along the light cone ln P is smooth in ln z, so it is looked up in a few rows only.
        span = np.log((z[-1] + 0.05) / (z[0] + 0.05))
        rows = np.geomspace(z[0] + 0.05, z[-1] + 0.05, int(6 * span * refinement) + 4) - 0.05
        self._rows_to_shells = spline_matrix(np.log(rows), np.log(z))

        nearest, farthest = np.multiply(DISTANCE_PER_REDSHIFT, (z[0], z[-1]))
        ln_ell = np.log(self.ell + 0.5)
        ln_k = np.arange(ln_ell[0] - np.log(farthest), ln_ell[-1] - np.log(nearest), LN_K_STEP)
        self._ln_farthest = np.log(farthest)
        self._row_starts = len(ln_k) * np.arange(len(rows))
        self._stride = multipoles.stride
        self._reach = multipoles.stride * (len(ln_ell) - 1) + 4

        self.distance_grid = Grid(np.concatenate([[0], shells.centres, rows]))
        self.power_grid = Grid(rows, np.exp(ln_k), POWER_TOLERANCE / refinement**2)
        self.growth_grid = Grid(
            np.insert(z, 0, 0), np.array([K_GROWTH]), POWER_TOLERANCE / refinement**2
        )

    def lightcone(self, cosmology: Cosmology) -> Lightcone:
        """Everything that does not depend on a nuisance parameter."""
        lit, shells = len(self.z), len(self.edges) - 1
        chi, hubble_distance = cosmology.distances(self.distance_grid)
        (today,), Omega_m = entries(hubble_distance[..., :1]), cosmology.Omega_m
        root_depth = np.sqrt(hubble_distance[..., 1 : lit + 1] * self._widths)
        ln_linear = cosmology.ln_power(self.growth_grid, nonlinear=False)[..., 0]
        inverse_growth = np.exp(0.5 * (ln_linear[..., :1] - ln_linear[..., 1:]))
        return Lightcone(
            hubble_distance=today,
            chi=chi[..., 1 : shells + 1],
            lensing=(1.5 * Omega_m / today**2) * (1 + self.z) * root_depth,
            alignment=ALIGNMENT_AMPLITUDE
            * Omega_m
            * inverse_growth
            / (root_depth * chi[..., 1 : lit + 1]),
            power=self._power(cosmology, chi[..., shells + 1 :]),
        )

    def _power(self, cosmology: Cosmology, chi: Array) -> Array:
        table = cosmology.ln_power(self.power_grid, nonlinear=True)
        t, start = np.modf((self._ln_farthest - np.log(chi)) / LN_K_STEP - 1)
        start, batch = start.astype(int), table.ndim == 3
        highest, lowest = (start.max(), start.min()) if batch else (start[0], start[-1])
        if not (lowest > 0 and highest + self._reach <= table.shape[-1]):
            raise ValueError("Distances are far from those of any H0 between 30 and 150 km/s/Mpc")
        # For each start in the table, a view of the four neighbours of every multipole's k.
        shape = (table.size - self._reach + 1, len(self.ell), 4)
        windows = np.ndarray(shape, float, table, strides=(8, 8 * self._stride, 8))
        if batch:
            start += table[0].size * np.arange(len(table))[:, None]
        weights = t[..., None] ** POWERS @ CUBIC
        ln_power = windows[self._row_starts + start] @ weights[..., None]
        return np.exp(self._rows_to_shells @ ln_power[..., 0])

    def _galaxies(self, shifts: Array) -> tuple[Array, Array]:
        """The share of each bin's galaxies in each shell, and beyond each lit one's near edge."""
        beyond = self.sources.fraction_beyond(self.edges, shifts)
        beyond = beyond / beyond[..., :1]
        return beyond[..., :-1] - beyond[..., 1:], beyond[..., : len(self.z)]

    def kernels(
        self, cone: Lightcone, shifts: Array | None = None, eta_IA: Any = None
    ) -> tuple[Array, Array]:
        """Each bin's lensing kernel, and its alignment kernel for A_IA = −1."""
        lit = len(self.z)
        share, beyond = self._unshifted if shifts is None else self._galaxies(shifts)
        chi = cone.chi[..., None, :]
        nearness = (share / chi)[..., ::-1].cumsum(axis=-1)[..., : -lit - 1 : -1]
        efficiency = beyond - chi[..., :lit] * nearness
        alignment = cone.alignment
        if eta_IA is not None:
            alignment = alignment * ((1 + self.z) / (1 + ALIGNMENT_PIVOT)) ** eta_IA
        return cone.lensing[..., None, :] * efficiency, alignment[..., None, :] * share[..., :lit]

    def spectra(self, first: Array, second: Array, power: Array) -> Array:
        """C_ℓ of each pair (i, j) of bins, from kernel i of `first` and j of `second`."""
        i, j = self.pairs
        return (first.take(i, axis=-2) * second.take(j, axis=-2)) @ power
