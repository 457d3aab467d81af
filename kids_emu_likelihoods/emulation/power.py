"""The emulator of P(k,z).

    ln P = primordial spectrum + linear transfer + non-linear boost

The first is analytic. The other two are sums of principal components whose coefficients
are regressed on the parameters. A third regression gives σ8 and other single numbers.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.background import Background
from ..cosmology.continuation import small_scale_amplitude
from ..cosmology.interface import Grid, resampling
from ..cosmology.parameters import FEEDBACK, PIVOT
from ..files import load_archive, save_archive
from .components import Expansion, principal_components
from .design import LOGARITHMIC
from .gp import GaussianProcess
from .physics import Physics
from .table import Table

TRANSFER_COMPONENTS = 44
BOOST_COMPONENTS = 72
# The boost inherits the BAO, which move too fast with the densities for its own kernel.
# Its trend therefore takes this many of the transfer's coefficients as covariates.
COVARIATES = 24
# The boost depends on the amplitude and tilt most simply through the rms fluctuation in
# the modes below this k in 1/Mpc, and in all modes.
K_QUASILINEAR = 2.0
# σ8 and the other single numbers are so smooth that more points would only cost time.
POINTS_PER_INPUT = 100
TINY = 1e-30  # a prior on the amplitude may start at zero
REGRESSIONS = ("scalars", "transfer", "boost")


@dataclass(frozen=True, eq=False)
class PowerEmulator:
    """P(k,z) for one `physics`. `record` says how it was made and how well it does."""

    physics: Physics
    grid: Grid
    scalars: GaussianProcess
    transfer: GaussianProcess
    boost: GaussianProcess
    transfer_basis: Array  # the mean table, then the components
    boost_basis: Array
    record: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(cls, physics: Physics, table: Table) -> "PowerEmulator":
        """Train on every run of `table`."""
        z, k, inputs = table.z, table.k, Inputs(physics)
        points = [run.values for run in table.runs]
        ln_A, rs_drag, sigma8 = np.transpose(
            [(point["ln_A_s_1e10"], point["rs_drag"], point["sigma8"]) for point in points]
        )
        ln_linear = np.array([run.ln_linear for run in table.runs])
        rms = [small_scale_amplitude(k, ln_linear[:, 0], top) for top in (K_QUASILINEAR, k[-1])]
        scalars = np.log([sigma8, *rms, rs_drag]).T - np.outer(ln_A, [0.5, 0.5, 0.5, 0])

        # Errors count for each e-fold in k, and less beyond the redshifts of lensing surveys.
        weights = np.outer(np.where(z < 2.5, 1, 0.3), np.gradient(np.log(k)) ** 0.5)
        tilts = [point.get("n_s", 1) - 1 for point in points]
        ln_transfer = ln_linear - np.tensordot(np.c_[ln_A, tilts], _primordial_basis(z, k), axes=1)
        transfer_basis, transfer = principal_components(ln_transfer, TRANSFER_COMPONENTS, weights)
        ln_boost = np.array([run.ln_boost for run in table.runs])
        boost_basis, boost = principal_components(ln_boost, BOOST_COMPONENTS, weights)

        x_scalars = np.array([inputs.of_scalars(point) for point in points])
        x_transfer = np.array([inputs.of_transfer(point) for point in points])
        x_boost = [inputs.of_boost(*row) for row in zip(points, ln_A, scalars, strict=True)]
        covariates = transfer[:, : min(COVARIATES, len(points) // 20)]
        some = np.random.default_rng(0).permutation(len(points))[
            : POINTS_PER_INPUT * x_scalars.shape[1]
        ]
        return cls(
            physics,
            Grid(z, k),
            GaussianProcess.fit(x_scalars[some], scalars[some], kernel="squared_exponential"),
            GaussianProcess.fit(x_transfer, transfer),
            GaussianProcess.fit(np.c_[x_boost, covariates], boost, covariates=covariates.shape[1]),
            transfer_basis,
            boost_basis,
            {"class_version": table.class_version, "training_points": len(points)},
        )

    def save(self, path: Path) -> None:
        metadata = {"physics": asdict(self.physics), "record": self.record}
        arrays = {
            "z": self.grid.z,
            "k": self.grid.k,
            "transfer_basis": self.transfer_basis.astype(np.float32),
            "boost_basis": self.boost_basis.astype(np.float32),
        }
        for name in REGRESSIONS:
            arrays |= {f"{name}.{key}": value for key, value in asdict(getattr(self, name)).items()}
        save_archive(path, "emulator", metadata, arrays)

    @classmethod
    def load(cls, path: Path) -> "PowerEmulator":
        metadata, arrays = load_archive(path, "emulator")
        regressions = {
            name: GaussianProcess(
                **{f.name: arrays[f"{name}.{f.name}"][()] for f in fields(GaussianProcess)}
            )
            for name in REGRESSIONS
        }
        return cls(
            physics=Physics(**metadata["physics"]),
            grid=Grid(arrays["z"], arrays["k"]),
            transfer_basis=arrays["transfer_basis"].astype(float),
            boost_basis=arrays["boost_basis"].astype(float),
            record=metadata["record"],
            **regressions,
        )

    @cached_property
    def inputs(self) -> "Inputs":
        return Inputs(self.physics)


class Inputs:
    """What each regression sees of a point. The amplitude enters only the boost."""

    def __init__(self, physics: Physics) -> None:
        self.tilted = "n_s" in physics.inputs
        self.scalars = [name for name in physics.inputs if name not in FEEDBACK]
        self.transfer = [name for name in self.scalars if name != "n_s"]
        self.boost = [name for name in physics.inputs if name != "n_s"]

    def of_scalars(self, point: Mapping[str, float]) -> list[float]:
        return _coordinates(self.scalars, point)

    def of_transfer(self, point: Mapping[str, float]) -> list[float]:
        return _coordinates(self.transfer, point)

    def of_boost(self, point: Mapping[str, float], ln_A: float, scalars: Any) -> list[float]:
        _, quasilinear, total, _ = scalars
        slope = [total - quasilinear] if self.tilted else []
        return [*_coordinates(self.boost, point), quasilinear + ln_A / 2, *slope]


def _coordinates(names: Sequence[str], point: Mapping[str, float]) -> list[float]:
    return [math.log(abs(point[name])) if name in LOGARITHMIC else point[name] for name in names]


def _primordial_basis(z: Array, k: Array) -> Array:
    """The tables that ln A_s and n_s − 1 multiply."""
    return np.array([np.ones_like(k), np.log(k / PIVOT)])[:, None].repeat(len(z), axis=1)


class EmulatedCosmology:
    """The emulator at one point. P(k,z) is worked out when it is first asked for.

    `point` holds the emulator's inputs and one amplitude, and must lie in its ranges.
    """

    def __init__(
        self, emulator: PowerEmulator, background: Background, point: Mapping[str, float]
    ) -> None:
        self.emulator = emulator
        self.point = point
        self.Omega_m = background.Omega_m
        self.distances = background.distances
        self.scalars = emulator.scalars(np.array(emulator.inputs.of_scalars(point))).tolist()
        self._coefficients: Array | None = None

        unit_sigma8, to_S8 = self.scalars[0], math.sqrt(self.Omega_m / 0.3)
        if "ln_A_s_1e10" in point:
            ln_A = point["ln_A_s_1e10"]
        elif "A_s" in point:
            ln_A = math.log(max(1e10 * point["A_s"], TINY))
        else:
            sigma8 = point["sigma8"] if "sigma8" in point else point["S8"] / to_S8
            ln_A = 2 * (math.log(max(sigma8, TINY)) - unit_sigma8)
        sigma8 = math.exp(unit_sigma8 + ln_A / 2)
        self.derived = {
            "ln_A_s_1e10": ln_A,
            "A_s": 1e-10 * math.exp(ln_A),
            "sigma8": sigma8,
            "S8": sigma8 * to_S8,
            "rs_drag": math.exp(self.scalars[3]),
        }

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        if self._coefficients is None:
            self._coefficients = self._regress()
        expansion = _expansion(self.emulator, grid, nonlinear)
        return expansion(self._coefficients[: len(expansion.cores)])

    def _regress(self) -> Array:
        emulator, point, ln_A = self.emulator, self.point, self.derived["ln_A_s_1e10"]
        transfer = emulator.transfer(np.array(emulator.inputs.of_transfer(point)))
        x = np.concatenate((emulator.inputs.of_boost(point, ln_A, self.scalars), transfer))
        boost = emulator.boost(x[: len(emulator.boost.centre)])
        tilt = point["n_s"] - 1 if emulator.inputs.tilted else 0
        return np.concatenate(((ln_A, tilt, 1), transfer, boost))


@lru_cache(maxsize=32)
def _expansion(emulator: PowerEmulator, grid: Grid, nonlinear: bool) -> Expansion:
    own = emulator.grid
    if grid.z.max() > own.z[-1] + 1e-9:
        raise ValueError(f"P(k,z) is emulated only up to z = {own.z[-1]:g}")
    basis = np.concatenate([_primordial_basis(own.z, own.k), emulator.transfer_basis])
    if nonlinear:
        basis[2] += emulator.boost_basis[0]
        basis = np.concatenate([basis, emulator.boost_basis[1:]])
    in_z, in_k = resampling(own, grid)
    return Expansion(in_z @ basis @ in_k)
