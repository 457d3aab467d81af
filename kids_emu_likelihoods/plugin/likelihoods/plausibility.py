"""Checks that a user's measurements are read as they were meant: units, factors and bands."""

from collections.abc import Sequence
from itertools import permutations, product

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...lensing.model import ShearModel
from ...lensing.templates import Templates
from ...surveys.bands import EDGE_OPTIONS, DataPoint
from ...surveys.measurements import ANGLES
from ...surveys.twopoint_files import ARCMIN_IN
from .fiducial import fiducial

# The data's amplitude over the fiducial model's: what is usual, and what any cosmology allows.
USUAL, PLAUSIBLE = (0.3, 3), (0.1, 10)
ALIGNMENTS = np.linspace(-10, 10, 201)
OTHER_RANGES = np.array([1 / 60, 1 / 4, 1 / 2, 1, 2, 4, 60])  # factors on each end
DECISIVE = 25  # a gain in χ², of 5σ
# The fit has one cosmology's shape, so it is trusted to no higher signal-to-noise than this.
TRUSTED_SIGNAL_TO_NOISE = 40
NEGLIGIBLE_SHIFT = 0.1  # in σ, of any parameter
NO_FACTOR = "ξ± or C_ℓ with no factor such as θ or ℓ²"


def require_plausible(model: ShearModel, points: Sequence[DataPoint]) -> None:
    """Refuse data with a wrong amplitude or unit, or whose unstated bands would matter.

    `points` are the measurements of `model`, after its cuts.
    """
    fit = _Fit(model)
    limits = np.array([_limits(point) for point in points])
    if model.survey.data.any():
        _require_errors(fit, limits)
        _require_unit(fit, limits)
        _require_range(fit, limits)
        _require_amplitude(fit, limits)
    for option in dict.fromkeys(EDGE_OPTIONS[p.statistic] for p in points if p.other_limits):
        other = limits.copy()
        for i, point in enumerate(points):
            if point.other_limits and EDGE_OPTIONS.get(point.statistic) == option:
                other[i] = point.other_limits
        _require_same(fit, limits, other, option)


def _limits(point: DataPoint) -> tuple[float, float]:
    limits = point.angles if point.statistic == "E_n" else point.limits
    return limits or (point.scale, point.scale)


class _Fit:
    """Fits of the fiducial cosmology's prediction to the data, with a free amplitude and A_IA."""

    def __init__(self, model: ShearModel) -> None:
        self.survey, self._whitening = model.survey, model.whitening
        self._templates = Templates(model.survey.sources, fiducial({})[0])
        self.data = model.whitening @ model.survey.data

    def terms(self, limits: Array) -> Array:
        """GG, GI and II (rows) in these bands, whitened."""
        return (self._whitening @ self._templates(self.survey.points, limits).T).T

    def best(self, limits: Array, amplitudes: tuple[float, float]) -> tuple[float, Array]:
        """The lowest χ² for an amplitude in this range, and the weights of the terms there."""
        terms, weights = self.terms(limits), np.vander(-ALIGNMENTS, 3, increasing=True)
        overlap = weights @ (terms @ self.data)
        norm = np.vecdot(weights @ (terms @ terms.T), weights)
        amplitude = np.clip(overlap / norm, *amplitudes)
        chi2 = self.data @ self.data + amplitude * (amplitude * norm - 2 * overlap)
        return chi2.min(), (amplitude[:, None] * weights)[chi2.argmin()]

    def is_decisive(self, gain: float) -> bool:
        """Whether a gain in χ² is more than noise, or another cosmology, could give."""
        return gain > DECISIVE * max(1, self.data @ self.data / TRUSTED_SIGNAL_TO_NOISE**2)


def _require_errors(fit: _Fit, limits: Array) -> None:
    if np.linalg.norm(fit.terms(limits)[0]) < 0.01:
        raise InputError(
            f"The errors in {fit.survey.name} are so large that it could detect no lensing. "
            f"Check that it holds the covariance and not its inverse or the correlations, and "
            f"{NO_FACTOR}."
        )


def _require_unit(fit: _Fit, limits: Array) -> None:
    """Try each mix-up of two units, on ξ+, on ξ− and on both."""
    stated = fit.best(limits, PLAUSIBLE)[0]
    rivals = []
    for names in (["xi_plus", "xi_minus"], ["xi_plus"], ["xi_minus"]):
        rows = np.isin(fit.survey.points.statistic, names)
        for factor in {meant / read for meant, read in permutations(ARCMIN_IN.values(), 2)}:
            scales = factor * fit.survey.points.scale[rows]
            if rows.any() and ANGLES[0] <= scales.min() and scales.max() <= ANGLES[1]:
                other = limits * np.where(rows, factor, 1)[:, None]
                rivals.append((fit.best(other, USUAL)[0], factor, names))
    chi2, factor, names = min(rivals, default=(stated, 1, []))
    if fit.is_decisive(stated - chi2):
        points = fit.survey.points[np.isin(fit.survey.points.statistic, names)]
        times = round(max(factor, 1 / factor), -1)
        raise InputError(
            f"The angles of {' and '.join(np.unique(points.statistic))} in {fit.survey.name} seem "
            f"to be in another unit. They are read as {points.scale.min():.3g} to "
            f"{points.scale.max():.3g} arcmin, but the data fit angles about "
            f"{times:g} times {'larger' if factor > 1 else 'smaller'} far better "
            f"(χ² = {chi2:.0f}, against {stated:.0f}). Correct the unit in the file, or "
            "`theta_unit`."
        )


def _require_range(fit: _Fit, limits: Array) -> None:
    """Try other ranges of angles for COSEBIs."""
    if not (rows := fit.survey.points.statistic == "E_n").any():
        return
    low, high = limits[rows][0]
    rivals = [
        (fit.best(np.where(rows[:, None], other, limits), USUAL)[0], other)
        for other in product(low * OTHER_RANGES, high * OTHER_RANGES)
        if other[1] > 2 * other[0]
    ]
    stated = fit.best(limits, PLAUSIBLE)[0]
    chi2, other = min(rivals, default=(stated, (low, high)))
    if fit.is_decisive(stated - chi2):
        raise InputError(
            f"The COSEBIs of {fit.survey.name} do not seem to be measured from {low:g} to "
            f"{high:g} arcmin: about {other[0]:.2g} to {other[1]:.3g} fits them far better "
            f"(χ² = {chi2:.0f}, against {stated:.0f}). Correct `theta_range`."
        )


def _require_amplitude(fit: _Fit, limits: Array) -> None:
    lensing = fit.terms(limits)[0]
    amplitude, error = lensing @ fit.data / (lensing @ lensing), 1 / np.linalg.norm(lensing)
    if PLAUSIBLE[0] - 5 * error < amplitude < PLAUSIBLE[1] + 5 * error:
        return
    # Alignments can cancel or outweigh the lensing of a shallow survey.
    free = fit.best(limits, (-np.inf, np.inf))[0]
    if fit.is_decisive(fit.best(limits, PLAUSIBLE)[0] - free):
        raise InputError(
            f"The signal in {fit.survey.name} is {amplitude:.2g} times that of the usual "
            f"cosmology. Check its angles (`theta_unit` or `theta_range`), and that it holds "
            f"{NO_FACTOR}."
        )


def _require_same(fit: _Fit, limits: Array, other: Array, option: str) -> None:
    """The square root of the mismatch between two readings bounds the shift of any parameter."""
    weights = fit.best(limits, USUAL)[1]
    shift = np.linalg.norm(weights @ (fit.terms(other) - fit.terms(limits)))
    if shift > NEGLIGIBLE_SHIFT:
        scales, unit = ("angles", " in arcmin") if option == "theta_edges" else ("multipoles", "")
        raise InputError(
            f"{fit.survey.name} does not give the edges of its bins of {scales}, and they could "
            f"move a parameter by {shift:.2f}σ. Add `{option}` with every edge{unit}, or with "
            f"[lowest, highest] for logarithmic bins. If the data were computed at single "
            f"{scales}, add `{option}: points`."
        )
