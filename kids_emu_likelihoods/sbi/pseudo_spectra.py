"""The estimator that measured and simulated data share: binned E-mode pseudo-C_ℓ."""

import healpy as hp
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import eval_jacobi, j1

from ..arrays import Array
from ..errors import InputError
from .footprint import Footprint


class PseudoSpectra:
    """An estimator of binned E-mode pseudo-C_ℓ, with shape noise removed but not the mask.

    Each band averages its multipoles with weights 2ℓ+1. Pairs of bins are in the order (1,1), (1,2)
    … (2,2) …

    Parameters
    ----------
    edges
        The bands' edges in ℓ, of shape (bands + 1,). A band includes its lower edge only.
    lmax
        The highest multipole of the harmonic transforms.
    """

    def __init__(self, footprint: Footprint, edges: Array, lmax: int) -> None:
        self.footprint, self.edges, self.lmax = footprint, edges, lmax
        self.ell = ell = np.arange(lmax + 1)
        modes = ((edges[:-1, None] <= ell) & (ell < edges[1:, None])) * (2 * ell + 1)
        if not modes.any(axis=1).all():
            raise InputError("A band holds no multipole. Use fewer `bands`, or a wider `ell`.")
        self.binning = modes / modes.sum(axis=1, keepdims=True)
        # Each stored a_ℓm with m > 0 stands for two.
        degree, order = hp.Alm.getlm(lmax)
        self._weights = self.binning[:, degree] * np.where(order, 2, 1) / (2 * degree + 1)

    @property
    def pixel_window(self) -> Array:
        """The pixel window 2 J1(x)/x of a disc with a pixel's area, of shape (lmax + 1,)."""
        x = (self.ell + 0.5) * np.sqrt(self.footprint.pixel_area / np.pi)
        return 2 * j1(x) / x

    def of_catalogue(
        self, ra: ArrayLike, dec: ArrayLike, e1: ArrayLike, e2: ArrayLike, bin: ArrayLike
    ) -> Array:
        """Measure the pseudo-C_ℓ of a shear catalogue, whose columns have shape (galaxies,).

        Parameters
        ----------
        ra, dec
            Positions in degrees, in the mask's frame. Galaxies outside the mask are left out.
        e1, e2
            Ellipticities, with HEALPix's signs.
        bin
            The redshift bin, counted from 1. Galaxies with 0 are left out.

        Returns
        -------
        The bands of each pair in turn, of shape (pairs × bands,).
        """
        if len({np.shape(column) for column in (ra, dec, e1, e2, bin)}) > 1:
            raise InputError("ra, dec, e1, e2 and bin must each have one number for each galaxy.")
        size, numbers = hp.nside2npix(self.footprint.nside), np.asarray(bin, int)
        if not (
            all(np.isfinite(x).all() for x in (ra, e1, e2))
            and (np.abs(dec) <= 90).all()
            and numbers.min() >= 0
        ):
            raise InputError("The catalogue has a NaN, a bin below 0, or a dec beyond 90 degrees.")
        slots = numbers * size + hp.ang2pix(self.footprint.nside, ra, dec, lonlat=True)
        counts, first, second, squares = (
            np.bincount(slots, weights, (numbers.max() + 1) * size).reshape(-1, size)[
                1:, self.footprint.pixels
            ]
            for weights in (None, e1, e2, np.square(e1) + np.square(e2))
        )
        if not (counts.any(axis=1).all() and counts.sum() > np.count_nonzero(numbers) / 2):
            raise InputError(
                "A bin has no galaxy in the mask, or most galaxies lie outside it. Check that the "
                "angles are in degrees, and in the mask's coordinates."
            )
        return self.of_sums(counts, first + 1j * second, squares)

    def of_sums(self, counts: np.ndarray, ellipticities: np.ndarray, squares: np.ndarray) -> Array:
        """Measure the pseudo-C_ℓ from sums over the galaxies in each pixel.

        Parameters
        ----------
        counts, ellipticities, squares
            The sums of 1, e1 + i e2 and |e|², each of shape (bins, pixels).

        Returns
        -------
        The bands of each pair in turn, of shape (pairs × bands,).
        """
        footprint = self.footprint
        mean_count = counts.sum(axis=1) / footprint.mask.sum()
        E = np.array([footprint.e_modes(field, self.lmax) for field in ellipticities])
        first, second = np.triu_indices(len(counts))
        spectra = (E[first] * E[second].conj()).real @ self._weights.T
        # Each galaxy's correlation with itself is the shape noise.
        spectra[first == second] -= (
            footprint.pixel_area**2 * squares.sum(axis=1)[:, None] / (8 * np.pi)
        )
        return (spectra / (mean_count[first] * mean_count[second])[:, None]).ravel()

    def filters(self, counts: Array) -> Array:
        """Compute the mixing matrices from the full-sky E-mode C_ℓ to the expected bands.

        Parameters
        ----------
        counts
            The expected number of galaxies, of shape (bins, pixels).

        Returns
        -------
        The matrices, which include the pixel window, of shape (pairs, bands, lmax + 1).
        """
        footprint, reach = self.footprint, 3 * self.footprint.nside - 1
        weights = counts * footprint.mask.sum() / counts.sum(axis=1, keepdims=True)
        alms = [hp.map2alm(one, reach, iter=0) for one in footprint.on_the_sky(weights)]
        spectra = [
            hp.alm2cl(alms[i], alms[j]) for i, j in zip(*np.triu_indices(len(alms)), strict=True)
        ]
        # In angle, the weights' correlation function simply multiplies ξ+ and ξ−.
        x, steps = np.polynomial.legendre.leggauss(self.lmax + reach // 2 + 2)
        terms = np.transpose(np.array(spectra) * (2 * np.arange(reach + 1) + 1) / (4 * np.pi))
        correlations = np.polynomial.legendre.legval(x, terms) * steps
        degree = np.maximum(self.ell - 2, 0)[:, None]
        filters = 0
        for sign, powers in ((1, (0, 4)), (-1, (4, 0))):
            wigner = (
                (1 + sign * x) ** 2 / 4 * eval_jacobi(degree, *powers, x) * (self.ell >= 2)[:, None]
            )
            filters = filters + (self.binning @ wigner * correlations[:, None]) @ wigner.T
        return filters * (2 * self.ell + 1) / 4 * self.pixel_window**2
