"""All that a likelihood needs to know of a cosmology, whatever computed it."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..arrays import Array, spline_matrix


@dataclass(frozen=True, eq=False)
class Grid:
    """Redshifts, and wavenumbers in 1/Mpc, that a caller asks for again and again.

    A cosmology may keep its interpolation weights for each grid that it has seen.
    """

    z: Array
    k: Array = field(default_factory=lambda: np.empty(0))
    # An rms error in ln P that the caller cannot notice, and that may be traded for speed.
    tolerance: float = 1e-5


class Cosmology(Protocol):
    """One point in parameter space."""

    @property
    def Omega_m(self) -> float:
        """The matter density today, massive neutrinos included."""

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """The comoving radial distance χ and the Hubble distance c/H, in Mpc."""

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """ln P in Mpc³, by z and k. Beyond the computed k it is a power law."""


def resampling(known: Grid, wanted: Grid) -> tuple[Array, Array]:
    """Matrices `a` and `b` such that `a @ ln_power @ b` moves ln P to another grid."""
    return (
        spline_matrix(np.log1p(known.z), np.log1p(wanted.z)),
        spline_matrix(np.log(known.k), np.log(wanted.k)).T,
    )


def resample(ln_power: Array, known: Grid, wanted: Grid) -> Array:
    """ln P on another grid."""
    in_z, in_k = resampling(known, wanted)
    return in_z @ ln_power @ in_k
