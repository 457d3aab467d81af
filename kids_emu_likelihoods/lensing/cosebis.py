"""COSEBIs (Schneider, Eifler & Krause 2010): E modes from ξ+ on a finite range of angles."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import Legendre, legendre

from .correlations import ARCMIN, multipoles_for, weighted_correlations
from .statistic import Statistic

ANNULI = 600


def logarithmic_filters(span: float, modes: int) -> list[Legendre]:
    """Build the COSEBIs' filters T₊₁, T₊₂ … as polynomials in x = ln(θ/θ_min), from 0 to `span`."""
    unit, steps = legendre.leggauss(2 * modes + 40)
    x = span * (unit + 1) / 2
    root = np.sqrt(steps * span / 2 * np.exp(x) / np.expm1(span))
    # In these coordinates the filters are orthonormal vectors, and so are the two constraints.
    orthonormal, to_legendre = np.linalg.qr(root[:, None] * legendre.legvander(unit, modes + 1))
    excluded = [orthonormal.T @ (root * np.exp(power * (x - span))) for power in (1, 3)]
    filters = []
    for size in range(3, modes + 3):
        free = np.linalg.svd(np.array(excluded)[:, :size])[2][-1]
        excluded.append(np.pad(free, (0, modes + 2 - size)))
        coefficients = np.linalg.solve(to_legendre[:size, :size], free)
        filters.append(Legendre(coefficients * np.sign(coefficients[-1]), domain=(0, span)))
    return filters


def cosebis(low: float, high: float, modes: int) -> Statistic:
    """Build the statistic of the first `modes` COSEBIs, E_n = ∫ θ dθ T₊ₙ(θ) ξ+(θ), in rad².

    The angles run from `low` to `high`, in arcmin.
    """
    x = np.linspace(0, np.log(high / low), ANNULI + 1)
    unit, steps = legendre.leggauss(3)
    inside = x[:-1, None] + x[1] * (unit + 1) / 2
    area = (low * ARCMIN * np.exp(inside)) ** 2 * x[1] / 2  # θ dθ
    plus = np.array([T(inside) * area @ steps for T in logarithmic_filters(x[-1], modes)])
    bands = [("E_n", float(n)) for n in range(1, modes + 1)]
    weights = np.stack([plus, 0 * plus], axis=1)
    statistic = weighted_correlations(bands, low * np.exp(x), weights, multipoles_for(low))
    assert statistic.shape_noise is not None
    # A survey averages this with the same sum over ξ−, which cancels the B modes and their noise.
    return replace(statistic, shape_noise=statistic.shape_noise / 2, b_filters=None)
