"""`Posterior`: a Cobaya run for other samplers, in NumPy and in JAX."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.runs import model_of, read_yaml
from ..arrays import Array, xp
from ..compiled.derivatives import Derivatives, Differentiated
from ..compiled.functions import Compiled
from ..compiled.precision import for_single_precision
from ..emulation.evaluator import OutOfRange
from ..errors import InputError
from ..lensing.terms import ShearTerms
from .compression.surrogate import SurrogateLikelihood
from .density import Density

NO_PRIOR = "The point has zero prior. Choose one within the priors and `bounds`."


class Posterior:
    """The log posterior of a Cobaya run, given as a yaml path or a dict.

    A point is an array of shape (len(names),). Each method but `log_density` also takes a batch,
    of shape (points, len(names)).

    Attributes
    ----------
    names
        The sampled parameters, in the order of a point's entries.
    model
        The run's Cobaya model.

    Examples
    --------
    >>> posterior = Posterior("yaml/quickstart.yaml")
    >>> points = posterior.prior_transform(np.random.rand(1000, len(posterior.names)))
    >>> ln_posterior, slopes = posterior(points), posterior.gradient(points)
    """

    def __init__(self, run: str | Path | Mapping[str, Any]) -> None:
        self.model = model_of(run if isinstance(run, Mapping) else read_yaml(Path(run)))
        self.density = Density(self.model)
        self.names = self.density.parameters.names
        self._value = Compiled(self.density.ln_posterior)
        self._value_and_gradient = Compiled(self._with_gradient)

    def __call__(self, points: ArrayLike) -> Any:
        """Compute ln(prior × likelihood), as Cobaya does. It is −∞ where the prior is zero."""
        points = self._checked(points)
        if points.ndim == 1:
            return self.model.logpost(points)
        results = np.full(len(points), np.nan)
        if len(points) and not self.density.untraced:
            results = self._value.batch(points)
        # What compiled code cannot serve is left to Cobaya, which computes or refuses it.
        for row in np.flatnonzero(np.isnan(results)):
            results[row] = self.model.logpost(points[row])
        return results

    def log_density(self, x: Any) -> Any:
        """Compute ln(prior × likelihood) at one point, as a pure JAX function.

        It can be given to `jax.jit`, `jax.vmap` and `jax.grad`. The work is done in double
        precision whatever JAX's settings. It is NaN where a chain would stop with an error.
        """
        import jax

        if not isinstance(x, jax.core.Tracer):
            point = self._checked(x, batches=False)
            return self._value(point)[()]
        self._checked(np.zeros(x.shape), batches=False)
        if jax.dtypes.canonicalize_dtype(float) == np.float64:
            return self._traced(x.astype(float))
        return self._in_single_precision(x)

    def value_and_gradient(self, points: ArrayLike) -> tuple[Any, Array]:
        """Compute ln(prior × likelihood) and its gradient, which has the shape of `points`.

        The gradient is zero where the prior is.
        """
        points = self._checked(points)
        if points.ndim == 1:
            found = self._value_and_gradient(points)
            if np.isnan(found).any():
                self._explain(points)
            return found[0], found[1:].copy()
        if not len(points):
            return points[:, 0], points
        found = self._value_and_gradient.batch(points)
        for point in points[np.isnan(found).any(axis=1)]:
            self._explain(point)
        return found[:, 0], found[:, 1:]

    def gradient(self, points: ArrayLike) -> Array:
        """Compute the gradient of ln(prior × likelihood), which has the shape of `points`."""
        return self.value_and_gradient(points)[1]

    def log_likelihood(self, points: ArrayLike) -> Any:
        """Compute the log likelihood that a nested sampler needs beside `prior_transform`.

        That is ln L plus any external priors, and −∞ beyond `bounds`.
        """
        points = self._checked(points)
        if points.ndim == 1:
            ln_prior = self.model.prior.logps_internal(points)
            return -np.inf if ln_prior == -np.inf else self(points) - ln_prior
        columns = zip(self.model.prior.pdf, points.T, strict=True)
        ln_prior = sum(pdf.logpdf(column) for pdf, column in columns)
        return self(points) - np.where(ln_prior > -np.inf, ln_prior, 0)

    def prior_transform(self, cube: ArrayLike) -> Array:
        """Map points of the unit cube to each parameter's own prior, for a nested sampler."""
        cube = self._checked(cube)
        if not ((cube >= 0) & (cube <= 1)).all():
            raise InputError("`prior_transform` takes numbers from 0 to 1. Scale them to that.")
        return self.density.parameters.from_unit(cube)

    def moped_derivatives(self, point: ArrayLike, order: int = 1) -> dict[str, Derivatives]:
        """Differentiate each shear likelihood's compressed prediction, on `MopedEmulator`.

        Parameters
        ----------
        point
            One point, in the region of each surrogate.
        order
            1, or 2 for second derivatives too.

        Returns
        -------
        By each likelihood's name, the MOPED coefficients in σ and their derivatives.
        """
        if not self._surrogates:
            raise InputError(
                "This needs a shear likelihood whose MOPED coefficients MopedEmulator emulates."
            )
        point, theory = self._checked(point, batches=False), self.density.theory
        inputs = self.density.parameters.inputs(point)
        try:
            found = theory.evaluator(theory.translated({n: inputs[n] for n in theory.input_params}))
        except OutOfRange as excess:
            raise InputError(f"The point has {excess}.") from None
        if found is None or self.model.logprior(point) == -np.inf:
            raise InputError(NO_PRIOR)
        for name, (emulated, _) in self._surrogates.items():
            if emulated.surrogate.region.weight(emulated.locate(inputs | found.values)) < 1:
                raise InputError(
                    f"The point is too far from the posterior for the surrogate of {name}."
                )
        return {name: derive(point, order) for name, (_, derive) in self._surrogates.items()}

    @cached_property
    def _surrogates(self) -> dict[str, tuple[SurrogateLikelihood, Differentiated]]:
        def coefficients(emulated: SurrogateLikelihood) -> Differentiated:
            def at(x: Array) -> Array:
                found = self.density.evaluate(x)
                return emulated.coefficients({**found.inputs, **found.point.values})

            return Differentiated(at, self.names)

        models = self.density.theory.models if self.density.theory else {}
        return {
            str(likelihood): (one, coefficients(one))
            for likelihood, one in models.items()
            if isinstance(one, SurrogateLikelihood) and isinstance(one.model, ShearTerms)
            if one.gives_coefficients
        }

    @cached_property
    def _traced(self) -> Callable[[Any], Any]:
        import jax

        function = jax.custom_jvp(self.density.ln_posterior)

        @function.defjvp
        def along(x: Any, dx: Any) -> Any:
            found = self._with_gradient(*x)
            return found[0], found[1:] @ dx[0]

        return jax.jit(function)

    @cached_property
    def _in_single_precision(self) -> Callable[[Any], Any]:
        return for_single_precision(self._value, self._value_and_gradient)

    def _with_gradient(self, x: Array) -> Array:
        import jax

        value, gradient = jax.value_and_grad(self.density.ln_posterior)(x)
        return xp.concatenate([value[None], xp.where(value == -np.inf, 0, gradient)])

    def _explain(self, point: Array) -> None:
        """Have Cobaya raise the error behind a NaN."""
        if self.model.logpost(point) != -np.inf:
            raise InputError(f"The posterior has no gradient at {point}. Move off that point.")

    def _checked(self, points: ArrayLike, *, batches: bool = True) -> Array:
        if isinstance(points, Mapping):
            raise InputError(f"Give a point as a list of {', '.join(self.names)}, in order.")
        points = np.asarray(points, float, order="C")
        if not 1 <= points.ndim <= 1 + batches or points.shape[-1] != len(self.names):
            raise InputError(
                f"A point needs a value for each of {', '.join(self.names)}, in order."
            )
        if not np.isfinite(points).all():
            raise InputError("A point has a NaN or an infinity. Give finite numbers.")
        return points
