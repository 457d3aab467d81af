"""`kids-emu fisher`: the best fit, the errors that hold, their figure and a proposal matrix."""

import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.log import NoLogging
from cobaya.model import Model
from matplotlib.figure import Figure

from ..analysis.chains import HEADLINE
from ..analysis.corner import unconstrained
from ..analysis.edges import Cut, described, find_cuts
from ..analysis.plots import report_files, save
from ..analysis.runs import read_yaml
from ..analysis.samples import as_getdist
from ..arrays import Array
from ..errors import InputError
from ..inference.best_fit import Quadratic
from ..inference.posterior import Posterior
from ..inference.sampling.points import NotSampled
from ..support.files import write_text
from .check import Check, TooSlow, check, measure
from .ellipses import ellipses
from .run import RunFit

MONTEPYTHON_NAMES = {"ln_A_s_1e10": "ln10^{10}A_s"}
MOST_SHOWN = 6
MOST_RESTARTS = 3


@dataclass(frozen=True)
class Forecast:
    """A run's best fit and errors. Any figure that does not describe the posterior is NaN.

    Attributes
    ----------
    names
        The sampled parameters and then the derived ones, in the order of each array.
    best_fit, chi2
        The maximum of the posterior, and −2 ln(likelihood) there.
    covariance
        The Fisher covariance within the priors and `bounds`, where it holds.
    mean, sd
        The posterior's own mean and standard deviation, if it could be sampled.
    proposal
        A covariance for a sampler's steps. It is always finite, and is no constraint.
    at_edge
        The parameters whose best fit is at the end of their prior or `bounds`.
    cuts
        The ends of trained ranges that cut off the posterior. With any, nothing holds.
    """

    names: list[str]
    best_fit: Array
    chi2: float
    covariance: Array
    mean: Array
    sd: Array
    proposal: Array
    at_edge: list[str]
    cuts: Sequence[Cut]
    files: Sequence[Path]

    @property
    def errors(self) -> Array:
        """Each parameter's Fisher error, or NaN if best fit ± error is not its posterior."""
        return np.sqrt(np.diag(self.covariance))

    def __str__(self) -> str:
        width = max(map(len, [*self.names, "parameter"]))
        columns = {"best fit": (self.best_fit, ".5g"), "Fisher error": (self.errors, ".3g")}
        if measured := np.isfinite(self.sd).any():
            columns |= {"posterior mean": (self.mean, ".5g"), "posterior sd": (self.sd, ".3g")}
        lines = [f"{'parameter':{width}}" + "".join(f"{title:>16}" for title in columns)]
        for row, name in enumerate(self.names):
            cells = (
                f"{x[row]:{form}}" if np.isfinite(x[row]) else "—" for x, form in columns.values()
            )
            note = "  best fit at the edge of its prior" if name in self.at_edge else ""
            lines.append(f"{name:{width}}" + "".join(f"{cell:>16}" for cell in cells) + note)
        lines.append(f"χ² = {self.chi2:.2f}")
        if self.cuts:
            lines.append(f"No constraints. {described(self.cuts)}")
        elif np.isnan(self.errors).any():
            lines.append(
                "— The posterior is not a Gaussian around the best fit. Quote its mean and sd."
                if measured
                else "— The Fisher error did not pass its test, and the posterior is too slow or "
                "too far from a Gaussian to sample here. Run a chain, with this proposal matrix."
            )
        return "\n".join(lines)


def fisher(
    run: str | Path | Mapping[str, Any],
    *,
    output: str | Path | None = None,
    force: bool = False,
    params: Sequence[str] | None = None,
) -> Forecast:
    """Find a run's best fit and Fisher errors, and test those against its posterior.

    Parameters
    ----------
    run
        The run's yaml file, or the same as a dict.
    output
        The prefix of the proposal matrix (.covmat) and the figure (.png). A dict with no `output`
        of its own writes neither without this.
    force
        Whether to replace those files if they exist.
    params
        The figure's parameters.
    """
    info = run if isinstance(run, Mapping) else read_yaml(Path(run))
    stem = info.get("output") or (not isinstance(run, Mapping) and Path(run).with_suffix(""))
    prefix = output or (stem and f"{str(stem).rstrip('/')}.fisher")
    files = report_files(prefix, "fisher", ("covmat", "png"), force=force) if prefix else []
    posterior, bounds = _with_bounds_derived(info)
    model, sampled = posterior.model, posterior.names
    if not sampled:
        raise InputError("The run samples nothing. Give a parameter a prior.")
    fit = RunFit(posterior, bounds)
    names = sampled + fit.derived
    if unknown := [name for name in params or [] if name not in names]:
        raise InputError(f"The run has no {unknown[0]}. It has {', '.join(names)}.")

    with NoLogging(logging.WARNING):
        best, checked = _fit_and_check(posterior, fit)
        chi2 = -2 * model.logposterior(best.x).loglike
    values, slopes = fit.linearised(best)
    gaussian = slopes.T @ fit.gaussian(best).moments[1] @ slopes
    samples = checked.samples
    cuts = find_cuts(model, samples[:, : len(sampled)])
    kept = np.flatnonzero(samples.std(axis=0) > 1e-10 * np.abs(values))
    pairs, known = np.ix_(kept, kept), 1 if checked.measured and not cuts else np.nan
    forecast = Forecast(
        names=[names[i] for i in kept],
        best_fit=values[kept],
        chi2=chi2,
        covariance=np.where(checked.holds & (not cuts), gaussian, np.nan)[pairs],
        mean=known * samples.mean(axis=0)[kept],
        sd=known * samples.std(axis=0)[kept],
        proposal=(np.atleast_2d(np.cov(samples.T)) if checked.measured else gaussian)[pairs],
        at_edge=fit.at_edge(best),
        cuts=cuts,
        files=files,
    )
    if constant := [name for name in params or [] if name not in forecast.names]:
        raise InputError(f"{constant[0]} does not vary in this run. Leave it out of --params.")
    if not files:
        return forecast
    write_text(files[0], covmat(forecast))
    with NoLogging(logging.WARNING):  # GetDist's remarks on its bandwidths
        figure = _figure(forecast, model, checked, kept, params or _shown(forecast, sampled))
    save(figure, files[1])
    return forecast


def _with_bounds_derived(
    info: Mapping[str, Any],
) -> tuple[Posterior, dict[str, tuple[float, float]]]:
    """The run's posterior, which also derives each parameter that `bounds` limits, and those."""
    params, bounds = dict(info.get("params") or {}), {}
    for given in (info.get("theory") or {}).values():
        for name, limits in ((given or {}).get("bounds") or {}).items():
            params[name] = params.get(name)
            bounds[name] = limits
    return Posterior({**info, "params": params}), bounds


def _fit_and_check(posterior: Posterior, fit: RunFit) -> tuple[Quadratic, Check]:
    """The steps start again from any better point that the check meets."""
    try:
        start = (measured := measure(posterior, fit.derived)).highest
        centre = measured.samples[:, : len(start)].mean(axis=0)
    except (TooSlow, NotSampled):
        measured, centre = None, None
        start = posterior.model.get_valid_point(1000, random_state=np.random.default_rng(0))[0]
    for _ in range(MOST_RESTARTS):
        best = fit.newton.best_fit(start, centre)
        checked = check(posterior, fit.gaussian(best), measured, fit.derived, *fit.linearised(best))
        if posterior(start := checked.highest) < best.ln_posterior + 0.05:
            return best, checked
    raise InputError("The steps keep stopping short of the best fit. Move `ref` closer to it.")


def covmat(forecast: Forecast) -> str:
    """Return the proposal matrix as text, with Cobaya's names and then MontePython's."""
    theirs = ", ".join(MONTEPYTHON_NAMES.get(name, name) for name in forecast.names)
    text = io.StringIO()
    # Derived parameters make the matrix singular, which a run that samples them could not bear.
    matrix = forecast.proposal + 1e-6 * np.diag(np.diag(forecast.proposal))
    np.savetxt(text, matrix, "%.10e", header=f"{' '.join(forecast.names)}\n{theirs}")
    return text.getvalue()


def _shown(forecast: Forecast, sampled: Sequence[str]) -> list[str]:
    """The headline parameters, and then sampled ones that do not just repeat them."""
    widths = np.sqrt(np.diag(forecast.proposal))
    correlation = np.abs(forecast.proposal / np.outer(widths, widths))
    shown: list[int] = []
    for name in (*HEADLINE, *(n for n in sampled if n.endswith("A_IA")), *sampled):
        if name in forecast.names:
            index = forecast.names.index(name)
            shown += [index] if (correlation[index, shown] < 0.998).all() else []
    return [forecast.names[index] for index in shown[:MOST_SHOWN]]


def _figure(
    forecast: Forecast, model: Model, checked: Check, kept: np.ndarray, shown: Sequence[str]
) -> Figure:
    table = checked.samples[:, kept]
    unique, weights = np.unique(table, axis=0, return_counts=True)
    samples = as_getdist(forecast.names, [np.c_[weights, 0 * weights, unique]], model.info())
    rows = [forecast.names.index(name) for name in shown]
    if forecast.cuts:
        labels = {one.name: one.latexLabel() for one in samples.paramNames.names}
        dots = dict(zip(shown, table[:, rows].T, strict=True))
        return unconstrained(dots, labels, forecast.cuts, described(forecast.cuts))
    best, covariance = forecast.best_fit[rows], forecast.covariance[np.ix_(rows, rows)]
    return ellipses(shown, best, covariance, samples, measured=checked.measured)
