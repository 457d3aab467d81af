"""A two-point statistic: a filter in ℓ for each of its bands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..support.gaussian import Matrix, from_blocks
from .multipoles import Multipoles


@dataclass(frozen=True)
class Statistic:
    """Bands of the form ∫dℓ F(ℓ) C(ℓ), with F given at the points `ell` of a quadrature.

    `weights` are the quadrature's, and `filters` is F, of shape (bands, len(ell)).
    `b_filters` is F for the B modes, if the bands feel them.
    """

    bands: list[tuple[str, float]]  # each one's name and scale
    multipoles: Multipoles
    ell: Array
    weights: Array
    filters: Array
    # The bands' covariance on one steradian from unit white noise, where the quadrature
    # does not give all of it.
    shape_noise: Array | None = None
    b_filters: Array | None = None

    @property
    def operator(self) -> Array:
        """The matrix from C_ℓ at the multipole nodes to the bands, of shape (bands, nodes)."""
        return self.filters * self.weights @ self._from_nodes

    @property
    def b_operator(self) -> Array:
        """The same matrix for the B modes' C_ℓ."""
        filters = 0 * self.filters if self.b_filters is None else self.b_filters
        return filters * self.weights @ self._from_nodes

    @cached_property
    def _from_nodes(self) -> Array:
        return self.multipoles.interpolation(self.ell)

    def covariance(self, spectra: Array, noise: Array, area: float) -> Matrix:
        """Compute the Gaussian covariance of every band of every pair of bins.

        Parameters
        ----------
        spectra
            The signal's C_ℓ, of shape (pairs, nodes).
        noise
            Each bin's shape noise σ_e²/n, in steradians.
        area
            The survey's area, in steradians.

        Returns
        -------
        Matrix of shape (pairs × bands, pairs × bands)
            The band is the faster index. A large one is sparse if its bands are independent.
        """
        i, j = np.triu_indices(len(noise))
        signal = np.empty((len(noise), len(noise), spectra.shape[1]))
        signal[i, j] = signal[j, i] = spectra

        def paired(c: Array) -> Array:
            return c[i][:, i] * c[j][:, j] + c[i][:, j] * c[j][:, i]

        only_noise = paired(np.diag(noise))
        with_signal = paired(signal + np.diag(noise)[..., None]) - only_noise[..., None]
        per_mode = self.filters * (2 * np.pi * self.weights / self.ell)
        by_node = [per_mode * w @ self.filters.T for w in self._from_nodes.T]
        white = per_mode @ self.filters.T if self.shape_noise is None else self.shape_noise
        pairs, bands = np.dstack([with_signal, only_noise]) / area, np.array([*by_node, white])
        slots = np.arange(len(i) * len(self.bands)).reshape(len(i), -1)
        if not np.triu(bands, 1).any():
            return from_blocks(slots.T, np.einsum("pqn,naa->apq", pairs, bands, optimize=True))
        covariance = np.empty(2 * slots.shape)
        for rows, pair in zip(covariance, pairs, strict=True):
            rows[:] = np.tensordot(pair, bands, 1).swapaxes(0, 1)
        return covariance.reshape(slots.size, -1)
