"""The Limber projection of P(k,z):

    C_ij(ℓ) = ∫ dχ W_i(χ) W_j(χ) / f_K² × P((ℓ+½)/f_K, z)

The transverse distance f_K(χ) is χ itself in a flat universe. `Limber` holds what a survey
fixes, and `Lightcone` what a cosmology adds. Tracers give the W.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, is_traced, spline_matrix, xp
from ..cosmology.background import is_curved, transverse
from ..cosmology.interface import Cosmology, Grid
from .multipoles import LN_K_STEP, Multipoles
from .redshifts import Sources
from .shells import Shells

# Generous limits on χ/z in Mpc, which size the table of P.
DISTANCE_PER_REDSHIFT = (1900.0, 11000.0)
POWER_TOLERANCE = 3e-4  # in ln P


class Lightcone(NamedTuple):
    """A cosmology as the projection sees it, shell by shell."""

    hubble_distance: float  # c/H0, in Mpc
    distances: Array  # f_K in Mpc, of every shell, also those that hold only the farthest sources
    slopes: Array | None  # df_K/dχ at each of them, unless the universe is flat
    row_distances: Array  # f_K at each row of the table of P
    # These two turn the lensing efficiency, and the share of galaxies in a shell, into W √dχ/f_K.
    lensing: Array
    density: Array
    power: Array  # P((ℓ+½)/f_K, z) in Mpc³, of shape (shells, multipoles)


class Limber:
    """The shells and grids on which the spectra of `sources` are projected.

    Parameters
    ----------
    sources
        The n(z), which set the shells' widths and reach.
    multipoles
        The nodes at which C_ℓ is computed.
    refinement
        How many times finer than usual the steps are.
    """

    def __init__(self, sources: Sources, multipoles: Multipoles, refinement: int = 1) -> None:
        self.pairs = np.triu_indices(sources.bins)
        self.ell = multipoles.nodes
        shells = Shells.around(sources, refinement)
        self.edges = shells.edges
        self.z = z = shells.centres[: shells.with_power]
        self._widths = np.diff(shells.edges)[: len(z)]

        # Along the light cone ln P is smooth in ln z, so it is looked up in a few rows only.
        span = np.log((z[-1] + 0.05) / (z[0] + 0.05))
        rows = np.geomspace(z[0] + 0.05, z[-1] + 0.05, int(6 * span * refinement) + 4) - 0.05
        self._rows_to_shells = spline_matrix(np.log(rows), np.log(z))

        nearest, farthest = np.multiply(DISTANCE_PER_REDSHIFT, (z[0], z[-1]))
        ln_ell = np.log(self.ell + 0.5)
        ln_k = np.arange(ln_ell[0] - np.log(farthest), ln_ell[-1] - np.log(nearest), LN_K_STEP)
        self._ln_farthest = np.log(farthest)
        # Where each multipole's k lies in a row of the table, for the farthest distance.
        self._places = multipoles.stride * np.arange(len(ln_ell))
        self._last_start = len(ln_k) - multipoles.stride * (len(ln_ell) - 1) - 4

        self._tolerance = POWER_TOLERANCE / refinement**2
        self._columns: dict[float, Grid] = {}
        self.distance_grid = Grid(np.concatenate([[0], shells.centres, rows]))
        self.power_grid = Grid(rows, np.exp(ln_k), self._tolerance, b_splines=True)

    def column_at(self, k: float) -> Grid:
        """Give the grid of one wavenumber in 1/Mpc, at z = 0 and then at each shell."""
        grid = Grid(np.insert(self.z, 0, 0), np.array([k]), self._tolerance)
        return self._columns.setdefault(k, grid)

    def lightcone(self, cosmology: Cosmology) -> Lightcone:
        """Compute all that no nuisance parameter changes.

        Its power is NaN if the distances are far from those of any H0 from 30 to 150 km/s/Mpc.
        """
        near, shells = len(self.z), len(self.edges) - 1
        chi, hubble_distance = cosmology.distances(self.distance_grid)
        today, root_depth = (
            hubble_distance[0],
            xp.sqrt(hubble_distance[1 : near + 1] * self._widths),
        )
        distances, slopes = chi, None
        if is_curved(cosmology):
            curvature = cosmology.Omega_k / today**2
            distances = transverse(chi, curvature)
            slopes = 1 + 2 * curvature * transverse(chi[1 : shells + 1] / 2, curvature) ** 2
        table = cosmology.ln_power(self.power_grid, nonlinear=True)
        return Lightcone(
            hubble_distance=today,
            distances=distances[1 : shells + 1],
            slopes=slopes,
            row_distances=distances[shells + 1 :],
            lensing=(1.5 * cosmology.Omega_m / today**2) * (1 + self.z) * root_depth,
            density=1 / (root_depth * distances[1 : near + 1]),
            power=xp.exp(self._rows_to_shells @ self.on_rows(table, distances[shells + 1 :])),
        )

    def on_rows(self, table: Array, distances: Array) -> Array:
        """Interpolate a table on `power_grid` to k = (ℓ+½)/f_K, with shape (..., rows, multipoles).

        `table` has the shape (..., rows, k), or a single row that stands for all, and `distances`
        has each row's f_K in Mpc. The multipoles share the table's spacing in ln k, so four cubic
        weights for each row serve them all. B-splines leave no kinks in the posterior's gradient.
        """
        *leading, rows, size = table.shape
        position = (self._ln_farthest - xp.log(distances)[:, None]) / LN_K_STEP - 1
        start = xp.floor(position)
        t = xp.where((start > 0) & (start <= self._last_start), position - start, np.nan)
        places = self._places + xp.clip(xp.nan_to_num(start), 0, self._last_start).astype(np.int32)
        places, flat = places + size * np.arange(rows)[:, None], table.reshape(*leading, -1)
        a, b, c, d = (xp.take(flat, places + i, axis=-1, mode="clip") for i in range(4))
        s = 1 - t
        values = (a * s**3 + d * t**3) / 6 + b * (2 / 3 - t * t * (1 - t / 2))
        return values + c * (2 / 3 - s * s * (1 - s / 2))

    def spectra(self, first: Array, second: Array, power: Array) -> Array:
        """Sum over the shells, for each pair of bins in the order (1,1), (1,2) … (2,2) …

        Parameters
        ----------
        first, second
            Kernels of shape (..., bins, shells). The pair (i, j) takes i of one and j of the other.
        power
            Of shape (shells, multipoles).

        Returns
        -------
        C_ℓ, of shape (..., pairs, multipoles).
        """
        i, j = self.pairs
        if is_traced(first, second):
            # A matrix product makes XLA store the kernels, and not redo them for each pair.
            first, second = (np.eye(one.shape[-2]) @ one for one in (first, second))
        return (first[..., i, :] * second[..., j, :]) @ power

    def row_weights(self, first: Array, second: Array) -> Array:
        """Give the matrix that takes a result of `on_rows` to C_ℓ, of shape (..., pairs, rows).

        It does the work of `spectra` for a power that is known on the rows only.
        """
        return self.spectra(first, second, self._rows_to_shells)
