"""The Cobaya likelihood of any cosmic-shear survey."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import options
from ..arrays import Array
from ..errors import InputError
from ..gaussian import dense
from ..lensing.model import Prepared, ShearModel
from ..lensing.redshifts import Sources
from ..lensing.survey import Survey
from ..lensing.terms import ShearTerms
from ..surveys.cuts import in_bins, in_scales
from ..surveys.nz_files import MOST_REALISATIONS, read_nz
from . import products
from .base import DataLikelihood
from .compatibility import feedback_setting, require_flat
from .overlap import Galaxies


class ShearLikelihood(DataLikelihood):
    """A subclass reads its `Survey`, and its yaml gives the options and the priors."""

    baryons: str
    bins: list[int] | None
    nz_file: str | None
    nz_column: str | None
    nz_realisation: int | None
    nz_average: int | str | None
    _parameters_assigned = False

    def read_survey(self) -> Survey:
        """The survey that the options describe."""
        raise NotImplementedError

    def cut(self, survey: Survey) -> Survey:
        """`survey` with the cuts by bin and scale applied."""
        scales = in_scales(survey, vars(self), self.get_defaults())
        return survey.select(in_bins(survey, self.bins) & scales)

    def read_realisations(self, numbers: range | None) -> Sources:
        """The survey's own realisations of n(z) with these numbers, or all of them."""
        raise InputError(f"{self} has no n(z) realisations of its own. Give yours as `nz_file`.")

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        return [Path(str(options["nz_file"])).expanduser()] if options["nz_file"] else []

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Leave out the nuisance parameters that the options give no effect."""
        unused = [] if str(given["baryons"]).upper() == "AGN" else ["A_bary"]
        if isinstance(given["bins"], list | tuple):
            dropped = [number for number in range(100) if number not in given["bins"]]
            unused += [f"{name}{number}" for name in ("dz", "m", "A_noise") for number in dropped]
        return {name: p for name, p in params.items() if name.split("_", 1)[1] not in unused}

    def initialize(self) -> None:
        self.galaxies: Galaxies | None = None
        with self.reporting():
            self.check_options()
            if not self.is_simulated:  # that waits for the run's physics
                self.build_model()

    def build_model(self) -> None:
        """Read the survey, and set up `model` for the data that the cuts keep."""
        agn = options.choice("baryons", self.baryons, ("theory", "AGN")) == "AGN"
        survey = self.read_survey()
        if not self.is_simulated:
            self.galaxies = Galaxies.of(survey, of_kids=self.is_of_kids())
        survey = self.cut(survey)
        sources = self.chosen_sources(survey.sources.bins) or survey.sources
        self.model = ShearModel(replace(survey, sources=sources), agn=agn)

    def is_of_kids(self) -> bool:
        """Whether the data are those of a release of KiDS."""
        return True

    def chosen_sources(self, bins: int) -> Sources | None:
        """The n(z), or its realisations, that the options choose in place of the survey's own."""
        numbers = None
        if self.nz_realisation is not None:
            if self.nz_average is not None:
                raise InputError("Give `nz_realisation` or `nz_average`, and not both.")
            first = options.integer("nz_realisation", self.nz_realisation, 0, MOST_REALISATIONS)
            numbers = range(first, first + 1)
        elif self.nz_average not in (None, "all"):
            numbers = range(options.integer("nz_average", self.nz_average, 1, MOST_REALISATIONS))
        averaged = self.nz_average is not None
        if self.nz_column and not self.nz_file:
            raise InputError("`nz_column` describes `nz_file`. Give that too, or remove it.")
        if self.nz_file:
            for option in ("nz", "nz_at"):
                if vars(self).get(option) != self.get_defaults().get(option):
                    raise InputError(
                        f"`{option}` is for the n(z) that `nz_file` replaces. Remove one."
                    )
            file = Path(str(self.nz_file)).expanduser()
            sources = read_nz(file, self.nz_column, bins, numbers)
        elif numbers or averaged:
            sources = self.read_realisations(numbers)
        else:
            return None
        return sources if averaged else sources.mean

    @property
    def data(self) -> Array:
        return self.model.survey.data

    @property
    def covariance(self) -> Array:
        return dense(self.model.survey.covariance)

    def get_can_support_params(self) -> Iterable[str]:
        return [self.model.survey.systematics.eta_IA]

    def initialize_with_params(self) -> None:
        self._parameters_assigned = True

    def get_requirements(self) -> dict[str, Any]:
        # Asked for any earlier, a sampled `omegam` would be taken away from the theory.
        if not self._parameters_assigned:
            return {}
        limber = self.model.limber
        return products.requirements(limber.distance_grid, limber.growth_grid) | {"omegam": None}

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        self._theory = provider.requirement_providers["Pk_grid"]
        self._geometry = provider.requirement_providers["comoving_radial_distance"]
        self._direct = self._theory is self._geometry and hasattr(type(self._theory), "cosmology")
        with self.reporting():
            feedback = feedback_setting(self._theory, provider.model)
            for theory in (self._theory, self._geometry):
                require_flat(theory, provider.model)
            if self.model.agn and feedback:
                raise InputError(
                    f"`baryons: AGN` would add feedback to a theory that has its own, through "
                    f"{feedback}. Change {feedback}, or choose `baryons: theory`."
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

    def chi2(self, values: Mapping[str, float]) -> float:
        return self.model.chi2(self._prepared(), values)

    def chi2_of_each(self, cosmology: Any, batch: Mapping[str, Any]) -> Any:
        """For a batch of points on an emulator. It is NaN for any to be taken one at a time."""
        if self.surrogate:
            return self.surrogate.chi2_of_each(batch)
        if self._compressed or self.nz_average is not None:
            return np.nan
        return self.model.chi2_of_each(self.model.prediction(self.model.prepare(cosmology), batch))

    def compressible(self, theory: Any) -> ShearTerms | None:
        if self.nz_average is not None:
            self.mpi_info("An average over n(z) is not compressed, and takes the full path.")
            return None
        return ShearTerms(self.model) if theory is self._theory is self._geometry else None

    def predict(self, values: Mapping[str, float]) -> Array:
        return np.atleast_2d(self.model.prediction(self._prepared(), values)).mean(axis=0)
