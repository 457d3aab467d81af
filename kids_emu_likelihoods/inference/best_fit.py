"""Damped Newton steps to a best fit, within a box and any other walls."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from cobaya.model import Model
from scipy.optimize import LinearConstraint, minimize

from ..arrays import Array
from ..errors import InputError
from . import priors

MOST_STEPS = 150
CONVERGED = 1e-7  # a gain in ln(posterior)
NEGLIGIBLE = 1e-3  # the same, where the steps can go no further
MOST_WALLS = 12  # that are found by meeting them
MARGIN = 1e-4  # by which the steps keep clear of such a wall


class Quadratic(NamedTuple):
    """The log posterior to second order around the point `x`, of shape (n,).

    ln P(x + δ) ≈ ln_posterior + gradient·δ − δ·fisher·δ / 2, with `fisher` of shape (n, n).
    `derived` has shape (m,), and `derived_slopes` has shape (n, m).
    """

    x: Array
    ln_posterior: float
    gradient: Array
    fisher: Array  # of the likelihoods and the priors, to which a flat one adds nothing
    derived: Array
    derived_slopes: Array  # by sampled parameter (rows) and derived one


def concave(curvatures: Array, scales: Array) -> Array:
    """Turn second derivatives of ln P into a Fisher matrix, flat wherever ln P curves upwards.

    `curvatures` has shape (n, n), and `scales` holds a rough σ of each parameter.
    """
    bends, directions = np.linalg.eigh(-curvatures * np.outer(scales, scales))
    return directions * bends.clip(0) @ directions.T / np.outer(scales, scales)


class Newton:
    """The search for the maximum of a posterior with hard boundaries, which are called walls.

    Parameters
    ----------
    expand
        From a point, of shape (n,), to the `Quadratic` there.
    ln_posterior
        From a point to its value alone, which is −∞ beyond a wall.
    box
        The lowest and highest value of each parameter, of shape (2, n).
    spans
        A rough upper limit on each parameter's width, which sets the damping.
    limits
        The lowest and highest value of some derived parameters, by their place in the `Quadratic`.
    """

    def __init__(
        self,
        expand: Callable[[Array], Quadratic],
        ln_posterior: Callable[[Array], float],
        box: Array,
        spans: Array,
        limits: Mapping[int, tuple[float, float]] | None = None,
    ) -> None:
        self.expand, self.ln_posterior, self.box, self.spans = expand, ln_posterior, box, spans
        self._limited = list(limits or {})
        self._limits = np.reshape(list((limits or {}).values()), (-1, 2)).T
        # Walls that only show as a zero posterior, as planes: normal · x ≤ offset.
        self._met: list[tuple[Array, float]] = []

    def best_fit(self, start: Array, centre: Array | None = None) -> Quadratic:
        """Find the maximum by Levenberg–Marquardt steps from `start`, sliding along any wall.

        A wall is measured from inside. If `start` may be on one, give the posterior's `centre`.
        """
        self._met = []
        start = start.clip(*self.box)
        if not self._allows(start):
            raise InputError(
                "The posterior is zero at the reference point. Check `ref` and `bounds`."
            )
        here = self._climb(self.expand(start))
        inside = centre if centre is not None and self._allows(centre) else start
        while len(self._met) < MOST_WALLS:
            aim = self._trial(here, 1e-3)
            step = aim - here.x
            if step @ (here.gradient - here.fisher @ step / 2) < NEGLIGIBLE:
                break
            tried = (here.x + share * step for share in (0.01, 0.1, 1))
            beyond = next((x for x in tried if not self._allows(x)), None)
            if beyond is None or not (wall := self._wall(here, beyond, inside)):
                break
            self._met.append(wall)
            here = self._climb(here)
        return here

    def _climb(self, here: Quadratic) -> Quadratic:
        damping, height = 0.1, self.ln_posterior(here.x)
        for _ in range(MOST_STEPS):
            while (gain := self.ln_posterior(x := self._trial(here, damping)) - height) <= 0:
                if (damping := 4 * damping) > 1e9:
                    return here
            here, height, damping = self.expand(x), height + gain, max(damping / 4, 1e-9)
            if gain < CONVERGED:
                break
        if gain > NEGLIGIBLE:
            raise InputError(f"No best fit was found in {MOST_STEPS} steps. Move `ref` nearer.")
        return here

    def _allows(self, x: Array) -> bool:
        return self.ln_posterior(x) > -np.inf

    def _wall(self, here: Quadratic, beyond: Array, inside: Array) -> tuple[Array, float] | None:
        """The plane between `here` and `beyond`, from where parallel rays from `inside` meet it."""

        def crossing(origin: Array, ray: Array) -> float:
            near, far = -1.0, 1.0
            if not self._allows(origin - ray) or self._allows(origin + ray):
                return np.nan
            for _ in range(25):
                middle = (near + far) / 2
                near, far = (middle, far) if self._allows(origin + middle * ray) else (near, middle)
            return near

        middle, half = (beyond + here.x) / 2, (beyond - here.x) / 2
        met = middle + np.nan_to_num(crossing(middle, half), nan=-1) * half
        ray = 0.05 * (met - inside)
        centre, sizes = (
            crossing(met, ray),
            5e-4 * (np.diag(here.fisher) + 12 / self.spans**2) ** -0.5,
        )
        normal = (centre - np.array([crossing(met + step, ray) for step in np.diag(sizes)])) / sizes
        if np.isnan(normal).any():
            return None
        return normal, normal @ (met + (centre - MARGIN) * ray)

    def walls(self, here: Quadratic, box: Array) -> tuple[Array, Array, Array]:
        """List the boundaries near `here` as linear constraints: low ≤ normals·(x − here.x) ≤ high.

        They are `box`, of shape (2, n), then the linearised `limits`, then the walls met so far.

        Returns
        -------
        normals, low, high
            Of shapes (walls, n), (walls,) and (walls,).
        """
        (low, high), limited = box, here.derived[self._limited]
        met = np.reshape([normal for normal, _ in self._met], (-1, len(here.x)))
        room = [offset - normal @ here.x for normal, offset in self._met]
        return (
            np.vstack([np.eye(len(here.x)), here.derived_slopes[:, self._limited].T, met]),
            np.r_[low - here.x, self._limits[0] - limited, np.full(len(met), -np.inf)],
            np.r_[high - here.x, self._limits[1] - limited, room],
        )

    def widths(self, here: Quadratic, normals: Array) -> Array:
        """Give the rough σ of the posterior along each row of `normals`."""
        covariance = np.linalg.inv(here.fisher + np.diag(12 / self.spans**2))
        return np.sqrt(np.vecdot(normals @ covariance, normals))

    def _trial(self, here: Quadratic, damping: float) -> Array:
        """The top of the damped quadratic, within the box and the bounds made linear."""
        ranges = np.diag(self.spans**-2)
        root = np.linalg.inv(np.linalg.cholesky(here.fisher + 12 * damping * ranges)).T
        normals, low, high = self.walls(here, self.box)
        # A limit on a derived parameter is curved, so a step along its plane would cross it.
        limited = slice(len(here.x), len(here.x) + len(self._limited))
        margins = 10 * MARGIN * self.widths(here, normals[limited])
        low[limited], high[limited] = low[limited] + margins, high[limited] - margins
        finite = np.isfinite(low) | np.isfinite(high)
        edges = LinearConstraint(normals[finite] @ root, low[finite], high[finite])
        free = here.gradient @ root
        scale = float(np.linalg.norm(free)) + 1e-9
        unit = minimize(
            lambda u: ((u - free) @ (u - free) / (2 * scale), (u - free) / scale),
            0 * free,
            jac=True,
            constraints=edges if finite.any() else (),
            method="SLSQP",
            tol=1e-12,
        ).x
        return (here.x + root @ unit).clip(*self.box)


def newton_for(
    model: Model,
    expand: Callable[[Array], Quadratic],
    ln_posterior: Callable[[Array], float],
    limits: Mapping[int, tuple[float, float]],
) -> Newton:
    """Set up the search within the priors of a Cobaya `model`. The rest is as for `Newton`."""
    ranges = np.ptp(priors.limits(model), axis=0)
    spans = np.minimum(ranges, [10 * _width(pdf) for pdf in model.prior.pdf])
    box = model.prior.bounds().T + np.outer([1e-12, -1e-12], ranges)
    return Newton(expand, ln_posterior, box, spans, limits)


def _width(prior: Any) -> float:
    """Its σ. Tails can make that infinite, so without limits it is half the central 68%."""
    bounded = np.isfinite(prior.support()).all()
    return float(prior.std() if bounded else np.ptp(prior.interval(0.682689)) / 2)
