"""The KiDS-450 likelihood."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import options
from ..lensing.redshifts import Sources
from ..lensing.survey import Survey
from ..surveys.cuts import in_bands
from ..surveys.kids450 import RELEASE, read_bootstraps, read_kids450
from .released import ReleasedShearLikelihood

TWO_BIN_CALIBRATION = {"min": -0.03301, "max": 0.00699}


class KiDS450(ReleasedShearLikelihood):
    r"""KiDS-450 cosmic-shear band powers \cite{Kohlinger:2017sxk}."""

    z_bins: int
    bands_EE: list[int]
    bands_BB: list[int]
    nz_at: str
    resetting_bias: bool
    _release = RELEASE

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        if given["z_bins"] == 2:
            params["kids450_m"] = params["kids450_m"] | {"prior": TWO_BIN_CALIBRATION}
            del params["kids450_A_noise3"]
        if not given["resetting_bias"] or given["bands_BB"] == []:
            del params["kids450_reset1"], params["kids450_reset2"]
        return super().nuisance_params(given, params)

    def read_survey(self) -> Survey:
        self.z_bins = options.integer("z_bins", self.z_bins, 2, 3)
        resetting = self.resetting_bias and self.bands_BB != []
        survey = read_kids450(self.z_bins, self.nz_at, resetting, self.files)
        bands = [
            in_bands(survey, mode, f"bands_{mode}", getattr(self, f"bands_{mode}"))
            for mode in ("EE", "BB")
        ]
        return survey.select(np.all(bands, axis=0))

    def read_realisations(self, numbers: range | None) -> Sources:
        return read_bootstraps(self.z_bins, self.nz_at, numbers, self.files)
