"""Tables of CLASS runs: what an emulator is trained and validated on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..cosmology.background import Background
from ..cosmology.boltzmann import Solver, class_arguments, import_classy
from ..cosmology.departure import NEGLIGIBLE, CorrectedBackground, departure
from ..cosmology.interface import Grid, resample
from ..cosmology.parameters import fixed
from ..support.files import extend_archive, load_archive, save_archive
from .packing import pack, unpack

Z_MAX = 5.0
K_MIN = 5e-5
# ln P is stored to this precision, far below CLASS's own.
QUANTUM = 1e-5
DERIVED = ("ln_A_s_1e10", "sigma8", "Omega_m", "S8", "rs_drag")


def redshifts() -> Array:
    """Give the nodes in z, about as dense as CLASS's time steps."""
    return np.expm1(np.linspace(0, np.log1p(Z_MAX), 21))


def wavenumbers(k_max: float) -> Array:
    """Give the nodes in k up to `k_max`, in 1/Mpc: six for each e-fold, and more for the BAO."""
    k = np.geomspace(K_MIN, k_max, 5000)
    count = np.cumsum(6 + 170 * k * np.exp(-((k / 0.55) ** 2))) * np.log(k[1] / k[0])
    return np.interp(np.linspace(count[0], count[-1], round(count[-1])), count, k)


@dataclass(frozen=True)
class Run:
    """One CLASS run: the point asked for, what CLASS derived, and ln P at the nodes.

    `ln_linear` is ln P in Mpc³, and `ln_boost` is ln(P_nl/P_lin). Both have the shape (z, k).
    """

    point: dict[str, float]
    # `DERIVED`; z_nonlinear; and the list `departure` if the background does not describe it.
    derived: dict[str, Any]
    ln_linear: Array
    ln_boost: Array

    @property
    def values(self) -> dict[str, Any]:
        """The run's input and derived parameters, by name."""
        return self.point | self.derived

    def background(self, extra_args: Mapping[str, Any]) -> Background:
        """Build the run's expansion history, given the `extra_args` of its table."""
        return Background.from_params(fixed({**extra_args, **self.point}))


@dataclass(frozen=True)
class Table:
    """Runs of one CLASS with one set of settings, on one grid of `z` and of `k` in 1/Mpc."""

    class_version: str
    extra_args: Mapping[str, Any]
    z: Array
    k: Array
    runs: list[Run]
    # The fingerprint of a build that is known to give these runs. Format 1 has none.
    build: str | None = None

    def find(self, point: Mapping[str, float]) -> Run | None:
        """Return the run at `point`, if there is one."""
        return self._by_point.get(frozenset(point.items()))

    @cached_property
    def _by_point(self) -> dict[frozenset, Run]:
        return {frozenset(run.point.items()): run for run in self.runs}

    def values(self, run: Run) -> dict[str, Any]:
        """Give every parameter of a run, under all of its names."""
        return run.background(self.extra_args).derived() | run.values

    def cosmology(self, run: Run) -> "Tabulated":
        """Return one of the table's runs as a `Cosmology`."""
        return Tabulated(run, run.background(self.extra_args), Grid(self.z, self.k))

    def parts(self, prefix: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
        """Give the JSON description and the arrays, named under `prefix`, that store the table."""
        metadata = {
            "class_version": self.class_version,
            "extra_args": self.extra_args,
            "points": [run.point for run in self.runs],
            "derived": [run.derived for run in self.runs],
        }
        ln_p = np.stack([pack(np.array([r.ln_linear, r.ln_boost]), QUANTUM) for r in self.runs], 1)
        return metadata, {f"{prefix}z": self.z, f"{prefix}k": self.k, f"{prefix}ln_p": ln_p}

    @classmethod
    def from_parts(
        cls, metadata: Mapping[str, Any], arrays: Mapping[str, Any], prefix: str = ""
    ) -> Self:
        """Rebuild a table from the description and arrays that `parts` gave."""
        z, k, ln_p = (arrays[prefix + name] for name in ("z", "k", "ln_p"))
        rows = zip(metadata["points"], metadata["derived"], ln_p.swapaxes(0, 1), strict=True)
        runs = [Run(point, derived, *unpack(planes, QUANTUM)) for point, derived, planes in rows]
        return cls(metadata["class_version"], metadata["extra_args"], z, k, runs)

    def save(self, path: Path) -> None:
        """Write the table to the `.npz` file `path`, atomically."""
        metadata, arrays = self.parts()
        save_archive(path, "table", metadata | {"build": self.build}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the table that `save` wrote to `path`."""
        metadata, arrays = load_archive(path, "table")
        return replace(cls.from_parts(metadata, arrays), build=metadata.get("build"))


class Tabulated:
    """A stored CLASS run, whose ln P is known on `grid`, as a `Cosmology`."""

    def __init__(self, run: Run, background: Background, grid: Grid) -> None:
        self.run, self.grid, self.Omega_k = run, grid, background.Omega_k
        corrected = "departure" in run.derived
        expansion = (
            CorrectedBackground(background, np.array(run.derived["departure"]))
            if corrected
            else background
        )
        self.Omega_m, self.distances = expansion.Omega_m, expansion.distances

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Interpolate ln P in Mpc³, to the shape (len(grid.z), len(grid.k))."""
        return resample(self.run.ln_linear + nonlinear * self.run.ln_boost, self.grid, grid)


def keep_held_out(file: Path, tables: Mapping[str, Table]) -> None:
    """Put each region's held-out runs into a trained file, so that it can be checked anywhere."""
    parts = {
        region: table.parts(f"held_out.{i}.") for i, (region, table) in enumerate(tables.items())
    }
    metadata = {"held_out": {region: described for region, (described, _) in parts.items()}}
    extend_archive(
        file, "emulator", metadata, {n: a for _, some in parts.values() for n, a in some.items()}
    )


def held_out(file: Path) -> dict[str, Table]:
    """Read the held-out runs in a trained file, by region."""
    metadata, arrays = load_archive(file, "emulator")
    return {
        region: Table.from_parts(described, arrays, f"held_out.{i}.")
        for i, (region, described) in enumerate(metadata.get("held_out", {}).items())
    }


def run_class(point: dict[str, float], extra_args: Mapping[str, Any], z: Array, k: Array) -> Run:
    """Run CLASS at one point, and tabulate P at the redshifts `z` and at `k` in 1/Mpc."""
    new_class = import_classy().Class
    args = {**extra_args, **point, "output": "mPk", "z_max_pk": z[-1]}
    solver = Solver(new_class, class_arguments(new_class, args))
    spectra = solver.spectra(z, k)
    if not np.isfinite([spectra.ln_linear, spectra.ln_boost]).all():
        raise ValueError("CLASS returned a power spectrum that is not finite and positive")
    derived: dict[str, Any] = {name: float(solver[name]) for name in DERIVED}
    derived["z_nonlinear"] = spectra.z_nonlinear
    difference = departure(solver, Background.from_params(fixed(args)))
    if np.abs(difference).max() > NEGLIGIBLE:
        derived["departure"] = difference.round(8).tolist()
    return Run(point, derived, spectra.ln_linear, spectra.ln_boost)
