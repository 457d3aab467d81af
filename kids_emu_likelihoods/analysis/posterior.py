"""A run's posterior in plain Python, for vectorised samplers and for reweighting."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import options
from ..arrays import Array
from ..errors import InputError
from ..jets import Derivatives, Jet
from ..likelihoods.shear import ShearLikelihood
from ..theories.emulator import Emulator
from ..theories.evaluator import Evaluator, OutOfRange
from .cosmologies import batches, columns
from .runs import model_of, read_yaml

NO_PRIOR = "The point has zero prior. Choose one within the priors and `bounds`."


class Posterior:
    """That of a yaml file, or of the same as a mapping. `names` are its sampled parameters."""

    def __init__(self, run: str | Path | Mapping[str, Any]) -> None:
        self.model = model = model_of(run if isinstance(run, Mapping) else read_yaml(Path(run)))
        self.names = list(model.parameterization.sampled_params())
        theories = list(model.theory.values())
        self._theory = theories[0] if len(theories) == 1 else None
        self._in_batches = isinstance(self._theory, Emulator) and all(
            hasattr(one, "chi2_of_each") for one in model.likelihood.values()
        )

    def __call__(self, points: ArrayLike) -> Any:
        """ln(prior × likelihood) at one point, or at each row of `points`."""
        points = self._checked(points, (1, 2))
        if points.ndim == 1:
            return self.model.logpost(points)
        results = np.full(len(points), np.nan)
        if self._in_batches and len(points) > 1:
            results[:] = sum(
                pdf.logpdf(x) for pdf, x in zip(self.model.prior.pdf, points.T, strict=True)
            )
            allowed = np.flatnonzero(results > -np.inf)
            for rows in batches(len(allowed)):
                results[allowed[rows]] += self._ln_rest(points[allowed[rows]])
        # Whatever is unusual is left to Cobaya, so that it is rejected or refused as in a chain.
        for row in np.flatnonzero(np.isnan(results)):
            results[row] = self.model.logpost(points[row])
        return results

    def _checked(self, points: ArrayLike, dimensions: tuple[int, ...]) -> Array:
        if isinstance(points, Mapping):
            raise InputError(f"Give a point as a list of {', '.join(self.names)}, in order.")
        points = np.asarray(points, float)
        if points.ndim not in dimensions or points.shape[-1] != len(self.names):
            raise InputError(
                f"A point needs a value for each of {', '.join(self.names)}, in order."
            )
        return points

    def _ln_rest(self, points: Array) -> Array:
        """The external priors and the likelihoods, or NaN."""
        model, theory = self.model, self._theory
        assert theory
        inputs = inputs_of(model, columns(self.names, points))
        total = np.zeros((len(points), 1)) + external_priors(model, inputs)
        given = theory.translated({name: inputs[name] for name in theory.input_params})
        point, served = theory.evaluator.batch(given, len(points))
        if not served.all():
            total[:] = np.nan
            for rows in batches(served.sum()):
                total[np.flatnonzero(served)[rows], 0] = self._ln_rest(points[served][rows])
            return total[:, 0]
        for one in model.likelihood.values():
            values = point.values | {name: inputs[name] for name in one.input_params}
            total[:, 0] -= 0.5 * one.chi2_of_each(point.cosmology, values)
        return total[:, 0]

    def moped_derivatives(self, point: ArrayLike, order: int = 1) -> dict[str, Derivatives]:
        """On `MopedEmulator`, each shear likelihood's compressed prediction and its derivatives."""
        model, theory = self.model, self._theory
        emulated = {
            n: one
            for n, one in model.likelihood.items()
            if isinstance(one, ShearLikelihood) and one.surrogate
        }
        if not (
            theory and emulated and all(one.surrogate.knows_variance for one in emulated.values())
        ):
            raise InputError(
                "This needs a shear likelihood whose MOPED coefficients MopedEmulator emulates."
            )
        point = self._checked(point, (1,))
        if model.logprior(point) == -np.inf:
            raise InputError(NO_PRIOR)
        sampled = dict(zip(self.names, point.tolist(), strict=True))
        try:
            variables = Jet.variables(sampled, options.integer("order", order, 1, 2))
            inputs = inputs_of(model, variables, lambda function, arguments: function(**arguments))
        except TypeError as error:
            raise InputError(
                "A function in `params` cannot be differentiated. It may use arithmetic, powers, "
                f"np.exp, np.log and np.sqrt ({error})."
            ) from None
        learned = {name for one in emulated.values() for name in one.surrogate.surrogate.inputs}
        nuisance = {name: inputs[name] for one in emulated.values() for name in one.input_params}
        given = theory.translated({name: inputs[name] for name in theory.input_params})
        values = nuisance | _cosmology(theory.evaluator, given, learned.difference(given, nuisance))
        results = {}
        for name, one in emulated.items():
            if not one.surrogate.surrogate.region.holds(one.surrogate.locate(values).value):
                raise InputError(
                    f"The point is too far from the posterior for the surrogate of {name}."
                )
            results[name] = one.surrogate.coefficients(values).derivatives(self.names)
        return results


def _cosmology(evaluator: Evaluator, given: dict[str, Any], derived: set[str]) -> dict[str, Any]:
    """Every parameter at a point that is checked. Those `given` and `derived` have derivatives."""
    try:
        point = evaluator(
            given if derived else {n: getattr(x, "value", x) for n, x in given.items()}
        )
    except OutOfRange as excess:
        raise InputError(f"The point has {excess}.") from None
    if point is None:
        raise InputError(NO_PRIOR)
    return point.values | given


def _by_row(function: Callable[..., float], arguments: Mapping[str, Any]) -> Any:
    """A yaml's function need not take arrays, and one with np.sum would mix the points."""
    if not any(map(np.ndim, arguments.values())):
        return function(**arguments)
    rows = np.hstack(np.broadcast_arrays(*arguments.values()))
    return np.array([[function(**dict(zip(arguments, row, strict=True)))] for row in rows], float)


def inputs_of(
    model: Any, sampled: Mapping[str, Any], call: Callable[[Any, dict], Any] = _by_row
) -> dict[str, Any]:
    """Return every input parameter of a Cobaya model, given the `sampled` ones.

    `call` applies a function of the yaml to its arguments. The default takes columns of shape
    (points, 1).
    """
    parameterization = model.parameterization
    inputs = {**parameterization.constant_params(), **sampled}
    for name, (function, arguments, _) in parameterization._wrapped_input_funcs.items():
        inputs[name] = call(function, {argument: inputs[argument] for argument in arguments})
    return inputs


def external_priors(model: Any, inputs: Mapping[str, Any]) -> Any:
    """Return the sum of ln(prior) over a model's `prior` block, for columns of `inputs`."""
    priors = model.prior.external.values()
    return sum(_by_row(one.logp, {name: inputs[name] for name in one.params}) for one in priors)
