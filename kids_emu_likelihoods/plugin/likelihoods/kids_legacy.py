"""The KiDS-Legacy likelihood."""

from collections.abc import Mapping
from typing import Any

from ...lensing.alignments import MassDependent
from ...lensing.survey import Survey
from ...surveys import kids_legacy
from .released import ReleasedShearLikelihood


class KiDSLegacy(ReleasedShearLikelihood):
    r"""KiDS-Legacy cosmic-shear COSEBIs \cite{Wright:2025xka}."""

    modes: Any
    _release = kids_legacy.RELEASE
    _prefix, _bin_count = kids_legacy.PREFIX, kids_legacy.BINS
    _published = {  # noqa: RUF012
        "red_fractions": kids_legacy.RED_FRACTIONS,
        "log10_masses": kids_legacy.LOG10_MASSES,
    }

    @classmethod
    def files_needed(cls, given: Mapping[str, Any]) -> list[str]:
        """Name all of the release's files, of which the README has the acknowledgement."""
        return list(cls._release.checksums)

    def read_survey(self) -> Survey:
        """Read the release's COSEBIs, and its joint prior on NLA-M if that is the model."""
        survey, choice = kids_legacy.read_kids_legacy(self.files), self.alignment_choice
        if isinstance(choice.model, MassDependent):
            prior = kids_legacy.alignment_prior(choice.model, choice.masses, self.files)
            survey.systematics.correlated.append(prior)
        return survey
