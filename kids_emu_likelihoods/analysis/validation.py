"""How well a trained file does on the CLASS runs that were kept out of its training."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.tools import resolve_packages_path
from matplotlib.figure import Figure

from ..cosmology.interface import Cosmology
from ..emulation.power import PowerEmulator
from ..emulation.table import Table, held_out
from ..emulation.trained_files import load_emulator, trained_file
from ..emulation.validation import Errors, emulated, percentiles
from ..errors import InputError
from ..lensing.model import ShearModel
from ..lensing.survey import Survey
from ..surveys import kids450, kids1000, kv450
from ..surveys.simulated import simulate
from .plots import require_figure, save

REDSHIFTS = (0, 1, 2, 5)
WAVENUMBERS = (1e-3, 0.03, 0.3, 3, 10, 40)


def validate(file: str | Path, figure: str | Path | None = None) -> dict[str, Any]:
    """Measure the errors of a trained file or shipped physics on its held-out CLASS runs.

    The result is that of `measure`. The errors are also drawn to the file `figure`, if it is given.
    """
    emulator, tables = load_emulator(file), held_out(trained_file(file))
    if figure:
        require_figure(Path(figure))
        save(errors_figure(emulator, tables), Path(figure))
    return measure(emulator, tables)


def measure(emulator: PowerEmulator, tables: Mapping[str, Table]) -> dict[str, Any]:
    """Measure the errors of `emulator` on the held-out CLASS runs in `tables`, by region.

    Each triple in the result is the median, 95th percentile and maximum over a region's runs. A
    survey's mismatch is δᵀC⁻¹δ, for the error δ in its prediction.
    """
    first = next(iter(tables.values())).runs[0]
    models = [ShearModel(survey) for survey in _surveys(emulated(emulator, first))]
    results = {}
    for region, table in tables.items():
        errors = Errors.measure(emulator, table.runs)
        mismatches = {
            model.survey.name: percentiles(
                [
                    _mismatch(model, emulated(emulator, run), table.cosmology(run))
                    for run in table.runs
                ]
            )
            for model in models
        }
        results[region] = {
            "runs": len(table.runs),
            "percent": errors.summary(),
            "percent_by_z": errors.by_redshift(REDSHIFTS),
            "percent_by_k": errors.by_wavenumber(WAVENUMBERS),
            "mismatch": mismatches,
        }
        if errors.standardised is not None:
            results[region]["standardised"] = {
                "rms": round(float(np.sqrt(np.mean(errors.standardised**2))), 2),
                "share_within_2": round(float(np.mean(np.abs(errors.standardised) < 2)), 3),
            }
    return results


def _surveys(cosmology: Cosmology) -> Iterator[Survey]:
    """The default simulated survey, and at all their scales the real ones that are on disk."""
    yield simulate({}, cosmology)
    for read, release in (
        (kv450.read_kv450, kv450.RELEASE),
        (kids450.read_kids450, kids450.RELEASE),
        (kids1000.read_band_powers, kids1000.RELEASE),
    ):
        with suppress(InputError):
            yield read(
                files=partial(release.files, packages_path=resolve_packages_path(), download=False)
            )


def _mismatch(model: ShearModel, *cosmologies: Cosmology) -> float:
    ours, exact = (model.bands(model.spectra(model.prepare(c), {})) for c in cosmologies)
    return float(np.sum((model.whitening @ (ours - exact).take(model.survey.points.slot)) ** 2))


def report(results: Mapping[str, Any]) -> str:
    """Format the results of `measure` as a table."""
    names = {
        "nonlinear": "non-linear P, rms %",
        "continued": "continued P, rms %",
        "linear": "linear P, rms %",
        "sigma8": "σ8, %",
        "rs_drag": "r_drag, %",
    }
    lines = []
    for region, found in results.items():
        rows = {names[name]: row for name, row in found["percent"].items()}
        rows |= {
            f"P at {name}, rms %": row
            for by in "zk"
            for name, row in found[f"percent_by_{by}"].items()
        }
        rows |= {f"mismatch, {name}": row for name, row in found["mismatch"].items()}
        heading = f"{region}: {found['runs']} runs"
        lines.append(f"{heading:38}{'median':>10}{'95%':>10}{'worst':>10}")
        lines += [f"  {name:36}" + "".join(f"{x:10.2g}" for x in row) for name, row in rows.items()]
        if z := found.get("standardised"):
            lines.append(
                f"  standardised residuals: rms {z['rms']}, {z['share_within_2']:.0%} within ±2"
            )
        lines.append("")
    return "\n".join(lines)


def errors_figure(emulator: PowerEmulator, tables: Mapping[str, Table]) -> Figure:
    """Draw each region's errors in non-linear P: by k, by z, by run, and over the GP's estimate."""
    figure = Figure(figsize=(15, 3.2 * len(tables) + 0.4), layout="constrained")
    rows = figure.subplots(len(tables), 4, squeeze=False)
    for (region, table), (by_k, by_z, by_run, standardised) in zip(
        tables.items(), rows, strict=True
    ):
        errors = Errors.measure(emulator, table.runs)
        size = 100 * np.abs(errors.nonlinear)
        for share, style in ((50, "-"), (95, "--")):
            label = f"{share}th percentile"
            by_k.loglog(
                errors.k,
                np.percentile(size[:, errors.z <= 2], share, axis=(0, 1)),
                "k" + style,
                label=label,
            )
            by_z.semilogy(
                errors.z, np.percentile(size[..., errors.k > 1e-3], share, axis=(0, 2)), "k" + style
            )
        by_k.set(xlabel="k [1/Mpc], at z ≤ 2", xlim=(1e-3, None))
        by_k.set_ylabel(f"{region}: |error| in P [%]", parse_math=False)
        by_k.legend()
        by_z.set(xlabel="z", ylabel="|error| in P [%]")
        Omega_m, S8 = np.transpose(
            [(run.derived["Omega_m"], run.derived["S8"]) for run in table.runs]
        )
        dots = by_run.scatter(Omega_m, S8, c=100 * errors.rms(errors.nonlinear), norm="log")
        by_run.set(yscale="log", xlabel=r"$\Omega_\mathrm{m}$", ylabel="$S_8$")
        figure.colorbar(dots, label="rms error [%]")
        standardised.set_visible(errors.standardised is not None)
        if errors.standardised is not None:
            x = np.linspace(-5, 5, 51)
            standardised.hist(errors.standardised.clip(-5, 5), x, density=True, color="0.7")
            standardised.plot(x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), "k")
            standardised.set(xlabel="error / the GP's own estimate")
    figure.suptitle(f"{emulator.physics.name} against CLASS", parse_math=False)
    return figure
