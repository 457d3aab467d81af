"""The emulated P(k,z) and its derivatives, with no sampler."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, xp
from ..compiled.derivatives import Derivatives
from ..cosmology.interface import Cosmology, Grid
from ..errors import InputError
from .cosmologies import OfCosmology


class PowerSpectrum:
    """The emulated matter power spectrum in Mpc³, as a function of the cosmological parameters.

    Call it with the parameters as keywords. Those that are arrays make a batch, whose shape leads
    the result's.

    Parameters
    ----------
    z, k
        The redshifts, and the wavenumbers in 1/Mpc, within the emulator's grid.
    physics
        A shipped physics, or the path of a trained file.
    nonlinear
        Whether to include the non-linear boost.
    """

    def __init__(
        self, z: ArrayLike, k: ArrayLike, physics: str = "hmcode2016", *, nonlinear: bool = True
    ) -> None:
        self._function, self._nonlinear = OfCosmology(self._power, physics), nonlinear
        self._grid = Grid(np.array(z, float, ndmin=1), np.array(k, float, ndmin=1))
        emulator = self._function.emulator
        for name in ("z", "k"):
            asked, (low, high) = getattr(self._grid, name), getattr(emulator.grid, name)[[0, -1]]
            if asked.ndim != 1 or not (
                len(asked) and low - 1e-9 <= asked.min() <= asked.max() <= high + 1e-9
            ):
                raise InputError(f"`{name}` must be a list of numbers from {low:g} to {high:g}.")

    def __call__(self, **params: ArrayLike) -> Array:
        """Compute P in Mpc³, of shape (len(z), len(k))."""
        return self._function(params)

    def derivatives(self, order: int = 1, **params: float) -> Derivatives:
        """Compute P, and its exact derivatives up to `order` by each parameter that is given."""
        return self._function.derivatives(params, order)

    def _power(self, cosmology: Cosmology) -> Array:
        return xp.exp(cosmology.ln_power(self._grid, nonlinear=self._nonlinear))
