"""What every likelihood of this package offers."""

from typing import Any

from cobaya.likelihood import Likelihood
from cobaya.theory import Theory

from ...arrays import Array
from ...cosmology.boltzmann import Solver
from ...cosmology.interface import Point, Values
from ...inference.compression.problem import Compressible
from ...support.files import fingerprint
from ..component import Component


class DataLikelihood(Component, Likelihood):
    """A Cobaya likelihood with `data`, a `covariance` and a `prediction`.

    Its `model` holds the physics, as the pure function `chi2_at`. An emulator compiles that
    into its own step. On any other theory it runs on NumPy, from Cobaya's standard products.
    """

    model: Any
    _theories: tuple[Any, ...] = ()

    def served_by(self, *products: str) -> None:
        """Note the theories that supply these `products`, by Cobaya's names for them."""
        providers = self.provider.requirement_providers
        self._theories = tuple(dict.fromkeys(providers[name] for name in products))
        self._emulator = self._theory if hasattr(self._theory, "compiled_chi2") else None

    @property
    def _theory(self) -> Any:
        """The theory that supplies all that it needs, if one does."""
        return self._theories[0] if len(self._theories) == 1 else None

    @property
    def emulator(self) -> Any:
        """The `Emulator` that supplies all of the likelihood's products, or `None`."""
        return self._emulator

    def point_from_products(self) -> Point:
        """Describe the current cosmology from the standard products of any theory."""
        raise NotImplementedError

    def point(self) -> Point:
        """Give the current cosmology, on NumPy."""
        return self._emulator.point if self._emulator else self.point_from_products()

    def derived(self, values: Values) -> Values:
        """Compute its derived parameters from its own `values`, as a pure function."""
        return {}

    def logp(self, _derived: dict[str, float] | None = None, **values: Any) -> float:
        """Give ln L = −χ²/2, from the emulator's compiled step if possible, or else on NumPy."""
        if _derived is not None and self.output_params:
            found = self.derived(values)
            _derived.update({name: found[name] for name in self.output_params})
        if self._emulator and (chi2 := self._emulator.compiled_chi2(self, values)) == chi2:
            return -0.5 * chi2
        with self.reporting():
            return -0.5 * self.chi2(values)

    def chi2(self, values: Values) -> float:
        """Compute −2 ln L on NumPy, for the current cosmology and the nuisance `values`."""
        compressed = getattr(self._theory, "compressed", {}).get(self)
        if not compressed:
            return self.full_chi2(values)
        point = self.point()
        # Beyond the trained ranges, where CLASS has taken over, no surrogate holds.
        if isinstance(point.cosmology, Solver) and hasattr(compressed, "surrogate"):
            return self.full_chi2(values)
        return compressed.chi2_at(point.with_values(values))

    def full_chi2(self, values: Values) -> float:
        """Compute −2 ln L of the uncompressed data, for the current cosmology and `values`."""
        return self.model.chi2_at(self.point().with_values(values))

    def predict(self, values: Values) -> Array:
        """Model `data` for the current cosmology, given all of the nuisance `values`."""
        raise NotImplementedError

    def prediction(self, **nuisance: float) -> Array:
        """Model `data` for the cosmology evaluated last.

        Parameters
        ----------
        **nuisance
            The likelihood's own parameters. Those that are not given keep their last values.

        Returns
        -------
        Array with the shape and units of `data`.
        """
        known = {*self.input_params, *self.get_can_support_params()}
        if unknown := set(nuisance) - known:
            raise TypeError(f"{self} has no parameter {unknown.pop()}. It has {sorted(known)}.")
        return self.predict(self.current_state["params"] | nuisance)

    def compressible(self, theory: Theory) -> Compressible | None:
        """Give the model in the form that `theory` can compress, or `None` if it has none."""
        return None

    @property
    def is_simulated(self) -> bool:
        """Whether the package made the data itself."""
        return getattr(self, "simulate", None) not in (None, False)

    @property
    def identity(self) -> str:
        """A key that changes with the likelihood's options and files."""
        given = {name: vars(self).get(name) for name in self.get_defaults() if name != "speed"}
        return fingerprint(type(self).__name__, str(given), self.files_checksum(vars(self)))
