"""A Cobaya run as the problem that Newton's steps solve."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array
from ..inference.best_fit import Quadratic, newton_for
from ..inference.posterior import Posterior
from ..inference.walls import WalledGaussian
from .expansion import Expansion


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
        self._support = model.prior.bounds().T
        limits = {tracked.index(name): bounds[name] for name in self._bounded}
        expand = Expansion(posterior.density, tracked)
        self.newton = newton_for(model, expand, model.logpost, limits)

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
        normals, low, high = (part[: len(names)] for part in self.newton.walls(best, self._support))
        near = np.minimum(-low, high) < 5e-3 * self.newton.widths(best, normals)
        return list(dict.fromkeys(name for name, edge in zip(names, near, strict=True) if edge))
