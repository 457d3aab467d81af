"""A survey's predicted data and χ², for any cosmology."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cosmology.background import HUBBLE_DISTANCE
from ..cosmology.interface import Cosmology
from ..gaussian import whitening
from .baryons import agn_suppression
from .limber import Lightcone, Limber
from .multipoles import LN_K_STEP
from .survey import Survey, Values


class Prepared(NamedTuple):
    """The part of a prediction that is reused while only nuisance parameters move."""

    cone: Lightcone
    agn_loss: Array | None  # the power that feedback removes at A_bary = 1


class ShearModel:
    """The likelihood of one survey. It knows no sampler. `agn` applies the AGN fit to P."""

    def __init__(self, survey: Survey, *, agn: bool = False) -> None:
        self.survey = survey
        self.agn = agn
        self.limber = Limber(survey.sources, survey.multipoles, survey.refinement)
        self.whitening = whitening(survey.covariance, survey.name)
        self._operator = np.ascontiguousarray(np.swapaxes(survey.operator, -1, -2))
        self._slots = np.array(survey.points.slot)

    def prepare(self, cosmology: Cosmology) -> Prepared:
        cone = self.limber.lightcone(cosmology)
        if not self.agn:
            return Prepared(cone, None)
        chi = cone.chi[: len(self.limber.z)] * (HUBBLE_DISTANCE / cone.hubble_distance)
        ln_k = np.log(self.limber.ell + 0.5) - np.log(chi)[:, None]
        # The cut-off spans one interval between nodes, so that χ² has no steps.
        interval = LN_K_STEP * self.survey.multipoles.stride
        below_cut = (np.log(self.survey.agn_k_max) - ln_k) / interval + 0.5
        power = cone.power * below_cut.clip(0, 1)
        return Prepared(cone._replace(power=power), power * agn_suppression(self.limber.z, ln_k))

    def spectra(self, prepared: Prepared, values: Values) -> Array:
        """The observed C_ℓ of each pair of bins, at the multipole nodes."""
        cone, agn_loss = prepared
        systematics = self.survey.systematics
        lensing, alignment = self.limber.kernels(
            cone, systematics.shifts(values), values.get(systematics.eta_IA, 0)
        )
        kernels = lensing - values.get(systematics.A_IA, 0) * alignment
        if (calibration := systematics.calibration(values)) is not None:
            kernels *= calibration[:, None]
        power = cone.power
        if agn_loss is not None:
            power = power - values.get(systematics.A_bary, 0) * agn_loss
        return self.limber.spectra(kernels, kernels, power)

    def observe(self, spectra: Array) -> Array:
        """The data points that these spectra give."""
        bands = spectra[..., None, :] @ self._operator
        return bands.reshape(*spectra.shape[:-2], -1).take(self._slots, axis=-1)

    def prediction(self, prepared: Prepared, values: Values) -> Array:
        prediction = self.observe(self.spectra(prepared, values))
        if (amplitudes := self.survey.systematics.amplitudes(values)) is not None:
            prediction += amplitudes.dot(self.survey.templates)
        return prediction

    def chi2(self, prepared: Prepared, values: Values) -> float:
        residual = self.whitening.dot(self.prediction(prepared, values) - self.survey.data)
        return float(residual.dot(residual))
