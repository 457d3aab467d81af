"""KiDS-Legacy cosmic shear (Wright et al. 2025)."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..lensing.alignments import MassDependent
from ..lensing.survey import Survey
from ..lensing.systematics import Correlated, Systematics, correlated_bins, numbered
from .releases import COSMOSIS_LIBRARY, Files, Release
from .twopoint_files import read_twopoint

RELEASE = Release("kids_legacy", f"{COSMOSIS_LIBRARY}KiDS-Legacy/")
PREFIX, BINS = "legacy", 6
THETA = (2, 300)  # arcmin
MEAN_SHIFTS = (0.025825, -0.013467, 0.001512, -0.008221, 0.011414, 0.054283)
# Of NLA-M.
A_IA, BETA_IA = 5.74, 0.44
RED_FRACTIONS = (0.158, 0.198, 0.206, 0.258, 0.207, 0.026)
LOG10_MASSES = (11.69225, 12.45768, 12.76281, 12.93436, 13.08447, 13.21676)


def read_kids_legacy(files: Files = RELEASE.files) -> Survey:
    """Read the six COSEBIs of each pair of bins, over 2 to 300 arcmin, with correlated shifts."""
    file, covariance = files(["KiDS_Legacy_cosebis.fits", "Nz_covariance.txt"])
    systematics = Systematics(PREFIX, BINS)
    systematics.correlated = [correlated_bins(PREFIX, "dz", MEAN_SHIFTS, np.loadtxt(covariance))]
    survey = read_twopoint(file).with_angles(THETA).survey()
    return replace(survey, name="KiDS-Legacy", systematics=systematics)


def alignment_prior(model: MassDependent, masses: Array, files: Files) -> Correlated:
    """Read the joint prior on the parameters of NLA-M, which is centred on these log10 `masses`."""
    (file,) = files(["massdep_cov.txt"])
    sampled = numbered(f"{PREFIX}_uIA", 2 + BINS)
    mean = np.array([A_IA, BETA_IA, *masses])
    return Correlated(model.parameters, sampled, mean, np.linalg.cholesky(np.loadtxt(file)))
