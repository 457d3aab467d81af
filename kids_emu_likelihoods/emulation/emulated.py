"""The emulator of P(k,z) at one point, as a `Cosmology`."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ..arrays import Array, vector, xp
from ..cosmology.background import Background
from ..cosmology.departure import CorrectedBackground
from ..cosmology.interface import Grid, resampling
from ..errors import InputError
from .components import TuckerSum, patterns
from .power import TERMS, PowerEmulator, primordial_basis
from .regressors import GaussianProcess, Regressor

TINY = 1e-30  # a prior on the amplitude may start at zero


class EmulatedCosmology:
    """The emulator at one point. P(k,z) is worked out when it is first asked for.

    `point` holds the emulator's inputs and one amplitude, and must lie in its ranges.
    """

    def __init__(
        self, emulator: PowerEmulator, background: Background, point: Mapping[str, float]
    ) -> None:
        self.emulator = emulator
        self._ln_growth, added = emulator.inputs.growth(background)
        self.point = {**point, **added} if added else point
        x = emulator.inputs.of_scalars(self.point)
        expansion = (
            CorrectedBackground(background, emulator.departure(x))
            if emulator.departure
            else background
        )
        self.Omega_m, self.distances = expansion.Omega_m, expansion.distances
        self.Omega_k = background.Omega_k
        self.scalars = emulator.scalars(x)

        unit_sigma8 = self.scalars[0] + self._ln_growth[0]
        to_S8 = xp.sqrt(self.Omega_m / 0.3)
        if "ln_A_s_1e10" in point:
            ln_A = point["ln_A_s_1e10"]
        elif "A_s" in point:
            ln_A = xp.log(xp.maximum(1e10 * point["A_s"], TINY))
        else:
            sigma8 = point["sigma8"] if "sigma8" in point else point["S8"] / to_S8
            ln_A = 2 * (xp.log(xp.maximum(sigma8, TINY)) - unit_sigma8)
        sigma8 = xp.exp(unit_sigma8 + ln_A / 2)
        self.derived = {
            "ln_A_s_1e10": ln_A,
            "A_s": 1e-10 * xp.exp(ln_A),
            "sigma8": sigma8,
            "S8": sigma8 * to_S8,
            "rs_drag": xp.exp(self.scalars[-1]),
        }
        if emulator.departure:
            self.derived |= {"Omega_m": self.Omega_m, "omega_m": self.Omega_m * background.h**2}

    def regressor_inputs(self) -> dict[str, Array]:
        """Give the input vector of each term's regressor at this point, by the term's name."""
        inputs = self.emulator.inputs
        boost = inputs.of_boost(self.point, self.derived["ln_A_s_1e10"], self.scalars)
        return {
            "transfer": inputs.of_transfer(self.point),
            "smooth": boost,
            "wiggles": boost,
        }

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Compute ln P in Mpc³, of shape (len(grid.z), len(grid.k))."""
        readouts, expansion, in_z = _on_grid(self.emulator, grid, nonlinear)
        fitted, inputs = self.emulator.regressors, self.regressor_inputs()
        terms = [_features(fitted[name], inputs[name]) @ to for name, to in readouts.items()]
        tilt = self.point["n_s"] - 1 if self.emulator.inputs.tilted else 0
        table = expansion(xp.concatenate([vector(1, self.derived["ln_A_s_1e10"], tilt), *terms]))
        return table + (in_z @ (2 * self._ln_growth))[:, None] if self.emulator.growth else table


def _features(regressor: Regressor, x: Array) -> Array:
    """What the regressor's outputs are linear in, so that a grid reads out only its share."""
    return regressor.basis(x) if isinstance(regressor, GaussianProcess) else regressor(x)


@lru_cache(maxsize=32)
def _on_grid(
    emulator: PowerEmulator, grid: Grid, nonlinear: bool
) -> tuple[dict[str, Array], TuckerSum, Array]:
    """From each term's features to the few coefficients that `grid` can tell apart, and on."""
    own = emulator.grid
    if grid.z.max() > own.z[-1] + 1e-9:
        raise InputError(
            f"P(k,z) is needed to z = {grid.z.max():.3g}, and is emulated up to {own.z[-1]:g}. "
            "Cut the tail of n(z)."
        )
    in_z, in_k = resampling(own, grid)
    names = list(TERMS) if nonlinear else ["transfer"]
    mean = sum(emulator.bases[name][:1] for name in names)
    tables, readouts = [in_z @ np.concatenate([mean, primordial_basis(own.z, own.k)]) @ in_k], {}
    for name in names:
        components, regressor = in_z @ emulator.bases[name][1:] @ in_k, emulator.regressors[name]
        kept = patterns(components, 0, grid.tolerance)
        tables.append(np.tensordot(kept.T, components, axes=1))
        readouts[name] = (
            regressor.weights @ kept if isinstance(regressor, GaussianProcess) else kept
        )
    return readouts, TuckerSum(np.concatenate(tables), grid.tolerance), in_z
