"""The figures and table that sum up a chain."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from getdist import MCSamples
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ..compiled.functions import uncompiled
from ..errors import InputError
from ..plugin.likelihoods.jla import JLA
from ..plugin.likelihoods.jla_binned import JLABinned
from ..plugin.likelihoods.shear import ShearLikelihood
from ..support.files import atomic, require_free, write_text
from .chains import EDGE_SAMPLES, HEADLINE, Chain
from .corner import unconstrained
from .edges import described

LONGEST_NAME = 40  # characters of a likelihood's name in that of a file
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
    prefix: str | Path, params: Sequence[str] | None = None, burn_in: float | None = None
) -> list[Path]:
    """Write a chain's constraints, triangle plot and fit to the data, and return the files.

    Parameters
    ----------
    prefix
        The run's `output`.
    params
        The triangle's parameters.
    burn_in
        The share of each file's start to drop. By default it is 0.3 of a Markov chain that
        still has its start, and otherwise 0.
    """
    chain = Chain.open(prefix, burn_in)
    params = shown_params(chain, params)
    if chain.shortfall and chain.temperature != 1:
        raise InputError(chain.shortfall)
    figures: list[tuple[Sequence[str], Figure]] = [(["triangle"], posterior_figure(chain, params))]
    with uncompiled():
        chain.model.logposterior(chain.best_fit())
    for name, likelihood in chain.model.likelihood.items():
        name = name.removeprefix("kids_emu_likelihoods.")
        if isinstance(likelihood, ShearLikelihood):
            figures += [([name, kind], one) for kind, one in shear_fits(name, likelihood).items()]
        elif isinstance(likelihood, JLA | JLABinned):
            figures.append(([name], hubble_diagram(name, likelihood)))
    write_text(table := chain.file("constraints.txt"), constraints(chain))
    stems = _file_stems([parts for parts, _ in figures])
    drawn = zip(stems, figures, strict=True)
    return [table, *(save(figure, chain.file(f"{stem}.png")) for stem, (_, figure) in drawn)]


def _file_stems(names: Sequence[Sequence[str]]) -> list[str]:
    """Users' names as parts of file names, which differ even where case is ignored."""
    taken, stems = {"compare", "fisher"}, []  # the other commands' figures
    for parts in names:
        plain = ".".join(re.sub(r"[^\w.+-]", "_", part)[:LONGEST_NAME] for part in parts)
        choices = (plain if number == 1 else f"{plain}_{number}" for number in count(1))
        stems.append(next(stem for stem in choices if stem.casefold() not in taken))
        taken.add(stems[-1].casefold())
    return stems


def report_files(
    output: str | Path, command: str, endings: Sequence[str], *, force: bool
) -> list[Path]:
    """Return the files of a report, and refuse any that cannot or must not be written.

    `output` is their prefix, or one of them, or a folder in which they are named for `command`.
    """
    if str(output).endswith("/") or Path(output).is_dir():
        output = Path(output, command)
    stem = re.sub(rf"\.({'|'.join(endings)})$", "", str(output))
    files = [Path(f"{stem}.{ending}") for ending in endings]
    for file in files:
        require_free(file, force=force)
    return files


def require_figure(path: Path) -> None:
    """Refuse a path to which no figure can be written."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path} cannot be a figure. End its name in .png, .pdf or .svg.")
    require_free(path, force=True)


def save(figure: Figure, path: Path) -> Path:
    """Write a figure atomically, and return its path."""
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=130, bbox_inches="tight")
    return path


def shown_params(chain: Chain, params: Sequence[str] | None) -> list[str]:
    """Choose the parameters to plot: `params`, or the headline and the theory's sampled ones."""
    known = chain.varying
    if unknown := [name for name in params or [] if name not in known]:
        raise InputError(f"The chain has no {unknown[0]}. It has {', '.join(known)}.")
    own = _inputs(chain, "likelihood") - _inputs(chain, "theory")
    sampled = [name for name in known if "prior" in chain.info["params"][name]]
    default = [
        name
        for name in known
        if name in HEADLINE or name.endswith("A_IA") or (name in sampled and name not in own)
    ]
    return list(params or _independent(chain, default or known))


def _inputs(chain: Chain, block: str) -> set[str]:
    components = (chain.info.get(block) or {}).values()
    return {name for one in components for name in one.get("input_params") or []}


def _independent(chain: Chain, names: list[str]) -> list[str]:
    """Those that are no multiple of an earlier one, as σ8 is of S8 at a fixed Ω_m."""
    correlation = np.atleast_2d(np.corrcoef([chain.samples[name] for name in names]))
    repeated = np.tril(np.abs(correlation) > 1 - 1e-6, -1).any(axis=1)
    return [name for name, skip in zip(names, repeated, strict=True) if not skip]


def _flaw(chain: Chain) -> str | None:
    """Why the samples give no constraint, if they do not."""
    return chain.shortfall or (described(chain.cuts) if chain.cuts else None)


def constraints(chain: Chain) -> str:
    """Return a table of each parameter's mean, standard deviation and central intervals.

    Where the samples are not those of the posterior, it says why instead.
    """
    if flaw := _flaw(chain):
        return f"No constraints. {flaw}\n"
    samples, names = chain.samples, chain.varying
    width = max(map(len, [*names, "parameter"]))
    columns = ("mean", "sd", "2.5%", "16%", "84%", "97.5%")
    lines = [f"{'parameter':{width}}" + "".join(f"{column:>13}" for column in columns)]
    for name in names:
        quantiles = samples.confidence(name, np.array([0.025, 0.16, 0.84, 0.975]))
        mean, sd = samples.mean(name), samples.std(name)
        # Enough digits to resolve a tenth of the width.
        digits = int(np.clip(np.log10(abs(mean) / sd + 1) + 3, 4, 12))
        row = [f"{mean:.{digits}g}", f"{sd:.4g}", *(f"{value:.{digits}g}" for value in quantiles)]
        lines.append(f"{name:{width}}" + "".join(f" {text:>12}" for text in row))
    return "\n".join(lines) + "\n"


def posterior_figure(chain: Chain, params: Sequence[str]) -> Figure:
    """Draw a chain's triangle plot, with dots in place of contours if it gives no constraint."""
    if not (flaw := _flaw(chain)):
        return triangle([chain.samples], params)
    rows, labels = chain.spread(EDGE_SAMPLES), chain.samples.paramNames
    return unconstrained(
        {name: chain.samples[name][rows] for name in params},
        {name: labels.parWithName(name).latexLabel() for name in chain.varying},
        [] if chain.shortfall else chain.cuts,
        flaw,
    )


def triangle(samples: Sequence[MCSamples], params: Sequence[str], **settings: Any) -> Figure:
    """Draw GetDist's triangle plot of `params`, with the `settings` of its `triangle_plot`."""
    from getdist import plots

    plotter = plots.get_subplot_plotter(subplot_size=1.6)
    plotter.triangle_plot(list(samples), list(params), **{"filled": True} | settings)
    return plotter.fig


def overlay(layers: Mapping[str, MCSamples], params: Sequence[str]) -> Figure:
    """Draw the posteriors in `layers`, by their labels, in one triangle plot of `params`.

    The first is filled, the last is dashed, and any between is in lines.
    """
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


def shear_fits(label: str, likelihood: ShearLikelihood) -> dict[str, Figure]:
    """Draw the data and the last prediction: a figure for each statistic, a panel for each pair."""
    survey, prediction = likelihood.model.survey, likelihood.prediction()
    points, errors = survey.points, np.sqrt(survey.covariance.diagonal())
    bins = sorted({*points.bin1, *points.bin2})
    title = (
        f"{label}: best sample's fit to {survey.name}\n"
        f"χ² = {-2 * likelihood.current_logp:.1f}, {len(points)} points"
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
        for row_of_axes in axes:  # the first pair of a row may have been cut
            for axis in [one for one in row_of_axes if one.get_visible()][:1]:
                axis.tick_params(labelleft=True)
        if statistic != "E_n":
            axes[-1, 0].set_xscale("log")
            axes[-1, 0].xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes[-1, 0].xaxis.set_major_formatter("{x:g}")
            axes[-1, 0].xaxis.set_minor_formatter(NullFormatter())
        figure.suptitle(title, parse_math=False)
        figure.supxlabel(x_label)
        figure.supylabel(y_label)
        figures[statistic] = figure
    return figures


def hubble_diagram(label: str, likelihood: JLA | JLABinned) -> Figure:
    """Draw supernova magnitudes against the last prediction, and their residuals."""
    z, data, prediction = likelihood.z, likelihood.data, likelihood.prediction()
    figure = Figure(figsize=(7, 6), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    top.plot(z, data, "k.", label="data")
    top.plot(z, prediction, "+", color="C3", markersize=4, label="best sample")
    top.set(xscale="log", ylabel="magnitude")
    top.legend()
    errors = np.sqrt(np.diag(likelihood.covariance))
    bottom.errorbar(z, data - prediction, errors, fmt="k.", elinewidth=0.5, markersize=3)
    bottom.axhline(0, color="C3")
    bottom.set(xlabel="$z$", ylabel="data − best sample")
    figure.suptitle(f"{label}: best sample's fit to {len(z)} points", parse_math=False)
    return figure
