"""A regressor that stands in for a likelihood's model around its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..emulation.inputs import coordinates
from ..emulation.regressors import Fitter, Regressor
from ..numbers import row
from .problem import Compressible, Draw, Values
from .region import Region
from .targets import Coefficients, Target

# The rms that the Karhunen–Loève step may leave out, in the units of the target. For MOPED
# coefficients that is σ.
TRUNCATION = 5e-4


@dataclass(frozen=True)
class Surrogate:
    """It holds for the `fixed` values of the parameters that are not among its `inputs`."""

    inputs: list[str]
    fixed: dict[str, float]
    region: Region
    target: Target
    regressor: Regressor
    # The Karhunen–Loève basis (§5.3.4). The regressor predicts the weight of each row.
    mean: Array
    basis: Array
    training_points: int
    # Against the full likelihood, on points of the posterior that it was not trained on.
    rms_error: float = np.nan

    @classmethod
    def fit(
        cls,
        model: Compressible,
        target: Target,
        draws: Sequence[Draw],
        fit: Fitter,
        *,
        inputs: list[str],
        fixed: dict[str, float],
        region: Region,
    ) -> "Surrogate":
        x = np.array([coordinates(inputs, draw.values) for draw in draws])
        y = np.array([target.encode(model, *draw[:2]) for draw in draws])
        left, singular, directions = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
        spread = singular / np.sqrt(len(y))
        kept = np.cumsum(spread[::-1] ** 2)[::-1] > TRUNCATION**2
        kept[0] = True
        regressor = fit(x, left[:, kept] * np.sqrt(len(y)))
        basis = spread[kept, None] * directions[kept]
        return cls(inputs, fixed, region, target, regressor, y.mean(axis=0), basis, len(y))

    def validated(self, model: Compressible, draws: Sequence[Draw]) -> "Surrogate":
        """A copy that records its error at those of `draws` that it serves."""
        used = InUse(self, model)
        errors = [
            used.chi2(x, draw.values) - model.chi2(*draw[:2])
            for draw in draws
            if self.region.weight(x := used.locate(draw.values))
        ]
        return replace(self, rms_error=float(np.sqrt(np.mean(np.square(errors)))))


class InUse:
    """A surrogate joined to its likelihood. `variance` adds the regressor's own uncertainty."""

    def __init__(
        self, surrogate: Surrogate, model: Compressible, *, variance: bool = False
    ) -> None:
        self.surrogate = surrogate
        self.model = model
        self.variance = variance
        self._decode = surrogate.target.decoder(model)

    def locate(self, values: Values) -> Array:
        return row(*coordinates(self.surrogate.inputs, values))

    def coefficients(self, values: Values) -> Array:
        """The compressed prediction, for a surrogate of MOPED coefficients."""
        surrogate: Any = self.surrogate
        learned = surrogate.regressor(self.locate(values)).dot(surrogate.basis) + surrogate.mean
        return surrogate.target.compressed(self.model, learned, values)

    def chi2_of_each(self, batch: Values) -> Any:
        """For a shear likelihood. It is NaN for the points that must be taken one at a time."""
        target, region = self.surrogate.target, self.surrogate.region
        if self.variance or not isinstance(target, Coefficients) or not self.knows_variance:
            return np.nan
        residuals = target.compression.data - self.coefficients(batch)
        chi2 = np.vecdot(residuals, residuals) + target.compression.constant
        return np.where(region.holds(self.locate(batch)), chi2, np.nan)

    def chi2(self, x: Array, values: Values) -> float:
        """The surrogate's own χ², at the inputs `x`."""
        surrogate: Any = self.surrogate
        learned = surrogate.regressor(x).dot(surrogate.basis) + surrogate.mean
        chi2 = self._decode(learned, values)
        if self.variance:
            errors = np.sqrt(surrogate.regressor.variance(x))[:, None] * surrogate.basis
            chi2 += surrogate.target.widening(self.model, learned, errors, values)
        return chi2

    @property
    def knows_variance(self) -> bool:
        surrogate = self.surrogate
        return isinstance(surrogate.target, Coefficients) and hasattr(
            surrogate.regressor, "variance"
        )

    def __call__(self, values: Values, full: Any) -> float:
        """χ² anywhere: the surrogate's inside its region, and `full()` outside, with no step."""
        x = self.locate(values)
        weight = self.surrogate.region.weight(x)
        if weight == 1:
            return self.chi2(x, values)
        return weight * self.chi2(x, values) + (1 - weight) * full() if weight else full()
