"""The n(z) of a simulated survey: one of three analytic shapes, or the user's table."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtr

from ..arrays import Array
from ..errors import InputError
from ..lensing.redshifts import Sources
from ..lensing.survey import MOST_BINS
from ..support import options
from .nz_files import read_nz

PHOTOMETRIC = {"edges": [0.1, 0.3, 0.5, 0.7, 0.9, 1.2], "scatter": 0.1}
SHAPES: dict[str, dict[str, Any]] = {
    "smail": {"z0": 0.5, "alpha": 2, "beta": 1.5} | PHOTOMETRIC,
    "exponential": {"z0": 0.24} | PHOTOMETRIC,
    "gaussian": {"means": [0.5, 0.75], "sigma": 0.1},
}
Z = np.linspace(0, 6, 1201)


def binned_sources(nz: Any) -> tuple[Sources, Array]:
    """Build the n(z) of each redshift bin from the `nz` option of a simulated survey.

    Parameters
    ----------
    nz
        A mapping with a `shape` from `SHAPES` and its settings, or with a `file` and its `column`.

    Returns
    -------
    The n(z), and each bin's fraction of the galaxies, of shape (bins,). The bins of a file have
    equal fractions.
    """
    given = options.mapping("nz", nz)
    if file := table_file(given):
        column = options.mapping("nz", given, ("file", "column")).get("column")
        sources = read_nz(file, column, option="column").mean
        return sources, np.full(sources.bins, 1 / sources.bins)
    shape = options.choice("shape", given.pop("shape", "smail"), SHAPES)
    given = SHAPES[shape] | options.mapping(f"nz of the shape {shape}", given, SHAPES[shape])
    density = _gaussians(given) if shape == "gaussian" else _in_photometric_bins(given)
    shares = density.sum(axis=1) / density.sum()
    if not shares.min() > 1e-6:
        raise InputError(f"Bin {shares.argmin() + 1} of `edges` holds no galaxies. Move its edges.")
    return Sources(Z, density), shares


def table_file(nz: Any) -> Path | None:
    """Return the path of the user's table, if the `nz` option names one."""
    file = options.mapping("nz", nz).get("file")
    return Path(str(file)).expanduser() if file else None


def _in_photometric_bins(given: dict[str, Any]) -> Array:
    """Split z^α exp(−(z/z0)^β) into bins of a photo-z whose error is `scatter` × (1+z)."""
    given = {"alpha": 2, "beta": 1} | given
    z0, alpha, beta = (options.number(n, given[n], 0.01, 10) for n in ("z0", "alpha", "beta"))
    edges = options.rising("edges", given["edges"], 0, 5, MOST_BINS + 1)
    scatter = options.number("scatter", given["scatter"], 0.003, 1) * (1 + Z)
    chosen = np.diff(ndtr((edges[:, None] - Z) / scatter), axis=0)
    return Z**alpha * np.exp(-((Z / z0) ** beta)) * chosen


def _gaussians(given: dict[str, Any]) -> Array:
    bins = len(given["means"]) if isinstance(given["means"], list) else 1
    options.integer("the number of means", bins, 1, MOST_BINS)
    means = options.per_bin("means", given["means"], bins, 0.05, 4)
    sigma = options.per_bin("sigma", given["sigma"], bins, 0.01, 0.5)
    density = np.exp(-0.5 * ((Z - means[:, None]) / sigma[:, None]) ** 2)
    return density / density.sum(axis=1, keepdims=True)
