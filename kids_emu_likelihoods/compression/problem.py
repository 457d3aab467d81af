"""What compression needs to know of a likelihood and of a run's prior."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ..arrays import Array

Values = Mapping[str, float]
# From the compressed prediction and the nuisance parameters to χ².
Finish = Callable[[Array, Values], float]


class Compressible(Protocol):
    """A Gaussian likelihood whose model is `weights @ terms + offset`.

    Only the terms are costly. They depend on the cosmology, and on the nuisance parameters
    in `nonlinear`. The others enter through the weights and the offset, and stay analytic.
    """

    data: Array
    whitening: Any  # gives residuals unit covariance
    nonlinear: Sequence[str]

    @property
    def key(self) -> str:
        """It changes whenever the data or the model do."""

    def terms(self, cosmology: Any, values: Values) -> Array: ...

    def weights(self, values: Values) -> Sequence[float]: ...

    def offset(self, values: Values) -> Array | None: ...

    def chi2(self, cosmology: Any, values: Values) -> float:
        """The full likelihood's."""

    def finish(self, compression: Any) -> Finish: ...


def prediction(model: Compressible, cosmology: Any, values: Values) -> Array:
    """The whole model of the data."""
    offset = model.offset(values)
    return model.weights(values) @ model.terms(cosmology, values) + (
        0 if offset is None else offset
    )


class Draw(NamedTuple):
    """A point of a run: its cosmology, all of its parameters by name, and its prior."""

    cosmology: Any
    values: Values
    ln_prior: float


class Space(Protocol):
    """The sampled parameters that a likelihood depends on, and their priors."""

    low: Array
    high: Array
    mean: Array
    sigma: Array
    start: Array

    def __call__(self, x: Array) -> Draw | None:
        """The point at `x`, unless its prior is zero or the emulator does not cover it."""
