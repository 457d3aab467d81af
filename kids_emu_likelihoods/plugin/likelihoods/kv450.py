"""The KV-450 likelihood."""

from collections.abc import Mapping
from typing import Any

from ...lensing.survey import Survey
from ...surveys.kv450 import BINS, RELEASE, kv450_files, read_kv450
from .released import ReleasedShearLikelihood


class KV450(ReleasedShearLikelihood):
    r"""KiDS+VIKING-450 cosmic-shear correlation functions \cite{Hildebrandt:2018yau}."""

    nz: str
    theta_plus: Any
    theta_minus: Any
    _release = RELEASE
    _prefix, _bin_count = "kv450", len(BINS)

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Name the release's files for the n(z) that the option `nz` chooses."""
        return kv450_files(given["nz"])

    def read_survey(self) -> Survey:
        """Read the release's ξ±, with the n(z) that the option `nz` chooses."""
        return read_kv450(self.nz, self.files)
