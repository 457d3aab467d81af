"""A `Cosmology` made of Cobaya's standard products, so that any theory can serve."""

from functools import cached_property
from typing import Any

import numpy as np
from cobaya.theory import Provider
from scipy.optimize import newton

from ...arrays import Array
from ...cosmology.background import transverse
from ...cosmology.interface import Grid, resample

K_MAX = 20.0  # 1/Mpc; P is a power law beyond
CURVATURE_AT = Grid(np.array([0.0, 1.0]))
FLAT = 1e-5  # a smaller Ω_k is the rounding of a theory's distances


def requirements(distances: Grid, z_max: float) -> dict[str, Any]:
    """List what `Products` needs to give distances on a grid, and P up to `z_max`."""
    z = np.expm1(np.linspace(0, np.log1p(z_max), 16))
    return {
        "comoving_radial_distance": {"z": np.union1d(distances.z, CURVATURE_AT.z)},
        "angular_diameter_distance": {"z": CURVATURE_AT.z[1:]},
        "Hubble": {"z": np.union1d(distances.z, CURVATURE_AT.z)},
        "Pk_grid": {"z": z, "k_max": K_MAX, "nonlinear": (False, True)},
    }


class Products:
    """The current cosmology of a Cobaya `provider`, as a `Cosmology`."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    @property
    def Omega_m(self) -> float:
        """The density of matter today, over the critical density."""
        # The provider would prefer a dropped parameter of this name, whatever the user meant by it.
        theory = self.provider.requirement_providers.get("omegam", self.provider)
        return theory.get_param("omegam")

    @cached_property
    def Omega_k(self) -> float:
        """The curvature, which the theory's distances give whatever it calls that parameter."""
        (_, chi), (today, _) = self.distances(CURVATURE_AT)
        z = CURVATURE_AT.z[1:]
        (distance,) = (1 + z) * self.provider.get_angular_diameter_distance(z)
        first_order = 6 * (distance / chi - 1) * (today / chi) ** 2
        if abs(first_order) < FLAT:
            return 0.0
        return newton(lambda Omega_k: transverse(chi, Omega_k / today**2) - distance, first_order)

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Give χ and c/H in Mpc, each of shape (len(grid.z),)."""
        rate = self.provider.get_Hubble(grid.z, units="1/Mpc")
        return self.provider.get_comoving_radial_distance(grid.z), 1 / rate

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Give ln P(k,z), with P in Mpc³, of shape (len(grid.z), len(grid.k))."""
        k, z, power = self.provider.get_Pk_grid(nonlinear=nonlinear)
        # Another likelihood's redshifts may lie on top of ours, which a spline cannot bear.
        _, rows = np.unique(np.round(z, 3), return_index=True)
        return resample(np.log(power[rows]), Grid(z[rows], k), grid)
