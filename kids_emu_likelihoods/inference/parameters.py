"""A Cobaya run's parameters and priors, as pure functions of the sampled ones."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from cobaya.model import Model

from ..arrays import Array, elements, is_traced, ndtr, xp
from ..cosmology.interface import Values
from ..plugin.hooks import parameter_functions
from . import functions


class Parameters:
    """The parameters of the Cobaya `model`. A point x has shape (len(names),).

    Attributes
    ----------
    names, priors
        The sampled parameters, and each one's prior as a frozen SciPy distribution.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.priors = model, model.prior.pdf
        self.names = list(model.parameterization.sampled_params())
        self._constants = model.parameterization.constant_params()
        self._inputs, self.derived_functions = parameter_functions(model)
        self._low, self._high = np.reshape([pdf.support() for pdf in self.priors], (-1, 2)).T
        kinds = np.array([pdf.dist.name for pdf in self.priors], str)
        flat, gaussian = kinds == "uniform", kinds == "norm"
        self._others = np.flatnonzero(~flat & ~gaussian)
        # Flat and Gaussian priors are one quadratic, which is far quicker than a term for each.
        self._means, self._precisions = np.zeros((2, len(kinds)))
        for i in np.flatnonzero(gaussian):
            self._means[i], self._precisions[i] = self.priors[i].mean(), 1 / self.priors[i].var()
        self._constant = np.log(self._precisions[gaussian] / (2 * np.pi)).sum() / 2
        self._constant -= np.log((self._high - self._low)[flat]).sum()

    def inputs(self, x: Array) -> dict[str, float]:
        """Give every input of the run: the fixed and sampled ones, and functions of those."""
        inputs = self._constants | dict(zip(self.names, elements(x), strict=True))
        for name, (function, arguments) in self._inputs.items():
            inputs[name] = self.call(function, {one: inputs[one] for one in arguments})
        return inputs

    def ln_prior(self, x: Array) -> float:
        """Sum the log densities of the sampled parameters' own priors, or give −∞ beyond them."""
        total = self._constant - 0.5 * (self._precisions * (x - self._means) ** 2).sum()
        total += sum(functions.ln_density(self.priors[i], x[i]) for i in self._others)
        return xp.where(((self._low <= x) & (x <= self._high)).all(), total, -np.inf)

    def ln_externals(self, inputs: Values) -> list[float]:
        """Compute the log of each prior in the run's `prior` block."""
        external = self.model.prior.external.values()
        return [self.call(one.logp, {n: inputs[n] for n in one.params}) for one in external]

    def ln_external(self, inputs: Values) -> float:
        """Compute the log of the product of those priors."""
        return sum(self.ln_externals(inputs))

    def call(self, function: Callable[..., float], arguments: Values) -> float:
        """Call one of the run's functions on `arguments`, which may be traced."""
        sizes = self._sizes if is_traced(*arguments.values()) else {}
        return functions.call(function, arguments, sizes)

    def from_unit(self, cube: Array) -> Array:
        """Map points of the unit cube, of shape (..., len(names)), to the parameters' priors."""
        columns = [pdf.ppf(u) for pdf, u in zip(self.priors, np.moveaxis(cube, -1, 0), strict=True)]
        return np.stack(columns, axis=-1)

    def from_gaussian(self, units: Array) -> Array:
        """Map points of a unit Gaussian, of shape (..., len(names)), to the parameters' priors."""
        flat = self._precisions == 0
        start, width = np.nan_to_num([self._low, self._high - self._low], posinf=0, neginf=0)
        gaussian = self._means + units / np.sqrt(self._precisions + flat)
        x = xp.where(flat, start + width * ndtr(units), gaussian)
        for i in self._others:
            column = functions.at_gaussian_quantile(self.priors[i], units[..., i])
            x = xp.where(np.arange(len(flat)) == i, column[..., None], x)
        # A density may be infinite at its very end, to which rounding can take a point.
        return xp.clip(x, np.nextafter(self._low, np.inf), np.nextafter(self._high, -np.inf))

    @cached_property
    def widths(self) -> Array:
        """A rough σ of each parameter's posterior: its `proposal`, or its prior's σ if smaller."""
        proposals = self.model.parameterization.get_sampled_params_proposals().values()
        priors = (np.ptp(pdf.interval(0.68)) / 2 for pdf in self.priors)
        return np.array(
            [min(own or np.inf, prior) for own, prior in zip(proposals, priors, strict=True)]
        )

    @cached_property
    def _sizes(self) -> dict[str, float]:
        """The usual magnitude of each input."""
        points = self.from_unit(np.outer([0.3, 0.7], np.ones(len(self.names))))
        first, second = (dict(self.model.parameterization.to_input(x)) for x in points)
        return {name: np.nan_to_num(abs(first[name]) + abs(second[name])) / 2 for name in first}
