"""The two surveys of the joint analysis of DES Y3 and KiDS-1000 (DES and KiDS 2023)."""

from dataclasses import replace

import numpy as np

from ..lensing.redshifts import splined
from ..lensing.survey import Survey
from ..lensing.systematics import CalibratedSystematics
from .kids1000 import KiDS1000Systematics
from .releases import COSMOSIS_LIBRARY, Files, Release
from .twopoint_files import read_twopoint

RELEASE = Release("des_y3_kids1000", f"{COSMOSIS_LIBRARY}des-y3_and_kids-1000/")
DATA = "DES-Y3_xipm_and_KiDS-1000_COSEBIs_2.0_300.0.fits"
SHIFT_COVARIANCE = "nofz_covariance/SOM_cov_multiplied.asc"
DES_BINS = 4
IA_PIVOT = 0.62
KIDS_THETA = (2, 300)  # arcmin

_PAIRS = ("1-1", "1-2", "1-3", "1-4", "2-2", "2-3", "2-4", "3-3", "3-4", "4-4")
_LOWEST = {
    "theta_plus": (2.475, 2.475, 3.116, 2.475, 3.923, 4.938, 4.938, 3.923, 4.938, 3.923),
    "theta_minus": (24.75, 19.66, 24.75, 19.66, 31.158, 39.226, 39.226, 49.383, 49.383, 39.226),
}
# The angles in arcmin that the analysis keeps of DES, in the form of the likelihood's options.
DES_CUTS = {
    option: {pair: [low, 250] for pair, low in zip(_PAIRS, lowest, strict=True)}
    for option, lowest in _LOWEST.items()
}


def read_des(files: Files = RELEASE.files) -> Survey:
    """Read DES's ξ±, without scale cuts: 20 logarithmic bins from 2.5 to 250 arcmin."""
    (file,) = files([DATA])
    survey = read_twopoint(file, kernel="nz_source_des").survey()
    return replace(
        survey,
        name="DES Y3 of the joint analysis",
        sources=splined(survey.sources),
        systematics=CalibratedSystematics("des", DES_BINS),
    )


def read_kids(files: Files = RELEASE.files) -> Survey:
    """Read KiDS-1000's five COSEBIs of each pair of bins, over 2 to 300 arcmin."""
    file, covariance = files([DATA, SHIFT_COVARIANCE])
    return replace(
        read_twopoint(file, kernel="nz_source_kids").with_angles(KIDS_THETA).survey(),
        name="KiDS-1000 of the joint analysis",
        systematics=KiDS1000Systematics(np.loadtxt(covariance)),
    )
