"""A Cobaya run as the problem that Newton's steps solve."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..inference import priors
from ..inference.best_fit import Newton, Quadratic
from ..inference.posterior import Posterior
from ..inference.walls import WalledGaussian
from .expansion import Expansion

MARGIN = 1e-4  # of a range, kept clear of its ends


class RunFit:
    """The best fit of a run, and the Gaussian around it.

    Parameters
    ----------
    posterior
        Its model must derive each parameter that `bounds` limits.
    bounds
        Those of the run's theory.

    Attributes
    ----------
    derived
        The names of the run's derived parameters.
    """

    def __init__(self, posterior: Posterior, bounds: Mapping[str, tuple[float, float]]) -> None:
        model, self._sampled = posterior.model, posterior.names
        self.derived = [
            n for n in model.parameterization.derived_params() if not n.startswith("chi2")
        ]
        self._bounded = [name for name in bounds if name in (*self.derived, *self._sampled)]
        tracked = list(dict.fromkeys([*self.derived, *self._bounded]))
        limits = np.reshape([bounds[name] for name in self._bounded], (-1, 2)).T
        ends = priors.limits(model)
        spans = np.minimum(np.ptp(ends, axis=0), [10 * _width(pdf) for pdf in model.prior.pdf])
        self._support = model.prior.bounds().T
        self.newton = Newton(
            Expansion(posterior.density, tracked),
            model.logpost,
            _narrowed(ends, spans),
            spans,
            dict(
                zip(
                    map(tracked.index, self._bounded),
                    _narrowed(limits, np.ptp(limits, axis=0)).T,
                    strict=True,
                )
            ),
        )

    def gaussian(self, best: Quadratic) -> WalledGaussian:
        """Return the Gaussian that approximates the posterior at `best`, within its walls."""
        walls = self.newton.walls(best, self._support)
        return WalledGaussian(best.x, best.gradient, best.fisher, *walls, self.newton.spans)

    def linearised(self, best: Quadratic) -> tuple[Array, Array]:
        """Give the sampled and derived parameters at `best`, and their derivatives.

        Returns
        -------
        values, slopes
            Of shapes (all parameters,) and (sampled parameters, all parameters).
        """
        count = len(self.derived)
        slopes = np.hstack([np.eye(len(best.x)), best.derived_slopes[:, :count]])
        return np.r_[best.x, best.derived[:count]], slopes

    def at_edge(self, best: Quadratic) -> list[str]:
        """Name the parameters that are at the end of their prior or `bounds` at `best`."""
        names = self._sampled + self._bounded
        _, low, high = (part[: len(names)] for part in self.newton.walls(best, self.newton.box))
        near = np.minimum(-low, high) < 1e-3 * np.nan_to_num(high - low, posinf=1)
        return list(dict.fromkeys(name for name, edge in zip(names, near, strict=True) if edge))


def _width(prior: Any) -> float:
    """Its σ. Tails can make that infinite, so without limits it is half the central 68%."""
    bounded = np.isfinite(prior.support()).all()
    return float(prior.std() if bounded else np.ptp(prior.interval(0.682689)) / 2)


def _narrowed(limits: Array, spans: Array) -> Array:
    low, high = limits
    margin = MARGIN * np.where(np.isfinite(spans), spans, 1)
    return np.array([low + margin, high - margin])
