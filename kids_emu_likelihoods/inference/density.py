"""A run's posterior as a pure function: parameters → cosmology → each likelihood's χ²."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from cobaya.likelihood import LikelihoodExternalFunction
from cobaya.model import Model

from ..arrays import Array, vector, xp
from ..compiled.callbacks import called_back, rarely
from ..compiled.functions import uncompiled
from ..cosmology.interface import Point
from ..emulation.evaluator import Status
from ..plugin.hooks import loglike_of
from . import priors
from .bao import GaussianBAO
from .parameters import Parameters

# Finite-difference steps, in each parameter's σ. A Boltzmann code's noise needs the wider.
STEPS = {"emulator": 0.01, "other": 0.05}
# A step is shortened if ln P bends by more than this over it: that is 0.03σ and 0.3σ.
BENDS = {"emulator": 1e-3, "other": 0.1}


class Evaluation(NamedTuple):
    """One point of a run on an emulator, before its likelihoods."""

    x: Array
    inputs: dict[str, float]
    point: Point
    status: Status
    ln_prior: float  # of the parameters' own priors and the external ones


class Density:
    """The posterior of a Cobaya `model`, as pure functions of x, of shape (sampled parameters,).

    On an emulator or with no theory, our likelihoods, Cobaya's BAO and a yaml's functions are
    traced, and any other likelihood is called back. On any other theory, the whole of Cobaya is.

    Attributes
    ----------
    theory
        The run's emulator, if that is its only theory.
    untraced
        The likelihoods that are called back.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.parameters = model, Parameters(model)
        theories = list(model.theory.values())
        alone = len(theories) == 1 and hasattr(theories[0], "evaluator")
        self.theory: Any = theories[0] if alone else None
        self._is_pure = alone or not theories
        forms = {one: self._pure_form(one) for one in model.likelihood.values() if self._is_pure}
        self._traced = {one: form for one, form in forms.items() if form}
        self.untraced = [one for one in model.likelihood.values() if one not in self._traced]
        self._limits = priors.limits(model)

    def evaluate(self, x: Array) -> Evaluation:
        """Compute the priors at `x`, and the emulated cosmology if the run has a `theory`."""
        inputs, theory = self.parameters.inputs(x), self.theory
        ln_prior = self.parameters.ln_prior(x) + self.parameters.ln_external(inputs)
        if theory is None:
            return Evaluation(x, inputs, Point(None, {}), Status.SERVED, ln_prior)  # type: ignore[arg-type]
        given = theory.translated({name: inputs[name] for name in theory.input_params})
        point, status = theory.evaluator.evaluate(given)
        return Evaluation(x, inputs, point, status, ln_prior)

    def ln_posterior(self, x: Array) -> float:
        """Compute ln(prior × likelihood). It is NaN where Cobaya would stop with an error."""
        if not self._is_pure:
            inside = self.parameters.ln_prior(x) > -np.inf
            return self.through_cobaya(self.model.logpost, x, inside)[0]
        found = self.evaluate(x)
        allowed = self.allows(found)
        total = xp.where(allowed > 0, found.ln_prior + self.ln_likelihood(found), -np.inf)
        unknown = xp.isnan(allowed)
        if self.theory and self.theory.outside == "class":
            return rarely(
                unknown, lambda: self.through_cobaya(self.model.logpost, x, unknown)[0], total
            )  # type: ignore[return-value]
        return xp.where(unknown | xp.isnan(x).any(), np.nan, total)

    def allows(self, found: Evaluation) -> float:
        """Give 1 if a point has a prior and is emulated, or 0 if it is rejected.

        It is NaN if Cobaya must decide: it would run CLASS there, or stop with an error.
        """
        possible = found.ln_prior != -np.inf
        outside = possible & (found.status == Status.OUT_OF_RANGE)
        if self.theory is None or self.theory.outside == "reject":
            outside = False
        elif self.theory.outside == "error":
            outside &= ((self._limits[0] <= found.x) & (found.x <= self._limits[1])).all()
        return xp.where(outside, np.nan, possible & (found.status == Status.SERVED))

    def ln_likelihoods(self, found: Evaluation) -> dict[Any, float]:
        """Compute ln L of each traced likelihood, at a point that the emulator covers."""
        return {one: form(found) for one, form in self._traced.items()}

    def ln_likelihood(self, found: Evaluation, leaving_out: Sequence[Any] = ()) -> float:
        """Sum ln L over the likelihoods not in `leaving_out`, at a point the emulator covers."""
        total = sum(form(found) for one, form in self._traced.items() if one not in leaving_out)
        if not (untraced := [one for one in self.untraced if one not in leaving_out]):
            return total
        felt = [not set(untraced).isdisjoint(c) for c in self.model.sampled_dependence.values()]
        served = (found.ln_prior > -np.inf) & (found.status == Status.SERVED)
        others = self.through_cobaya(
            lambda x: loglike_of(self.model, untraced, x), found.x, served, felt=np.array(felt)
        )
        return total + others[0]

    def derived(self, found: Evaluation, names: Sequence[str]) -> Array:
        """Compute input or derived parameters, of shape (len(names),), at an emulated point."""
        functions, theory = self.parameters.derived_functions, self.theory

        known = dict(found.inputs)
        for one in theory.models if theory else ():
            if one.output_params:
                own = one.derived({name: found.inputs[name] for name in one.input_params})
                known |= {name: own[name] for name in one.output_params}

        def value(name: str) -> float:
            if name in known:
                return known[name]
            if name in functions:
                function, arguments = functions[name]
                return self.parameters.call(function, {one: value(one) for one in arguments})
            if (theory and name in theory.output_params) or name not in self.model.output_params:
                return found.point.values[theory.translate_param(name)]
            return self.through_cobaya(lambda x: self._output(name, x), found.x)[0]

        return vector(*map(value, names))

    def through_cobaya(
        self,
        function: Callable[[Array], Any],
        x: Array,
        wanted: Any = True,
        *,
        size: int = 1,
        felt: Any = True,
    ) -> Array:
        """Call a `function` that uses the Cobaya model from traced code, with finite differences.

        Parameters
        ----------
        function, x
            A function of the sampled parameters, and the point at which it is called.
        wanted
            If false, the call is skipped and gives −∞. It may be traced.
        size
            How many numbers `function` gives. The result has shape (size,).
        felt
            A mask of the sampled parameters that `function` depends on.
        """
        kind = "emulator" if self._is_pure else "other"
        steps = felt * STEPS[kind] * self.parameters.widths

        def plain(x: Array) -> Array:
            with uncompiled():
                return np.reshape(function(x), size)

        found = called_back(plain, xp.where(wanted, x, np.nan), size, lambda _: steps, BENDS[kind])
        return xp.where(wanted, found, -np.inf)

    def _output(self, name: str, x: Array) -> float:
        return loglike_of(self.model, self.model.likelihood.values(), x, output=name)

    def _pure_form(self, likelihood: Any) -> Callable[[Evaluation], float] | None:
        """Build the function that gives the ln L of `likelihood`, if JAX can trace it."""
        if isinstance(likelihood, LikelihoodExternalFunction):
            names = [*likelihood.input_params, *likelihood.input_params_extra]
            function, arguments = likelihood.external_function, set(likelihood.params)
            plain = "_self" not in signature(function).parameters and not likelihood.output_params
            if not (plain and arguments <= set(names) <= set(signature(function).parameters)):
                return None
            return lambda found: self.parameters.call(
                function, dict(zip(names, self.derived(found, names), strict=True))
            )
        if self.theory is None:
            return None
        model = self.theory.models.get(likelihood)
        if model is None and GaussianBAO.describes(likelihood):
            model = GaussianBAO(likelihood)
        if model is None:
            return None

        def ln_likelihood(found: Evaluation) -> float:
            nuisance = {name: found.inputs[name] for name in likelihood.input_params}
            return -0.5 * model.chi2_at(found.point.with_values(nuisance))

        return ln_likelihood
