"""The figures and table that sum up a chain."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ..errors import InputError
from ..files import atomic, write_text
from ..likelihoods.jla import JLA
from ..likelihoods.jla_binned import JLABinned
from ..likelihoods.shear import ShearLikelihood
from .chains import HEADLINE, Chain

# Each statistic's axis labels, and the power of the scale that flattens it.
STATISTICS = {
    "xi_plus": (r"$\theta$ [arcmin]", r"$\theta\,\xi_+$ [arcmin]", 1),
    "xi_minus": (r"$\theta$ [arcmin]", r"$\theta\,\xi_-$ [arcmin]", 1),
    "C_ell": (r"$\ell$", r"$\ell\,C_\ell$", 1),
    "band_power": (r"$\ell$", r"band power / $\ell$", -1),
    "E_n": ("$n$", "$E_n$ [rad$^2$]", 0),
    "EE": (r"$\ell$", r"$\ell(\ell+1)\,C_\ell^{EE}/2\pi$", 0),
    "BB": (r"$\ell$", r"$\ell(\ell+1)\,C_\ell^{BB}/2\pi$", 0),
}
LAYERS: list[dict[str, Any]] = [
    {"color": "0.55"},
    {"color": "C0", "lw": 2},
    {"color": "C3", "ls": "--", "lw": 1.5},
]


def plot_chain(
    prefix: str | Path, params: Sequence[str] | None = None, burn_in: float = 0.3
) -> list[Path]:
    """Write a chain's constraints, triangle plot and fit to the data, and return the files."""
    chain = Chain.open(prefix, burn_in)
    params = shown_params(chain, params)
    written = [chain.file("constraints.txt")]
    write_text(written[0], constraints(chain))
    figures = {"triangle": triangle([chain.samples], params)}
    chain.model.logposterior(chain.best_fit())
    for name, likelihood in chain.model.likelihood.items():
        label = name.rpartition(".")[2]
        if isinstance(likelihood, ShearLikelihood):
            figures |= shear_fits(label, likelihood)
        elif isinstance(likelihood, JLA | JLABinned):
            figures[label] = hubble_diagram(label, likelihood)
    return written + [save(figure, chain.file(f"{name}.png")) for name, figure in figures.items()]


def save(figure: Figure, path: Path) -> Path:
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=130, bbox_inches="tight")
    return path


def shown_params(chain: Chain, params: Sequence[str] | None) -> list[str]:
    """`params`, or by default the headline ones and the theory's sampled ones."""
    known = chain.varying
    if unknown := [name for name in params or [] if name not in known]:
        raise InputError(f"The chain has no {unknown[0]}. It has {', '.join(known)}.")
    own = {p for like in chain.info["likelihood"].values() for p in like.get("input_params", [])}
    sampled = [name for name in known if "prior" in chain.info["params"][name]]
    default = [
        name
        for name in known
        if name in HEADLINE or name.endswith("A_IA") or (name in sampled and name not in own)
    ]
    return list(params or _independent(chain, default or known))


def _independent(chain: Chain, names: list[str]) -> list[str]:
    """Those that are no multiple of an earlier one, as σ8 is of S8 at a fixed Ω_m."""
    correlation = np.atleast_2d(np.corrcoef([chain.samples[name] for name in names]))
    repeated = np.tril(np.abs(correlation) > 1 - 1e-6, -1).any(axis=1)
    return [name for name, skip in zip(names, repeated, strict=True) if not skip]


def constraints(chain: Chain) -> str:
    """Each parameter's mean, standard deviation, and central 68% and 95% intervals."""
    samples, names = chain.samples, chain.varying
    width = max(map(len, [*names, "parameter"]))
    columns = ("mean", "sd", "2.5%", "16%", "84%", "97.5%")
    lines = [f"{'parameter':{width}}" + "".join(f"{column:>12}" for column in columns)]
    for name in names:
        quantiles = samples.confidence(name, np.array([0.025, 0.16, 0.84, 0.975]))
        row = (samples.mean(name), samples.std(name), *quantiles)
        lines.append(f"{name:{width}}" + "".join(f"{value:12.4g}" for value in row))
    return "\n".join(lines) + "\n"


def triangle(samples: Sequence[Any], params: Sequence[str], **settings: Any) -> Figure:
    """GetDist's triangle plot."""
    from getdist import plots

    plotter = plots.get_subplot_plotter(subplot_size=1.6)
    plotter.triangle_plot(list(samples), list(params), **{"filled": True} | settings)
    return plotter.fig


def overlay(layers: Mapping[str, Any], params: Sequence[str]) -> Figure:
    """Posteriors by their label: the first filled, the last dashed, and any between in lines."""
    lines = LAYERS[::2] if len(layers) == 2 else LAYERS[: len(layers)]
    return triangle(
        list(layers.values()),
        params,
        filled=[index == 0 for index in range(len(layers))],
        line_args=lines,
        contour_colors=[line["color"] for line in lines],
        legend_labels=[label.replace("$", r"\$") for label in layers],
        contour_ls=[line.get("ls", "-") for line in lines],
    )


def shear_fits(label: str, likelihood: Any) -> dict[str, Figure]:
    """For each statistic, the data and the last prediction, with a panel for each pair."""
    survey, prediction = likelihood.model.survey, likelihood.prediction()
    points, errors = survey.points, np.sqrt(survey.covariance.diagonal())
    bins = sorted({*points.bin1, *points.bin2})
    title = (
        f"Best fit to {survey.name}: χ² = {-2 * likelihood.current_logp:.1f}, {len(points)} points"
    )
    figures = {}
    for statistic in dict.fromkeys(points.statistic):
        x_label, y_label, power = STATISTICS[statistic]
        figure = Figure(figsize=(2 + 1.9 * len(bins), 1.5 + 1.5 * len(bins)), layout="constrained")
        axes = figure.subplots(len(bins), len(bins), sharex=True, sharey="row", squeeze=False)
        for (row, column), axis in np.ndenumerate(axes):
            here = (points.bin1 == bins[column]) & (points.bin2 == bins[row])
            here &= points.statistic == statistic
            axis.set_visible(here.any())
            here = np.flatnonzero(here)[np.argsort(points.scale[here])]
            x = points.scale[here]
            axis.axhline(0, color="0.8", linewidth=0.8)
            axis.errorbar(x, x**power * survey.data[here], x**power * errors[here], fmt="k.")
            axis.plot(x, x**power * prediction[here], color="C3")
            axis.annotate(f"{bins[column]}, {bins[row]}", (0.04, 0.86), xycoords="axes fraction")
            axis.ticklabel_format(axis="y", scilimits=(-2, 3))
        if statistic != "E_n":
            axes[-1, 0].set_xscale("log")
            axes[-1, 0].xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes[-1, 0].xaxis.set_major_formatter("{x:g}")
            axes[-1, 0].xaxis.set_minor_formatter(NullFormatter())
        figure.suptitle(title, parse_math=False)
        figure.supxlabel(x_label)
        figure.supylabel(y_label)
        figures[f"{label}.{statistic}"] = figure
    return figures


def hubble_diagram(label: str, likelihood: Any) -> Figure:
    """Supernova magnitudes against the last prediction, and their residuals."""
    z, data, prediction = likelihood.z, likelihood.data, likelihood.prediction()
    figure = Figure(figsize=(7, 6), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    top.plot(z, data, "k.", label="data")
    top.plot(z, prediction, "+", color="C3", markersize=4, label="best fit")
    top.set(xscale="log", ylabel="magnitude")
    top.legend()
    errors = np.sqrt(np.diag(likelihood.covariance))
    bottom.errorbar(z, data - prediction, errors, fmt="k.", elinewidth=0.5, markersize=3)
    bottom.axhline(0, color="C3")
    bottom.set(xlabel="$z$", ylabel="data − best fit")
    figure.suptitle(f"Best fit to {label}, {len(z)} points", parse_math=False)
    return figure
