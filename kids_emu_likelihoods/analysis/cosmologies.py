"""A function of an emulated cosmology, called with keywords: at a point, in batches, or derived."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, xp
from ..compiled.derivatives import Derivatives, Differentiated
from ..compiled.functions import Compiled
from ..cosmology.interface import Cosmology
from ..cosmology.parameters import VARIES, equivalents
from ..emulation.evaluator import Evaluator, OutOfRange, Status
from ..emulation.trained_files import load_emulator
from ..errors import InputError
from ..plugin.component import under_class_names
from ..plugin.theories.sharing import aliases
from ..support import options


class OfCosmology:
    """The pure `function` of a cosmology with the given `physics`, which returns an array.

    Its parameters have CLASS's names or their aliases. Each set of names is compiled once.
    """

    def __init__(self, function: Callable[[Cosmology], Array], physics: str) -> None:
        self.function, self.physics, self.emulator = function, physics, load_emulator(physics)
        inputs = {n for name in (*self.emulator.physics.inputs, "S8") for n in equivalents(name)}
        self._inputs = inputs | {alias for alias, name in aliases().items() if name in inputs}
        self._forms: dict[tuple, _Form] = {}

    def __call__(self, params: Mapping[str, Any]) -> Array:
        """Evaluate the function at `params`. If any is an array, its shape leads the result's."""
        form = self._form(params)
        given = [params[name] for name in form.names]
        try:
            one = all(isinstance(value, float | int) for value in given)
            table = np.array(given if one else np.broadcast_arrays(*given), float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The parameters must be numbers, or arrays of one shape: {error}"
            ) from None
        if table.ndim == 1:
            return form.checked(table, form.compiled(table)).copy()
        points = table.reshape(len(table), -1).T
        if not len(points):
            raise InputError("The batch has no points.")
        found = form.compiled.batch(points)
        for row in np.flatnonzero(np.isnan(found.reshape(len(found), -1)[:, 0])):
            form.checked(points[row], found[row])
        return found.reshape(*table.shape[1:], *found.shape[1:])

    def derivatives(self, params: Mapping[str, Any], order: int) -> Derivatives:
        """Differentiate the function up to `order`, by each emulator input among `params`."""
        form = self._form(params)
        x = np.array([options.number(name, params[name]) for name in form.names])
        found = form.differentiated(x, order)
        form.checked(x, found.value)
        return found

    def _form(self, params: Mapping[str, Any]) -> "_Form":
        key = tuple(name if name in self._inputs else (name, str(params[name])) for name in params)
        if key not in self._forms:
            # Any parameter that the emulator does not take must agree with its settings.
            given = {name: VARIES if name in self._inputs else v for name, v in params.items()}
            evaluator = Evaluator(under_class_names(given), self.physics, {}, power=True)
            names = [name for name in params if name in self._inputs]
            self._forms[key] = _Form(self.function, evaluator, names)
        return self._forms[key]


class _Form:
    """The function of one vector of parameters. It is NaN where the emulator does not serve."""

    def __init__(
        self, function: Callable[[Cosmology], Array], evaluator: Evaluator, names: list[str]
    ):
        self.function, self.evaluator, self.names = function, evaluator, names
        self.compiled = Compiled(self._at)

    @cached_property
    def differentiated(self) -> Differentiated:
        return Differentiated(self._at, self.names)

    def checked(self, x: Array, result: Array) -> Array:
        if np.isnan(result.flat[0]):
            try:
                self.evaluator(self._named(x))
            except OutOfRange as excess:
                raise InputError(f"The cosmology has {excess}.") from None
        return result

    def _named(self, x: Array) -> dict[str, float]:
        return under_class_names(dict(zip(self.names, x, strict=True)))

    def _at(self, x: Array) -> Array:
        point, status = self.evaluator.evaluate(self._named(x))
        return xp.where(status == Status.SERVED, self.function(point.cosmology), np.nan)
