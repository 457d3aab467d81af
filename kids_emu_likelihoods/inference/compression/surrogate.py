"""A regressor that stands in for a likelihood's model around its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Array, vector, xp
from ...compiled.callbacks import rarely
from ...cosmology.interface import Point
from ...emulation.inputs import coordinates
from ...emulation.regressors import Fitter, Regressor
from .problem import Compressible, Draw, Values
from .region import Region
from .targets import Coefficients, Target

# The rms that the Karhunen–Loève step may leave out, in the units of the target. For MOPED
# coefficients that is σ.
TRUNCATION = 5e-4


@dataclass(frozen=True)
class Surrogate:
    """A trained regressor from the parameters `inputs` to a likelihood's `target`.

    It holds within `region`, and for the `fixed` values of the other parameters.
    """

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
        """Train a surrogate of the likelihood `model`.

        Parameters
        ----------
        target
            What is learned: MOPED coefficients, band powers or χ².
        draws
            The training points.
        fit
            Trains the regressor of the target's Karhunen–Loève weights.
        inputs, fixed, region
            The parameters that it takes, the values of the others, and where it is to be used.
        """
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
        """Return a copy that records its rms error in χ² at those of `draws` that it serves."""
        used = SurrogateLikelihood(self, model)
        errors = [
            used.chi2(x, draw.values) - model.chi2_at(draw.point)
            for draw in draws
            if self.region.weight(x := used.locate(draw.values))
        ]
        return replace(self, rms_error=float(np.sqrt(np.mean(np.square(errors)))))


class SurrogateLikelihood:
    """The likelihood `model` with a surrogate standing in for it around the posterior.

    `variance` adds the regressor's own uncertainty to the covariance.
    """

    def __init__(
        self, surrogate: Surrogate, model: Compressible, *, variance: bool = False
    ) -> None:
        self.surrogate = surrogate
        self.model = model
        self.variance = variance
        self._decode = surrogate.target.decoder(model)

    def locate(self, values: Values) -> Array:
        """Give the regressor's input vector for the parameters `values`."""
        return vector(*coordinates(self.surrogate.inputs, values))

    def coefficients(self, values: Values) -> Array:
        """Compute the compressed prediction, for a surrogate of MOPED coefficients."""
        surrogate: Any = self.surrogate
        learned = surrogate.regressor(self.locate(values)) @ surrogate.basis + surrogate.mean
        return surrogate.target.compressed(self.model, learned, values)

    def chi2(self, x: Array, values: Values) -> float:
        """Compute the surrogate's own χ², at the inputs `x` that `locate` gives for `values`."""
        surrogate: Any = self.surrogate
        learned = surrogate.regressor(x) @ surrogate.basis + surrogate.mean
        chi2 = self._decode(learned, values)
        if self.variance:
            errors = surrogate.regressor.variance(x)[:, None] ** 0.5 * surrogate.basis
            chi2 += surrogate.target.widening(self.model, learned, errors, values)
        return chi2

    @property
    def gives_coefficients(self) -> bool:
        """Whether the surrogate learned MOPED coefficients."""
        return isinstance(self.surrogate.target, Coefficients)

    @property
    def knows_variance(self) -> bool:
        """Whether the surrogate learned MOPED coefficients, and estimates its error in them."""
        return self.gives_coefficients and hasattr(self.surrogate.regressor, "variance")

    def chi2_at(self, point: Point) -> float:
        """Compute χ²: the surrogate's inside its region, fading into the full model's outside."""
        x = self.locate(point.values)
        weight, emulated = self.surrogate.region.weight(x), self.chi2(x, point.values)

        def faded() -> Any:
            full = self.model.chi2_at(point)
            return full + weight * xp.where(weight > 0, emulated - full, 0)

        return rarely(weight < 1, faded, emulated)  # type: ignore[arg-type, return-value]
