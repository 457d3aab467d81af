"""Newton steps to the best fit of a Cobaya model, within its priors and `bounds`."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from ..arrays import Array
from ..errors import InputError
from ..likelihoods.shear import ShearLikelihood
from ..theories import priors
from .walls import WalledGaussian

STEP = 0.05  # for derivatives, in each parameter's conditional σ
MOST_STEPS = 150
CONVERGED = 1e-7  # a gain in ln(posterior)
NEGLIGIBLE = 1e-3  # the same, where the steps can go no further
MOST_WALLS = 12  # that are found by meeting them
MARGIN = 1e-4  # of a range, kept clear of its ends


class Quadratic(NamedTuple):
    """The posterior around the point `x`."""

    x: Array
    ln_posterior: float
    gradient: Array
    fisher: Array  # of the likelihoods and the priors, to which a flat one adds nothing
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
        self._support = model.prior.bounds().T
        # Walls that only show as a zero posterior, as planes: normal · x ≤ offset.
        self._met: list[tuple[Array, float]] = []
        # Shear gives its Fisher matrix from the slopes of its prediction, and needs no second ones.
        self._shear = [
            one
            for one in model.likelihood.values()
            if isinstance(one, ShearLikelihood) and one.nz_average is None
        ]

    def best_fit(self, start: Array) -> Quadratic:
        """Take Levenberg–Marquardt steps from `start`, along any wall that they meet."""
        self._met = []
        start = start.clip(self.low, self.high)
        here = self._climb(self.expand(start, self.steps(self.expand(start, 1e-3 * self._spans))))
        while len(self._met) < MOST_WALLS:
            aim = self._trial(here, 1e-3)
            step = aim - here.x
            if step @ (here.gradient - here.fisher @ step / 2) < NEGLIGIBLE:
                break
            beyond = here.x + 1e-2 * step
            if self._allows(beyond) or not (wall := self._wall(here, beyond, start)):
                break
            self._met.append(wall)
            here = self._climb(here)
        return here

    def _climb(self, here: Quadratic) -> Quadratic:
        damping = 0.1
        for _ in range(MOST_STEPS):
            while (
                gain := self.model.logpost(x := self._trial(here, damping)) - here.ln_posterior
            ) <= 0:
                if (damping := 4 * damping) > 1e9:
                    return here
            here, damping = self.expand(x, self.steps(here)), max(damping / 4, 1e-9)
            if gain < CONVERGED:
                break
        if gain > NEGLIGIBLE:
            raise InputError(f"No best fit was found in {MOST_STEPS} steps. Move `ref` nearer.")
        return here

    def _allows(self, x: Array) -> bool:
        return self.model.logpost(x) > -np.inf

    def _wall(self, here: Quadratic, beyond: Array, inside: Array) -> tuple[Array, float] | None:
        """The plane between `here` and `beyond`, from where parallel rays from `inside` meet it."""
        ray = 0.05 * (beyond - inside)

        def crossing(origin: Array) -> float:
            near, far = -1.0, 1.0
            if not self._allows(origin - ray) or self._allows(origin + ray):
                return np.nan
            for _ in range(25):
                middle = (near + far) / 2
                near, far = (middle, far) if self._allows(origin + middle * ray) else (near, middle)
            return near

        centre, sizes = crossing(beyond), 0.01 * self.steps(here)
        normal = (centre - np.array([crossing(beyond + step) for step in np.diag(sizes)])) / sizes
        if np.isnan(normal).any():
            return None
        return normal, normal @ (beyond + (centre - MARGIN) * ray)

    def _walls(self, here: Quadratic, low: Array, high: Array) -> tuple[Array, Array, Array]:
        """A box, the bounds made linear and the walls met, as limits on normals · (x − here.x)."""
        limited = here.derived[self._limited]
        met = np.reshape([normal for normal, _ in self._met], (-1, len(here.x)))
        room = [offset - normal @ here.x for normal, offset in self._met]
        return (
            np.vstack([np.eye(len(here.x)), here.derived_slopes[:, self._limited].T, met]),
            np.r_[low - here.x, self._limits[0] - limited, np.full(len(met), -np.inf)],
            np.r_[high - here.x, self._limits[1] - limited, room],
        )

    def gaussian(self, best: Quadratic) -> WalledGaussian:
        """Return the Gaussian that approximates the posterior at `best`, within its walls."""
        walls = self._walls(best, *self._support)
        return WalledGaussian(best.x, best.gradient, best.fisher, *walls, self._spans)

    def linearised(self, best: Quadratic) -> tuple[Array, Array]:
        """Return the sampled and derived parameters, and their slopes by each sampled one."""
        count = len(self.derived)
        slopes = np.hstack([np.eye(len(best.x)), best.derived_slopes[:, :count]])
        return np.r_[best.x, best.derived[:count]], slopes

    def at_edge(self, best: Quadratic) -> list[str]:
        """Name the parameters that are at the end of their prior or `bounds` at `best`."""
        names = self._sampled + [self._tracked[index] for index in self._limited]
        _, low, high = (part[: len(names)] for part in self._walls(best, self.low, self.high))
        near = np.minimum(-low, high) < 1e-3 * np.nan_to_num(high - low, posinf=1)
        return list(dict.fromkeys(name for name, edge in zip(names, near, strict=True) if edge))

    def steps(self, near: Quadratic) -> Array:
        return STEP * (np.diag(near.fisher) + 12 / self._spans**2) ** -0.5

    def _trial(self, here: Quadratic, damping: float) -> Array:
        """The top of the damped quadratic, within the box and the bounds made linear."""
        ranges = np.diag(self._spans**-2)
        root = np.linalg.inv(np.linalg.cholesky(here.fisher + 12 * damping * ranges)).T
        normals, low, high = self._walls(here, self.low, self.high)
        edges = LinearConstraint(normals @ root, low, high)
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
        fisher += slopes[:, count:] @ slopes[:, count:].T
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
        """ln(posterior), that less shear, derived values, and predictions."""
        result = self.model.logposterior(x, as_dict=True)
        if result["logpost"] == -np.inf:
            return None
        rest = result["logpost"] - sum(result["loglikes"][str(one)] for one in self._shear)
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
