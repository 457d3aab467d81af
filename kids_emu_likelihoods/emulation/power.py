"""The emulator of P(k,z).

    ln P = primordial spectrum + growth + linear transfer + non-linear boost

The first two are analytic. The others are sums of principal components whose coefficients
are regressed on the parameters. One more regression gives σ8 and other single numbers.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, spline_matrix
from ..cosmology.continuation import small_scale_amplitude
from ..cosmology.departure import NODES, matters
from ..cosmology.interface import Grid
from ..cosmology.parameters import PIVOT
from ..support.files import load_archive, restore, save_archive, store
from .components import principal_components
from .creases import is_creased, smoothed
from .inputs import Inputs, dark_energy_evolves
from .packing import pack, unpack
from .physics import Physics
from .regressors import TYPES, Fitter, GaussianProcess, Regressor
from .table import Table

# The rms in ln P that each term's principal components may leave out. The boost is split
# because its wiggles, the BAO, change much faster with the densities than the rest of it.
TERMS = {"transfer": 2.5e-5, "smooth": 1.5e-4, "wiggles": 1e-4}
SMOOTH_NODES_PER_E_FOLD = 2.6
# The boost depends on the amplitude and tilt most simply through the rms fluctuation in
# the modes below each of these k in 1/Mpc, and in all modes.
K_RMS = (0.3, 2.0)
# The single numbers are so smooth, and the wiggles so small, that more points than this
# for each input would only cost time.
POINTS_PER_INPUT = 100
BASIS_QUANTUM = 1e-6
DISTANT_WEIGHTS = ([1.5, 2, 2.5], [1, 0.5, 0.03])  # redshifts, and weights there


@dataclass(frozen=True, eq=False)
class PowerEmulator:
    """The trained emulator of P(k,z) for one `physics`, which `EmulatedCosmology` evaluates.

    `record` says how it was made and how well it does.
    """

    physics: Physics
    grid: Grid
    # ln σ8 and ln of each rms, at ln_A_s_1e10 = 0 and less the growth, and then ln r_drag.
    scalars: Regressor
    # For each term, the regressor of its coefficients, and its mean table and components.
    regressors: Mapping[str, Regressor]
    bases: Mapping[str, Array]
    # Of the expansion from that of `Background`, for a model that has any.
    departure: Regressor | None = None
    record: dict[str, Any] = field(default_factory=dict)
    # Whether the growth is analytic. If not, the transfer term holds it.
    growth: bool = False

    @classmethod
    def fit(
        cls, physics: Physics, table: Table, fit: Fitter = GaussianProcess.fit
    ) -> "PowerEmulator":
        """Train an emulator on every run of `table`, with `fit` for the terms of ln P."""
        z, k, growth = table.z, table.k, dark_energy_evolves(physics)
        inputs = Inputs(physics, z, growth=growth)
        backgrounds = [run.background(table.extra_args) for run in table.runs]
        ln_growth, features = zip(*map(inputs.growth, backgrounds), strict=True)
        points = [run.values | more for run, more in zip(table.runs, features, strict=True)]
        ln_A, rs_drag, sigma8 = np.transpose(
            [(point["ln_A_s_1e10"], point["rs_drag"], point["sigma8"]) for point in points]
        )
        ln_linear = np.array([run.ln_linear for run in table.runs])
        ln_linear -= 2 * np.array(ln_growth)[..., None]
        sigma8 /= np.exp(ln_growth)[:, 0]
        rms = [small_scale_amplitude(k, ln_linear[:, 0], top) for top in (*K_RMS, k[-1])]
        scalars = np.c_[np.log([sigma8, *rms]).T - ln_A[:, None] / 2, np.log(rs_drag)]

        x_scalars = np.array([inputs.of_scalars(point) for point in points])
        x_boost = np.array(
            [inputs.of_boost(*row) for row in zip(points, ln_A, scalars, strict=True)]
        )

        tilts = [point.get("n_s", 1) - 1 for point in points]
        primordial = np.tensordot(np.c_[ln_A, tilts], primordial_basis(z, k), axes=1)
        ln_boost = np.array([run.ln_boost for run in table.runs])
        smooth = ln_boost @ _smoothing(k)
        terms = {"transfer": ln_linear - primordial, "smooth": smooth, "wiggles": ln_boost - smooth}
        # Errors count for each e-fold in k, and less beyond the redshifts of lensing surveys.
        in_z = np.where(z < 2.5, 1, 0.3)
        creased = is_creased(table.extra_args)
        if growth or creased:  # the boost there would take over the fit
            in_z = np.interp(z, *DISTANT_WEIGHTS)
        if creased:
            z_nonlinear = np.array([point["z_nonlinear"] for point in points])
            terms["smooth"] = smoothed(x_boost, smooth, z, z_nonlinear)
        weights = np.outer(in_z, np.gradient(np.log(k)) ** 0.5)
        bases, scores = {}, {}
        for name, tables in terms.items():
            bases[name], scores[name] = principal_components(tables, TERMS[name], weights)

        fitted = {
            "transfer": fit(np.array([inputs.of_transfer(p) for p in points]), scores["transfer"]),
            "smooth": fit(x_boost, scores["smooth"]),
            "wiggles": fit(*_thinned(x_boost, scores["wiggles"])),
        }
        departures = np.array([p.get("departure", np.zeros(len(NODES.z) + 1)) for p in points])
        return cls(
            physics,
            Grid(z, k),
            GaussianProcess.fit(*_thinned(x_scalars, scalars), kernel="squared_exponential"),
            fitted,
            bases,
            GaussianProcess.fit(*_thinned(x_scalars, departures)) if matters(departures) else None,
            {"class_version": table.class_version, "training_points": len(points)},
            growth,
        )

    def save(self, path: Path) -> None:
        """Write the emulator to the `.npz` file `path`, atomically."""
        arrays = {"z": self.grid.z, "k": self.grid.k}
        arrays |= {
            f"{name}.basis": pack(basis, BASIS_QUANTUM) for name, basis in self.bases.items()
        }
        described = store(
            {"scalars": self.scalars, "departure": self.departure, "terms": dict(self.regressors)},
            "regressors",
            arrays,
        )
        metadata = {"physics": asdict(self.physics), "record": self.record, "regressors": described}
        save_archive(path, "emulator", metadata | {"growth": self.growth}, arrays)

    @classmethod
    def load(cls, path: Path) -> "PowerEmulator":
        """Read the emulator that `save` wrote to `path`."""
        metadata, arrays = load_archive(path, "emulator")
        fitted = restore(metadata["regressors"], arrays, TYPES)
        return cls(
            Physics(**metadata["physics"]),
            Grid(arrays["z"], arrays["k"]),
            fitted["scalars"],
            fitted["terms"],
            {name: unpack(arrays[f"{name}.basis"], BASIS_QUANTUM) for name in fitted["terms"]},
            fitted["departure"],
            metadata["record"],
            metadata.get("growth", False),  # format version 1 has none
        )

    @cached_property
    def inputs(self) -> Inputs:
        """The map from a point's parameters to each regressor's input vector."""
        return Inputs(self.physics, self.grid.z, growth=self.growth)


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    some = np.random.default_rng(0).permutation(len(x))[: POINTS_PER_INPUT * x.shape[1]]
    return x[some], y[some]


def _smoothing(k: Array) -> Array:
    """The projection onto splines in ln k that are too coarse to follow the BAO."""
    ln_k = np.log(k)
    nodes = np.linspace(ln_k[0], ln_k[-1], round(SMOOTH_NODES_PER_E_FOLD * np.ptp(ln_k)))
    splines = spline_matrix(nodes, ln_k)
    return splines @ np.linalg.pinv(splines)


def primordial_basis(z: Array, k: Array) -> Array:
    """Give the tables 1 and ln(k/k_pivot), which ln A_s and n_s − 1 multiply in ln P.

    `k` is in 1/Mpc, and the result has the shape (2, len(z), len(k)).
    """
    return np.array([np.ones_like(k), np.log(k / PIVOT)])[:, None].repeat(len(z), axis=1)
