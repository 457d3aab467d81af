"""The Cobaya likelihood of any cosmic-shear survey."""

from collections.abc import Iterable
from typing import Any

from cobaya.likelihood import Likelihood

from .. import options
from ..arrays import Array
from ..component import Component, settings_of
from ..errors import InputError
from ..lensing.model import Prepared, ShearModel
from ..lensing.survey import Survey
from . import products
from .compatibility import feedback_setting, require_flat


class ShearLikelihood(Component, Likelihood):
    """A subclass reads its `Survey`, and its yaml gives the options and the priors."""

    baryons: str
    bins: list[int] | None

    def read_survey(self) -> Survey:
        """The survey that the options describe, with its cuts applied."""
        raise NotImplementedError

    @classmethod
    def get_modified_defaults(cls, defaults: dict, input_options: Any = None) -> dict:
        """Leave out the nuisance parameters that the options give no effect."""
        given = defaults | dict(input_options or {})
        unused = [] if str(given["baryons"]).upper() == "AGN" else ["A_bary"]
        if isinstance(given["bins"], list):
            unused += [f"{p}{n}" for p in ("dz", "m") for n in range(100) if n not in given["bins"]]
        params = {n: p for n, p in defaults["params"].items() if n.split("_", 1)[1] not in unused}
        return super().get_modified_defaults(defaults | {"params": params}, input_options)

    def initialize(self) -> None:
        with self.reporting():
            self.require_same_files()
            agn = options.choice("baryons", self.baryons, ("theory", "AGN")) == "AGN"
            self.model = ShearModel(self.read_survey(), agn=agn)
        self._parameters_assigned = False

    @property
    def data(self) -> Array:
        return self.model.survey.data

    @property
    def covariance(self) -> Array:
        return self.model.survey.covariance

    def get_can_support_params(self) -> Iterable[str]:
        return [self.model.survey.systematics.eta_IA]

    def initialize_with_params(self) -> None:
        self._parameters_assigned = True

    def get_requirements(self) -> dict[str, Any]:
        limber = self.model.limber
        needed = products.requirements(limber.distance_grid, limber.growth_grid)
        # Asked for any earlier, a sampled `omegam` would be taken away from the theory.
        return needed | {"omegam": None} if self._parameters_assigned else needed

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._theory = provider.requirement_providers["Pk_grid"]
        self._geometry = provider.requirement_providers["comoving_radial_distance"]
        self._direct = self._theory is self._geometry and hasattr(type(self._theory), "cosmology")
        settings: dict[str, Any] = {}
        for theory in (self._theory, self._geometry):
            settings |= settings_of(theory, provider.model)
        feedback = feedback_setting(settings)
        with self.reporting():
            require_flat(settings)
            if self.model.agn and feedback:
                raise InputError(
                    f"`baryons: AGN` would add feedback to a theory that has its own, through "
                    f"{feedback}. Remove {feedback}, or choose `baryons: theory`."
                )
        if not (self.model.agn or feedback):
            self.mpi_info("The theory has no baryon feedback, and none is added.")

    def _prepared(self) -> Prepared:
        # Kept in the theory's state, which Cobaya brings back after a rejected step.
        state, geometry = self._theory.current_state, self._geometry.current_state
        source = None if geometry is state else geometry
        if self not in state or state[self][1] is not source:
            cosmology = self._theory.cosmology if self._direct else products.Products(self.provider)
            state[self] = self.model.prepare(cosmology), source
        return state[self][0]

    def logp(self, **params_values: Any) -> float:
        return -0.5 * self.model.chi2(self._prepared(), params_values)

    def prediction(self, **nuisance: float) -> Array:
        """The model of `data` for the cosmology evaluated last.

        Nuisance parameters that are not given keep their last values.
        """
        known = {*self.input_params, *self.get_can_support_params()}
        if unknown := set(nuisance) - known:
            raise TypeError(f"{self} has no parameter {unknown.pop()}. It has {sorted(known)}.")
        return self.model.prediction(self._prepared(), self.current_state["params"] | nuisance)
