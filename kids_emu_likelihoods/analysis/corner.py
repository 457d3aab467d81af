"""Panels for each pair of parameters, where GetDist's triangle would not do, and their labels."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from ..arrays import Array
from .edges import SIGNS, Cut

# LaTeX's commands for text, as Matplotlib spells them.
COMMANDS = {"textrm": "mathrm", "mbox": "mathrm", "textnormal": "mathrm", "textsc": "mathrm"}
COMMANDS |= {"textit": "mathit", "textbf": "mathbf", "textsf": "mathsf", "texttt": "mathtt"}


def mathtext(latex: object) -> str:
    """Return a `latex` label as Matplotlib can set it between dollars, or "" if it cannot."""
    label = str(latex or "").strip().removeprefix("$").removesuffix("$")
    label = re.sub(r"\\([a-zA-Z]+)", lambda found: "\\" + COMMANDS.get(found[1], found[1]), label)
    try:
        MathTextParser("path").parse(f"${label}$")
    except ValueError:
        return ""
    return "" if label.count("$") % 2 else label


def corner(labels: Sequence[str]) -> tuple[Figure, dict[tuple[int, int], Axes]]:
    """Make a triangle of empty panels, keyed by the indices of their x and y in `labels`."""
    size = len(labels)
    figure = Figure(figsize=(1.5 + 1.6 * size, 1.3 + 1.6 * size))
    grid = figure.add_gridspec(size, size, hspace=0.08, wspace=0.08)
    axes: dict[tuple[int, int], Axes] = {}
    for i, j in combinations_with_replacement(range(size), 2):
        axis = axes[i, j] = figure.add_subplot(grid[j, i], sharex=axes.get((i, i)))
        axis.set(xlabel=labels[i], ylabel=labels[j])
        axis.locator_params(nbins=4, prune="both")
        axis.label_outer()
        axis.yaxis.set_visible(i != j)
    return figure, axes


def unconstrained(
    samples: Mapping[str, Array], labels: Mapping[str, str], cuts: Sequence[Cut], reason: str
) -> Figure:
    """Draw equally weighted `samples` as dots, with each cut marked, under the `reason` why.

    A contour would close around samples that stop short of where the posterior goes on.
    """
    samples = dict(samples)
    marks = []
    for cut in cuts:
        # The run may show the limited quantity already, under any of its names.
        same = (n for n, x in samples.items() if np.abs(x - cut.values).max() < 0.05 * x.std())
        marks.append(name := next(same, cut.name))
        samples.setdefault(name, cut.values)
    names = list(samples)
    figure, axes = corner([labels.get(n, "$w_0+w_a$" if n == "w_early" else n) for n in names])
    for (i, j), axis in axes.items():
        if i == j:
            axis.hist(samples[names[i]], 25, color="0.6")
        else:
            axis.plot(samples[names[i]], samples[names[j]], ".", color="0.3", ms=1, alpha=0.4)
        for name, cut in zip(marks, cuts, strict=True):
            band = cut.limit, cut.limit + 0.6 * SIGNS[cut.side] * cut.values.std()
            if name in (names[i], names[j]):
                span = axis.axvspan if name == names[i] else axis.axhspan
                span(*band, color="C3", fill=False, hatch="////")
    title = textwrap.fill(f"NOT A CONSTRAINT. {reason}", 25 + 15 * len(names))
    figure.suptitle(title, color="C3", parse_math=False, y=0.9, va="bottom", size="medium")
    return figure
