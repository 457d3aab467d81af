"""The KiDS-450 likelihood."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from ...lensing.redshifts import Sources
from ...lensing.survey import Survey
from ...support import options
from ...surveys.cuts import in_bands
from ...surveys.kids450 import (
    BOOTSTRAPS,
    RELEASE,
    bootstrap_files,
    kids450_files,
    read_bootstraps,
    read_kids450,
)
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
    def prefix_and_bins(cls, given: Mapping[str, Any]) -> tuple[str, int]:
        """Give the prefix of its parameters, and `z_bins`."""
        return "kids450", options.integer("z_bins", given["z_bins"], 2, 3)

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Adapt the parameters and the prior on m to `z_bins` and the resetting bias."""
        if given["z_bins"] == 2:
            params["kids450_m"] = params["kids450_m"] | {"prior": TWO_BIN_CALIBRATION}
            del params["kids450_A_noise3"]
        if not _has_resetting_bias(given):
            del params["kids450_reset1"], params["kids450_reset2"]
        return super().nuisance_params(given, params)

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Name the files of the band powers, and of the n(z) bootstraps that the run uses."""
        bins = options.integer("z_bins", given["z_bins"], 2, 3)
        one, average = given["nz_realisation"], given["nz_average"]
        bootstraps = bootstrap_files(bins, None)
        if given["nz_file"]:
            bootstraps = []
        elif one is not None:
            bootstraps = bootstraps[options.integer("nz_realisation", one, 0, BOOTSTRAPS - 1) :][:1]
        elif average != "all":
            bootstraps = bootstraps[: options.integer("nz_average", average or 0, 0, BOOTSTRAPS)]
        return kids450_files(bins, _has_resetting_bias(given)) + list(chain(*bootstraps))

    def read_survey(self) -> Survey:
        """Read the band powers, and keep those that `bands_EE` and `bands_BB` choose."""
        self.z_bins = options.integer("z_bins", self.z_bins, 2, 3)
        survey = read_kids450(self.z_bins, self.nz_at, _has_resetting_bias(vars(self)), self.files)
        bands = [
            in_bands(survey, mode, f"bands_{mode}", getattr(self, f"bands_{mode}"))
            for mode in ("EE", "BB")
        ]
        return survey.select(np.all(bands, axis=0))

    def read_realisations(self, numbers: range | None) -> Sources:
        """Read the bootstraps of n(z) with these numbers, or all of them for `None`."""
        return read_bootstraps(self.z_bins, self.nz_at, numbers, self.files)


def _has_resetting_bias(given: Mapping[str, Any]) -> bool:
    return bool(given["resetting_bias"]) and given["bands_BB"] != []
