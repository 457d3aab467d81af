"""The emulated P(k,z) and its derivatives, with no sampler."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import options
from ..arrays import Array
from ..cosmology.interface import Grid
from ..emulation.regressors import GaussianProcess
from ..errors import InputError
from ..jets import Derivatives, Jet
from ..numbers import exp
from .cosmologies import Cosmologies


class PowerSpectrum:
    """P in Mpc³, by `z` and by `k` in 1/Mpc. Call it with the parameters as keywords.

    Parameters that are arrays make a batch, whose shape leads the result's.
    """

    def __init__(
        self, z: ArrayLike, k: ArrayLike, physics: str = "hmcode2016", *, nonlinear: bool = True
    ) -> None:
        self._cosmologies, self._nonlinear = Cosmologies(physics), nonlinear
        self._grid = Grid(np.array(z, float, ndmin=1), np.array(k, float, ndmin=1))
        emulator = self._cosmologies.emulator
        for name in ("z", "k"):
            asked, (low, high) = getattr(self._grid, name), getattr(emulator.grid, name)[[0, -1]]
            if asked.ndim != 1 or not (
                len(asked) and low - 1e-9 <= asked.min() <= asked.max() <= high + 1e-9
            ):
                raise InputError(f"`{name}` must be a list of numbers from {low:g} to {high:g}.")
        self._smooth = all(isinstance(r, GaussianProcess) for r in emulator.regressors.values())

    def __call__(self, **params: Any) -> Array:
        return self._cosmologies.map(self._power, params)

    def derivatives(self, order: int = 1, **params: float) -> Derivatives:
        """P, and its analytic derivatives up to `order` by each parameter that is given."""
        if not self._smooth:
            raise InputError("Derivatives need an emulator that was trained with a GP.")
        point = {
            name: options.number(name, params[name]) for name in self._cosmologies.varying(params)
        }
        variables = Jet.variables(point, options.integer("order", order, 1, 2))
        return self._power(self._cosmologies(params | variables)).derivatives(list(point))

    def _power(self, cosmology: Any) -> Any:
        return exp(cosmology.ln_power(self._grid, nonlinear=self._nonlinear))
