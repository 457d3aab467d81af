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
from ...lensing.survey import CalibratedSystematics, Survey
from ...support import options
from ...support.files import checksum
from ...surveys import kids1000
from ...surveys.analytic_nz import binned_sources, table_file
from ...surveys.data_files import bins_in, read_measurements
from ...surveys.simulated import DEFAULTS, simulate
from ..hooks import Assembly
from .fiducial import PHYSICS, fiducial_of_run
from .plausibility import require_plausible
from .shear import ShearLikelihood

FILE_OPTIONS = ("theta_unit", "theta_edges", "ell_edges", "nz_extension")


class CosmicShear(ShearLikelihood):
    """Tomographic cosmic shear from a SACC or 2point file, or from a simulated survey."""

    prefix: str
    file: str | None
    theta_unit: str | None
    theta_edges: Any
    ell_edges: Any
    nz_extension: str | None
    hartlap: int | None
    simulate: Any
    theta_plus: Any
    theta_minus: Any
    ell: Any
    dz_mean: Any
    dz_sigma: Any
    m_mean: Any
    m_sigma: Any
    allow_overlap: bool

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the data file, or a simulation's trained file and table of n(z), and `nz_file`."""
        described = _description(options)
        if options["file"]:
            own: list[Path | None] = [_path(options)]
        else:
            own = [
                trained_file(described.get("physics") or PHYSICS),
                table_file(described.get("nz")),
            ]
        return [*filter(None, own), *super().files_read(options)]

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Add each bin's shift and calibration, where they are not fixed at zero."""
        if not re.fullmatch("[A-Za-z][A-Za-z0-9]*", prefix := str(given["prefix"] or "")):
            raise InputError(
                f"`prefix` must be a letter and then letters or digits, not {prefix!r}."
            )
        params = {name.replace("shear", prefix, 1): entry for name, entry in params.items()}
        bins = _bins(given)
        for name, latex in (("dz", r"\delta z"), ("m", "m")):
            means = options.per_bin(f"{name}_mean", given[f"{name}_mean"], bins, -0.2, 0.2)
            widths = options.per_bin(f"{name}_sigma", given[f"{name}_sigma"], bins, 0, 0.2)
            for i, (mean, width) in enumerate(zip(means.tolist(), widths.tolist(), strict=True), 1):
                prior = {"prior": {"dist": "norm", "loc": mean, "scale": width}, "proposal": width}
                if mean or width:
                    entry = prior if width else {"value": mean}
                    params[f"{prefix}_{name}{i}"] = entry | {"latex": f"{latex}_{{{i}}}"}
        return super().nuisance_params(given, params)

    def initialize(self) -> None:
        """Read a `file` of data, and refuse it if its units, amplitude or bands look wrong."""
        with self.reporting():
            if bool(self.file) == self.is_simulated:
                raise InputError(
                    "CosmicShear needs one source of data: `file`, or `simulate: true`, or a "
                    "description under `simulate`."
                )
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

    def is_of_kids(self) -> bool:
        """Say whether `file` is one of KiDS-1000's, by its checksum."""
        return checksum(_path(vars(self))) in kids1000.RELEASE.checksums.values()

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        A_IA = f"{self.prefix}_A_IA"
        for other in provider.model.likelihood.values():
            if (
                other is not self
                and isinstance(other, ShearLikelihood)
                and A_IA in other.input_params
            ):
                raise LoggedError(
                    self.log,
                    f"{self} and {other} would share every parameter named like {A_IA}. "
                    "Give each CosmicShear its own `prefix`.",
                )

    def read_survey(self) -> Survey:
        """Read or simulate the survey, and give each bin a shift δz and a calibration m."""
        survey = self._read_or_simulate()
        return replace(survey, systematics=CalibratedSystematics(self.prefix, survey.sources.bins))

    def _read_or_simulate(self) -> Survey:
        if self.file:
            return self._read_file()
        if stated := [option for option in FILE_OPTIONS if vars(self)[option] is not None]:
            raise InputError(f"`{stated[0]}` describes `file`. Remove it from a simulated survey.")
        description = _description(vars(self))
        truth = options.mapping("truth", description.pop("truth", None))
        name = f"{self.prefix}_A_IA"
        A_IA = options.number(f"truth: {name}", truth.pop(name, 0))
        if stray := [key for key in truth if str(key).startswith(("shear_", f"{self.prefix}_"))]:
            raise InputError(
                f"`truth` cannot set {stray[0]}: of the nuisance parameters it takes only {name}. "
                "The true shifts and calibrations are `dz_mean` and `m_mean`."
            )
        deepest = binned_sources(description.get("nz"))[0].z[-1] + 2 * MARGIN
        physics = description.pop("physics", None)
        cosmology, truth = fiducial_of_run(truth, physics, self._run, deepest)
        survey = simulate(description, cosmology, A_IA, dz=self.dz_mean, m=self.m_mean)
        self.mpi_info("These data are SIMULATED, for %s.", truth | {name: A_IA})
        return survey

    def _read_file(self) -> Survey:
        found = read_measurements(_path(vars(self)), self.theta_unit, self.nz_extension)
        found = found.with_edges(self.theta_edges, self.ell_edges)
        if not (found.sources or self.nz_file):
            raise InputError(f"{found.file} has no n(z). {found.nz_remedy}")
        sources = found.sources or self.chosen_sources(found.bins)
        assert sources
        survey = found.survey(sources)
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
        return CalibratedSystematics(self.prefix, _bins(vars(self))).nonlinear()


def _bins(given: Mapping[str, Any]) -> int:
    if given["file"]:
        return bins_in(_path(given), given["theta_unit"], given["nz_extension"])
    return binned_sources(_description(given).get("nz"))[0].bins


def _path(given: Mapping[str, Any]) -> Path:
    return Path(str(given["file"])).expanduser()


def _description(given: Mapping[str, Any]) -> dict[str, Any]:
    simulate = None if isinstance(given["simulate"], bool) else given["simulate"]
    return options.mapping("simulate", simulate, [*DEFAULTS, "truth", "physics"])
