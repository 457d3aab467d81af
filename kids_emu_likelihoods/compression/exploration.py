"""Finding where a likelihood's posterior lies, from its model and the run's prior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .moped import Compression, compress
from .problem import Compressible, Draw, Space, prediction

STEP = 1e-3  # of each prior's width, for derivatives
STEPS_PER_PARAMETER = 1200
# The likelihood is tempered, so that what is trained reaches well past the posterior.
TEMPERATURE = 1.5


@dataclass(frozen=True)
class Fiducial:
    """The best fit, with each prior taken as a Gaussian, and the model's derivatives there."""

    x: Array
    model: Array
    derivatives: Array  # for a change of one prior width
    covariance: Array


def best_fit(model: Compressible, space: Space) -> Fiducial:
    """Gauss–Newton steps from the run's reference point."""
    from scipy.optimize import least_squares

    def at(unit: Array) -> Array:
        return space.mean + space.sigma * unit

    def jacobian(unit: Array) -> Array:
        derivatives = linearised(model, space, at(unit))[1]
        return np.vstack([model.whitening @ derivatives.T, np.eye(len(unit))])

    fit = least_squares(
        lambda unit: np.append(
            model.whitening @ (_predicted(model, space, at(unit)) - model.data), unit
        ),
        (space.start - space.mean) / space.sigma,
        jac=jacobian,
        bounds=((space.low - space.mean) / space.sigma, (space.high - space.mean) / space.sigma),
        ftol=1e-5,
        max_nfev=50,
    )
    covariance = np.linalg.inv(fit.jac.T @ fit.jac) * np.outer(space.sigma, space.sigma)
    return Fiducial(at(fit.x), *linearised(model, space, at(fit.x)), covariance)


def linearised(model: Compressible, space: Space, x: Array) -> tuple[Array, Array]:
    """The model at `x`, and its derivatives for a change of one prior width."""
    here, steps = _predicted(model, space, x), STEP * np.diag(space.sigma)
    rows = np.array([_predicted(model, space, x + step) - here for step in steps])
    for i in np.flatnonzero(np.isnan(rows[:, 0])):  # at an edge of the prior
        rows[i] = np.nan_to_num(here - _predicted(model, space, x - steps[i]))
    return here, rows / STEP


def _predicted(model: Compressible, space: Space, x: Array) -> Array:
    draw = space(x)
    return prediction(model, *draw[:2]) if draw else np.full(len(model.data), np.nan)


class Posterior:
    """Rough samples of one likelihood times the prior. They are the same at every call."""

    def __init__(self, model: Compressible, space: Space, fiducial: Fiducial) -> None:
        self.model, self.space, self.fiducial = model, space, fiducial
        self.random = np.random.default_rng(0)
        # The walk needs many steps, so it compares data compressed around the best fit.
        self.samples, self.covariance = fiducial.x[None], 4 * fiducial.covariance
        self._compression = self.compression(self.scattered(300))
        self._finish = model.finish(self._compression)

        steps = STEPS_PER_PARAMETER * max(len(fiducial.x), 8)
        first = self._walk(fiducial.covariance, steps // 4)
        self.samples = self._walk((np.cov(first.T) + fiducial.covariance) / 2, steps)[::10]
        self.covariance = np.cov(self.samples.T) + fiducial.covariance / 4

    def compression(self, draws: list[Draw]) -> Compression:
        """A compression that loses nothing at `draws`."""
        others = np.array([prediction(self.model, *draw[:2]) for draw in draws])
        return compress(self.model, self.fiducial.model, self.fiducial.derivatives, others)

    def draws(self, count: int) -> list[Draw]:
        """Points of the posterior."""
        return [
            draw for x in self.random.permutation(self.samples)[:count] if (draw := self.space(x))
        ]

    def scattered(self, count: int, keep: Callable[[Draw], bool] = bool) -> list[Draw]:
        """New points in and around the posterior, some of them on the prior's edges."""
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

    def _ln_density(self, x: Array) -> float:
        if not (draw := self.space(x)):
            return -np.inf
        compressed = self._compression.vectors @ prediction(self.model, *draw[:2])
        return draw.ln_prior - self._finish(compressed, draw.values) / (2 * TEMPERATURE)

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
