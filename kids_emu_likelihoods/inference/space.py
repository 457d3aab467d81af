"""A Cobaya run's prior, as the `Space` that compression explores."""

from typing import Any

import numpy as np
from cobaya.model import Model

from ..arrays import Array, xp
from ..emulation.evaluator import Evaluator, Status
from ..errors import InputError
from ..support.files import fingerprint
from . import priors
from .compression.problem import Draw
from .parameters import Parameters

TRIES = 10_000


class RunSpace:
    """The sampled parameters that `likelihood` depends on. The others stay at a reference.

    Parameters
    ----------
    model
        The Cobaya model.
    theory, likelihood
        Two of its components.
    evaluator
        The emulator that stands for `theory`.
    """

    def __init__(self, model: Model, theory: Any, likelihood: Any, evaluator: Evaluator) -> None:
        self.parameters, self.theory, self.evaluator = Parameters(model), theory, evaluator
        self.nuisance = likelihood.input_params
        self.relevant = np.array([likelihood in c for c in model.sampled_dependence.values()], bool)
        low, high = priors.limits(model)
        margin = 1e-9 * (high - low)
        self.low, self.high = (low + margin)[self.relevant], (high - margin)[self.relevant]
        pdfs = [pdf for pdf, used in zip(model.prior.pdf, self.relevant, strict=True) if used]
        # From quantiles, which every prior has.
        below, self.mean, above = np.reshape([pdf.ppf([0.2, 0.5, 0.8]) for pdf in pdfs], (-1, 3)).T
        self.sigma = (above - below) / 1.8

        random = np.random.default_rng(0)
        for _ in range(TRIES):
            self._reference = priors.reference(model, random)
            self.start = self._reference[self.relevant].clip(self.low, self.high)
            if self(self.start):
                return
        raise InputError("No reference point has a posterior above zero. Check `ref` and `bounds`.")

    def __call__(self, x: Array) -> Draw | None:
        """Give the point at `x`, unless its prior is zero or the emulator does not cover it."""
        if self.parameters.ln_prior(self._sampled(x)) == -np.inf:
            return None
        with np.errstate(all="ignore"):
            draw = self.traced(x)
        return draw if draw.ln_prior > -np.inf else None

    def traced(self, x: Array) -> Draw:
        """Give the point at `x` as a pure function, with ln(prior) = −∞ where it is rejected."""
        sampled, theory = self._sampled(x), self.theory
        inputs = self.parameters.inputs(sampled)
        ln_prior = self.parameters.ln_prior(sampled) + self.parameters.ln_external(inputs)
        given = theory.translated({name: inputs[name] for name in theory.input_params})
        point, status = self.evaluator.evaluate(given)
        point = point.with_values({name: inputs[name] for name in self.nuisance})
        return Draw(*point, xp.where(status == Status.SERVED, ln_prior, -np.inf)[()])

    @property
    def key(self) -> str:
        """A cache key that changes with the priors, fixed values and functions between them."""
        line = np.linspace(self.start, self.mean, 5)
        values = [(draw.values, draw.ln_prior) for x in line if (draw := self(x))]
        numbers = [*self.low, *self.high, *(n for v, p in values for n in (*v.values(), p))]
        return fingerprint(list(values[0][0]), [f"{number:.6g}" for number in numbers])

    def _sampled(self, x: Array) -> Array:
        return xp.where(self.relevant, x[np.cumsum(self.relevant) - 1], self._reference)
