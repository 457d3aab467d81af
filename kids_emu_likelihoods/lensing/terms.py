"""A shear model split into costly terms and analytic weights, for compression."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..cosmology.interface import Cosmology
from ..files import fingerprint
from .model import ShearModel
from .survey import Values


class ShearTerms:
    """The terms are GG, GI and II, and with the AGN fit the loss that it makes in each."""

    def __init__(self, model: ShearModel) -> None:
        self.model = model
        self.systematics = model.survey.systematics
        self.data = model.survey.data
        self.whitening = model.whitening
        self.nonlinear: Sequence[str] = self.systematics.nonlinear()
        self._no_bands = model.bands(np.zeros((len(model.limber.pairs[0]), len(model.limber.ell))))

    @cached_property
    def key(self) -> str:
        survey = self.model.survey
        signal = (survey.sources.z, survey.sources.density, survey.points.slot, survey.points.scale)
        # Weighted sums stand for the large arrays, and bear the rounding of another machine.
        arrays = (*signal, self.data, survey.covariance)
        sums = [f"{_weighted_sum(array):.6e}" for array in arrays]
        return fingerprint(survey.windows or survey.name, sums, self.model.agn is not None)

    def band_terms(self, cosmology: Cosmology, values: Values) -> Array:
        """Each term, for every band of every pair."""
        prepared = self.model.prepare(cosmology)
        limber, systematics = self.model.limber, self.systematics
        shifts, eta = systematics.shifts(values), values.get(systematics.eta_IA)
        lensing, alignment = limber.kernels(prepared.cone, shifts, eta)
        first, second = (
            np.array([lensing, lensing, alignment, alignment]),
            np.array([lensing, alignment] * 2),
        )
        powers = [prepared.cone.power] + ([] if prepared.agn_loss is None else [prepared.agn_loss])
        spectra = [limber.spectra(first, second, power) for power in powers]
        return self.model.bands(np.concatenate([(gg, gi + ig, ii) for gg, gi, ig, ii in spectra]))

    @cached_property
    def lensing_bands(self) -> np.ndarray:
        """Which bands have a lensing signal and are in the data."""
        count = self._no_bands.shape[1]
        used = np.isin(np.arange(count), self.model.survey.points.slot % count)
        return used & np.any(
            self.model.survey.operator.reshape(-1, count, len(self.model.limber.ell)), axis=(0, 2)
        )

    def terms(self, cosmology: Cosmology, values: Values) -> Array:
        return self.model.measured(self.band_terms(cosmology, values), values)

    def weights(self, values: Values) -> Sequence[float]:
        a = -values.get(self.systematics.A_IA, 0)
        if self.model.agn is None:
            return 1, a, a * a
        b = -values.get(self.systematics.A_bary, 0)
        return 1, a, a * a, b, b * a, b * a * a

    def offset(self, values: Values) -> Array | None:
        additive = self.systematics.additive(values)
        return None if additive is None else self.model.measured(self._no_bands + additive, values)

    def chi2(self, cosmology: Cosmology, values: Values) -> float:
        return self.model.chi2(self.model.prepare(cosmology), values)

    def chi2_of_bands(self, bands: Array, values: Values) -> float:
        return self.model.chi2_of(self.model.observed(bands, values))

    def finish(self, compression: Any) -> Any:
        return compression.chi2


def _weighted_sum(array: Any) -> float:
    """Of each entry times the cosine of its place. Stored surrogates are found by this."""
    if sparse.issparse(array):
        entries = array.tocoo()
        return entries.data @ np.cos(entries.row * float(array.shape[1]) + entries.col)
    rows = array.reshape(-1, array.shape[-1])
    starts, steps = np.arange(len(rows)) * rows.shape[1], np.arange(rows.shape[1])
    return np.cos(starts) @ (rows @ np.cos(steps)) - np.sin(starts) @ (rows @ np.sin(steps))
