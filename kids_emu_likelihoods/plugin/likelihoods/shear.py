"""The Cobaya likelihood of any cosmic-shear survey."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import is_
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.parameterization import is_derived_param
from cobaya.theory import Provider, Theory

from ...arrays import Array
from ...cosmology.interface import Point
from ...cosmology.parameters import without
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
from .alignments import AlignmentChoice
from .base import DataLikelihood
from .compatibility import feedback_setting
from .overlap import ShearCatalogue
from .reweighting import require_options_felt, require_still_derived

RECENT = 8  # cosmologies, which is as many as Cobaya's theories keep when it drags


class ShearLikelihood(DataLikelihood):
    """The base of the shear likelihoods. A subclass reads a `Survey`, and has a yaml of options."""

    params: Any
    alignments: str
    IA_pivot: float | None
    red_fractions: Any
    log10_masses: Any
    baryons: str
    bins: list[int] | None
    nz_file: str | None
    nz_column: str | None
    nz_realisation: int | None
    nz_average: int | str | None
    _prefix: str  # of its parameters
    _bin_count: int
    _published: Mapping[str, Any] = {}  # the survey's values for options that its yaml leaves open
    _parameters_assigned = False
    _stored: Sequence[str] = ()  # derived parameters that `post` reads from the chain

    @classmethod
    def prefix_and_bins(cls, given: Mapping[str, Any]) -> tuple[str, int]:
        """Give the prefix of its parameters and its number of bins, with the options `given`."""
        return cls._prefix, cls._bin_count

    @classmethod
    def chosen_alignments(cls, given: Mapping[str, Any]) -> AlignmentChoice:
        """Read the model of alignments from the options `given`."""
        return AlignmentChoice(given, cls._published, *cls.prefix_and_bins(given))

    def read_survey(self) -> Survey:
        """Read the survey that the options describe, before `cut` is applied."""
        raise NotImplementedError

    def cut(self, survey: Survey) -> Survey:
        """Keep the points of `survey` that pass the options' cuts by bin and scale."""
        scales = in_scales(survey, vars(self), {**self.get_defaults(), **self._published})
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
        """Add the alignments' parameters, and leave out those that the options give no effect."""
        params = cls.chosen_alignments(given).params(params)
        unused = [] if str(given["baryons"]).upper() == "AGN" else ["A_bary"]
        count = cls.prefix_and_bins(given)[1]
        kept = options.numbered("bins", given["bins"], count)
        for i in set(range(1, count + 1)).difference(kept):
            unused += [f"{name}{i}" for name in ("dz", "m", "A_noise", "A_IA", "log10M")]
            if i > max(kept, default=0):  # each u moves its own bin and those above it
                unused += [f"uz{i}", f"um{i}", f"uIA{i + 2}"]
        return {name: p for name, p in params.items() if name.split("_", 1)[1] not in unused}

    def initialize(self) -> None:
        self.galaxies: ShearCatalogue | None = None
        with self.reporting():
            self.check_options()
            self.alignment_choice = self.chosen_alignments(vars(self))
            if not self.is_simulated:  # that waits for the run's physics
                self.build_model()

    def build_model(self) -> None:
        """Read the survey, and set up `model` for the data that the cuts keep."""
        agn = options.choice("baryons", self.baryons, ("theory", "AGN")) == "AGN"
        survey = self.read_survey()
        survey.systematics.alignments = self.alignment_choice.model
        if not self.is_simulated:
            self.galaxies = ShearCatalogue.of(survey, self.survey_name())
        survey = self.cut(survey)
        sources = self.chosen_sources(survey.sources.bins) or survey.sources
        self.model = ShearModel(replace(survey, sources=sources), agn=agn)

    def survey_name(self) -> str | None:
        """Name the survey whose galaxies these are, if it is known."""
        return "KiDS"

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
        return self.alignment_choice.model.nonlinear

    def derived(self, values: Mapping[str, float]) -> Mapping[str, float]:
        """Compute the correlated parameters, such as each bin's dz, from the sampled `values`."""
        return self.model.survey.systematics.physical(values)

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
        """Note whether every theory is an emulator, and share the parameters with other surveys."""
        super().join_run(assembly)
        theories = assembly.model.theory.values()
        self._emulator_alone = all(hasattr(one, "compiled_chi2") for one in theories)
        # Two analyses of one survey derive the same shifts, and Cobaya takes them from one only.
        for other in takewhile(lambda one: one is not self, assembly.model.likelihood.values()):
            theirs = other.params if isinstance(other, ShearLikelihood) else {}
            shared = [name for name in theirs if is_derived_param(self.params.get(name, 0))]
            self.params = without(self.params, shared)
        if not assembly.post:  # there, the chain's own parameters look like any other input
            assembly.then.append(lambda: self._require_used(assembly))
            return
        require_options_felt(self, assembly.post)
        derived = (name for name, entry in self.params.items() if is_derived_param(entry))
        self._stored = [
            name for name in derived if name in assembly.model.parameterization.input_params()
        ]

    def logp(self, _derived: dict[str, float] | None = None, **values: Any) -> float:
        """Give ln L = −χ²/2. In `post`, first check the chain's values of what it derives."""
        if self._stored:
            with self.reporting():
                stored = {name: self.provider.get_param(name) for name in self._stored}
                require_still_derived(stored, self.derived(values))
        return super().logp(_derived, **values)

    def _require_used(self, assembly: Assembly) -> None:
        """Refuse a parameter with this survey's prefix on which nothing in the run depends."""
        model, (prefix, _) = assembly.model, self.prefix_and_bins(vars(self))
        used = {name for one in model.likelihood.values() for name in one.input_params}
        used.update(*model.parameterization.input_dependencies.values())
        for name in model.input_params:
            if name.startswith(f"{prefix}_") and name not in used:
                own = sorted({*self.input_params, *self.get_can_support_params()})
                raise InputError(
                    f"{self} has no parameter {name} to set, with `alignments: {self.alignments}` "
                    f"and its other options. Remove it, or change them. It takes {', '.join(own)}."
                )

    def initialize_with_provider(self, provider: Provider) -> None:
        """Refuse baryon feedback that would be counted twice."""
        super().initialize_with_provider(provider)
        self.served_by("Pk_grid", "comoving_radial_distance")
        self._recent: deque[tuple[list[dict], Prepared]] = deque(maxlen=RECENT)
        with self.reporting():
            feedback = feedback_setting(self._theories[0], provider.model)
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
