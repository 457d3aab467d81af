"""Source redshift distributions, and their shifts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from ..arrays import Array, xp


class Sources:
    """The redshift distribution n(z) of each tomographic bin, normalised to unit area.

    Parameters
    ----------
    z
        Rising redshifts. n(z) is linear between them, and zero outside them.
    density
        n(z), of shape (bins, len(z)), or (realisations, bins, len(z)).
    """

    def __init__(self, z: Array, density: Array) -> None:
        self.z = z
        self.density = density / np.expand_dims(np.trapezoid(density, z), -1)
        self.bins = density.shape[-2]

    @property
    def mean(self) -> "Sources":
        """The sources whose n(z) is the mean of the realisations."""
        return Sources(self.z, self.density.reshape(-1, *self.density.shape[-2:]).mean(axis=0))

    def moved(self, shifts: Array) -> "Sources":
        """Return the sources with each bin's n(z) moved up in redshift by its shift.

        `shifts` has the shape (bins,), or (realisations, bins) to make realisations.
        """
        z, density = self.z, self.density
        rows = [
            [np.interp(z - shift, z, n, 0, 0) for shift, n in zip(row, density, strict=True)]
            for row in np.atleast_2d(shifts)
        ]
        return Sources(z, np.reshape(rows, (*shifts.shape, len(z))))

    def fraction_beyond(self, z: Array, shifts: Array) -> Array:
        """Compute the share of each bin's galaxies beyond each `z`, ∫_z n(z′ − shift) dz′.

        `shifts` has the shape (bins,), and the result (..., bins, len(z)). The integral is exact.
        """
        offsets, pieces = self._pieces
        x = z - shifts[:, None]
        found = xp.take(pieces, self._piece_of(x) + offsets, axis=-2, mode="clip")
        start, a, b, c = (found[..., term] for term in range(4))
        return a + (x - start) * (b + (x - start) * c)

    def _piece_of(self, x: Array) -> np.ndarray:
        """The number of nodes below each of `x`. On an even grid that needs no search."""
        if np.ptp(steps := np.diff(self.z)) > 1e-6 * steps.mean():
            return xp.searchsorted(self.z, x)
        return xp.clip(xp.ceil((x - self.z[0]) / steps.mean()), 0, len(self.z)).astype(np.int32)

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, Array]:
        """The integral as quadratics: one before the first node, and one after each node."""
        widths, n = np.diff(self.z), self.density
        areas = widths * (n[..., 1:] + n[..., :-1]) / 2
        pieces = np.zeros((4, *n.shape[:-1], len(self.z) + 1))
        pieces[0], pieces[1, ..., 0] = np.insert(self.z, 0, 0), 1
        pieces[1:, ..., 1:-1] = (
            np.cumsum(areas[..., ::-1], axis=-1)[..., ::-1],
            -n[..., :-1],
            -np.diff(n) / (2 * widths),
        )
        offsets = np.arange(self.bins)[:, None] * (len(self.z) + 1)
        return offsets, np.moveaxis(pieces, 0, -1).reshape(*n.shape[:-2], -1, 4)


def splined(sources: Sources) -> Sources:
    """Smooth a histogram as CosmoSIS does, by a cubic spline through the origin and its values."""
    z, density = sources.z, sources.density
    fine = np.linspace(0, z[-1], 4 * len(z) - 1)
    if z[0] > 0:
        z, density = np.insert(z, 0, 0), np.insert(density, 0, 0, axis=-1)
    return Sources(fine, CubicSpline(z, density, axis=-1)(fine))


def on_one_grid(tables: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Interpolate several tables, each a pair of z and n(z), to the union of their redshifts.

    Returns
    -------
    z, density
        The redshifts, and n(z) of shape (len(tables), len(z)).
    """
    every = np.unique(np.concatenate([z for z, _ in tables]))
    return every, np.array([np.interp(every, z, nz, 0, 0) for z, nz in tables])
