"""The likelihood of the user's own cosmic-shear survey, or of a simulated one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cobaya.log import LoggedError
from cobaya.theory import Provider

from ...emulation.trained_files import trained_file
from ...errors import InputError
from ...lensing.shells import MARGIN
from ...lensing.survey import Survey
from ...support import options
from ...support.files import checksum
from ...surveys import des_y3_kids1000, kids1000, kids_legacy
from ...surveys.analytic_nz import binned_sources, table_file
from ...surveys.data_files import bins_in, read_measurements
from ...surveys.simulated import DEFAULTS, simulate
from ..hooks import Assembly
from .calibrations import Calibrations
from .fiducial import PHYSICS, fiducial_of_run
from .plausibility import require_plausible
from .shear import ShearLikelihood

FILE_OPTIONS = ("theta_unit", "theta_edges", "ell_edges", "theta_range", "nz_extension")


class CosmicShear(ShearLikelihood):
    """Tomographic cosmic shear from a SACC or 2point file, or from a simulated survey."""

    prefix: str
    file: str | None
    theta_unit: str | None
    theta_edges: Any
    ell_edges: Any
    theta_range: Any
    nz_extension: str | None
    hartlap: int | None
    simulate: Any
    theta_plus: Any
    theta_minus: Any
    ell: Any
    modes: Any
    dz_mean: Any
    dz_sigma: Any
    dz_covariance: Any
    m_mean: Any
    m_sigma: Any
    m_covariance: Any
    templates: Any
    allow_overlap: bool

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the data file, or a simulation's trained file and table of n(z), and any others."""
        described = _description(options)
        if options["file"]:
            own: list[Path | None] = [_path(options)]
        else:
            own = [
                trained_file(described.get("physics") or PHYSICS),
                table_file(described.get("nz")),
            ]
        return [*filter(None, own), *Calibrations.files(options), *super().files_read(options)]

    @classmethod
    def prefix_and_bins(cls, given: Mapping[str, Any]) -> tuple[str, int]:
        """Give the option `prefix`, and the number of bins in the file or the simulation."""
        if not re.fullmatch("[A-Za-z][A-Za-z0-9]*", prefix := str(given["prefix"] or "")):
            raise InputError(
                f"`prefix` must be a letter and then letters or digits, not {prefix!r}."
            )
        if given["file"]:
            return prefix, bins_in(_path(given), given["theta_unit"], given["nz_extension"])
        return prefix, binned_sources(_description(given).get("nz"))[0].bins

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Add the shifts, calibrations and templates' amplitudes that the options describe."""
        prefix, bins = cls.prefix_and_bins(given)
        params = {name.replace("shear", prefix, 1): entry for name, entry in params.items()}
        return super().nuisance_params(given, params | Calibrations(given, prefix, bins).params())

    def initialize(self) -> None:
        """Read a `file` of data, and refuse it if its units, amplitude or bands look wrong."""
        with self.reporting():
            if bool(self.file) == self.is_simulated:
                raise InputError(
                    "CosmicShear needs one source of data: `file`, or `simulate: true`, or a "
                    "description under `simulate`."
                )
            self._calibrations = Calibrations(vars(self), *self.prefix_and_bins(vars(self)))
        super().initialize()
        if self.file:
            kept = [self._points[slot] for slot in self.model.survey.points.slot]
            with self.reporting():
                require_plausible(self.model, kept)

    def join_run(self, assembly: Assembly) -> None:
        """Arrange to simulate any data once the run's parameters, and so its physics, are set."""
        super().join_run(assembly)
        self._run = assembly.model
        if self.is_simulated:
            assembly.then.append(self.build_model)

    def survey_name(self) -> str | None:
        """Name the survey that released `file`, if its checksum is one that the package knows."""
        digest = checksum(_path(vars(self)))
        if digest in des_y3_kids1000.RELEASE.checksums.values():
            return "KiDS" if any(p.statistic == "E_n" for p in self._points.values()) else "DES"
        of_kids = any(digest in one.RELEASE.checksums.values() for one in (kids1000, kids_legacy))
        return "KiDS" if of_kids else None

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        for other in provider.model.likelihood.values():
            shear = other is not self and isinstance(other, ShearLikelihood)
            if shear and other.prefix_and_bins(vars(other))[0] == self.prefix:
                raise LoggedError(
                    self.log,
                    f"{self} and {other} would share parameters such as {self.prefix}_A_IA. "
                    "Give each CosmicShear its own `prefix`.",
                )

    def read_survey(self) -> Survey:
        """Read or simulate the survey, and give it the nuisance model of the options."""
        survey = self._read_file() if self.file else self._simulate()
        systematics = self._calibrations.systematics(survey)
        mean = systematics.contamination(self._calibrations.template_means())
        if self.is_simulated and mean is not None:
            survey = replace(survey, data=survey.data + mean)
        return replace(survey, systematics=systematics)

    def _simulate(self) -> Survey:
        if stated := [option for option in FILE_OPTIONS if vars(self)[option] is not None]:
            raise InputError(f"`{stated[0]}` describes `file`. Remove it from a simulated survey.")
        description = _description(vars(self))
        truth = options.mapping("truth", description.pop("truth", None))
        alignments = self.alignment_choice.model
        values = {
            name: options.number(f"truth: {name}", truth.pop(name, self._centre(name)))
            for name in alignments.parameters
        }
        if stray := [key for key in truth if str(key).startswith(("shear_", f"{self.prefix}_"))]:
            raise InputError(
                f"`truth` cannot set {stray[0]}: of the nuisance parameters it takes only "
                f"{', '.join(values)}. The true shifts and calibrations are `dz_mean` and `m_mean`."
            )
        deepest = binned_sources(description.get("nz"))[0].z[-1] + 2 * MARGIN
        physics = description.pop("physics", None)
        cosmology, truth = fiducial_of_run(truth, physics, self._run, deepest)
        survey = simulate(
            description, cosmology, alignments, values, dz=self.dz_mean, m=self.m_mean
        )
        self.mpi_info("These data are SIMULATED, for %s.", truth | values)
        return survey

    def _centre(self, name: str) -> float:
        """An alignment parameter's default value, or the mean of its Gaussian prior, or else 0."""
        entry = self.alignment_choice.params({}).get(name, {})
        return entry.get("value", entry.get("prior", {}).get("loc", 0))

    def _read_file(self) -> Survey:
        found = read_measurements(_path(vars(self)), self.theta_unit, self.nz_extension)
        found = found.without("E_n") if self.modes is False else found
        found = found.with_angles(self.theta_range).with_edges(self.theta_edges, self.ell_edges)
        if found.left_out:
            parts = (f"{name} ({count} points)" for name, count in found.left_out.items())
            self.mpi_info("Left out of %s: %s.", found.file, ", ".join(parts))
        survey = found.survey(
            self.chosen_sources(found.bins) if self.nz_file and not found.sources else None
        )
        self._points = dict(zip(survey.points.slot, found.points, strict=True))
        return survey

    def cut(self, survey: Survey) -> Survey:
        """Apply the cuts, and then any Hartlap correction.

        With N = `hartlap` simulations and p points kept, the covariance grows by (N−1) / (N−p−2).
        """
        survey = super().cut(survey)
        if self.hartlap is None:
            return survey
        size, mocks = len(survey.data), options.integer("hartlap", self.hartlap, 1, 10**9)
        if mocks <= size + 2:
            raise InputError(
                f"A covariance from {mocks} simulations cannot be inverted for {size} points. "
                f"Cut the data to fewer than {mocks - 2} points, or check `hartlap`."
            )
        return replace(survey, covariance=survey.covariance * ((mocks - 1) / (mocks - size - 2)))

    def get_can_support_params(self) -> Iterable[str]:
        return [*super().get_can_support_params(), *self._calibrations.optional()]


def _path(given: Mapping[str, Any]) -> Path:
    return Path(str(given["file"])).expanduser()


def _description(given: Mapping[str, Any]) -> dict[str, Any]:
    simulate = None if isinstance(given["simulate"], bool) else given["simulate"]
    return options.mapping("simulate", simulate, [*DEFAULTS, "truth", "physics"])
