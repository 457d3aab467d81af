"""A shear model split into costly terms and analytic weights, for compression."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..arrays import Array, xp
from ..cosmology.interface import Cosmology, Point, Values
from ..support.files import fingerprint
from ..support.gaussian import Matrix
from .alignments import NLA, Modes
from .model import ShearModel

if TYPE_CHECKING:
    from ..inference.compression.moped import Compression


class ShearTerms:
    """A `ShearModel` as a `Compressible`: a weighted sum of costly terms.

    The terms are those of its alignments, such as GG, GI and II, and with the AGN fit the
    loss that it makes in each.
    """

    def __init__(self, model: ShearModel) -> None:
        self.model = model
        self.systematics = model.survey.systematics
        self.data = model.survey.data
        self.whitening = model.whitening
        self.nonlinear: Sequence[str] = self.systematics.nonlinear()
        self._no_bands = model.bands(
            Modes(np.zeros((len(model.limber.pairs[0]), len(model.limber.ell))))
        )

    @cached_property
    def key(self) -> str:
        """A fingerprint of the data and the model, by which a stored surrogate is found."""
        survey = self.model.survey
        signal = (survey.sources.z, survey.sources.density, survey.points.slot, survey.points.scale)
        # Weighted sums stand for the large arrays, and bear the rounding of another machine.
        arrays = (*signal, self.data, survey.covariance)
        sums = [f"{_weighted_sum(array):.6e}" for array in arrays]
        systematics = self.systematics
        if systematics.alignments != NLA(systematics.prefix):
            sums.append(repr(systematics.alignments))
        sums += [f"{name} {_weighted_sum(one):.6e}" for name, one in systematics.arrays().items()]
        return fingerprint(survey.windows or survey.name, sums, self.model.agn is not None)

    def band_terms(self, cosmology: Cosmology, values: Values) -> Array:
        """Compute each term before any scale cut, with shape (terms, pairs, bands)."""
        model = self.model
        cone, alignments, agn_loss = model.prepare(cosmology)
        kernels = model.tracer.kernels(cone, self.systematics.shifts(values))
        cones = [cone] if agn_loss is None else [cone, cone._replace(power=agn_loss)]
        values = self.systematics.physical(values)
        terms = (
            model.alignments.terms(model.limber, c, alignments, kernels, values) for c in cones
        )
        return xp.stack([model.bands(term) for some in terms for term in some])

    @cached_property
    def lensing_bands(self) -> np.ndarray:
        """The mask of the bands that have a lensing signal and are in the data."""
        count = self._no_bands.shape[1]
        used = np.isin(np.arange(count), self.model.survey.points.slot % count)
        return used & np.any(
            self.model.survey.operator.reshape(-1, count, len(self.model.limber.ell)), axis=(0, 2)
        )

    def prediction(self, cosmology: Cosmology, values: Values) -> Array:
        """Compute the model of the data, with shape (points,)."""
        return self.model.prediction(self.model.prepare(cosmology), values)

    def terms(self, cosmology: Cosmology, values: Values) -> Array:
        """Compute each term at the data points, with shape (terms, points)."""
        return self.model.measured(self.band_terms(cosmology, values), values)

    def weights(self, values: Values) -> Sequence[float]:
        """Give each term's weight: the alignment model's, and then those times −A_bary."""
        weights = list(self.model.alignments.weights(self.systematics.physical(values)))
        if self.model.agn is None:
            return weights
        return weights + [-values.get(self.systematics.A_bary, 0) * weight for weight in weights]

    def offset(self, values: Values) -> Array | None:
        """Give the additive shear terms, of shape (points,), or `None` if there are none."""
        if self.systematics.additive(values) is None and not self.systematics.contaminants:
            return None
        return self.model.observed(self._no_bands, values)

    def chi2_at(self, point: Point) -> float:
        """Compute the full model's χ² at a point, whose values include the nuisance parameters."""
        return self.model.chi2_at(point)

    def chi2_of_bands(self, bands: Array, values: Values) -> float:
        """Compute χ² for the signal `bands`, of shape (pairs, bands)."""
        return self.model.chi2_of(self.model.observed(bands, values))

    def finish(self, compression: "Compression") -> Callable[[Array, Values], float]:
        """Give the function from the compressed prediction and the nuisance parameters to χ²."""
        return compression.chi2


def _weighted_sum(array: Matrix) -> float:
    """Of each entry times the cosine of its place. Stored surrogates are found by this."""
    if sparse.issparse(array):
        entries = array.tocoo()
        return entries.data @ np.cos(entries.row * float(array.shape[1]) + entries.col)
    rows = array.reshape(-1, array.shape[-1])
    starts, steps = np.arange(len(rows)) * rows.shape[1], np.arange(rows.shape[1])
    return np.cos(starts) @ (rows @ np.cos(steps)) - np.sin(starts) @ (rows @ np.sin(steps))
