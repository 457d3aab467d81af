"""A survey's predicted data and χ², as pure functions of a cosmology and nuisance parameters."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, xp
from ..cosmology.background import HUBBLE_DISTANCE
from ..cosmology.interface import Cosmology, Point, Values
from ..support.gaussian import Whitener, whitening
from .alignments import Modes
from .baryons import AGN
from .limber import Lightcone, Limber
from .survey import Survey
from .tracers import Shear

USUAL_SIGNAL_TO_NOISE = 25  # about that of KiDS, for which the steps were chosen


class Prepared(NamedTuple):
    """The part of a prediction that is reused while only nuisance parameters move."""

    cone: Lightcone
    alignments: Any  # whatever their model prepares
    agn_loss: Array | None  # the power that feedback removes at A_bary = 1


class ShearModel:
    """The likelihood of one survey. It knows no sampler.

    Parameters
    ----------
    survey
        The data, their covariance, and all that is needed to predict them.
    agn
        Whether to apply the AGN fit to P(k,z).
    """

    def __init__(self, survey: Survey, *, agn: bool = False) -> None:
        self.survey = survey
        self.whitening = whitening(survey.covariance, survey.name)
        self._whiten = Whitener(self.whitening)
        # The integrals' errors fall as the square of their step, and must as 1 / (S/N).
        signal_to_noise = float(np.linalg.norm(self.whitening @ survey.data))
        refinement = min(max(round((signal_to_noise / USUAL_SIGNAL_TO_NOISE) ** 0.5), 1), 4)
        self.limber = Limber(survey.sources, survey.multipoles, refinement)
        self.tracer = Shear(survey.sources, self.limber)
        self.alignments = survey.systematics.alignments
        self.agn = AGN(self.limber.z, survey.multipoles, survey.agn_k_max) if agn else None
        self._operators = [np.ascontiguousarray(o.mT) for o in (survey.operator, survey.b_operator)]
        self._slots = np.array(survey.points.slot)

    def prepare(self, cosmology: Cosmology) -> Prepared:
        """Compute all that depends on the cosmology alone."""
        cone = self.limber.lightcone(cosmology)
        alignments = self.alignments.prepare(cosmology, self.limber, cone)
        if self.agn is None:
            return Prepared(cone, alignments, None)
        h = HUBBLE_DISTANCE / cone.hubble_distance
        kept, suppression = self.agn(h * cone.distances[: len(self.limber.z)])
        power = cone.power * kept
        return Prepared(cone._replace(power=power), alignments, power * suppression)

    def spectra(self, prepared: Prepared, values: Values) -> Modes:
        """Project C_ℓ at the multipole nodes, with alignments and baryons, for these `values`."""
        (cone, alignments, agn_loss), systematics = prepared, self.survey.systematics
        kernels = self.tracer.kernels(cone, systematics.shifts(values))
        if agn_loss is not None:
            cone = cone._replace(power=cone.power - values.get(systematics.A_bary, 0) * agn_loss)
        values = systematics.physical(values)
        return self.alignments.spectra(self.limber, cone, alignments, kernels, values)

    def bands(self, spectra: Modes) -> Array:
        """Apply the survey's operator, to get an array of shape (..., pairs, bands)."""
        bands = _operated(spectra.EE, self._operators[0])
        return bands if spectra.BB is None else bands + _operated(spectra.BB, self._operators[1])

    def measured(self, bands: Array, values: Values) -> Array:
        """Pick the data points among `bands`, each times its two bins' 1 + m."""
        if (calibration := self.survey.systematics.calibration(values)) is not None:
            first, second = self.limber.pairs
            bands = bands * (calibration[first] * calibration[second])[:, None]
        return bands.reshape(*bands.shape[:-2], -1)[..., self._slots]

    def observed(self, bands: Array, values: Values) -> Array:
        """Give the data points that a signal of `bands` makes, with the additive terms."""
        systematics = self.survey.systematics
        additive, contamination = systematics.additive(values), systematics.contamination(values)
        points = self.measured(bands if additive is None else bands + additive, values)
        return points if contamination is None else points + contamination[self._slots]

    def prediction(self, prepared: Prepared, values: Values) -> Array:
        """Model the data, with shape (points,), or (realisations, points) if n(z) has several."""
        return self.observed(self.bands(self.spectra(prepared, values)), values)

    def residuals(self, prediction: Array) -> Array:
        """Give `prediction` less the data, in a basis in which the covariance is the identity."""
        return self._whiten(prediction - self.survey.data)

    def chi2_of(self, prediction: Array) -> float:
        """Compute χ², or −2 ln of the likelihood's mean over the realisations of n(z)."""
        each = (self.residuals(prediction) ** 2).sum(axis=-1)
        if prediction.ndim == 1:
            return each
        return each.min() - 2 * xp.log(xp.exp((each.min() - each) / 2).mean())

    def chi2(self, prepared: Prepared, values: Values) -> float:
        """Compute χ² for a prepared cosmology and the nuisance parameters `values`."""
        return self.chi2_of(self.prediction(prepared, values))

    def chi2_at(self, point: Point) -> float:
        """Compute χ² at a point, whose values include the nuisance parameters."""
        return self.chi2(self.prepare(point.cosmology), point.values)


def _operated(spectra: Array, operator: Array) -> Array:
    if operator.ndim == 2:
        return spectra @ operator
    return (spectra[..., None, :] @ operator)[..., 0, :]
