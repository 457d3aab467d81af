"""Two-point measurements as a file lists them, and the `Survey` that they make."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..lensing.correlations import annuli_operator, multipoles_for
from ..lensing.cosebis import cosebis
from ..lensing.multipoles import Multipoles, spin_factor
from ..lensing.redshifts import Sources, splined
from ..lensing.statistic import Statistic
from ..lensing.survey import LABELS, MOST_POINTS, Survey, pair_numbers
from ..lensing.systematics import CalibratedSystematics
from ..lensing.tapered_band_powers import tapered_band_powers
from ..support import options
from ..support.files import fingerprint
from .bands import DataPoint, with_bands

# Generous limits, beyond which the unit is more likely wrong.
ANGLES, MULTIPOLES = (0.05, 1800), (1, 1e5)
# The statistics that are sums of ξ± over a range of angles, and the limits on their scales.
FILTERED = {"E_n": (1, 20), "band_power": (1, 1e4)}
FILTERED_ANGLES = (0.1, 1200)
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
    left_out: Mapping[str, int]  # the number of points in each part of the file that is not read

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

    def with_angles(self, theta_range: Any) -> Self:
        """Return a copy whose COSEBIs and band powers all know the range of their angles.

        `theta_range` is [low, high] in arcmin, or `None` if the file has it or needs none.
        """
        lacking = [p.statistic in FILTERED and not p.angles for p in self.points]
        if theta_range is None and any(lacking):
            raise InputError(
                f"{self.file} does not say over which angles its COSEBIs or band powers were "
                "measured. Add `theta_range: [low, high]` in arcmin, which is [2, 300] for "
                "KiDS-Legacy. To leave COSEBIs out, set `modes: false`."
            )
        if theta_range is None:
            return self
        if not any(lacking):
            raise InputError(
                f"`theta_range` has no effect: {self.file} has no COSEBIs or band powers that "
                "lack their angles. Remove it."
            )
        angles = options.interval("theta_range", theta_range, *FILTERED_ANGLES)
        both = zip(self.points, lacking, strict=True)
        return replace(self, points=[p._replace(angles=angles) if add else p for p, add in both])

    def without(self, statistic: str) -> Self:
        """Return a copy with no points of one `statistic`."""
        keep = np.array([point.statistic != statistic for point in self.points])
        if keep.all():
            return self
        require_point_count(self.file, keep.sum(), f"other than {statistic}")
        return replace(
            self,
            points=list(compress(self.points, keep)),
            data=self.data[keep],
            covariance=self.covariance[np.ix_(keep, keep)],
            left_out={**self.left_out, statistic: np.sum(~keep)},
        )

    def survey(self, sources: Sources | None = None) -> Survey:
        """Build the `Survey` of these measurements, with the file's n(z) or else `sources`."""
        if self.sources:
            as_kids = any(point.statistic in FILTERED for point in self.points)
            sources = splined(self.sources) if as_kids else self.sources
        if not sources:
            raise InputError(f"{self.file} has no n(z). {self.nz_remedy}")
        multipoles, rows = _operator_rows(self.points)
        pairs = np.sort([(point.bin1, point.bin2) for point in self.points])
        numbers = pair_numbers(sources.bins)
        pair = numbers[tuple(pairs.T - 1)]
        # Each point takes the next band of its pair, so that no two need share a scale.
        band = np.zeros_like(pair)
        for number in np.unique(pair):
            band[pair == number] = range(np.sum(pair == number))
        operators = np.zeros((2, numbers.max() + 1, band.max() + 1, rows.shape[-1]))
        operators[:, pair, band] = rows
        if (operators == operators[:, :1]).all():  # one matrix for all pairs is quicker
            operators = operators[:, 0]
        slots = pair * (band.max() + 1) + band
        labels = [
            (slot, *bins, point.statistic, point.scale)
            for slot, bins, point in zip(slots, pairs, self.points, strict=True)
        ]
        return Survey(
            name=str(self.file),
            sources=sources,
            multipoles=multipoles,
            operator=operators[0],
            b_operator=operators[1],
            points=np.array(labels, LABELS).view(np.recarray),
            data=self.data,
            covariance=self.covariance,
            systematics=CalibratedSystematics("shear", sources.bins),
            windows=fingerprint(f"{np.cos(np.arange(len(pair))) @ rows[0].sum(axis=1):.6e}"),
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
            if point.statistic == "E_n" and point.scale % 1:
                raise InputError(
                    f"{self.file} has COSEBIs with ANG = {point.scale:g}. Write each mode's "
                    "number there, from 1."
                )
            if point.angles:
                options.interval(f"the angles of {self.file}", point.angles, *FILTERED_ANGLES)
            low, high = (FILTERED | {"C_ell": MULTIPOLES}).get(point.statistic, ANGLES)
            unit = " arcmin" if point.statistic.startswith("xi") else ""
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
    """Choose the multipole nodes, and give each point as a weighted sum of C_ℓ at them.

    The weights are those of the E and of the B modes, of shape (2, points, nodes).
    """
    names = np.array([point.statistic for point in points])
    harmonic, angular = names == "C_ell", np.char.startswith(names, "xi")
    windows = [_window(point) for point in compress(points, harmonic)]
    annuli = np.array([_annulus(point) for point in compress(points, angular)])
    filtered = list(_filtered(points))
    spans = [(ell[0], ell[-1]) for ell, _ in windows]
    spans += [(one.multipoles.low, one.multipoles.high) for one, _, _ in filtered]
    if len(annuli):
        spans.append((1, multipoles_for(max(annuli.min(), ANGLES[0])).high))
    # Close nodes, where a narrow band or a single angle does not smooth over the BAO.
    stride = 2 if windows or len(annuli) else Multipoles.stride
    multipoles = Multipoles(np.min(spans), np.max(spans), stride)

    E, B = rows = np.zeros((2, len(points), len(multipoles.nodes)))
    if windows:
        every = np.unique(np.concatenate([ell for ell, _ in windows]))
        from_nodes = spin_factor(every)[:, None] * multipoles.interpolation(every)
        E[harmonic] = [weights @ from_nodes[every.searchsorted(ell)] for ell, weights in windows]
    if len(annuli):
        distinct, which = np.unique(annuli, axis=0, return_inverse=True)
        minus = (names[angular] == "xi_minus").astype(int)
        E[angular] = annuli_operator(distinct, multipoles)[minus, which.ravel()]
        B[angular] = E[angular] * (1 - 2 * minus)[:, None]
    for statistic, places, bands in filtered:
        on_nodes = replace(statistic, multipoles=multipoles)
        E[places], B[places] = on_nodes.operator[bands], on_nodes.b_operator[bands]
    return multipoles, rows


def _filtered(points: list[DataPoint]) -> Iterator[tuple[Statistic, list[int], Any]]:
    """Each kind of COSEBIs or band powers, the places of its points, and their bands."""
    groups = defaultdict(list)
    for place, point in enumerate(points):
        if point.statistic in FILTERED:
            groups[point.statistic, point.angles].append(place)
    for (name, angles), places in groups.items():
        assert angles
        if name == "E_n":
            modes = np.array([points[place].scale for place in places], int)
            yield cosebis(*angles, modes.max()), places, modes - 1
            continue
        limits = np.array([points[place].limits for place in places], np.float32).astype(float)
        edges = np.unique(limits)
        first, last = edges.searchsorted(limits).T
        if (last != first + 1).any():
            raise InputError("The file's band powers overlap, or have no width. Correct the edges.")
        yield tapered_band_powers(edges, *angles), places, first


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
