"""The two likelihoods of the joint analysis of DES Y3 and KiDS-1000."""

from collections.abc import Mapping
from typing import Any

from ...lensing.survey import Survey
from ...surveys import des_y3_kids1000 as joint
from ...surveys import kids1000
from .released import ReleasedShearLikelihood


class Joint(ReleasedShearLikelihood):
    """What the two have in common."""

    _release = joint.RELEASE
    _published = {"IA_pivot": joint.IA_PIVOT}  # noqa: RUF012


class JointDESY3(Joint):
    r"""DES Y3 cosmic shear, as in its joint analysis with KiDS-1000 \cite{Kilo-DegreeSurvey:2023gfr}."""  # noqa: E501

    theta_plus: Any
    theta_minus: Any
    _prefix, _bin_count = "des", joint.DES_BINS
    _published = Joint._published | joint.DES_CUTS  # type: ignore[operator]

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Name the file of both surveys' data."""
        return [joint.DATA]

    def survey_name(self) -> str:
        """Name the survey whose galaxies these are."""
        return "DES"

    def read_survey(self) -> Survey:
        """Read DES's correlation functions, ξ±."""
        return joint.read_des(self.files)


class JointKiDS1000(Joint):
    r"""KiDS-1000 COSEBIs, as in the joint analysis with DES Y3 \cite{Kilo-DegreeSurvey:2023gfr}."""

    modes: Any
    _prefix, _bin_count = kids1000.PREFIX, kids1000.BINS

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Name the file of both surveys' data, and the covariance of the redshift shifts."""
        return [joint.DATA, joint.SHIFT_COVARIANCE]

    def read_survey(self) -> Survey:
        """Read KiDS-1000's COSEBIs, E_n."""
        return joint.read_kids(self.files)
