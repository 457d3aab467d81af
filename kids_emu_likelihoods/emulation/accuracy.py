"""Whether an emulator is fine enough for a run, judged by the CLASS runs held out of its training.

Each held-out run gives an error in the run's own predictions. To first order, an error δ moves
the parameters by F⁻¹ Jᵀ C⁻¹ δ, for the slopes J of the predictions and the Fisher matrix F.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..cosmology.background import Background
from ..cosmology.interface import Cosmology, Grid, Point
from ..cosmology.parameters import AMPLITUDES, VARIES, equivalents, fixed, without
from ..support.files import cache_folder, checksum, fingerprint, write_text
from .emulated import EmulatedCosmology
from .power import PowerEmulator
from .table import held_out

if TYPE_CHECKING:
    from ..lensing.model import ShearModel

LARGEST_SHIFT = 0.1  # in σ, for measured data
RUNS = 9  # those that fit the data best stand for the posterior
STEP = 1e-3  # of a prior's width, for the slopes


class ShearResiduals(NamedTuple):
    """A run's shear likelihoods as one vector of residuals with unit covariance."""

    models: Sequence["ShearModel"]
    nuisance: Mapping[str, float]  # the values of their parameters
    widths: Mapping[str, float]  # the σ of the priors of those that vary

    def residuals(self, cosmology: Cosmology, **changed: float) -> Array:
        """Compute the whitened residuals of all surveys, with some nuisance values `changed`."""
        parts = []
        for model in self.models:
            predicted = model.prediction(model.prepare(cosmology), {**self.nuisance, **changed})
            parts.append(model.residuals(np.atleast_2d(predicted).mean(axis=0)))
        return np.concatenate(parts)


class HeldOut:
    """The held-out runs in the trained `file`, each beside what `emulator` makes of it."""

    def __init__(self, emulator: PowerEmulator, file: Path) -> None:
        self.emulator = emulator
        self._runs = [(table, run) for table in held_out(file).values() for run in table.runs]

    def __len__(self) -> int:
        return len(self._runs)

    def exact(self, index: int) -> Point:
        """Give CLASS's cosmology and parameters for the held-out run `index`."""
        table, run = self._runs[index]
        values = table.values(run)
        return Point(table.cosmology(run), values | {"A_s": 1e-10 * np.exp(values["ln_A_s_1e10"])})

    def emulated(self, index: int, **changed: float) -> Point:
        """Evaluate the emulator at the point of run `index`, with any inputs `changed`."""
        replaced = [other for name in changed for other in equivalents(name)]
        point = without(self._runs[index][1].point, replaced) | changed
        background = Background.from_params(fixed({**self.emulator.physics.extra_args, **point}))
        cosmology = EmulatedCosmology(self.emulator, background, point)
        return Point(cosmology, point | background.derived() | cosmology.derived)

    def central(self) -> list[int]:
        """Find the indices of the runs closest to S8 = 0.8 and Ω_m = 0.3."""
        distances = [
            np.hypot(np.log(run.derived["S8"] / 0.8), np.log(run.derived["Omega_m"] / 0.3) / 3)
            for _, run in self._runs
        ]
        return np.argsort(distances)[:RUNS].tolist()


def shear_shift(runs: HeldOut, shear: ShearResiduals, settings: Mapping[str, Any]) -> float:
    """Estimate how far the emulator's error moves the parameter that it moves most, in σ.

    Parameters
    ----------
    runs
        The held-out runs. The result is the rms over those that fit the data best.
    shear
        The run's shear likelihoods.
    settings
        The theory's, which say which cosmological parameters vary.
    """
    emulated = np.array([shear.residuals(runs.emulated(i).cosmology) for i in range(len(runs))])
    best = np.argsort(np.vecdot(emulated, emulated))[:RUNS]
    errors = emulated[best] - [shear.residuals(runs.exact(i).cosmology) for i in best]

    cosmology, values = runs.emulated(best[0])
    ranges = {"S8": (0.5, 1.1)} | without(runs.emulator.physics.hull, runs.emulator.physics.bounds)
    varying = {other for n, v in settings.items() if v is VARIES for other in equivalents(n)}
    amplitude = {"S8": values["S8"]}
    moved = [
        runs.emulated(best[0], **amplitude | {name: values[name] + STEP * (high - low) / 12**0.5})
        for name, (low, high) in ranges.items()
        if name in varying
    ]
    there = [shear.residuals(point.cosmology) for point in moved] + [
        shear.residuals(cosmology, **{name: shear.nuisance[name] + STEP * width})
        for name, width in shear.widths.items()
    ]
    if not there:
        return 0.0
    centre = [shear.residuals(runs.emulated(best[0], **amplitude).cosmology)] * len(moved)
    slopes = (np.array(there) - [*centre, *[emulated[best[0]]] * len(shear.widths)]) / STEP
    # In units of the priors' widths, each prior adds 1 to the diagonal.
    covariance = np.linalg.inv(slopes @ slopes.T + np.eye(len(slopes)))
    shifts = errors @ slopes.T @ covariance / np.sqrt(np.diag(covariance))
    return float(np.sqrt(np.mean((shifts**2).max(axis=1))))


def cached_shear_shift(
    file: Path,
    emulator: PowerEmulator,
    shear: ShearResiduals,
    settings: Mapping[str, Any],
    data: object,
) -> float:
    """Compute `shear_shift`, in σ, for the trained `file`, or read it from the user's cache.

    `data` is any JSON value that identifies the surveys.
    """
    described = (checksum(file), data, dict(shear.nuisance), dict(shear.widths), str(settings))
    key = fingerprint(version("kids_emu_likelihoods"), *described)
    kept = cache_folder() / "shifts" / f"{key}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        return float(json.loads(kept.read_text(encoding="utf-8"))["shift"])
    runs = HeldOut(emulator, file)
    shift = shear_shift(runs, shear, settings) if len(runs) else 0.0
    with suppress(OSError):  # the cache only saves time
        write_text(kept, json.dumps({"shift": shift}))
    return shift


def largest_shift(runs: HeldOut, chi2: Callable[[Point], float]) -> float:
    """Bound the shift, in σ, for a likelihood of which only `chi2` at a point can be had.

    With the emulator's error δ put in and taken out, χ²(+δ) + χ²(−δ) − 2χ²(0) = 2 δᵀC⁻¹δ,
    whatever the data are. No parameter moves by more than the root of δᵀC⁻¹δ.
    """
    mismatches = []
    for index in runs.central():
        emulated, exact = runs.emulated(index), runs.exact(index)
        below, here, above = (chi2(_blend(emulated, exact, share)) for share in (-1, 0, 1))
        if np.isfinite([below, here, above]).all():
            mismatches.append(abs(below + above - 2 * here) / 2)
    return float(np.mean(mismatches or [0]) ** 0.5)


def _blend(emulated: Point, exact: Point, share: float) -> Point:
    names = ("Omega_m", "omega_m", "rs_drag", *AMPLITUDES)
    values = {n: (1 - share) * emulated.values[n] + share * exact.values[n] for n in names}
    return Point(_Blend(emulated.cosmology, exact.cosmology, share), {**emulated.values, **values})


class _Blend(NamedTuple):
    """The `Cosmology` that lies `share` of the way from one to the other."""

    first: Cosmology
    second: Cosmology
    share: float

    @property
    def Omega_m(self) -> float:
        return self.first.Omega_m + self.share * (self.second.Omega_m - self.first.Omega_m)

    @property
    def Omega_k(self) -> float:
        return self.first.Omega_k

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        first, second = (np.array(one.distances(grid)) for one in (self.first, self.second))
        chi, hubble_distance = first + self.share * (second - first)
        return chi, hubble_distance

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        first, second = (
            one.ln_power(grid, nonlinear=nonlinear) for one in (self.first, self.second)
        )
        return first + self.share * (second - first)
