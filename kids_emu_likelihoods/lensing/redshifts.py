"""Source redshift distributions, and their shifts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays import Array


class Sources:
    """n(z) for each redshift bin: linear between the nodes `z`, and zero outside them.

    `density` has a row for each bin, and may have a leading axis of realisations.
    """

    def __init__(self, z: Array, density: Array) -> None:
        self.z = z
        self.density = density / np.expand_dims(np.trapezoid(density, z), -1)
        self.bins = density.shape[-2]

    @property
    def mean(self) -> "Sources":
        """The mean of the realisations."""
        return Sources(self.z, self.density.reshape(-1, *self.density.shape[-2:]).mean(axis=0))

    def moved(self, shifts: Array) -> "Sources":
        """With each bin's n(z) moved up by its shift. Rows of shifts make realisations."""
        z, density = self.z, self.density
        rows = [
            [np.interp(z - shift, z, n, 0, 0) for shift, n in zip(row, density, strict=True)]
            for row in np.atleast_2d(shifts)
        ]
        return Sources(z, np.reshape(rows, (*shifts.shape, len(z))))

    def fraction_beyond(self, z: Array, shifts: Array) -> Array:
        """The exact integral of n(z′ − shift) over z′ > z, for each bin and each z."""
        starts, offsets, pieces = self._pieces
        x = z - shifts[..., None]
        piece = self.z.searchsorted(x)
        x -= starts.take(piece)
        terms = pieces.take(piece + offsets, axis=-1)
        return terms[0] + x * (terms[1] + x * terms[2])

    @cached_property
    def _pieces(self) -> tuple[Array, np.ndarray, Array]:
        """The integral as quadratics: one before the first node, and one after each node."""
        widths, n = np.diff(self.z), self.density
        areas = widths * (n[..., 1:] + n[..., :-1]) / 2
        pieces = np.zeros((3, *n.shape[:-1], len(self.z) + 1))
        pieces[0, ..., 0] = 1
        pieces[:, ..., 1:-1] = (
            np.cumsum(areas[..., ::-1], axis=-1)[..., ::-1],
            -n[..., :-1],
            -np.diff(n) / (2 * widths),
        )
        offsets = np.arange(self.bins)[:, None] * (len(self.z) + 1)
        return np.insert(self.z, 0, 0), offsets, pieces.reshape(3, *n.shape[:-2], -1)


def on_one_grid(tables: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Every redshift of these pairs of z and n(z), and a row of n(z) there for each pair."""
    every = np.unique(np.concatenate([z for z, _ in tables]))
    return every, np.array([np.interp(every, z, nz, 0, 0) for z, nz in tables])
