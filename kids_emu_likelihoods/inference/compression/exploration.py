"""Finding where a likelihood's posterior lies, from its model and the run's prior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...arrays import Array, xp
from ...compiled.differences import differences, one_by_one
from ...compiled.functions import Compiled
from ...errors import InputError
from ..best_fit import Newton, Quadratic
from .moped import Compressed, Compression, compress
from .problem import Compressible, Draw, Space

STEP = 1e-3  # of a prior's width, for derivatives
STEPS_PER_PARAMETER = 1200
# The likelihood is tempered, so that what is trained reaches well past the posterior.
TEMPERATURE = 1.5


@dataclass(frozen=True)
class Fiducial:
    """The best fit, with each prior taken as a Gaussian, and the model's derivatives there."""

    x: Array
    model: Array
    derivatives: Array  # for a change of one prior width
    covariance: np.ndarray  # of the parameters


class Linearised:
    """The function from a point of `space` to the prediction of `model`, and its derivatives.

    The derivatives have shape (parameters, data), and are for a change of one prior width.
    """

    def __init__(self, model: Compressible, space: Space) -> None:
        self.model, self.space = model, space

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Compute the prediction at `x`, of shape (data,), and its derivatives."""
        # They are needed at a few points only, so differences are quicker than compiling.
        predict = one_by_one(lambda x: self.model.prediction(*self.space.traced(x).point))
        with np.errstate(all="ignore"):
            found = differences(predict, x, STEP * self.space.sigma)
        return found.value, found.slopes.T * self.space.sigma[:, None]

    def best_fit(self) -> Fiducial:
        """Take Gauss–Newton steps from the run's reference point, with each prior as a Gaussian."""
        space = self.space
        newton = Newton(
            self._expand, self._ln_density, np.array([space.low, space.high]), 4 * space.sigma
        )
        best = newton.best_fit(space.start)
        return Fiducial(best.x, *self(best.x), np.linalg.inv(best.fisher))

    def _residuals(self, x: Array, predicted: Array) -> Array:
        unit = (x - self.space.mean) / self.space.sigma
        return np.append(self.model.whitening @ (predicted - self.model.data), unit)

    def _ln_density(self, x: Array) -> float:
        if not (draw := self.space(x)):
            return -np.inf
        return -0.5 * np.sum(self._residuals(x, self.model.prediction(*draw.point)) ** 2)

    def _expand(self, x: Array) -> Quadratic:
        predicted, derivatives = self(x)
        residuals = self._residuals(x, predicted)
        slopes = (
            np.vstack([self.model.whitening @ derivatives.T, np.eye(len(x))]) / self.space.sigma
        )
        gradient, nothing = -residuals @ slopes, np.empty((len(x), 0))
        return Quadratic(
            x,
            -residuals @ residuals / 2,  # type: ignore[arg-type]
            gradient,
            slopes.T @ slopes,
            nothing[0],
            nothing,
        )


class Exploration:
    """Rough samples of one likelihood times the prior. They are the same at every call."""

    def __init__(self, model: Compressible, space: Space, fiducial: Fiducial) -> None:
        self.model, self.space, self.fiducial = model, space, fiducial
        self.random = np.random.default_rng(0)
        # The walk needs many steps, so it compares data compressed around the best fit.
        self.samples, self.covariance = fiducial.x[None], 4 * fiducial.covariance
        self._compressed = Compressed(model, self.compression(self.scattered(300)))
        self._ln_density = Compiled(self._tempered)

        steps = STEPS_PER_PARAMETER * max(len(fiducial.x), 8)
        first = self._walk(fiducial.covariance, steps // 4)
        self.samples = self._walk((np.cov(first.T) + fiducial.covariance) / 2, steps)[::10]
        self.covariance = np.cov(self.samples.T) + fiducial.covariance / 4

    def compression(self, draws: list[Draw]) -> Compression:
        """Build a compression that loses nothing at `draws`."""
        others = np.array([self.model.prediction(*draw.point) for draw in draws])
        return compress(self.model, self.fiducial.model, self.fiducial.derivatives, others)

    def draws(self, count: int) -> list[Draw]:
        """Draw up to `count` points from the samples of the tempered posterior."""
        return [
            draw for x in self.random.permutation(self.samples)[:count] if (draw := self.space(x))
        ]

    def scattered(self, count: int, keep: Callable[[Draw], bool] = bool) -> list[Draw]:
        """Draw `count` new points that `keep` accepts, in and around the posterior.

        Some of them lie on the prior's edges.
        """
        draws = list(islice(filter(keep, self._scatter(100 * count)), count))
        if len(draws) < count:
            raise InputError("Too little of the posterior lies within the trained ranges.")
        return draws

    def _scatter(self, tries: int) -> Iterator[Draw]:
        root, centre = np.linalg.cholesky(np.atleast_2d(self.covariance)), self.samples.mean(axis=0)
        uncorrelated = self.random.permuted(self.samples, axis=0)
        for attempt in range(tries):
            sample = self.random.choice(self.samples if attempt % 3 else uncorrelated)
            step = sample - centre + 0.6 * root @ self.random.standard_normal(len(centre))
            x = centre + self.random.triangular(0.7, 0.7, 2.4) * step
            if draw := self.space(x.clip(self.space.low, self.space.high)):
                yield draw

    def _tempered(self, x: Array) -> Array:
        draw = self.space.traced(x)
        chi2 = self._compressed.chi2_at(draw.point)
        return xp.where(draw.ln_prior > -np.inf, draw.ln_prior - chi2 / (2 * TEMPERATURE), -np.inf)

    def _walk(self, covariance: Array, steps: int) -> Array:
        """Metropolis steps from the best fit."""
        x = self.fiducial.x
        moves = self.random.multivariate_normal(
            0 * x, np.atleast_2d(covariance) * 3 / len(x), steps
        )
        density, chain = self._ln_density(x), []
        for move, threshold in zip(moves, np.log(self.random.random(steps)), strict=True):
            if (proposed := self._ln_density(x + move)) > density + threshold:
                x, density = x + move, proposed
            chain.append(x)
        return np.array(chain)
