"""An emulator's errors on CLASS runs that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array
from .emulated import EmulatedCosmology
from .power import TERMS, PowerEmulator
from .table import Run

# Where the errors are scored: the part of P(k,z) that lensing surveys see.
Z_SCORED = 2.0
K_SCORED = (1e-3, 10.0)


@dataclass(frozen=True)
class Errors:
    """An emulator's errors against CLASS: in ln P, in ln σ8 at a given A_s, and in ln r_drag.

    `linear` and `nonlinear` have the shape (runs, len(z), len(k)), with `k` in 1/Mpc. `sigma8` and
    `rs_drag` have the shape (runs,).
    """

    z: Array
    k: Array
    linear: Array
    nonlinear: Array
    sigma8: Array
    rs_drag: Array
    truly_nonlinear: np.ndarray  # by run and z: where the boost is CLASS's own
    # The scored errors in non-linear P over the regressors' own estimate, if they make one.
    standardised: Array | None

    @classmethod
    def measure(cls, emulator: PowerEmulator, runs: Sequence[Run]) -> "Errors":
        """Measure the errors of `emulator` on CLASS `runs`, which must be on its grid."""
        grid, cosmologies = emulator.grid, [emulated(emulator, run) for run in runs]
        linear, nonlinear = (
            np.array([c.ln_power(grid, nonlinear=kind) for c in cosmologies])
            - [run.ln_linear + kind * run.ln_boost for run in runs]
            for kind in (False, True)
        )
        sigma8 = [
            np.log(c.derived["sigma8"] / run.derived["sigma8"])
            - (c.derived["ln_A_s_1e10"] - run.derived["ln_A_s_1e10"]) / 2
            for c, run in zip(cosmologies, runs, strict=True)
        ]
        rs_drag = [
            c.derived["rs_drag"] / run.derived["rs_drag"]
            for c, run in zip(cosmologies, runs, strict=True)
        ]
        trusted = np.array([grid.z <= run.derived["z_nonlinear"] for run in runs])
        standardised = None
        if all(hasattr(regressor, "variance") for regressor in emulator.regressors.values()):
            scored = np.outer(grid.z <= Z_SCORED, _between(grid.k, *K_SCORED))
            sigma = np.sqrt([_variance(cosmology) for cosmology in cosmologies])
            standardised = (nonlinear / sigma)[:, scored].ravel()
        return cls(
            grid.z,
            grid.k,
            linear,
            nonlinear,
            np.array(sigma8),
            np.log(rs_drag),
            trusted,
            standardised,
        )

    def rms(self, errors: Array, where: np.ndarray | bool = True) -> Array:
        """Compute each run's rms of `errors` over the scored range, uniform in z and ln k.

        `errors` has the shape (runs, z, k), and the mask `where` (runs, z). A run with no scored
        redshift in `where` is left out.
        """
        in_k = np.gradient(np.log(self.k)) * _between(self.k, *K_SCORED)
        in_z = np.gradient(self.z) * (self.z <= Z_SCORED) * np.broadcast_to(where, errors.shape[:2])
        scored = in_z.any(axis=1)
        mean_squares = (errors**2 @ in_k / in_k.sum() * in_z).sum(axis=1)
        return np.sqrt(mean_squares[scored] / in_z.sum(axis=1)[scored])

    def summary(self) -> dict[str, list[float]]:
        """Give each error's median, 95th percentile and maximum over the runs, in per cent."""
        by_run = {
            "nonlinear": self.rms(self.nonlinear, self.truly_nonlinear),
            "continued": self.rms(self.nonlinear, ~self.truly_nonlinear),
            "linear": self.rms(self.linear),
            "sigma8": np.abs(self.sigma8),
            "rs_drag": np.abs(self.rs_drag),
        }
        return {name: percentiles(100 * errors) for name, errors in by_run.items() if len(errors)}

    def by_redshift(self, edges: Sequence[float]) -> dict[str, list[float]]:
        """Give `percentiles` of the rms error in non-linear P, in per cent, for bins of z.

        The bins lie between `edges`. The error counts whether or not the boost is continued.
        """
        in_k = _between(self.k, *K_SCORED)
        return {
            f"z {a:g}–{b:g}": self._within(_between(self.z, a, b), in_k) for a, b in pairwise(edges)
        }

    def by_wavenumber(self, edges: Sequence[float]) -> dict[str, list[float]]:
        """Give `percentiles` of the rms error in non-linear P, in per cent, for bins of k.

        The bins lie between `edges`, in 1/Mpc.
        """
        slices = {f"k {a:g}–{b:g}": _between(self.k, a, b) for a, b in pairwise(edges)}
        return {name: self._within(self.z <= Z_SCORED, k) for name, k in slices.items() if k.any()}

    def _within(self, z: np.ndarray, k: np.ndarray) -> list[float]:
        return percentiles(100 * np.sqrt(np.mean(self.nonlinear[:, z][..., k] ** 2, axis=(1, 2))))


def percentiles(values: Array | Sequence[float]) -> list[float]:
    """Give the median, 95th percentile and maximum of `values`, to two figures."""
    return [float(f"{x:.2g}") for x in np.percentile(values, [50, 95, 100])]


def emulated(emulator: PowerEmulator, run: Run) -> EmulatedCosmology:
    """Evaluate the emulator at the point of a CLASS run."""
    return EmulatedCosmology(emulator, run.background(emulator.physics.extra_args), run.point)


def _between(x: Array, low: float, high: float) -> np.ndarray:
    return (low <= x) & (x <= high + 1e-9)


def _variance(cosmology: EmulatedCosmology) -> Any:
    """The regressors' own variance in ln P, and that of the components that were left out."""
    emulator: Any = cosmology.emulator
    return sum(
        np.tensordot(emulator.regressors[name].variance(x), emulator.bases[name][1:] ** 2, 1)
        + TERMS[name] ** 2
        for name, x in cosmology.regressor_inputs().items()
    )
