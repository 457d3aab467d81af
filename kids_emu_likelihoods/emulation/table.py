"""Tables of CLASS runs: what an emulator is trained and validated on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..cosmology.boltzmann import Solver, class_arguments
from ..files import load_archive, save_archive

Z_MAX = 5.0
K_MIN = 5e-5
# ln P is stored to this precision, far below CLASS's own.
QUANTUM = 1e-5
DERIVED = ("ln_A_s_1e10", "sigma8", "Omega_m", "S8", "rs_drag")


def redshifts() -> Array:
    """The nodes in z, about as dense as CLASS's time steps."""
    return np.expm1(np.linspace(0, np.log1p(Z_MAX), 21))


def wavenumbers(k_max: float) -> Array:
    """The nodes in k: six for each e-fold, and enough more to follow the BAO."""
    k = np.geomspace(K_MIN, k_max, 5000)
    count = np.cumsum(6 + 170 * k * np.exp(-((k / 0.55) ** 2))) * np.log(k[1] / k[0])
    return np.interp(np.linspace(count[0], count[-1], round(count[-1])), count, k)


@dataclass(frozen=True)
class Run:
    """One CLASS run: the point asked for, what CLASS derived, and ln P at the nodes."""

    point: dict[str, float]
    derived: dict[str, float]
    ln_linear: Array
    ln_boost: Array

    @property
    def values(self) -> dict[str, float]:
        """Every parameter of the run."""
        return self.point | self.derived


@dataclass(frozen=True)
class Table:
    """Runs of one CLASS version with one set of settings, on one grid."""

    class_version: str
    extra_args: Mapping[str, Any]
    z: Array
    k: Array
    runs: list[Run]

    def find(self, point: Mapping[str, float]) -> Run | None:
        """The run at `point`, if there is one."""
        return self._by_point.get(frozenset(point.items()))

    @cached_property
    def _by_point(self) -> dict[frozenset, Run]:
        return {frozenset(run.point.items()): run for run in self.runs}

    def save(self, path: Path) -> None:
        metadata = {
            "class_version": self.class_version,
            "extra_args": self.extra_args,
            "points": [run.point for run in self.runs],
            "derived": [run.derived for run in self.runs],
        }
        spectra = np.array([(run.ln_linear, run.ln_boost) for run in self.runs])
        save_archive(path, "table", metadata, {"z": self.z, "k": self.k, "ln_p": _pack(spectra)})

    @classmethod
    def load(cls, path: Path) -> Self:
        metadata, arrays = load_archive(path, "table")
        rows = zip(metadata["points"], metadata["derived"], _unpack(arrays["ln_p"]), strict=True)
        runs = [Run(point, derived, *spectra) for point, derived, spectra in rows]
        return cls(
            metadata["class_version"], metadata["extra_args"], arrays["z"], arrays["k"], runs
        )


def run_class(point: dict[str, float], extra_args: Mapping[str, Any], z: Array, k: Array) -> Run:
    """Run CLASS at one point."""
    from classy import Class

    args = {**extra_args, **point, "output": "mPk", "z_max_pk": z[-1]}
    solver = Solver(Class, class_arguments(Class, args))
    spectra = solver.spectra(z, k)
    if not np.isfinite([spectra.ln_linear, spectra.ln_boost]).all():
        raise ValueError("CLASS returned a power spectrum that is not finite and positive")
    derived = {name: float(solver[name]) for name in DERIVED} | {"z_nonlinear": spectra.z_nonlinear}
    return Run(point, derived, spectra.ln_linear, spectra.ln_boost)


# Differences of a smooth table are small integers, whose upper bytes compress to nothing.
DIFFERENCED_AXES = (-2, -2, -2, -1, -1)


def _pack(values: Array) -> np.ndarray:
    counts = np.round(values / QUANTUM).astype(np.int64)
    for axis in DIFFERENCED_AXES:
        counts = np.diff(counts, axis=axis, prepend=0)
    unsigned = (2 * np.abs(counts) - (counts < 0)).astype("<u4")
    return np.moveaxis(unsigned[..., None].view(np.uint8), -1, 0).copy()


def _unpack(planes: np.ndarray) -> Array:
    unsigned = np.moveaxis(planes, 0, -1).copy().view("<u4")[..., 0].astype(np.int64)
    counts = np.where(unsigned % 2, -(unsigned + 1) // 2, unsigned // 2)
    for axis in DIFFERENCED_AXES:
        counts = np.cumsum(counts, axis=axis)
    return counts * QUANTUM
