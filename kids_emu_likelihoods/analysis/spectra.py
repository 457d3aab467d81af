"""Angular spectra of cosmic shear, with no sampler."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..cosmology.interface import Cosmology
from ..errors import InputError
from ..lensing.limber import Limber
from ..lensing.multipoles import Multipoles
from ..lensing.survey import pair_numbers
from ..surveys.nz_files import checked_sources
from .cosmologies import Cosmologies


class Spectra(NamedTuple):
    """By bin, bin and multipole. The observed spectrum is EE − A_IA GI + A_IA² II."""

    EE: Array
    GI: Array
    II: Array


class ShearSpectra:
    """The spectra at `ell` of bins with the n(z) in the rows of `nz`, for any cosmology.

    Call it with the emulator's parameters as keywords, under CLASS's names. Parameters that are
    arrays make a batch, whose shape leads that of each spectrum.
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
        self._limber = Limber(checked_sources("`nz`", z, nz), multipoles, refinement=4)
        self._from_nodes = multipoles.interpolation(ell).T
        self._pairs = pair_numbers(len(nz))
        self._cosmologies = Cosmologies(physics)

    def __call__(self, **params: Any) -> Spectra:
        return Spectra(*np.moveaxis(self._cosmologies.map(self._spectra, params), -4, 0))

    def _spectra(self, cosmology: Cosmology) -> Array:
        limber = self._limber
        cone = limber.lightcone(cosmology)
        pairs = product(limber.kernels(cone), repeat=2)
        GG, GI, IG, II = (limber.spectra(first, second, cone.power) for first, second in pairs)
        return (np.stack([GG, GI + IG, II], axis=-3) @ self._from_nodes)[..., self._pairs, :]
