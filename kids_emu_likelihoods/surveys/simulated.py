"""A simulated survey: the model's own prediction, with an analytic Gaussian covariance."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.interface import Cosmology, Values
from ..errors import InputError
from ..lensing.alignments import NLA, Alignments
from ..lensing.band_powers import band_powers
from ..lensing.correlations import ARCMIN, correlations
from ..lensing.cosebis import cosebis
from ..lensing.limber import Limber
from ..lensing.statistic import Statistic
from ..lensing.survey import MOST_POINTS, Survey, layout
from ..lensing.systematics import CalibratedSystematics
from ..lensing.tapered_band_powers import tapered_band_powers
from ..lensing.tracers import Kernels, Shear
from ..support import options
from ..support.gaussian import cholesky, from_blocks
from .analytic_nz import binned_sources

NAME = "a simulated survey"
WHOLE_SKY = 41253  # deg²
MOST_BANDS = 200

# Much like KV-450.
DEFAULTS: dict[str, Any] = {
    "area": 341,
    "density": 7,
    "sigma_e": 0.28,
    "nz": None,
    "statistic": "xi",
    "theta": [0.5, 300],
    "ell": [20, 3000],
    "bands": 9,
    "relative_error": None,
    "seed": None,
}


def simulate(
    description: Mapping[str, Any],
    cosmology: Cosmology,
    alignments: Alignments | None = None,
    values: Values | None = None,
    *,
    dz: Any = 0,
    m: Any = 0,
) -> Survey:
    """Simulate a cosmic-shear survey: the model's prediction, with a Gaussian covariance.

    Parameters
    ----------
    description
        The `simulate` option, with `DEFAULTS` for what it leaves out. `area` is in deg², `density`
        in galaxies per arcmin² and `theta` in arcmin, and `sigma_e` is per component. The data have
        noise only if it gives a `seed`.
    cosmology
        The true cosmology.
    alignments, values
        The true model of intrinsic alignments, and its parameters. By default there are none.
    dz, m
        The true redshift shifts and multiplicative shear biases: one number, or one for each bin.
    """
    given = DEFAULTS | options.mapping("simulate", description, DEFAULTS)
    sources, shares = binned_sources(given["nz"])
    statistic = _statistic(given)
    points = layout(sources.bins, statistic.bands)
    if len(points) > MOST_POINTS:
        raise InputError(
            f"The survey would have {len(points)} data points, and the limit is {MOST_POINTS}. "
            "Use fewer bins or bands."
        )
    density = options.per_bin("density", given["density"], sources.bins, 1e-3, 1e3)
    if np.isscalar(given["density"]):
        density *= shares
    sigma_e = options.per_bin("sigma_e", given["sigma_e"], sources.bins, 1e-3, 1)
    area = options.number("area", given["area"], 1, WHOLE_SKY) * (60 * ARCMIN) ** 2

    limber = Limber(sources, statistic.multipoles, refinement=4)
    cone = limber.lightcone(cosmology)
    kernels = Shear(sources, limber).kernels(cone, options.per_bin("dz", dz, sources.bins, -1, 1))
    gains = 1 + options.per_bin("m", m, sources.bins, -1, 1)
    kernels, alignments = Kernels(*gains[:, None] * np.array(kernels)), alignments or NLA("shear")
    prepared = alignments.prepare(cosmology, limber, cone)
    spectra, b_modes = alignments.spectra(limber, cone, prepared, kernels, values or {})
    data = (spectra @ statistic.operator.T).ravel()
    if b_modes is not None:
        data += (b_modes @ statistic.b_operator.T).ravel()
    if given["relative_error"] is None:
        covariance = statistic.covariance(spectra, sigma_e**2 / density * ARCMIN**2, area)
    else:
        errors = options.number("relative_error", given["relative_error"], 1e-4, 100) * data
        covariance = from_blocks(np.arange(len(data))[:, None], errors[:, None, None] ** 2)
    if given["seed"] is not None:
        random = np.random.default_rng(options.integer("seed", given["seed"], 0, 2**32))
        data += cholesky(covariance, NAME) @ random.standard_normal(len(data))
    return Survey(
        name=NAME,
        sources=sources,
        multipoles=statistic.multipoles,
        operator=statistic.operator,
        b_operator=statistic.b_operator,
        points=points,
        data=data,
        covariance=covariance,
        systematics=CalibratedSystematics("shear", sources.bins),
    )


def _statistic(given: Mapping[str, Any]) -> Statistic:
    name = options.choice("statistic", given["statistic"], ("xi", "cl", "cosebis", "band_powers"))
    unused = {"xi": ["ell"], "cosebis": ["ell"], "cl": ["theta"]}.get(name, [])
    unused += ["area", "density", "sigma_e"] if given["relative_error"] else []
    if changed := [option for option in unused if given[option] != DEFAULTS[option]]:
        cause = f"statistic: {name}" if changed[0] in ("ell", "theta") else "relative_error"
        raise InputError(
            f"`simulate: {changed[0]}` has no effect with `{cause}`. Remove it, or change that."
        )
    if name == "cl":
        return band_powers(_edges(given, "ell", 2, 1e5))
    if name == "xi":
        return correlations(_edges(given, "theta", 0.1, 1200))
    theta = options.interval("theta", given["theta"], 0.1, 1200)
    if name == "cosebis":
        return cosebis(*theta, modes=options.integer("bands", given["bands"], 1, 20))
    return tapered_band_powers(_edges(given, "ell", 2, 1e4), *theta)


def _edges(given: Mapping[str, Any], option: str, low: float, high: float) -> Array:
    """Read band edges from `[low, high]`, split logarithmically, or from a list of every edge."""
    edges = options.rising(option, given[option], low, high, MOST_BANDS + 1)
    bands = options.integer("bands", given["bands"], 1, MOST_BANDS)
    return edges if len(edges) > 2 else np.geomspace(edges[0], edges[1], bands + 1)
