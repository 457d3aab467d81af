"""All that a chain records of a point, for batches of points."""

from typing import NamedTuple

import numpy as np
from cobaya.conventions import get_chi2_name
from cobaya.theory import Theory

from ..arrays import Array, vector
from ..compiled.functions import Compiled
from ..plugin.hooks import last_params
from .density import Density


class Columns(NamedTuple):
    """The parts of a batch of rows, each with a leading axis of points.

    Attributes
    ----------
    allowed
        Whether the priors and the theory accept each point. If not, the rest may be NaN.
    ln_priors
        That of the parameters' own priors, and then each external one.
    ln_likelihoods, derived
        In Cobaya's order.
    bounded
        The quantities that the emulator's `bounds` limit.
    """

    allowed: np.ndarray
    ln_priors: Array
    ln_likelihoods: Array
    derived: Array
    bounded: Array


class Table:
    """The rows of a run's chain: in compiled batches if all of it is traced, or else by Cobaya."""

    def __init__(self, density: Density) -> None:
        self.density, model = density, density.model
        self._derived = list(model.parameterization.derived_params())
        self.bounds = density.theory.bounded if density.theory else {}
        sizes = (len(model.prior), len(model.likelihood), len(self._derived), len(self.bounds))
        self._ends = np.cumsum([1, *sizes])
        self._compiled = Compiled(self._traced)

    def __call__(self, points: Array) -> Array:
        """Compute a row for each of `points`, of shape (points, sampled parameters).

        A point with a NaN is not allowed, and costs nothing.
        """
        rows = np.full((len(points), self._ends[-1]), np.nan)
        wanted = np.isfinite(points).all(axis=1)
        if wanted.any() and not self.density.untraced:
            rows[wanted] = self._compiled.batch(points[wanted])
        rows[~wanted, 0] = False
        # What compiled code cannot serve is left to Cobaya, which computes or refuses it.
        unsure = np.isnan(rows[:, 0]) | (
            (rows[:, 0] > 0) & np.isnan(rows[:, : self._ends[2]]).any(axis=1)
        )
        for row in np.flatnonzero(unsure):
            rows[row] = self._through_cobaya(points[row])
        return rows

    def split(self, rows: Array) -> Columns:
        """Name the parts of `rows`."""
        allowed, *parts = np.split(rows, self._ends[:-1], axis=1)
        return Columns(allowed[:, 0] > 0, *parts)

    def _traced(self, x: Array) -> Array:
        density = self.density
        found, parameters = density.evaluate(x), density.parameters
        ln_priors = [parameters.ln_prior(x), *parameters.ln_externals(found.inputs)]
        each = density.ln_likelihoods(found)
        totals: dict[str, float] = {}  # of χ², for each likelihood and each type of them
        for name, one in density.model.likelihood.items():
            for label in map(get_chi2_name, (name, *one.type_list)):
                totals[label] = totals.get(label, 0) - 2 * each[one]
        derived = density.derived(found._replace(inputs=found.inputs | totals), self._derived)
        bounded = [found.point.values[name] for name in self.bounds]
        return vector(density.allows(found), *ln_priors, *each.values(), *derived, *bounded)

    def _through_cobaya(self, x: Array) -> Array:
        model, row = self.density.model, np.full(self._ends[-1], np.nan)
        result = model.logposterior(x)
        row[0] = result.logprior != -np.inf and all(map(self._accepted, model.theory.values()))
        if not row[0]:
            return row
        row[1 : self._ends[3]] = [*result.logpriors, *result.loglikes, *result.derived]
        if self.bounds:
            row[self._ends[3] :] = [self.density.theory.get_param(name) for name in self.bounds]
        return row

    def _accepted(self, theory: Theory) -> bool:
        """Whether it computed the last point. Cobaya reports its refusal as a zero likelihood."""
        given, computed = self.density.model.provider.params, last_params(theory)
        return all(computed.get(name) == given[name] for name in theory.input_params)
