"""What compression needs to know of a likelihood and of a run's prior."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...arrays import Array
from ...cosmology.interface import Cosmology, Point, Values
from ...support.gaussian import Matrix

if TYPE_CHECKING:
    from .moped import Compression

# From the compressed prediction and the nuisance parameters to χ².
Finish = Callable[[Array, Values], float]


class Likelihood(Protocol):
    """A likelihood as a pure function."""

    def chi2_at(self, point: Point) -> float:
        """Compute −2 ln L at a point, whose values include the nuisance parameters."""


class Compressible(Likelihood, Protocol):
    """A Gaussian likelihood whose model is `weights @ terms + offset`.

    Only the terms are costly. They depend on the cosmology, and on the nuisance parameters
    in `nonlinear`. The others enter through the weights and the offset, and stay analytic.
    """

    data: Array
    whitening: Matrix  # gives residuals unit covariance
    nonlinear: Sequence[str]

    @property
    def key(self) -> str:
        """A fingerprint that changes whenever the data or the model do."""

    def prediction(self, cosmology: Cosmology, values: Values) -> Array:
        """Compute the model of the data, of shape (data,), without splitting it into terms."""

    def terms(self, cosmology: Cosmology, values: Values) -> Array:
        """Compute the costly terms of the model, of shape (terms, data)."""

    def weights(self, values: Values) -> Sequence[float]:
        """Give the weight of each term in the prediction."""

    def offset(self, values: Values) -> Array | None:
        """Give what is added to the weighted terms, of shape (data,), or `None` for nothing."""

    def finish(self, compression: "Compression") -> Finish:
        """Give the function from the compressed prediction and the nuisance parameters to χ²."""


class Draw(NamedTuple):
    """A point of a run: its cosmology, all of its parameters by name, and its prior."""

    cosmology: Cosmology
    values: Values
    ln_prior: float

    @property
    def point(self) -> Point:
        """The cosmology and the parameters, without the prior."""
        return Point(self.cosmology, self.values)


class Space(Protocol):
    """The sampled parameters that a likelihood depends on, and their priors.

    Each array has the shape (parameters,): the priors' limits, means and standard deviations, and
    the run's reference point.
    """

    low: Array
    high: Array
    mean: Array
    sigma: Array
    start: Array

    def __call__(self, x: Array) -> Draw | None:
        """Evaluate the point `x`, or give `None` if its prior is zero or it is not emulated."""

    def traced(self, x: Array) -> Draw:
        """Evaluate the point `x` as a pure function, with ln(prior) = −∞ in place of `None`."""
