"""A simulated survey: the model's own prediction, with an analytic Gaussian covariance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

from .. import options
from ..arrays import Array
from ..cosmology.interface import Cosmology
from ..errors import InputError
from ..lensing.band_powers import band_powers
from ..lensing.correlations import ARCMIN, correlations
from ..lensing.limber import Limber
from ..lensing.redshifts import Sources
from ..lensing.statistic import Statistic
from ..lensing.survey import Survey, Systematics, Values, layout

MOST_BINS = 20
MOST_POINTS = 20_000
WHOLE_SKY = 41253  # deg²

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
    "seed": None,
}
SMAIL = {
    "z0": 0.5,
    "alpha": 2,
    "beta": 1.5,
    "edges": [0.1, 0.3, 0.5, 0.7, 0.9, 1.2],
    "scatter": 0.1,
}


class CalibratedSystematics(Systematics):
    """Adds a multiplicative shear bias for each bin."""

    def __init__(self, prefix: str, bins: int) -> None:
        super().__init__(prefix, bins)
        self.m = [f"{prefix}_m{number}" for number in range(1, bins + 1)]

    def nonlinear(self) -> list[str]:
        return [*super().nonlinear(), *self.m]

    def calibration(self, values: Values) -> Array:
        return np.array([1 + values.get(name, 0.0) for name in self.m])


def simulate(description: Mapping[str, Any], cosmology: Cosmology, A_IA: float = 0) -> Survey:
    """The survey that `description` asks for, as it would see `cosmology`."""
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
    noise = (
        options.per_bin("sigma_e", given["sigma_e"], sources.bins, 1e-3, 1) ** 2
        / density
        * ARCMIN**2
    )
    area = options.number("area", given["area"], 1, WHOLE_SKY) * (60 * ARCMIN) ** 2

    limber = Limber(sources, statistic.multipoles, refinement=4)
    cone = limber.lightcone(cosmology)
    lensing, alignment = limber.kernels(cone)
    kernels = lensing - A_IA * alignment
    spectra = limber.spectra(kernels, kernels, cone.power)
    data = (spectra @ statistic.operator.T).ravel()
    covariance = statistic.covariance(spectra, noise, area)
    if given["seed"] is not None:
        random = np.random.default_rng(options.integer("seed", given["seed"], 0, 2**32))
        data += np.linalg.cholesky(covariance) @ random.standard_normal(len(data))
    return Survey(
        name="a simulated survey",
        sources=sources,
        multipoles=statistic.multipoles,
        operator=statistic.operator,
        points=points,
        data=data,
        covariance=covariance,
        systematics=CalibratedSystematics("shear", sources.bins),
    )


def binned_sources(nz: Any) -> tuple[Sources, Array]:
    """z^α exp(−(z/z0)^β) in bins of photometric redshift, and each bin's share of galaxies."""
    given = SMAIL | options.mapping("nz", nz, SMAIL)
    z0, alpha, beta = (
        options.number(name, given[name], 0.01, 10) for name in ("z0", "alpha", "beta")
    )
    edges = options.rising("edges", given["edges"], 0, 5, MOST_BINS + 1)
    z = np.linspace(0, 6, 1201)
    scatter = options.number("scatter", given["scatter"], 0.003, 1) * (1 + z)
    density = (
        z**alpha
        * np.exp(-((z / z0) ** beta))
        * np.diff(ndtr((edges[:, None] - z) / scatter), axis=0)
    )
    shares = density.sum(axis=1) / density.sum()
    if not shares.min() > 1e-6:
        raise InputError(f"Bin {shares.argmin() + 1} of `edges` holds no galaxies. Move its edges.")
    return Sources(z, density), shares


def _statistic(given: Mapping[str, Any]) -> Statistic:
    bands = options.integer("bands", given["bands"], 1, 200)
    if options.choice("statistic", given["statistic"], ("xi", "cl")) == "cl":
        return band_powers(np.geomspace(*options.interval("ell", given["ell"], 2, 1e5), bands + 1))
    low, high = options.interval("theta", given["theta"], 0.1, 1200)
    return correlations(np.geomspace(low, high, bands + 1))
