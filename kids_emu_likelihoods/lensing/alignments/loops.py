"""The one-loop spectra of the TATT model (Blazek et al. 2019), from a linear P(k).

Each is a mode-coupling integral over two wavevectors q₁ and q₂, with k along x and the line
of sight along z:

    T(k) = ∫ d³q₁ / (2π)³ K(q₁, q₂) P(q₁) P(q₂),   with q₂ = k − q₁,

and two of them have a second part with P(k) in place of P(q₂). No kernel has a scale, so on an
even grid in ln k one set of weights, for pairs of nodes, serves every k. Those weights are
integrated once. A step only multiplies pairs of P and sums them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...arrays import Array, spline_matrix, xp

LN_K_STEP = 0.17
BAO = (0.02, 0.4)  # in 1/Mpc. Elsewhere the loops are smooth, and are given at every third node.
TILT = 1.5  # k^1.5 P is what is interpolated between nodes, as it is flatter than P
AZIMUTHS = np.pi * (np.arange(6) + 0.5) / 6  # about k; six average every kernel exactly


class Loops(NamedTuple):
    """The one-loop spectra, in Mpc³, which go as the fourth power of the growth factor.

    They correlate the density δ, the density-weighted tidal field δs and the tidal torque s².
    The remarks give FAST-PT's names.
    """

    matter_weighted: Array  # P_dE1 + P_dE2
    matter_torque: Array  # P_A + P_B
    weighted_EE: Array  # P_ta,EE
    weighted_BB: Array  # P_ta,BB
    torque_EE: Array  # P_tt,EE
    torque_BB: Array  # P_tt,BB
    mixed_EE: Array  # P_D,EE
    mixed_BB: Array  # P_D,BB


class OneLoop:
    """The function from a linear P(k) to its `Loops`.

    Parameters
    ----------
    low, high
        The range of wavenumbers in 1/Mpc that the loops are computed at and integrate over.

    Attributes
    ----------
    k_in, k_out
        The wavenumbers at which it takes P, and those at which it gives the loops.
    """

    def __init__(self, low: float, high: float) -> None:
        self.k_in = k = np.exp(np.arange(np.log(low), np.log(high) + LN_K_STEP, LN_K_STEP))
        count = len(k)
        wanted = np.flatnonzero((np.arange(count) % 3 == 0) | ((BAO[0] < k) & (k < BAO[1])))
        self.k_out = k[wanted]
        offsets, self._weights = _pair_weights(count)
        nodes = offsets[..., None] + wanted
        self._nodes = np.where((nodes >= 0) & (nodes < count), nodes, count).astype(np.int32)

    def __call__(self, linear: Array) -> Array:
        """Compute the `Loops`, of shape (8, len(k_out)), from `linear` P in Mpc³ at `k_in`."""
        first, second = xp.take(xp.append(linear * self.k_in**TILT, 0), self._nodes, mode="clip")
        return self._weights @ (first * second)

    def interpolation(self, k: Array) -> Array:
        """Build the matrix from the loops at `k_out` to `k`, of shape (len(k_out), len(k)).

        Beyond `k_out` they are constant at low k, and fall as a power law at high k.
        """
        within = np.clip(k, self.k_out[0], self.k_out[-1])
        own, wanted = ((1 + (x / 0.3) ** 2) ** 1.2 for x in (self.k_out, k))  # this flattens them
        return spline_matrix(np.log(self.k_out), np.log(within)).T * own[:, None] / wanted


@cache
def _pair_weights(reach: int) -> tuple[np.ndarray, Array]:
    """Integrate the kernels against the interpolant of P, within `reach` nodes of k = 1.

    The results are the offsets of each pair of nodes that counts, of shape (2, pairs), and
    the pair's weight in each loop, of shape (8, pairs).
    """
    unit, steps = np.polynomial.legendre.leggauss(3)
    edges = np.union1d(LN_K_STEP * np.arange(-reach, reach + 1), np.log(0.5))
    half = np.diff(edges)[:, None] / 2
    q = np.exp(edges[:-1, None] + half * (unit + 1)).reshape(-1, 1)
    shell = q**3 * (half * steps).reshape(-1, 1) / (2 * np.pi) ** 2
    cosines, slices = np.polynomial.legendre.leggauss(24)

    # By symmetry q₂ ≥ q₁ is half of the integral, and it has no pole at q₂ = 0.
    span = (1 + np.minimum(0.5 / q, 1)) / 2
    mu = span * (cosines + 1) - 1
    coupled = 2 * shell * span * slices * _coupling_kernels(q, mu)
    response = shell * slices * _response_kernels(q, cosines)

    size = 2 * reach + 6
    weights = np.zeros((len(Loops._fields), size, size))
    for kernels, other in ((coupled, np.sqrt(1 + q * q - 2 * q * mu)), (response, 1 + 0 * mu)):
        first, second = (_interpolant(x, reach + 2, size) for x in (q[:, 0], other))
        weights += first.T @ np.einsum("tqm,qmb->tqb", kernels, second, optimize=True)
    weights = np.triu(weights) + np.triu(weights.mT, 1)
    counts = weights.any(axis=0)
    return np.argwhere(counts).T - (reach + 2), weights[:, counts]


def _interpolant(q: Array, middle: int, size: int) -> Array:
    """Each node's weight in the cubic that gives P(q) from k^1.5 P, of shape (*q.shape, size)."""
    t = abs(np.log(q)[..., None] / LN_K_STEP + middle - np.arange(size))
    near, far = (1 - t * t) * (2 - t) / 2, (1 - t) * (2 - t) * (3 - t) / 6
    return np.where(t < 1, near, (t < 2) * far) * q[..., None] ** -TILT


def _coupling_kernels(q: Array, mu: Array) -> Array:
    """The kernels of P(q₁) P(q₂), for |q₁| = `q` at the cosine `mu` to k."""
    first, second, length = _directions(q, mu)
    gravity = _second_order(np.sum(first * second, axis=0), q[..., None] / length)
    tidal = (_shear(first, first) + _shear(second, second)) / 2
    torque = _torque(first, second)
    products = gravity * tidal[0], gravity * torque[0], *tidal**2, *torque**2, *(tidal * torque)
    return 2 * np.mean(products, axis=-1)


def _response_kernels(q: Array, mu: Array) -> Array:
    """The kernels of P(q₁) P(k), less their limits at large q₁, which renormalise A_IA."""
    first, second, _ = _directions(q, mu)
    gravity = _second_order(-first[0], q[..., None])
    tidal = (_shear(first, first) + _shear(second, second))[0] / 2
    kernels = np.zeros((len(Loops._fields), *gravity.shape[:-1]))
    kernels[0] = 4 * np.mean(gravity * tidal - 29 / 210, axis=-1)
    kernels[1] = 4 * np.mean(gravity * _torque(first, second)[0] - 29 / 630, axis=-1)
    return kernels


def _directions(q: Array, mu: Array) -> tuple[Array, Array, Array]:
    """The unit vectors of q₁ and q₂, each of shape (3, q, mu, azimuths), and |q₂|."""
    q, mu, azimuth = np.broadcast_arrays(q[..., None], mu[..., None], AZIMUTHS)
    sine = np.sqrt(1 - mu * mu)
    first = np.array([mu, sine * np.cos(azimuth), sine * np.sin(azimuth)])
    second = np.reshape([1, 0, 0], (3, 1, 1, 1)) - q * first
    length = np.linalg.norm(second, axis=0)
    return first, second / length, length


def _second_order(cosine: Array, ratio: Array) -> Array:
    """Gravity's kernel F₂, for two wavevectors with this cosine and ratio of lengths."""
    return 5 / 7 + cosine * (ratio + 1 / ratio) / 2 + 2 / 7 * cosine**2


def _shear(a: Array, b: Array) -> Array:
    """The E and B components of the tensor a b, projected on the sky."""
    return np.array([a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]])


def _torque(a: Array, b: Array) -> Array:
    """The E and B components of the product of the tidal fields of two waves."""
    return np.sum(a * b, axis=0) * _shear(a, b) - (_shear(a, a) + _shear(b, b)) / 3
