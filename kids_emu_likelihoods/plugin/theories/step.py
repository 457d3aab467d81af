"""One step of a Cobaya run on an emulator, as one compiled function.

A call from Python costs as much as a good part of the arithmetic, so the cosmology, the derived
parameters and each of our likelihoods' χ² all come from a single call.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, vector, xp
from ...compiled.functions import Compiled
from ...cosmology.background import angular_diameter_distance
from ...cosmology.interface import Grid, Values
from ...emulation.evaluator import Evaluator
from ...inference.compression.problem import Likelihood


class Term(NamedTuple):
    """A likelihood of the step, and the names of its own parameters."""

    model: Likelihood
    nuisance: Sequence[str]


class Outcome(NamedTuple):
    """The results of one compiled step.

    Attributes
    ----------
    inputs
        The theory's varying parameters, and then each likelihood's nuisance parameters.
    numbers
        The `Status`, the reported parameters, and each likelihood's χ².
    arrays
        One flat array of `numbers`, the distances in Mpc, and each prepared cosmology.
    """

    inputs: list[float]
    numbers: list[float]
    arrays: Array


class Step:
    """The emulator and our likelihoods at one point of a chain, as one compiled function.

    Parameters
    ----------
    evaluator
        The run's emulator.
    varying, fixed
        The theory's parameters: the run's name and CLASS's for each that varies, and the values
        of the others under CLASS's names.
    terms
        The likelihoods, each under any key.
    reported
        CLASS's names of the parameters that the step gives back.
    redshifts
        Where other likelihoods need distances.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        varying: Mapping[str, str],
        fixed: Values,
        terms: Mapping[Any, Term],
        reported: Sequence[str],
        redshifts: Array,
    ) -> None:
        self._evaluator, self._varying, self._fixed = evaluator, varying, fixed
        self._terms, self._grid = terms, Grid(redshifts)
        self._nuisance = [name for term in terms.values() for name in term.nuisance]
        self.places = {name: place for place, name in enumerate(reported, 1)}
        self._count = 1 + len(reported) + len(terms)
        # For each term, the place of its χ² among the numbers, and of its parameters in the inputs.
        self._layout: dict[Any, tuple[int, slice]] = {}
        start = len(varying)
        for place, (key, term) in enumerate(terms.items(), 1 + len(reported)):
            self._layout[key] = place, slice(start, start := start + len(term.nuisance))
        self._compiled = Compiled(self._everything, complete=False)
        self._nuisance_steps: dict[Any, tuple[slice, Compiled]] = {}
        self._rows: dict[bytes, np.ndarray | None] = {}

    def __call__(self, params: Values, inputs: Values) -> Outcome:
        """Take a step to the theory's `params`. `inputs` holds the nuisance parameters."""
        return self._take(
            [*map(params.__getitem__, self._varying), *map(inputs.get, self._nuisance)]
        )

    def chi2(self, outcome: Outcome, key: Any, nuisance: Values) -> float:
        """Give the χ² of the likelihood `key` at the cosmology of `outcome`.

        If `nuisance` has moved since that step, any prepared cosmology is reused. The result is
        NaN if compiled code cannot give it.
        """
        if key not in self._layout:
            return np.nan
        place, part = self._layout[key]
        own = [*map(nuisance.get, self._terms[key].nuisance)]
        if own == outcome.inputs[part]:
            return outcome.numbers[place]
        if key in self._nuisance_steps:
            prepared, compiled = self._nuisance_steps[key]
            return compiled(np.concatenate([own, outcome.arrays[prepared]])).item()
        inputs = outcome.inputs.copy()
        inputs[part] = own  # type: ignore[assignment]
        return self._take(inputs).numbers[place]

    def distances(self, outcome: Outcome, z: Array) -> Array | None:
        """Give χ, c/H and D_A in Mpc, with shape (3, len(z)), if the step computed them at `z`."""
        if (key := z.tobytes()) not in self._rows:
            known = self._grid.z
            rows = self._count + known.searchsorted(z) + len(known) * np.arange(3)[:, None]
            if not np.isin(z, known).all():
                return None
            self._rows[key] = rows
        return outcome.arrays[self._rows[key]]

    def _take(self, inputs: list[Any]) -> Outcome:
        arrays = self._compiled(np.array(inputs, float))
        return Outcome(inputs, arrays[: self._count].tolist(), arrays)

    def _everything(self, x: Array) -> Array:
        from jax.flatten_util import ravel_pytree

        params = dict(zip(self._varying.values(), x, strict=False))
        point, status = self._evaluator.evaluate({**self._fixed, **params})
        numbers = [status, *(point.values[name] for name in self.places)]
        arrays: list[Any] = []
        if len(self._grid.z):
            arrays += point.cosmology.distances(self._grid)
            arrays.append(angular_diameter_distance(point.cosmology, self._grid, point.values))
        for key, (model, names) in self._terms.items():
            nuisance = dict(zip(names, x[self._layout[key][1]], strict=True))
            if not hasattr(model, "prepare"):
                numbers.append(model.chi2_at(point.with_values(nuisance)))
                continue
            # It is kept for the steps in which only nuisance parameters move.
            prepared = model.prepare(point.cosmology)
            numbers.append(model.chi2(prepared, nuisance))  # type: ignore[attr-defined]
            flat, unflatten = ravel_pytree(prepared)
            start = self._count + sum(map(len, arrays))
            compiled = Compiled(partial(_nuisance_step, model, names, unflatten), complete=False)
            self._nuisance_steps[key] = slice(start, start + len(flat)), compiled
            arrays.append(flat)
        return xp.concatenate([vector(*numbers), *arrays])


def _nuisance_step(
    model: Any, names: Sequence[str], unflatten: Callable[..., Any], x: Array
) -> Array:
    return model.chi2(unflatten(x[len(names) :]), dict(zip(names, x[: len(names)], strict=True)))
