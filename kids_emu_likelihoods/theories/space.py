"""A Cobaya run's prior, as the `Space` that compression explores."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..compression.problem import Draw
from ..errors import InputError
from ..files import fingerprint
from . import priors
from .evaluator import Evaluator, OutOfRange, Unphysical

TRIES = 10_000


class RunSpace:
    """The sampled parameters that `likelihood` depends on. The others stay at a reference."""

    def __init__(self, model: Any, theory: Any, likelihood: Any, evaluator: Evaluator) -> None:
        self.model, self.theory, self.evaluator = model, theory, evaluator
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
            self._reference = model.prior.reference(warn_if_no_ref=False, random_state=random)
            self.start = self._reference[self.relevant].clip(self.low, self.high)
            if self(self.start):
                return
        raise InputError("No reference point has a posterior above zero. Check `ref` and `bounds`.")

    def __call__(self, x: Array) -> Draw | None:
        sampled, prior = self._reference.copy(), self.model.prior
        sampled[self.relevant] = x
        if (ln_prior := prior.logps_internal(sampled)) == -np.inf:
            return None
        inputs = self.model.parameterization.to_input(sampled)
        if prior.external and (ln_prior := ln_prior + sum(prior.logps_external(inputs))) == -np.inf:
            return None
        try:
            point = self.evaluator(self.theory.translated(_some(inputs, self.theory.input_params)))
        except (OutOfRange, Unphysical):
            return None
        return point and Draw(
            point.cosmology, point.values | _some(inputs, self.nuisance), ln_prior
        )

    @property
    def key(self) -> str:
        """It changes with the priors, the fixed values and the functions between them."""
        line = np.linspace(self.start, self.mean, 5)
        values = [(draw.values, draw.ln_prior) for x in line if (draw := self(x))]
        numbers = [*self.low, *self.high, *(n for v, p in values for n in (*v.values(), p))]
        return fingerprint(list(values[0][0]), [f"{number:.6g}" for number in numbers])


def _some(inputs: Mapping[str, float], names: list[str]) -> dict[str, float]:
    return {name: inputs[name] for name in names}
