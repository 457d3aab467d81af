"""Choosing data points by redshift bin and scale."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array, Mask
from ..errors import InputError
from ..lensing.survey import Survey
from ..support import options

# The option that cuts each statistic by scale.
SCALE_OPTIONS = {
    "xi_plus": "theta_plus",
    "xi_minus": "theta_minus",
    "C_ell": "ell",
    "band_power": "ell",
    "E_n": "modes",
}
EVERYTHING, NOTHING = (-np.inf, np.inf), (np.inf, -np.inf)


def in_bins(survey: Survey, bins: Any) -> Mask:
    """Mark the data points whose two redshift bins are both among `bins`.

    `bins` is a list of numbers from 1, or None for all. The mask has shape (points,).
    """
    kept = options.numbered("bins", bins, survey.sources.bins)
    return np.isin(survey.points.bin1, kept) & np.isin(survey.points.bin2, kept)


def in_scales(survey: Survey, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Mask:
    """Mark the data points that pass the scale cuts, in a mask of shape (points,).

    Parameters
    ----------
    given
        The likelihood's options, of which those in `SCALE_OPTIONS` are read. Each is [low, high], a
        list of those by bin, a mapping of them by pair of bins, or False to drop the statistic.
        Limits are inclusive, in arcmin, multipoles or COSEBI mode numbers.
    defaults
        Each option's limits for the pairs that a mapping leaves out, and for the word `published`.
    """
    points, keep = survey.points, np.ones(len(survey.points), dtype=bool)
    for option in set(SCALE_OPTIONS.values()):
        if given.get(option) is None:
            continue
        concerned = np.isin(points.statistic, [s for s, o in SCALE_OPTIONS.items() if o == option])
        if not concerned.any() and given[option] is not False:
            raise InputError(f"`{option}` cuts nothing: {survey.name} has no such data. Remove it.")
        limits = _limits_by_pair(option, given[option], defaults.get(option), survey.sources.bins)
        low, high = limits[points.bin1 - 1, points.bin2 - 1].T
        keep &= ~concerned | ((low <= points.scale) & (points.scale <= high))
    return keep


def in_bands(survey: Survey, statistic: str, option: str, bands: Any) -> Mask:
    """Mark the chosen bands of one statistic, and every data point of the others.

    Parameters
    ----------
    option
        The name under which the user gave `bands`, for error messages.
    bands
        The bands to keep, counted from 1 in order of rising scale. None keeps all.

    Returns
    -------
    A mask of shape (points,).
    """
    concerned = survey.points.statistic == statistic
    scales = np.unique(survey.points.scale[concerned])
    kept = [scales[number - 1] for number in options.numbered(option, bands, len(scales))]
    return ~concerned | np.isin(survey.points.scale, kept)


def _limits_by_pair(option: str, value: Any, default: Any, bins: int) -> Array:
    """Expand limits given for all, by bin or by pair into an array of shape (bins, bins, 2)."""
    if str(value).lower() == "published" and default is not None:
        value = {}
    if isinstance(value, list) and len(value) == bins and isinstance(value[0], list):
        low, high = np.transpose([_limits(option, each) for each in value])
        return np.dstack([np.maximum.outer(low, low), np.minimum.outer(high, high)])
    by_pair = dict(value) if isinstance(value, Mapping) else {"others": value}
    if "others" in by_pair:
        limits = np.tile(_limits(option, by_pair.pop("others")), (bins, bins, 1))
    else:
        limits = _limits_by_pair(option, default, None, bins)
    seen = []
    for key, each in by_pair.items():
        pair = sorted(int(number) - 1 for number in re.findall(r"\d+", str(key)))
        if len(pair) != 2 or pair in seen or not 0 <= min(pair) <= max(pair) < bins:
            raise InputError(
                f"`{option}` has the key {key!r}. Write `others`, or two bins from 1 to {bins} "
                "with a hyphen, such as 1-2, and each pair once."
            )
        seen.append(pair)
        limits[pair, pair[::-1]] = _limits(f"{option}: {key}", each)
    return limits


def _limits(option: str, value: Any) -> tuple[float, float]:
    if value is None or value is False:
        return NOTHING if value is False else EVERYTHING
    return options.interval(option, value)
