"""A likelihood of compressed data that was learned from simulations, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.stats import chi2

from ..arrays import Array
from ..emulation.regressors import GaussianProcess
from ..errors import InputError
from ..files import load_archive, restore, save_archive, store
from ..gaussian import whitening
from .networks import Flows, Gaussian, Mixture
from .spectra import LABEL_THEM, GoodnessOfFit, MeasuredSpectra

A_IA = "sbi_A_IA"
TREND_POINTS = 800
IMPLAUSIBLE = 1e-9  # a chance that small puts data beyond anything that was simulated


@dataclass(frozen=True)
class LearnedLikelihood:
    """p(t | θ) for the summaries t = `vectors` @ spectra, and θ within `ranges`.

    A GP gives the trend of t with θ, so the densities have only the scatter about it to learn.
    """

    ranges: dict[str, Any]
    vectors: Array
    trend: GaussianProcess
    scatter: Gaussian  # of t about the trend, over the whole prior
    densities: dict[str, Any] = field(default_factory=dict)
    spectra: Array | None = None  # the data that the compression was refined for
    record: dict[str, Any] = field(default_factory=dict)
    goodness_of_fit: GoodnessOfFit | None = None  # files of format 1 have none

    @classmethod
    def about_trend(
        cls, ranges: Mapping[str, Any], vectors: Array, points: Array, spectra: Array, means: Array
    ) -> Self:
        """With no density yet. `means` are the expected `spectra` at the first of `points`."""
        trend = GaussianProcess.fit(points[: len(means)], means @ vectors.T)
        return cls(dict(ranges), vectors, trend, gaussian_of(spectra @ vectors.T - trend(points)))

    def with_density(self, name: str, density: Any) -> Self:
        return replace(self, densities=self.densities | {name: density})

    def standardised(self, summaries: Array, points: Array) -> tuple[Array, Array]:
        """What the densities see of rows of t and θ."""
        residuals = summaries - self.trend(points) - self.scatter.mean
        return residuals @ self.scatter.whitening.T, (points - self._centre) / self._width

    def __call__(self, summaries: Array, points: Array, density: str = "flows") -> Array:
        """ln p for rows of t and θ."""
        return self.densities[density](*self.standardised(summaries, points)) + self._ln_jacobian

    def nearest(self, summaries: Array) -> Array:
        """For each row of t, the training point whose trend is closest."""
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
        """Refuse data unlike any simulation, for which a network would only be guessing."""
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
        return np.array(list(self.ranges.values()))[:, 0]

    @cached_property
    def high(self) -> Array:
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
        arrays: dict[str, Any] = {}
        save_archive(path, "likelihood", {"likelihood": store(self, "", arrays)}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        metadata, arrays = load_archive(path, "likelihood")
        types = (cls, GaussianProcess, Gaussian, Mixture, Flows, GoodnessOfFit)
        return restore(metadata["likelihood"], arrays, types)


def gaussian_of(samples: Array) -> Gaussian:
    covariance = np.atleast_2d(np.cov(samples, rowvar=False))
    return Gaussian(samples.mean(axis=0), whitening(covariance, "the simulations"))
