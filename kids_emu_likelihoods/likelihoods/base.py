"""What every likelihood of this package offers."""

from collections.abc import Callable, Mapping
from typing import Any

from cobaya.likelihood import Likelihood

from ..arrays import Array
from ..component import Component
from ..compression.problem import Compressible
from ..files import fingerprint


class DataLikelihood(Component, Likelihood):
    """A likelihood with `data`, a `covariance` and a `prediction`."""

    _compressed: Callable[[dict[str, float]], float] | None = None
    _surrogate: Any = None

    def chi2(self, values: Mapping[str, float]) -> float:
        """−2 ln L for the current cosmology and these nuisance parameters."""
        raise NotImplementedError

    def predict(self, values: Mapping[str, float]) -> Array:
        """The model of `data` for the current cosmology and these nuisance parameters."""
        raise NotImplementedError

    def logp(self, **params_values: Any) -> float:
        return -0.5 * (self._compressed or self.chi2)(params_values)

    @property
    def is_simulated(self) -> bool:
        """Whether the package made the data itself."""
        return getattr(self, "simulate", None) not in (None, False)

    @property
    def identity(self) -> str:
        """A key that changes with the likelihood's options and files."""
        given = {name: vars(self).get(name) for name in self.get_defaults() if name != "speed"}
        return fingerprint(type(self).__name__, str(given), self.files_checksum(vars(self)))

    def compressible(self, theory: Any) -> Compressible | None:
        """The model in the form that `theory` needs to compress it, if it can be."""
        return None

    def uncompressed(self, values: Mapping[str, float]) -> Array:
        """The vector that `compressible` models, for the current cosmology."""
        return self.predict(values)

    def use_compressed(
        self, chi2: Callable[[dict[str, float]], float], surrogate: Any = None
    ) -> None:
        """Take χ² from now on from this function of the nuisance parameters."""
        self._compressed, self._surrogate = chi2, surrogate

    @property
    def surrogate(self) -> Any:
        """The `InUse` that gives its compressed prediction, on `MopedEmulator`."""
        return self._surrogate

    def prediction(self, **nuisance: float) -> Array:
        """The model of `data` for the cosmology evaluated last.

        Nuisance parameters that are not given keep their last values.
        """
        known = {*self.input_params, *self.get_can_support_params()}
        if unknown := set(nuisance) - known:
            raise TypeError(f"{self} has no parameter {unknown.pop()}. It has {sorted(known)}.")
        return self.predict(self.current_state["params"] | nuisance)
