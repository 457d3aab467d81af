"""Newton steps to the best fit of a Cobaya model, within its priors and `bounds`."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from ..arrays import Array
from ..errors import InputError
from ..likelihoods.shear import ShearLikelihood
from ..theories import priors

STEP = 0.05  # for derivatives, in each parameter's conditional σ
MOST_STEPS = 60
CONVERGED = 2e-4  # a gain in ln(posterior)
MARGIN = 1e-4  # of a range, kept clear of its ends


class Quadratic(NamedTuple):
    """The posterior around the point `x`."""

    x: Array
    ln_posterior: float
    gradient: Array
    fisher: Array  # of the likelihoods, and of every prior that is not flat
    derived: Array
    derived_slopes: Array  # by sampled parameter (rows) and derived one


class Newton:
    """The model must derive each parameter that `bounds` limits."""

    def __init__(self, model: Any, bounds: dict[str, tuple[float, float]]) -> None:
        self.model = model
        self.derived = [
            n for n in model.parameterization.derived_params() if not n.startswith("chi2")
        ]
        self._sampled = list(model.parameterization.sampled_params())
        bounds = {name: bounds[name] for name in bounds if name in (*self.derived, *self._sampled)}
        self._tracked = self.derived + [name for name in bounds if name not in self.derived]
        self._limited = [self._tracked.index(name) for name in bounds]
        limits = np.reshape(list(bounds.values()), (-1, 2)).T
        self._limits = _narrowed(limits, np.ptp(limits, axis=0))
        widths, ends = np.array([_width(pdf) for pdf in model.prior.pdf]), priors.limits(model)
        self._spans = np.minimum(np.ptp(ends, axis=0), 10 * widths)
        self.low, self.high = _narrowed(ends, self._spans)
        # Each prior counts as a Gaussian of its width. A flat one does not bend the posterior.
        precisions = widths**-2
        flat = np.array([pdf.dist.name == "uniform" for pdf in model.prior.pdf])
        self._flat_priors, self._curved_priors = (
            np.diag(precisions * flat),
            np.diag(precisions * ~flat),
        )
        # Shear gives its Fisher matrix from the slopes of its prediction, and needs no second ones.
        self._shear = [
            one
            for one in model.likelihood.values()
            if isinstance(one, ShearLikelihood) and one.nz_average is None
        ]

    def best_fit(self, start: Array) -> Quadratic:
        """Levenberg–Marquardt steps from `start`."""
        first = self.expand(start.clip(self.low, self.high), 1e-3 * self._spans)
        here, damping = self.expand(first.x, self.steps(first)), 0.1
        for _ in range(MOST_STEPS):
            while (
                gain := self.model.logpost(x := self._trial(here, damping)) - here.ln_posterior
            ) <= 0:
                if (damping := 4 * damping) > 1e9:
                    return here
            here, damping = self.expand(x, self.steps(here)), damping / 4
            if gain < CONVERGED:
                return here
        raise InputError(f"No best fit was found in {MOST_STEPS} steps. Move `ref` closer to it.")

    def covariance(self, best: Quadratic) -> Array:
        """Of the sampled and then the derived parameters.

        Flat priors and bounds count too, or the errors would reach far beyond them.
        """
        bounded = best.derived_slopes[:, self._limited] * 12**0.5 / np.ptp(self._limits, axis=0)
        slopes = np.hstack([np.eye(len(best.x)), best.derived_slopes[:, : len(self.derived)]])
        precision = best.fisher + self._flat_priors + bounded @ bounded.T
        covariance = slopes.T @ np.linalg.solve(precision, slopes)
        return (covariance + covariance.T) / 2

    def steps(self, near: Quadratic) -> Array:
        return STEP * (np.diag(near.fisher) + 12 / self._spans**2) ** -0.5

    def _trial(self, here: Quadratic, damping: float) -> Array:
        """The top of the damped quadratic, within the box and the bounds made linear."""
        ranges = np.diag(self._spans**-2)
        root = np.linalg.inv(np.linalg.cholesky(here.fisher + 12 * damping * ranges)).T
        limited = here.derived[self._limited]
        edges = LinearConstraint(
            np.vstack([root, here.derived_slopes[:, self._limited].T @ root]),
            np.r_[self.low - here.x, self._limits[0] - limited],
            np.r_[self.high - here.x, self._limits[1] - limited],
        )
        free = here.gradient @ root
        scale = float(np.linalg.norm(free)) + 1e-9
        unit = minimize(
            lambda u: ((u - free) @ (u - free) / (2 * scale), (u - free) / scale),
            0 * free,
            jac=True,
            constraints=edges,
            method="SLSQP",
            tol=1e-12,
        ).x
        return (here.x + root @ unit).clip(self.low, self.high)

    def expand(self, x: Array, steps: Array) -> Quadratic:
        """By finite differences, which keep to one side at an edge."""
        centre, along = self._values(x), []
        if centre is None:
            raise InputError(
                "The posterior is zero at the reference point. Check `ref` and `bounds`."
            )
        for step in np.diag(steps):
            along.append(self._differences(x, step, centre))
        slopes, curvatures, offsets, there = map(np.array, zip(*along, strict=True))
        count = 2 + len(self._tracked)
        hessian = np.diag(curvatures[:, 1])
        if len(self._shear) < len(self.model.likelihood) or self.model.prior.external:
            for i, j in combinations(range(len(x)), 2):
                if (corner := self._values(x + offsets[i] + offsets[j])) is not None:
                    twist = corner[1] - there[i] - there[j] + centre[1]
                    hessian[i, j] = hessian[j, i] = twist / (offsets[i, i] * offsets[j, j])
        values, vectors = np.linalg.eigh(-hessian * np.outer(steps, steps))
        fisher = vectors * values.clip(0) @ vectors.T / np.outer(steps, steps)
        fisher += slopes[:, count:] @ slopes[:, count:].T + self._curved_priors
        return Quadratic(x, centre[0], slopes[:, 0], fisher, centre[2:count], slopes[:, 2:count])

    def _differences(
        self, x: Array, step: Array, centre: Array
    ) -> tuple[Array, Array, Array, float]:
        """The slope and curvature of `_values` along `step`, and a point that way with its rest."""
        for shrink in (1, 0.1, 0.01, 0.001):
            for a, b in np.multiply(shrink, ((1, -1), (1, 2), (-1, -2))):
                first = self._values(x + a * step)
                if first is not None and (second := self._values(x + b * step)) is not None:
                    size = step.sum()
                    near, far = (first - centre) / (a * size), (second - centre) / (b * size)
                    curvature = 2 * (far - near) / ((b - a) * size)
                    return near - curvature * a * size / 2, curvature, a * step, first[1]
        return 0 * centre, 0 * centre, step, centre[1]  # wedged between two edges

    def _values(self, x: Array) -> Array | None:
        """ln(posterior), that less shear and the 1D priors, derived values, and predictions."""
        result = self.model.logposterior(x, as_dict=True)
        if result["logpost"] == -np.inf:
            return None
        rest = result["logpost"] - sum(result["loglikes"][str(one)] for one in self._shear)
        rest -= result["logpriors"]["0"]
        predictions = [one.model.whitening @ one.prediction() for one in self._shear]
        values = dict(zip(self._sampled, x, strict=True)) | result["derived"]
        derived = [values[name] for name in self._tracked]
        return np.concatenate([[result["logpost"], rest], derived, *predictions])


def _width(prior: Any) -> float:
    """Its σ. Tails can make that infinite, so without limits it is half the central 68%."""
    bounded = np.isfinite(prior.support()).all()
    return float(prior.std() if bounded else np.ptp(prior.interval(0.682689)) / 2)


def _narrowed(limits: Array, spans: Array) -> Array:
    low, high = limits
    margin = MARGIN * np.where(np.isfinite(spans), spans, 1)
    return np.array([low + margin, high - margin])
