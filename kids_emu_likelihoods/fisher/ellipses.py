"""The figure of `kids-emu fisher`: Fisher ellipses where they hold, and the posterior elsewhere."""

from collections.abc import Sequence

import numpy as np
from getdist import MCSamples
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..analysis.corner import corner
from ..arrays import Array
from .check import LEVELS, RADII

GAUSSIAN, POSTERIOR = "C0", "C1"  # colours


def ellipses(
    names: Sequence[str], best: Array, covariance: Array, samples: MCSamples, *, measured: bool
) -> Figure:
    """Draw the 68% and 95% regions of each pair of `names`, and the density of each.

    Parameters
    ----------
    best, covariance
        The Gaussian of these parameters, with NaN for each entry that does not hold.
    samples
        GetDist's `MCSamples`, which also give the labels and the walls.
    measured
        Whether they are the posterior's, and not only the Gaussian's.
    """
    figure, axes = corner([samples.paramNames.parWithName(name).latexLabel() for name in names])
    reach = RADII[-1] * np.sqrt(np.diag(covariance))
    clear = [
        (low is None or low < centre - size) and (high is None or centre + size < high)
        for name, centre, size in zip(names, best, reach, strict=True)
        for low, high in [(samples.getLower(name), samples.getUpper(name))]
    ]
    for (i, j), axis in axes.items():
        pair = list({i: None, j: None})
        holds = np.isfinite(covariance[i, j])
        if holds and clear[i] and clear[j]:
            _gaussian(axis, best[pair], covariance[np.ix_(pair, pair)])
        elif measured or holds:
            _density(axis, samples, [names[k] for k in pair], POSTERIOR if measured else GAUSSIAN)
        else:
            axis.text(0.5, 0.5, "not\nknown", ha="center", va="center", transform=axis.transAxes)
            axis.set_yticks([])
            if i == j:
                axis.set_xticks([])  # in its whole column
            continue
        if i != j:
            axis.plot(*best[pair], "k+")
    for (i, j), axis in axes.items():
        axis.set_ylim(axes[j, j].get_xlim() if i != j else (0, 1.1))
    keys = [Patch(color=GAUSSIAN, alpha=0.6, label="Fisher Gaussian, which holds")]
    keys += [Patch(color=POSTERIOR, alpha=0.6, label="posterior, where it does not")] * measured
    figure.legend(handles=keys, loc="lower right", bbox_to_anchor=(0.9, 0.88), frameon=False)
    return figure


def _gaussian(axis: Axes, centre: Array, covariance: Array) -> None:
    angle = np.linspace(0, 2 * np.pi, 200)
    if len(centre) == 1:
        unit = np.linspace(-3.5, 3.5, 100)
        axis.plot(centre + covariance[0] ** 0.5 * unit, np.exp(-(unit**2) / 2), color=GAUSSIAN)
        return
    values, vectors = np.linalg.eigh(covariance)
    ellipse = vectors * np.sqrt(values.clip(0)) @ [np.cos(angle), np.sin(angle)]
    for radius in RADII:
        axis.fill(*centre[:, None] + radius * ellipse, color=GAUSSIAN, alpha=0.4, lw=0)


def _density(axis: Axes, samples: MCSamples, names: Sequence[str], colour: str) -> None:
    if len(names) == 1:
        density = samples.get1DDensity(*names)
        axis.plot(density.x, density.P, color=colour)
        return
    density = samples.get2DDensity(*names)
    for level in density.getContourLevels(LEVELS):
        axis.contourf(density.x, density.y, density.P, [level, np.inf], colors=colour, alpha=0.4)
