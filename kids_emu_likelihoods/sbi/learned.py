"""A likelihood of compressed data that was learned from simulations, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.stats import chi2

from ..arrays import Array, vector, xp
from ..cosmology.interface import Point
from ..emulation.regressors import GaussianProcess
from ..errors import InputError
from ..support.files import load_archive, restore, save_archive, store
from ..support.gaussian import whitening
from .networks import Flows, Gaussian, LearnedDensity, Mixture
from .spectra import LABEL_THEM, GoodnessOfFit, MeasuredSpectra

A_IA = "sbi_A_IA"
TREND_POINTS = 800
IMPLAUSIBLE = 1e-9  # a chance that small puts data beyond anything that was simulated


@dataclass(frozen=True)
class LearnedLikelihood:
    """The likelihood p(t | θ) of compressed pseudo-C_ℓ, learned from simulations.

    A Gaussian process gives the trend of the summaries t with the parameters θ, so the densities
    have only the scatter about it to learn.

    Parameters
    ----------
    ranges
        The lowest and highest simulated value of each parameter, in the order of θ.
    vectors
        The compression t = `vectors` @ spectra, of shape (summaries, pairs × bands).
    densities
        The fitted densities by name: "gaussian", "mixture" and "flows".
    record
        The results and settings of the analysis, as its json file has them.
    """

    ranges: dict[str, tuple[float, float]]
    vectors: Array
    trend: GaussianProcess
    scatter: Gaussian  # of t about the trend, over the whole prior
    densities: dict[str, LearnedDensity] = field(default_factory=dict)
    spectra: Array | None = None  # the data that the compression was refined for
    record: dict[str, Any] = field(default_factory=dict)
    goodness_of_fit: GoodnessOfFit | None = None  # files of format 1 have none

    @classmethod
    def about_trend(
        cls,
        ranges: Mapping[str, tuple[float, float]],
        vectors: Array,
        points: Array,
        spectra: Array,
        means: Array,
    ) -> Self:
        """Fit the trend of t with θ and the scatter about it, with no density yet.

        Parameters
        ----------
        points
            θ of each simulation, of shape (simulations, parameters).
        spectra
            The simulated bands, of shape (simulations, pairs × bands).
        means
            The expected bands at the first n of `points`, of shape (n, pairs × bands).
        """
        trend = GaussianProcess.fit(points[: len(means)], means @ vectors.T)
        return cls(dict(ranges), vectors, trend, gaussian_of(spectra @ vectors.T - trend(points)))

    def with_density(self, name: str, density: LearnedDensity) -> Self:
        """Return a copy that also has `density`, under this `name`."""
        return replace(self, densities=self.densities | {name: density})

    def standardised(self, summaries: Array, points: Array) -> tuple[Array, Array]:
        """Convert t and θ to the densities' inputs, which have zero mean and unit variance.

        Parameters
        ----------
        summaries, points
            t and θ, of shapes (..., summaries) and (..., parameters).

        Returns
        -------
        The whitened residuals of t about the trend, and θ in standard deviations of its prior.
        """
        residuals = summaries - self.trend(points) - self.scatter.mean
        return residuals @ self.scatter.whitening.T, (points - self._centre) / self._width

    def __call__(self, summaries: Array, points: Array, density: str = "flows") -> Array:
        """Compute ln p(t | θ) for each row of `summaries` and `points`, with shape (rows,)."""
        return self.densities[density](*self.standardised(summaries, points)) + self._ln_jacobian

    def nearest(self, summaries: Array) -> Array:
        """Find, for each row of t, the training θ whose trend is closest: (rows, parameters)."""
        points = self.trend.inputs + self.trend.centre
        expected = (self.trend(points) + self.scatter.mean) @ self.scatter.whitening.T
        unit = summaries @ self.scatter.whitening.T
        return points[np.argmin((expected**2).sum(axis=1) - 2 * unit @ expected.T, axis=1)]

    def require_fitting(self, measured: MeasuredSpectra) -> None:
        """Refuse spectra that are unlike the simulations in what the compression leaves out."""
        if self.goodness_of_fit:
            self.goodness_of_fit.require(measured, self.vectors)
        elif not measured.labelled:
            raise InputError(
                f"The order of the pairs in {measured.file} cannot be checked, as this likelihood "
                f"was stored with no goodness of fit. {LABEL_THEM}, or run `kids-emu sbi --force` "
                "again, which keeps the simulations."
            )

    def require_simulated(self, summaries: Array, source: object) -> None:
        """Refuse data unlike any simulation, for which a network would only be guessing.

        `summaries` is one t, of shape (summaries,). `source` names the data in the message.
        """
        from scipy.optimize import least_squares

        fit = least_squares(
            lambda x: self.standardised(summaries, x)[0],
            self.nearest(summaries[None])[0],
            bounds=(self.low, self.high),
            x_scale=self._width,
        )
        if chi2.sf(2 * fit.cost, len(summaries)) < IMPLAUSIBLE:
            raise InputError(
                f"{source} lies {np.sqrt(2 * fit.cost):.0f}σ from every simulation. Check that it "
                "was measured as the simulations are, or simulate wider ranges."
            )

    @cached_property
    def low(self) -> Array:
        """The lower limits of the simulated ranges, of shape (parameters,)."""
        return np.array(list(self.ranges.values()))[:, 0]

    @cached_property
    def high(self) -> Array:
        """The upper limits of the simulated ranges, of shape (parameters,)."""
        return np.array(list(self.ranges.values()))[:, 1]

    @cached_property
    def _centre(self) -> Array:
        return (self.low + self.high) / 2

    @cached_property
    def _width(self) -> Array:
        return (self.high - self.low) / 12**0.5

    @cached_property
    def _ln_jacobian(self) -> float:
        return np.log(np.diag(self.scatter.whitening)).sum()

    def save(self, path: Path) -> None:
        """Write the likelihood to a `.npz` file, atomically."""
        arrays: dict[str, Array] = {}
        save_archive(path, "likelihood", {"likelihood": store(self, "", arrays)}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a likelihood from a file that `save` wrote."""
        metadata, arrays = load_archive(path, "likelihood")
        types = (cls, GaussianProcess, Gaussian, Mixture, Flows, GoodnessOfFit)
        return restore(metadata["likelihood"], arrays, types)


@dataclass(frozen=True)
class LearnedModel:
    """A learned likelihood with its data fixed, as a function of the parameters alone.

    Parameters
    ----------
    data
        The observed summaries t, of shape (summaries,).
    density
        The name of the density in `learned` to use.
    outside
        χ² beyond the simulated ranges: infinite to reject a point, or NaN to refuse it.
    """

    learned: LearnedLikelihood
    data: Array
    density: str
    outside: float

    def chi2_at(self, point: Point) -> float:
        """Compute −2 ln p at a point, whose values include the nuisance parameters."""
        row = vector(*(point.values[name] for name in self.learned.ranges))
        inside = ((self.learned.low <= row) & (row <= self.learned.high)).all()
        return xp.where(
            inside, -2 * self.learned(self.data, row[None], self.density)[0], self.outside
        )


def gaussian_of(samples: Array) -> Gaussian:
    """Fit a Gaussian to `samples` of shape (samples, summaries), by their mean and covariance."""
    covariance = np.atleast_2d(np.cov(samples, rowvar=False))
    return Gaussian(samples.mean(axis=0), whitening(covariance, "the simulations"))
