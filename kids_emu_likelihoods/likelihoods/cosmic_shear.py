"""The likelihood of a simulated cosmic-shear survey."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import options
from ..component import aliases
from ..cosmology.parameters import equivalents
from ..errors import InputError
from ..lensing.survey import Survey
from ..surveys.cuts import in_bins, in_scales
from ..surveys.simulated import DEFAULTS, binned_sources, simulate
from ..theories.evaluator import Evaluator, OutOfRange
from ..theories.trained_files import trained_file
from .shear import ShearLikelihood

PHYSICS = "hmcode2016"
TRUTH = {"S8": 0.76, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.7, "n_s": 0.965}


class CosmicShear(ShearLikelihood):
    """Tomographic cosmic shear from a simulated survey."""

    simulate: Any
    theta_plus: Any
    theta_minus: Any
    dz_sigma: Any
    m_sigma: Any

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        return [
            trained_file(_description(options).get("physics", PHYSICS)),
            *super().files_read(options),
        ]

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Add each bin's shift and calibration, where their priors have a width."""
        bins = binned_sources(_description(given).get("nz"))[0].bins
        for name, latex in (("dz", r"\delta z"), ("m", "m")):
            widths = options.per_bin(f"{name}_sigma", given[f"{name}_sigma"], bins, 0, 0.2)
            for number, width in enumerate(widths.tolist(), start=1):
                if width:
                    params[f"shear_{name}{number}"] = {
                        "prior": {"dist": "norm", "loc": 0, "scale": width},
                        "proposal": width,
                        "latex": f"{latex}_{{{number}}}",
                    }
        return super().nuisance_params(given, params)

    def read_survey(self) -> Survey:
        if self.simulate in (None, False):
            raise InputError("CosmicShear has no data. Add `simulate: true`, or describe a survey.")
        description = _description(vars(self))
        truth = options.mapping("truth", description.pop("truth", None))
        truth = {
            aliases().get(name, name): options.number(f"truth: {name}", value)
            for name, value in truth.items()
        }
        A_IA = truth.pop("shear_A_IA", 0)
        truth = {n: v for n, v in TRUTH.items() if not set(equivalents(n)) & set(truth)} | truth
        # Always the emulator, so that the data stay the same when the theory is swapped.
        try:
            point = Evaluator(truth, description.pop("physics", PHYSICS), {}, power=True)({})
        except OutOfRange as excess:
            raise InputError(f"`truth` has {excess}. Move it inside.") from None
        assert point
        survey = simulate(description, point.cosmology, A_IA)
        self.mpi_info("These data are SIMULATED, for %s.", truth | {"shear_A_IA": A_IA})
        limits = {
            "xi_plus": ("theta_plus", self.theta_plus),
            "xi_minus": ("theta_minus", self.theta_minus),
        }
        return survey.select(in_bins(survey, self.bins) & in_scales(survey, limits))

    def get_can_support_params(self) -> Iterable[str]:
        systematics: Any = self.model.survey.systematics
        return [*super().get_can_support_params(), *systematics.dz, *systematics.m]


def _description(given: Mapping[str, Any]) -> dict[str, Any]:
    simulate = None if isinstance(given["simulate"], bool) else given["simulate"]
    return options.mapping("simulate", simulate, [*DEFAULTS, "truth", "physics"])
