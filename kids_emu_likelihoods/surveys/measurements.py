"""Two-point measurements as a file lists them, and the `Survey` that they make."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..lensing.correlations import annuli_operator, multipoles_for
from ..lensing.multipoles import Multipoles, spin_factor
from ..lensing.redshifts import Sources
from ..lensing.survey import LABELS, MOST_POINTS, CalibratedSystematics, Survey, pair_numbers
from ..support.files import fingerprint
from .bands import DataPoint, with_bands

# Generous limits, beyond which the unit is more likely wrong.
ANGLES, MULTIPOLES = (0.05, 1800), (1, 1e5)
POINT_WIDTH = 0.005  # a single angle is taken as an annulus this thin


@dataclass(frozen=True)
class Measurements:
    """The cosmic-shear measurements of a SACC or 2point file, in the file's order.

    `data` has shape (points,), and `covariance` (points, points).
    """

    file: Path
    points: list[DataPoint]
    data: Array
    covariance: Array
    sources: Sources | None  # if the file has an n(z)
    nz_remedy: str  # what to tell the user if it has none

    def __post_init__(self) -> None:
        self._require_valid(self.bins)

    @property
    def bins(self) -> int:
        """The number of redshift bins."""
        return self.sources.bins if self.sources else max(max(p[1:3]) for p in self.points)

    def with_edges(self, theta_edges: Any, ell_edges: Any) -> Self:
        """Return a copy with bands for the points that have none in the file.

        `theta_edges`, in arcmin, and `ell_edges` take the values of `edges` in `with_bands`.
        """
        points = with_bands(self.points, "theta_edges", theta_edges)
        return replace(self, points=with_bands(points, "ell_edges", ell_edges))

    def survey(self, sources: Sources) -> Survey:
        """Build the `Survey` of these measurements, with `sources` for its n(z)."""
        multipoles, rows = _operator_rows(self.points)
        pairs = np.sort([(point.bin1, point.bin2) for point in self.points])
        numbers = pair_numbers(sources.bins)
        pair = numbers[tuple(pairs.T - 1)]
        # Each point takes the next band of its pair, so that no two need share a scale.
        band = np.zeros_like(pair)
        for number in np.unique(pair):
            band[pair == number] = range(np.sum(pair == number))
        operator = np.zeros((numbers.max() + 1, band.max() + 1, rows.shape[1]))
        operator[pair, band] = rows
        slots = pair * operator.shape[1] + band
        labels = [
            (slot, *bins, point.statistic, point.scale)
            for slot, bins, point in zip(slots, pairs, self.points, strict=True)
        ]
        return Survey(
            name=str(self.file),
            sources=sources,
            multipoles=multipoles,
            operator=operator,
            points=np.array(labels, LABELS).view(np.recarray),
            data=self.data,
            covariance=self.covariance,
            systematics=CalibratedSystematics("shear", sources.bins),
            windows=fingerprint(f"{np.cos(np.arange(len(rows))) @ rows.sum(axis=1):.6e}"),
        )

    def _require_valid(self, bins: int) -> None:
        if not np.isfinite(self.data).all():
            raise InputError(
                f"{self.file} has data that are NaN or infinite, first at shear point "
                f"{np.argmin(np.isfinite(self.data)) + 1}. Correct or remove them."
            )
        for point in self.points:
            if not 1 <= min(point[1:3]) <= max(point[1:3]) <= bins:
                raise InputError(
                    f"{self.file} has data for the bins {point.bin1} and {point.bin2}, but n(z) "
                    f"for bins 1 to {bins} only. Count bins from 1, and give each its n(z)."
                )
            harmonic = point.statistic == "C_ell"
            (low, high), unit = (MULTIPOLES, "") if harmonic else (ANGLES, " arcmin")
            first, last = point.limits or (point.scale, point.scale)
            if not (low <= point.scale <= high and first <= point.scale <= last <= high):
                raise InputError(
                    f"{self.file} has {point.statistic} at {point.scale:.3g}{unit}, in a bin from "
                    f"{first:.3g} to {last:.3g}. It must lie in its bin, and from {low:g} to "
                    f"{high:g}{unit}. Check the unit."
                )


def require_point_count(file: Path, count: int, wanted: str) -> None:
    """Refuse a file whose `count` of shear measurements is zero or above `MOST_POINTS`.

    `wanted` names the data types that were looked for, for the message.
    """
    if not 0 < count <= MOST_POINTS:
        raise InputError(
            f"{file} has {count} shear points ({wanted}), and needs from 1 to {MOST_POINTS}."
        )


def _operator_rows(points: list[DataPoint]) -> tuple[Multipoles, Array]:
    """Choose the multipole nodes, and give each point as a weighted sum of C_ℓ at them."""
    harmonic = np.array([point.statistic == "C_ell" for point in points])
    windows = [_window(point) for point in points if point.statistic == "C_ell"]
    annuli = np.array([_annulus(point) for point in points if point.statistic != "C_ell"])
    spans = [(ell[0], ell[-1]) for ell, _ in windows]
    if len(annuli):
        spans.append((1, multipoles_for(max(annuli.min(), ANGLES[0])).high))
    # Close nodes, because a narrow band or a single angle does not smooth over the BAO.
    multipoles = Multipoles(np.min(spans), np.max(spans), stride=2)

    rows = np.empty((len(points), len(multipoles.nodes)))
    if windows:
        every = np.unique(np.concatenate([ell for ell, _ in windows]))
        from_nodes = spin_factor(every)[:, None] * multipoles.interpolation(every)
        rows[harmonic] = [weights @ from_nodes[every.searchsorted(ell)] for ell, weights in windows]
    if len(annuli):
        distinct, which = np.unique(annuli, axis=0, return_inverse=True)
        minus = [int(p.statistic == "xi_minus") for p in points if p.statistic != "C_ell"]
        rows[~harmonic] = annuli_operator(distinct, multipoles)[minus, which.ravel()]
    return multipoles, rows


def _annulus(point: DataPoint) -> tuple[float, float]:
    low, high = point.limits or (point.scale, point.scale)
    if high > low * (1 + POINT_WIDTH):
        return max(low, high / 100), high
    return low * (1 - POINT_WIDTH), high * (1 + POINT_WIDTH)


def _window(point: DataPoint) -> tuple[Array, Array]:
    if point.window:
        ell, weights = point.window
        kept = (ell >= 2) & (weights != 0)
        return ell[kept], weights[kept]
    low, high = point.limits or (point.scale, point.scale)
    ell = np.linspace(low, high, 33)[1::2]  # every mode counts alike
    return ell, (2 * ell + 1) / np.sum(2 * ell + 1)
