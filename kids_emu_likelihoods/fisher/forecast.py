"""`kids-emu fisher`: the best fit, its errors, their ellipses and a proposal matrix."""

import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.log import NoLogging
from matplotlib.figure import Figure

from ..analysis.chains import HEADLINE
from ..analysis.plots import save
from ..analysis.runs import model_of, read_yaml
from ..arrays import Array
from ..errors import InputError
from ..files import require_free, write_text
from .newton import Newton

MONTEPYTHON_NAMES = {"ln_A_s_1e10": "ln10^{10}A_s"}
MOST_SHOWN = 6
# The radii, in σ, of ellipses that hold 68% and 95%.
RADII = np.sqrt(-2 * np.log([0.32, 0.05]))


@dataclass(frozen=True)
class Forecast:
    """`names` are the sampled parameters and then the derived ones."""

    names: list[str]
    best_fit: Array
    covariance: Array
    chi2: float
    at_edge: list[str]
    files: Sequence[Path]

    @property
    def errors(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    def __str__(self) -> str:
        width = max(map(len, [*self.names, "parameter"]))
        lines = [f"{'parameter':{width}}{'best fit':>12}{'error':>12}"]
        for name, value, error in zip(self.names, self.best_fit, self.errors, strict=True):
            note = "  at the edge of its prior" if name in self.at_edge else ""
            lines.append(f"{name:{width}}{value:12.5g}{error:12.3g}{note}")
        return "\n".join([*lines, f"χ² = {self.chi2:.2f}"])


def fisher(
    run: str | Path,
    *,
    output: str | Path | None = None,
    force: bool = False,
    params: Sequence[str] | None = None,
) -> Forecast:
    """The forecast for the yaml file `run`, also written to `output` + ".covmat" and ".png"."""
    info = read_yaml(Path(run))
    prefix = output or f"{str(info.get('output') or Path(run).with_suffix('')).rstrip('/')}.fisher"
    files = [Path(f"{prefix}.{ending}") for ending in ("covmat", "png")]
    for file in files:
        require_free(file, force=force)
    model, bounds = _with_bounds_derived(info)
    sampled = list(model.parameterization.sampled_params())
    if not sampled:
        raise InputError(f"{run} samples nothing. Give a parameter a prior.")
    newton = Newton(model, bounds)
    names = sampled + newton.derived
    if unknown := [name for name in params or [] if name not in names]:
        raise InputError(f"The run has no {unknown[0]}. It has {', '.join(names)}.")

    with NoLogging(logging.WARNING):
        best = newton.best_fit(
            model.get_valid_point(1000, random_state=np.random.default_rng(0))[0]
        )
    covariance, values = newton.covariance(best), np.r_[best.x, best.derived][: len(names)]
    limits = dict(zip(sampled, zip(newton.low, newton.high, strict=True), strict=True)) | bounds
    near = 1e-3 * np.array([np.ptp(limits.get(name, np.nan)) for name in names])
    edges = [
        np.abs(np.subtract(limits.get(n, np.nan), v)).min()
        for n, v in zip(names, values, strict=True)
    ]
    kept = np.flatnonzero(np.diag(covariance) > 1e-20 * values**2)
    forecast = Forecast(
        [names[i] for i in kept],
        values[kept],
        covariance[np.ix_(kept, kept)],
        -2 * model.logposterior(best.x).loglike,
        [name for name, edge in zip(names, edges < near, strict=True) if edge],
        files,
    )
    if constant := [name for name in params or [] if name not in forecast.names]:
        raise InputError(f"{constant[0]} does not vary in this run. Leave it out of --params.")
    write_text(files[0], covmat(forecast))
    shown = params or _shown(forecast, sampled)
    save(ellipses(forecast, shown, model.parameterization.labels()), files[1])
    return forecast


def _with_bounds_derived(info: Mapping[str, Any]) -> tuple[Any, dict[str, tuple[float, float]]]:
    """The run's model, which also derives each parameter that `bounds` limits, and those bounds."""
    params, bounds = dict(info.get("params") or {}), {}
    for given in (info.get("theory") or {}).values():
        for name, limits in ((given or {}).get("bounds") or {}).items():
            params[name] = params.get(name)
            bounds[name] = limits
    return model_of({**info, "params": params}), bounds


def covmat(forecast: Forecast) -> str:
    """Cobaya reads the names in the first line, and MontePython those in the last comment."""
    theirs = ", ".join(MONTEPYTHON_NAMES.get(name, name) for name in forecast.names)
    text = io.StringIO()
    # Derived parameters make the matrix singular, which a run that samples them could not bear.
    matrix = forecast.covariance + 1e-6 * np.diag(forecast.errors**2)
    np.savetxt(text, matrix, "%.10e", header=f"{' '.join(forecast.names)}\n{theirs}")
    return text.getvalue()


def _shown(forecast: Forecast, sampled: Sequence[str]) -> list[str]:
    """The headline parameters, and then sampled ones that do not just repeat them."""
    correlation = np.abs(forecast.covariance / np.outer(forecast.errors, forecast.errors))
    shown: list[int] = []
    for name in (*HEADLINE, *(n for n in sampled if n.endswith("A_IA")), *sampled):
        if name in forecast.names:
            index = forecast.names.index(name)
            shown += [index] if (correlation[index, shown] < 1 - 1e-5).all() else []
    return [forecast.names[index] for index in shown[:MOST_SHOWN]]


def ellipses(forecast: Forecast, names: Sequence[str], labels: Mapping[str, str]) -> Figure:
    """The 68% and 95% ellipses of each pair, or for one parameter its Gaussian."""
    count, rows = max(len(names) - 1, 1), [forecast.names.index(name) for name in names]
    figure = Figure(figsize=(1.2 + 1.7 * count, 1 + 1.7 * count))
    grid = figure.add_gridspec(count, count, hspace=0.08, wspace=0.08)
    angle = np.linspace(0, 2 * np.pi, 100)
    if len(rows) == 1:
        axis, unit = figure.add_subplot(xlabel=f"${labels[names[0]]}$"), 4 * np.cos(angle)
        axis.plot(forecast.best_fit[rows] + forecast.errors[rows] * unit, np.exp(-(unit**2) / 2))
    for i, j in combinations(range(len(rows)), 2):
        pair, axis = [rows[i], rows[j]], figure.add_subplot(grid[j - 1, i])
        values, vectors = np.linalg.eigh(forecast.covariance[np.ix_(pair, pair)])
        ellipse = vectors * np.sqrt(values.clip(0)) @ [np.cos(angle), np.sin(angle)]
        for radius in RADII:
            axis.fill(
                *forecast.best_fit[pair, None] + radius * ellipse, color="C0", alpha=0.4, lw=0
            )
        axis.set(xlabel=f"${labels[names[i]]}$", ylabel=f"${labels[names[j]]}$")
        axis.locator_params(nbins=3)
        axis.label_outer()
    return figure
