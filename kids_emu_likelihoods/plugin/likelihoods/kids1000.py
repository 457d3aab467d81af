"""The KiDS-1000 likelihoods, one for each statistic."""

from collections.abc import Mapping
from typing import Any

from ...lensing.survey import Survey
from ...surveys import kids1000
from .released import ReleasedShearLikelihood


class KiDS1000(ReleasedShearLikelihood):
    """What the three have in common."""

    _release = kids1000.RELEASE
    _prefix, _bin_count = kids1000.PREFIX, kids1000.BINS
    _file_marks: tuple[str, ...]

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Name the files of this statistic, and the covariance of the redshift shifts."""
        marks = (kids1000.SHIFT_COVARIANCE, *cls._file_marks)
        return [name for name in cls._release.checksums if any(m in name for m in marks)]


class KiDS1000COSEBIs(KiDS1000):
    r"""KiDS-1000 cosmic-shear COSEBIs \cite{KiDS:2020suj}."""

    modes: Any
    _file_marks = ("/cosebis_",)

    def read_survey(self) -> Survey:
        """Read the release's COSEBIs, E_n."""
        return kids1000.read_cosebis(self.files)


class KiDS1000BandPowers(KiDS1000):
    r"""KiDS-1000 cosmic-shear band powers \cite{KiDS:2020suj}."""

    ell: Any
    _file_marks = ("/bp_",)

    def read_survey(self) -> Survey:
        """Read the release's band powers."""
        return kids1000.read_band_powers(self.files)


class KiDS1000Xi(KiDS1000):
    r"""KiDS-1000 cosmic-shear correlation functions \cite{KiDS:2020suj}."""

    theta_plus: Any
    theta_minus: Any
    _file_marks = ("xipm",)

    def read_survey(self) -> Survey:
        """Read the release's correlation functions, ξ±."""
        return kids1000.read_xi(self.files)
