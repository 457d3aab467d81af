"""An emulator's errors on CLASS runs that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..cosmology.background import Background
from ..cosmology.parameters import fixed
from .power import EmulatedCosmology, PowerEmulator
from .table import Run

# Where the errors are scored: the part of P(k,z) that lensing surveys see.
Z_SCORED = 2.0
K_SCORED = (1e-3, 10.0)


@dataclass(frozen=True)
class Errors:
    """The errors in ln P, by run, z and k, and in ln σ8 at a given A_s."""

    z: Array
    k: Array
    linear: Array
    nonlinear: Array
    sigma8: Array
    truly_nonlinear: np.ndarray  # by run and z: where the boost is CLASS's own

    @classmethod
    def measure(cls, emulator: PowerEmulator, runs: Sequence[Run]) -> "Errors":
        grid, cosmologies = emulator.grid, [emulated(emulator, run) for run in runs]
        linear, nonlinear = (
            np.array([c.ln_power(grid, nonlinear=kind) for c in cosmologies])
            - [run.ln_linear + kind * run.ln_boost for run in runs]
            for kind in (False, True)
        )
        sigma8 = [
            c.scalars[0] - np.log(run.derived["sigma8"]) + run.derived["ln_A_s_1e10"] / 2
            for c, run in zip(cosmologies, runs, strict=True)
        ]
        trusted = np.array([grid.z <= run.derived["z_nonlinear"] for run in runs])
        return cls(grid.z, grid.k, linear, nonlinear, np.array(sigma8), trusted)

    def rms(self, errors: Array, where: np.ndarray | bool = True) -> Array:
        """Each run's rms, uniform in z and ln k, for the runs with any redshift in `where`."""
        in_k = np.gradient(np.log(self.k)) * ((K_SCORED[0] <= self.k) & (self.k <= K_SCORED[1]))
        in_z = np.gradient(self.z) * (self.z <= Z_SCORED) * np.broadcast_to(where, errors.shape[:2])
        scored = in_z.any(axis=1)
        mean_squares = (errors**2 @ in_k / in_k.sum() * in_z).sum(axis=1)
        return np.sqrt(mean_squares[scored] / in_z.sum(axis=1)[scored])

    def summary(self) -> dict[str, list[float]]:
        """The median, 95th percentile and maximum over the runs, in per cent."""
        by_run = {
            "nonlinear": self.rms(self.nonlinear, self.truly_nonlinear),
            "continued": self.rms(self.nonlinear, ~self.truly_nonlinear),
            "linear": self.rms(self.linear),
            "sigma8": np.abs(self.sigma8),
        }
        return {
            name: [float(f"{100 * x:.2g}") for x in np.percentile(errors, [50, 95, 100])]
            for name, errors in by_run.items()
            if len(errors)
        }


def emulated(emulator: PowerEmulator, run: Run) -> EmulatedCosmology:
    """The emulator at the point of a CLASS run."""
    background = Background.from_params(fixed({**emulator.physics.extra_args, **run.point}))
    return EmulatedCosmology(emulator, background, run.point)
