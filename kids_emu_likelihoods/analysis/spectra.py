"""Angular spectra of cosmic shear, with no sampler."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..cosmology.interface import Cosmology
from ..cosmology.parameters import ALIASES, VARIES
from ..errors import InputError
from ..lensing.limber import Limber
from ..lensing.multipoles import Multipoles
from ..lensing.survey import pair_numbers
from ..surveys.nz_files import checked_sources
from ..theories.evaluator import Evaluator, OutOfRange


class Spectra(NamedTuple):
    """By bin, bin and multipole. The observed spectrum is EE − A_IA GI + A_IA² II."""

    EE: Array
    GI: Array
    II: Array


class ShearSpectra:
    """The spectra at `ell` of bins with the n(z) in the rows of `nz`, for any cosmology.

    Call it with the emulator's parameters as keywords, under CLASS's names.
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
        self._physics = physics
        self._evaluators: dict[frozenset[str], Evaluator] = {}

    def __call__(self, **params: float) -> Spectra:
        limber = self._limber
        cone = limber.lightcone(self._cosmology({ALIASES.get(n, n): v for n, v in params.items()}))
        G, I = limber.kernels(cone)  # noqa: E741
        spectra = limber.spectra(np.array([G, G, I, I]), np.array([G, I, G, I]), cone.power)
        GG, GI, IG, II = (spectra @ self._from_nodes)[:, self._pairs]
        return Spectra(GG, GI + IG, II)

    def _cosmology(self, params: Mapping[str, float]) -> Cosmology:
        if (names := frozenset(params)) not in self._evaluators:
            settings = dict.fromkeys(params, VARIES)
            self._evaluators[names] = Evaluator(settings, self._physics, {}, power=True)
        try:
            return self._evaluators[names](params).cosmology  # type: ignore[union-attr]
        except OutOfRange as excess:
            raise InputError(f"The cosmology has {excess}.") from None
