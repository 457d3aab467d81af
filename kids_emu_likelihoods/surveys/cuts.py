"""Choosing data points by redshift bin and scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import options
from ..lensing.survey import Survey


def in_bins(survey: Survey, bins: Any) -> np.ndarray:
    """Which points correlate two of `bins`."""
    kept = options.numbered("bins", bins, survey.sources.bins)
    return np.isin(survey.points.bin1, kept) & np.isin(survey.points.bin2, kept)


def in_scales(survey: Survey, limits: Mapping[str, tuple[str, Any]]) -> np.ndarray:
    """Which points lie within their statistic's limits.

    `limits` gives each statistic's option and its value: `[low, high]`, one of those for
    each redshift bin, or `false` for no points. A pair must pass both of its bins' limits.
    """
    points, bins = survey.points, survey.sources.bins
    keep = np.ones(len(points), dtype=bool)
    for statistic, (option, value) in limits.items():
        concerned = points.statistic == statistic
        if value is False:
            keep &= ~concerned
        elif value is not None:
            nested = isinstance(value, list) and len(value) == bins and isinstance(value[0], list)
            ranges = np.array(
                [options.interval(option, v) for v in (value if nested else [value] * bins)]
            )
            for number in (points.bin1, points.bin2):
                low, high = ranges[number - 1].T
                keep &= ~concerned | ((low <= points.scale) & (points.scale <= high))
    return keep


def in_bands(survey: Survey, statistic: str, option: str, bands: Any) -> np.ndarray:
    """Which points are of another statistic, or are among its `bands`, counted from 1."""
    concerned = survey.points.statistic == statistic
    scales = np.unique(survey.points.scale[concerned])
    kept = [scales[number - 1] for number in options.numbered(option, bands, len(scales))]
    return ~concerned | np.isin(survey.points.scale, kept)
