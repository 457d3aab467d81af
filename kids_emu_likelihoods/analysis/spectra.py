"""Angular spectra of cosmic shear, with no sampler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..cosmology.interface import Cosmology
from ..errors import InputError
from ..lensing.multipoles import Multipoles
from ..lensing.spectra import nla_terms
from ..lensing.survey import pair_numbers
from ..surveys.nz_files import checked_sources
from .cosmologies import OfCosmology


class Spectra(NamedTuple):
    """The angular spectra of lensing and of intrinsic alignments, of shape (..., bins, bins, ℓ).

    The observed spectrum is EE − A_IA GI + A_IA² II.
    """

    EE: Array
    GI: Array
    II: Array


class ShearSpectra:
    """The angular spectra of cosmic shear, as a function of the cosmological parameters.

    Call it with the emulator's parameters as keywords, under CLASS's names. Parameters that are
    arrays make a batch, whose shape leads that of each spectrum.

    Parameters
    ----------
    z, nz
        Redshifts, and each bin's n(z) there, of shape (bins, len(z)).
    ell
        The multipoles, from 1 to 100,000.
    physics
        A shipped physics, or the path of a trained file.
    """

    def __init__(
        self, z: ArrayLike, nz: ArrayLike, ell: ArrayLike, physics: str = "hmcode2016"
    ) -> None:
        z, nz, ell = (
            np.asarray(z, float),
            np.array(nz, float, ndmin=2),
            np.array(ell, float, ndmin=1),
        )
        if z.ndim != 1 or nz.shape[1:] != z.shape:
            raise InputError(
                f"`nz` has the shape {nz.shape}, and needs a row like `z` for each bin."
            )
        if ell.ndim != 1 or not (len(ell) and 1 <= ell.min() <= ell.max() <= 1e5):
            raise InputError("`ell` must be a list of multipoles from 1 to 100,000.")
        multipoles = Multipoles(ell.min(), ell.max(), stride=1)
        self._terms = nla_terms(checked_sources("`nz`", z, nz), multipoles, refinement=4)
        self._from_nodes = multipoles.interpolation(ell).T
        self._pairs = pair_numbers(len(nz))
        self._function = OfCosmology(self._spectra, physics)

    def __call__(self, **params: ArrayLike) -> Spectra:
        """Compute the EE, GI and II spectra, each of shape (..., bins, bins, len(ell))."""
        return Spectra(*np.moveaxis(self._function(params), -4, 0))

    def _spectra(self, cosmology: Cosmology) -> Array:
        return (self._terms(cosmology) @ self._from_nodes)[:, self._pairs]
