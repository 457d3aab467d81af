"""A `Cosmology` made of Cobaya's standard products, so that any theory can serve."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.interface import Grid, resample

K_MAX = 20.0  # 1/Mpc; P is a power law beyond


def requirements(distances: Grid, power: Grid) -> dict[str, Any]:
    """What `Products` needs to give distances and P on these grids."""
    z = np.expm1(np.linspace(0, np.log1p(power.z.max()), 16))
    return {
        "comoving_radial_distance": {"z": distances.z},
        "Hubble": {"z": distances.z},
        "Pk_grid": {"z": z, "k_max": K_MAX, "nonlinear": (False, True)},
    }


class Products:
    """The cosmology that a Cobaya provider holds now."""

    def __init__(self, provider: Any) -> None:
        self.provider = provider

    @property
    def Omega_m(self) -> float:
        # The provider would prefer a dropped parameter of this name, whatever the user meant by it.
        theory = self.provider.requirement_providers.get("omegam", self.provider)
        return theory.get_param("omegam")

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        rate = self.provider.get_Hubble(grid.z, units="1/Mpc")
        return self.provider.get_comoving_radial_distance(grid.z), 1 / rate

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        k, z, power = self.provider.get_Pk_grid(nonlinear=nonlinear)
        # Another likelihood's redshifts may lie on top of ours, which a spline cannot bear.
        _, rows = np.unique(np.round(z, 3), return_index=True)
        return resample(np.log(power[rows]), Grid(z[rows], k), grid)
