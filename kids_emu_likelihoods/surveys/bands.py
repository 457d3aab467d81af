"""The band of angles or multipoles that each measurement averages over."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..support import options

MOST_EDGES = 1001
EDGE_OPTIONS = {
    "xi_plus": "theta_edges",
    "xi_minus": "theta_edges",
    "C_ell": "ell_edges",
    "band_power": "ell_edges",
}


class DataPoint(NamedTuple):
    """The description of one two-point measurement: its statistic, redshift bins and scales.

    Bins count from 1. Scales are angles in arcmin for ξ±, multipoles for C_ℓ and
    band powers, and the mode's number for COSEBIs.
    """

    statistic: str  # xi_plus, xi_minus, C_ell, E_n or band_power
    bin1: int
    bin2: int
    scale: float
    limits: tuple[float, float] | None = None  # of the bin in scale, if it is an average
    window: tuple[Array, Array] | None = None  # or multipoles, and the weight of each
    # Other limits that the file could equally mean, where nobody has stated them.
    other_limits: tuple[float, float] | None = None
    angles: tuple[float, float] | None = None  # the range of ξ± that the last two are made from


def with_bands(points: list[DataPoint], option: str, edges: Any) -> list[DataPoint]:
    """Give a band of angles or multipoles to each data point that has none in its file.

    Parameters
    ----------
    points
        Every point of a file.
    option
        "theta_edges" to treat the points of ξ±, or "ell_edges" for those in multipoles.
    edges
        That option's value: every edge, the range of logarithmic bands, or "points". Angles are in
        arcmin. With None, the bands are inferred from the spacing, and `other_limits` holds the
        alternative reading.
    """
    unbanded = {
        i: point
        for i, point in enumerate(points)
        if EDGE_OPTIONS.get(point.statistic) == option and not (point.limits or point.window)
    }
    if not unbanded:
        if edges is not None:
            raise InputError(f"`{option}` has no effect: no such point lacks its band. Remove it.")
        return points
    widths = _ln_widths(list(unbanded.values()))
    if any(p.statistic == "band_power" for p in unbanded.values()) and not isinstance(
        edges, list | tuple
    ):
        raise InputError(
            "The file does not give the edges of its band powers. Add `ell_edges` with every edge, "
            "or with [lowest, highest] for logarithmic bands, which is [100, 1500] for KiDS-1000."
        )
    if isinstance(edges, str):
        options.choice(option, edges, ["points"])
        return points
    if edges is None:
        banded = _inferred(list(unbanded.values()), widths)
    else:
        banded = _between(list(unbanded.values()), _every_edge(option, edges, widths), option)
    if edges is not None and len(edges) == 2:
        _require_centred(banded, option)
    replaced = dict(zip(unbanded, banded, strict=True))
    return [replaced.get(i, point) for i, point in enumerate(points)]


def _require_centred(points: list[DataPoint], option: str) -> None:
    """Refuse band powers that are not at the centres, in ℓ or in ln ℓ, of their bands."""
    for point in (point for point in points if point.statistic == "band_power"):
        assert point.limits
        low, high = point.limits
        if not 0.995 * (low * high) ** 0.5 < point.scale < 1.005 * (low + high) / 2:
            raise InputError(
                f"`{option}` puts the band power at ℓ = {point.scale:.4g} off the centre of a band "
                f"from {low:.4g} to {high:.4g}. Correct the range, or list every edge."
            )


def _series(point: DataPoint) -> tuple[str, int, int]:
    return point.statistic, min(point.bin1, point.bin2), max(point.bin1, point.bin2)


def _ln_widths(points: list[DataPoint]) -> Array:
    """How far each point is, in ln(scale), from the nearest of its statistic and pair of bins."""
    series = defaultdict(list)
    for i, point in enumerate(points):
        series[_series(point)].append(i)
    ln_scale, widths = np.log([point.scale for point in points]), np.empty(len(points))
    for rows in series.values():
        distinct, which = np.unique(ln_scale[rows], return_inverse=True)
        gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
        widths[rows] = np.minimum(gaps[1:], gaps[:-1])[which]
    # A point alone in its series is taken to be like the others.
    known = np.isfinite(widths)
    return np.where(known, widths, np.median(widths[known]) if known.any() else 0)


def _inferred(points: list[DataPoint], widths: Array) -> list[DataPoint]:
    """Infer bands around measured mean angles. Other scales get a band as `other_limits` only."""
    ln_scale = np.log([point.scale for point in points])

    def limits(above_centre: Array | float) -> list[tuple[float, float]]:
        centres = ln_scale - above_centre
        return list(zip(np.exp(centres - widths / 2), np.exp(centres + widths / 2), strict=True))

    if not _are_measured_means(points, widths):
        return [p._replace(other_limits=band) for p, band in zip(points, limits(0), strict=True)]
    # Over an annulus, the means of ln θ and of θ lie 4/24 and 5/24 of the squared width above
    # its centre in ln θ. Files do not say which they hold, so take the middle.
    bands = zip(points, limits(4.5 / 24 * widths**2), limits(5 / 24 * widths**2), strict=True)
    return [point._replace(limits=band, other_limits=other) for point, band, other in bands]


def _are_measured_means(points: list[DataPoint], widths: Array) -> bool:
    """Whether the angles differ a little between pairs of bins, as those of real galaxies do."""
    gaps = np.diff(np.sort(np.log([point.scale for point in points])))
    scattered = (gaps > 1e-6) & (gaps < np.median(widths) / 20)
    return points[0].statistic != "C_ell" and bool(scattered.sum() > len(points) / 5)


def _every_edge(option: str, given: Any, widths: Array) -> Array:
    edges = options.rising(option, given, 0, 1e6, MOST_EDGES)
    if len(edges) > 2 or not (widths.any() and edges[0]):
        return edges
    bands = round(np.log(edges[1] / edges[0]) / np.median(widths))
    return np.geomspace(edges[0], edges[1], max(bands, 1) + 1)


def _between(points: list[DataPoint], edges: Array, option: str) -> list[DataPoint]:
    """Put each point in the band that holds its scale, which it must have to itself."""
    taken: dict[tuple[tuple[str, int, int], int], float] = {}
    banded = []
    for point in points:
        above = int(edges.searchsorted(point.scale, side="right"))
        first = taken.setdefault((_series(point), above), point.scale)
        if not 0 < above < len(edges) or first != point.scale:
            raise InputError(
                f"`{option}` gives {point.statistic} at {point.scale:.4g} no band of its own among "
                f"the edges {', '.join(f'{edge:.4g}' for edge in edges)}. List every edge, for "
                "the points that are cut too, with angles in arcmin."
            )
        banded.append(point._replace(limits=(edges[above - 1], edges[above])))
    return banded
