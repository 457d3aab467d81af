"""A run's posterior to second order around a point, from exact derivatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array, vector, xp
from ..compiled.derivatives import Differentiated
from ..compiled.differences import differences, one_by_one, shortened
from ..inference.best_fit import Quadratic, concave
from ..inference.density import BENDS, STEPS, Density
from ..lensing.model import ShearModel


class Expansion:
    """The function from a point to the `Quadratic` of the posterior `density` there.

    Shear gives its Fisher matrix from the slopes of its prediction. The priors and any other
    likelihood give their curvature. A theory that is not emulated has finite differences.

    Parameters
    ----------
    tracked
        The derived parameters whose values and slopes are wanted.
    """

    def __init__(self, density: Density, tracked: Sequence[str]) -> None:
        self.density, self.tracked, self._names = density, tracked, density.parameters.names
        self._shear = [
            one
            for one in density.model.likelihood.values()
            if isinstance(getattr(one, "model", None), ShearModel) and one.nz_average is None
        ]
        self._only_shear = len(self._shear) == len(density.model.likelihood)
        self._exact = Differentiated(self._traced, self._names)
        self._rest = Differentiated(self._traced_rest, self._names)

    def __call__(self, x: Array) -> Quadratic:
        """Expand around `x`, at which the posterior must not be zero."""
        if self._is_emulated(x):
            _, values, first, _ = self._exact(x)
            second: Any = self._rest(x, 2).second
        else:
            values, first, second = self._differenced(x)
        count, fisher = 1 + len(self.tracked), concave(second, self.density.parameters.widths)
        fisher += first[:, count:] @ first[:, count:].T
        return Quadratic(x, values[0], first[:, 0], fisher, values[1:count], first[:, 1:count])

    def _is_emulated(self, x: Array) -> bool:
        return self.density.theory is not None and self.density.evaluate(x).status == 0

    def _traced(self, x: Array) -> Array:
        """ln(posterior), the tracked parameters, and the shear's whitened residuals."""
        found = self.density.evaluate(x)
        parts = [vector(found.ln_prior + self.density.ln_likelihood(found))]
        parts.append(self.density.derived(found, self.tracked))
        for one in self._shear:
            nuisance = {name: found.inputs[name] for name in one.input_params}
            prepared = one.model.prepare(found.point.cosmology)
            parts.append(one.model.residuals(one.model.prediction(prepared, nuisance)))
        return xp.concatenate(parts)

    def _traced_rest(self, x: Array) -> Array:
        found = self.density.evaluate(x)
        return xp.asarray(found.ln_prior + self.density.ln_likelihood(found, self._shear))

    def _differenced(self, x: Array) -> tuple[Array, Array, Array]:
        known: dict[bytes, Array] = {}

        def everything(x: Array) -> Array:
            if (key := x.tobytes()) not in known:
                known[key] = self._through_cobaya(x)
            return known[key]

        def rest(x: Array) -> Array:
            return vector(self.density.model.logprior(x)) if self._only_shear else everything(x)[:1]

        steps = STEPS["other"] * self.density.parameters.widths
        steps = shortened(one_by_one(lambda x: everything(x)[1:2]), x, steps, BENDS["other"]).steps
        value, slopes, *_ = differences(one_by_one(everything), x, steps)
        return value[1:], slopes[1:].T, differences(one_by_one(rest), x, steps, 2).curvatures[0]

    def _through_cobaya(self, x: Array) -> Array:
        """ln(posterior) less the shear's part, and then what `_traced` gives."""
        result = self.density.model.logposterior(x, as_dict=True)
        if result["logpost"] == -np.inf:
            sizes = (len(one.model.residuals(one.data)) for one in self._shear)
            return np.full(2 + len(self.tracked) + sum(sizes), -np.inf)
        rest = result["logpost"] - sum(result["loglikes"][str(one)] for one in self._shear)
        values = dict(zip(self._names, x, strict=True)) | result["derived"]
        tracked = [values[name] for name in self.tracked]
        residuals = [one.model.residuals(one.prediction()) for one in self._shear]
        return np.concatenate([[rest, result["logpost"]], tracked, *residuals])
