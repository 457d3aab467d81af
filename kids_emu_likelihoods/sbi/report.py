"""What an analysis tells its user: a table, two figures, and a run file for Cobaya."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.yaml import yaml_dump
from getdist import MCSamples
from matplotlib.figure import Figure

from ..analysis.plots import triangle
from ..arrays import Array
from .checks import coverage
from .config import Config
from .learned import A_IA

DENSITIES = {"gaussian": "fixed Gaussian", "mixture": "mixture network", "flows": "flows"}
LATEX = {
    "S8": "S_8",
    "omega_cdm": r"\omega_\mathrm{cdm}",
    "omega_b": r"\omega_\mathrm{b}",
    "n_s": r"n_\mathrm{s}",
    "c_min": r"c_\mathrm{min}",
    A_IA: r"A_\mathrm{IA}",
}


def table(record: Mapping[str, Any]) -> str:
    """Format the posteriors, coverage and goodness of fit that `infer` returns as a text table."""
    mocks, fit = record["test_mocks"], record["goodness_of_fit"]
    lines = [f"{'':16}{'truth':>8}" + "".join(f"{name:>22}" for name in DENSITIES.values())]
    for name in record["posterior"]["flows"]:
        truth = f"{record['truth'][name]:8.4g}" if record["truth"] else " " * 8
        found = (record["posterior"][density][name] for density in DENSITIES)
        lines.append(f"{name:16}{truth}" + "".join(f"{f'{m:.4g} ± {s:.2g}':>22}" for m, s in found))
    error = (0.68 * 0.32 / mocks) ** 0.5
    lines += [
        "",
        f"Coverage of the 68% and 95% intervals over {mocks} mocks (68% ± {error:.1%} is right)",
    ]
    for name in record["coverage"]["flows"]:
        found = (record["coverage"][density][name] for density in DENSITIES)
        lines.append(f"{name:24}" + "".join(f"{f'{a:.1%}, {b:.1%}':>22}" for a, b in found))
    lines += [
        "",
        f"Goodness of fit: χ² = {fit['chi2']:.1f}, against {fit['chi2_of_mocks']:.1f} for "
        f"mocks at the best fit; p = {fit['p_value']:.3f}",
    ]
    return "\n".join(lines)


def posterior_figure(config: Config, samples: Mapping[str, Array]) -> Figure:
    """Draw a triangle plot of each density's `samples`, of shape (samples, parameters)."""
    names = list(config.ranges)
    labels = [LATEX.get(name, name) for name in names]
    layers = [
        MCSamples(samples=samples[d], names=names, labels=labels, ranges=config.ranges)
        for d in DENSITIES
    ]
    return triangle(
        layers, names, filled=False, legend_labels=list(DENSITIES.values()), markers=config.truth
    )


def coverage_figure(config: Config, ranks: Mapping[str, Array]) -> Figure:
    """Plot coverage against credible level, from each density's `ranks`: (mocks, parameters)."""
    levels, count = np.linspace(0, 1, 51), len(config.ranges)
    figure = Figure(figsize=(2.4 * count + 1, 3), layout="constrained")
    axes = figure.subplots(1, count, sharey=True, squeeze=False)[0]
    for index, (name, axis) in enumerate(zip(config.ranges, axes, strict=True)):
        error = 2 * np.sqrt(levels * (1 - levels) / len(ranks["flows"]))
        axis.fill_between(
            levels, levels - error, levels + error, color="0.88", label="expected, ±2σ"
        )
        for density, label in DENSITIES.items():
            axis.plot(levels, coverage(ranks[density], levels)[:, index], label=label)
        axis.set(title=f"${LATEX.get(name, name)}$", xlabel="probability of the interval")
    axes[0].set_ylabel("share that hold the truth")
    axes[0].legend(fontsize="small")
    return figure


def run_file(config: Config, trained: Path, samples: Array) -> str:
    """Return the text of a Cobaya yaml for the same posterior, to which likelihoods can be added.

    Parameters
    ----------
    trained
        The file of the learned likelihood.
    samples
        Posterior samples of shape (samples, parameters), which set the start and the proposal.
    """
    params: dict[str, Any] = dict(config.fixed)
    for (name, (low, high)), column in zip(config.ranges.items(), samples.T, strict=True):
        params[name] = {
            "prior": {"min": low, "max": high},
            "ref": float(f"{np.median(column):.4g}"),
            "proposal": float(f"{column.std() / 2:.2g}"),
            "latex": LATEX.get(name, name),
        }
    if A_IA in config.fixed:
        del params[A_IA]
    return yaml_dump(
        {
            "theory": {"kids_emu_likelihoods.Emulator": {"physics": config.physics}},
            "likelihood": {
                "kids_emu_likelihoods.NeuralLikelihood": {"file": str(trained.resolve())}
            },
            "params": params,
            "sampler": {"kids_emu_likelihoods.Sampler": None},
            "output": f"chains/{trained.stem}",
        }
    )
