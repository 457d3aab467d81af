"""A survey's predicted data and χ², for any cosmology."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cosmology.background import HUBBLE_DISTANCE
from ..cosmology.interface import Cosmology
from ..gaussian import multiplier, whitening
from ..numbers import linear, over_matrices
from .baryons import AGN
from .limber import Lightcone, Limber
from .survey import Survey, Values

USUAL_SIGNAL_TO_NOISE = 25  # about that of KiDS, for which the steps were chosen


class Prepared(NamedTuple):
    """The part of a prediction that is reused while only nuisance parameters move."""

    cone: Lightcone
    agn_loss: Array | None  # the power that feedback removes at A_bary = 1


class ShearModel:
    """The likelihood of one survey. It knows no sampler. `agn` applies the AGN fit to P."""

    def __init__(self, survey: Survey, *, agn: bool = False) -> None:
        self.survey = survey
        self.whitening = whitening(survey.covariance, survey.name)
        self._whiten = multiplier(self.whitening)
        # The integrals' errors fall as the square of their step, and must as 1 / (S/N).
        signal_to_noise = float(np.linalg.norm(self.whitening @ survey.data))
        refinement = min(max(round((signal_to_noise / USUAL_SIGNAL_TO_NOISE) ** 0.5), 1), 4)
        self.limber = Limber(survey.sources, survey.multipoles, refinement)
        self.agn = AGN(self.limber.z, survey.multipoles, survey.agn_k_max) if agn else None
        self._operator = np.ascontiguousarray(np.swapaxes(survey.operator, -1, -2))
        self._slots = np.array(survey.points.slot)

    def prepare(self, cosmology: Cosmology) -> Prepared:
        cone = self.limber.lightcone(cosmology)
        if self.agn is None:
            return Prepared(cone, None)
        h = HUBBLE_DISTANCE / cone.hubble_distance
        kept, suppression = self.agn(h * cone.chi[..., : len(self.limber.z)])
        power = cone.power * kept
        return Prepared(cone._replace(power=power), power * suppression)

    def spectra(self, prepared: Prepared, values: Values) -> Array:
        """C_ℓ of each pair of bins at the multipole nodes, alignments and baryons included."""
        cone, agn_loss = prepared
        systematics = self.survey.systematics
        lensing, alignment = self.limber.kernels(
            cone, systematics.shifts(values), values.get(systematics.eta_IA)
        )
        kernels = lensing - over_matrices(values.get(systematics.A_IA, 0)) * alignment
        power = cone.power
        if agn_loss is not None:
            power = power - over_matrices(values.get(systematics.A_bary, 0)) * agn_loss
        return self.limber.spectra(kernels, kernels, power)

    def bands(self, spectra: Array) -> Array:
        """Every band of every pair, for these spectra."""
        if self._operator.ndim == 2:
            return spectra @ self._operator
        return (spectra[..., None, :] @ self._operator)[..., 0, :]

    def measured(self, bands: Array, values: Values) -> Array:
        """The data points among `bands`, with the bias of the shear calibration."""
        if (calibration := self.survey.systematics.calibration(values)) is not None:
            first, second = self.limber.pairs
            bands = bands * (calibration.take(first, -1) * calibration.take(second, -1))[..., None]
        return linear(self._in_data, bands)

    def _in_data(self, bands: Array) -> Array:
        return bands.reshape(*bands.shape[:-2], -1).take(self._slots, axis=-1)

    def observed(self, bands: Array, values: Values) -> Array:
        """The data points that a signal of `bands` gives, the additive terms included."""
        additive = self.survey.systematics.additive(values)
        return self.measured(bands if additive is None else bands + additive, values)

    def prediction(self, prepared: Prepared, values: Values) -> Array:
        """The model of the data, with a row for each realisation if n(z) has several."""
        return self.observed(self.bands(self.spectra(prepared, values)), values)

    def chi2(self, prepared: Prepared, values: Values) -> float:
        return self.chi2_of(self.prediction(prepared, values))

    def chi2_of(self, prediction: Array) -> float:
        """χ², or −2 ln of the likelihood's mean over the realisations of n(z)."""
        if prediction.ndim == 1:
            residual = self._whiten(prediction - self.survey.data)
            return float(residual.dot(residual))
        each = self.chi2_of_each(prediction)
        return float(each.min() - 2 * np.log(np.exp((each.min() - each) / 2).mean()))

    def chi2_of_each(self, predictions: Array) -> Array:
        residuals = (predictions - self.survey.data) @ self.whitening.T
        return np.vecdot(residuals, residuals)
