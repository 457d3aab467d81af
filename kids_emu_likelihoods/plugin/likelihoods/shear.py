"""The Cobaya likelihood of any cosmic-shear survey."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from operator import is_
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.theory import Provider, Theory

from ...arrays import Array
from ...cosmology.interface import Point
from ...errors import InputError
from ...lensing.model import Prepared, ShearModel
from ...lensing.redshifts import Sources
from ...lensing.survey import Survey
from ...lensing.terms import ShearTerms
from ...support import options
from ...support.gaussian import dense
from ...surveys.cuts import in_bins, in_scales
from ...surveys.nz_files import MOST_REALISATIONS, read_nz
from ..hooks import Assembly
from . import products
from .base import DataLikelihood
from .compatibility import feedback_setting, require_flat
from .overlap import ShearCatalogue

RECENT = 8  # cosmologies, which is as many as Cobaya's theories keep when it drags


class ShearLikelihood(DataLikelihood):
    """The base of the shear likelihoods. A subclass reads a `Survey`, and has a yaml of options."""

    baryons: str
    bins: list[int] | None
    nz_file: str | None
    nz_column: str | None
    nz_realisation: int | None
    nz_average: int | str | None
    _parameters_assigned = False

    def read_survey(self) -> Survey:
        """Read the survey that the options describe, before `cut` is applied."""
        raise NotImplementedError

    def cut(self, survey: Survey) -> Survey:
        """Keep the points of `survey` that pass the options' cuts by bin and scale."""
        scales = in_scales(survey, vars(self), self.get_defaults())
        return survey.select(in_bins(survey, self.bins) & scales)

    def read_realisations(self, numbers: range | None) -> Sources:
        """Read the survey's own realisations of n(z) with these numbers, or all for `None`."""
        raise InputError(f"{self} has no n(z) realisations of its own. Give yours as `nz_file`.")

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the user's `nz_file`, if there is one."""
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
        self.galaxies: ShearCatalogue | None = None
        with self.reporting():
            self.check_options()
            if not self.is_simulated:  # that waits for the run's physics
                self.build_model()

    def build_model(self) -> None:
        """Read the survey, and set up `model` for the data that the cuts keep."""
        agn = options.choice("baryons", self.baryons, ("theory", "AGN")) == "AGN"
        survey = self.read_survey()
        if not self.is_simulated:
            self.galaxies = ShearCatalogue.of(survey, of_kids=self.is_of_kids())
        survey = self.cut(survey)
        sources = self.chosen_sources(survey.sources.bins) or survey.sources
        self.model = ShearModel(replace(survey, sources=sources), agn=agn)

    def is_of_kids(self) -> bool:
        """Say whether the data are those of a release of KiDS."""
        return True

    def chosen_sources(self, bins: int) -> Sources | None:
        """Read the n(z) that the `nz_*` options choose, or give `None` for the survey's own."""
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
        """The measurements that pass the cuts, of shape (points,)."""
        return self.model.survey.data

    @property
    def covariance(self) -> Array:
        """The covariance of `data`, as a dense array of shape (points, points)."""
        return dense(self.model.survey.covariance)

    def get_can_support_params(self) -> Iterable[str]:
        return self.model.alignments.nonlinear

    def initialize_with_params(self) -> None:
        self._parameters_assigned = True

    def get_requirements(self) -> dict[str, Any]:
        # Asked for any earlier, a sampled `omegam` would be taken away from the theory.
        if not self._parameters_assigned:
            return {}
        limber = self.model.limber
        needs = products.requirements(limber.distance_grid, limber.z[-1])
        # An emulator is asked for nothing that its compiled step would then have to give back.
        return needs if self._emulator_alone else needs | {"omegam": None}

    def join_run(self, assembly: Assembly) -> None:
        """Note whether every theory of the run is an emulator."""
        super().join_run(assembly)
        theories = assembly.model.theory.values()
        self._emulator_alone = all(hasattr(one, "compiled_chi2") for one in theories)

    def initialize_with_provider(self, provider: Provider) -> None:
        """Refuse a theory with curvature, or baryon feedback that would be counted twice."""
        super().initialize_with_provider(provider)
        self.served_by("Pk_grid", "comoving_radial_distance")
        self._recent: deque[tuple[list[dict], Prepared]] = deque(maxlen=RECENT)
        with self.reporting():
            feedback = feedback_setting(self._theories[0], provider.model)
            for theory in self._theories:
                require_flat(theory, provider.model)
            if self.model.agn and feedback:
                raise InputError(
                    f"`baryons: AGN` would add feedback to a theory that has its own, through "
                    f"{feedback}. Change {feedback}, or choose `baryons: theory`."
                )
        if not (self.model.agn or feedback):
            self.mpi_info("The theory has no baryon feedback, and none is added.")

    def point_from_products(self) -> Point:
        """Describe the current cosmology by the theory's distances and P(k,z)."""
        return Point(products.Products(self.provider), {})

    def _prepared(self) -> Prepared:
        """The current cosmology's part. Cobaya goes back to a recent one after a rejected step."""
        states = [theory.current_state for theory in self._theories]
        for known, prepared in self._recent:
            if all(map(is_, known, states)):
                return prepared
        prepared = self.model.prepare(self.point().cosmology)
        if np.isnan(prepared.cone.power).any():
            raise InputError(
                "The theory's P(k,z) is not finite, or its distances are far from those of any "
                "H0 from 30 to 150 km/s/Mpc. Narrow the priors."
            )
        self._recent.appendleft((states, prepared))
        return prepared

    def full_chi2(self, values: Mapping[str, float]) -> float:
        """Compute χ² of the uncompressed data, reusing the light cone of a recent cosmology."""
        return self.model.chi2(self._prepared(), values)

    def compressible(self, theory: Theory) -> ShearTerms | None:
        """Give the model as terms and weights, if `theory` serves it and n(z) is not averaged."""
        if self.nz_average is not None:
            self.mpi_info("An average over n(z) is not compressed, and takes the full path.")
            return None
        return ShearTerms(self.model) if theory is self._theory else None

    def predict(self, values: Mapping[str, float]) -> Array:
        """Model `data`, of shape (points,), as the mean over any realisations of n(z)."""
        return np.atleast_2d(self.model.prediction(self._prepared(), values)).mean(axis=0)
