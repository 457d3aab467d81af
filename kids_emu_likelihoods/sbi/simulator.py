"""The forward model, from a cosmology to measured pseudo-C_ℓ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import healpy as hp
import numpy as np

from ..arrays import Array
from ..cosmology.interface import Cosmology
from ..errors import InputError
from ..lensing.multipoles import spin_factor
from ..support import options
from . import lognormal
from .footprint import MAPS, ComplexArray, Footprint
from .galaxies import BIN_PROPERTIES, GalaxySample
from .pseudo_spectra import PseudoSpectra
from .shells import MatterShells

DEFAULTS: dict[str, Any] = {
    "model": "anisotropic",
    "nside": 64,
    "area": 10000,
    "ell": None,
    "bands": 6,
    "shells": 10,
    "galaxy_bias": 1,
    "nz": None,
    "depth_nz": None,
    "depth_nz_column": None,
    **dict.fromkeys(MAPS),
    **{name: values for name, (values, _, _) in BIN_PROPERTIES.items()},
}
# Options that a user's file leaves with no effect.
REPLACED = {"area": "mask", "nz": "depth_nz", "z_slope": "depth_nz"}


class Simulator:
    """A forward model of a shear survey, from lognormal matter fields to measured pseudo-C_ℓ.

    Parameters
    ----------
    description
        A config's `survey` mapping, with `DEFAULTS` for what it leaves out.

    Attributes
    ----------
    estimator
        The `PseudoSpectra` with which real data must be measured too.
    """

    def __init__(self, description: Mapping[str, Any] | None = None) -> None:
        own = options.mapping("survey", description, DEFAULTS)
        for name, file in REPLACED.items():
            if own.get(name) is not None and own.get(file):
                raise InputError(f"`{file}` replaces `{name}`. Remove one of them.")
        # KiDS-1000's slopes belong to its own values.
        given = DEFAULTS | {f"{n}_slope": 0 for n in ("density", "sigma_e") if n in own} | own
        given |= {"z_slope": 0} if given["depth_nz"] else {}
        self.footprint = Footprint.from_options(given)
        self.galaxies = GalaxySample.from_options(given, self.footprint)
        nside = self.footprint.nside
        low, high = options.interval(
            "ell", given["ell"] or [nside / 8 + 2, 1.5 * nside], 2, 1.5 * nside
        )
        edges = np.geomspace(low, high, options.integer("bands", given["bands"], 1, 50) + 1)
        self.estimator = PseudoSpectra(self.footprint, edges, lmax=2 * nside)
        count = options.integer("shells", given["shells"], 4, 60)
        self.shells = MatterShells(self.galaxies.mean_sources, count, 2 * nside)
        self.galaxy_bias = options.number("galaxy_bias", given["galaxy_bias"], 0, 3)
        window = np.sqrt(spin_factor(self.estimator.ell).clip(0)) * self.estimator.pixel_window
        self._to_shear = -window[hp.Alm.getlm(2 * nside)[0]]

    def __call__(self, cosmology: Cosmology, A_IA: float, seed: int | Sequence[int]) -> Array:
        """Simulate the survey once, with its own sky, biases, galaxy counts and shape noise.

        Parameters
        ----------
        A_IA
            The amplitude of intrinsic alignments, in the NLA model.
        seed
            An integer, or a sequence of them, that fixes every random number.

        Returns
        -------
        The pseudo-C_ℓ bands of each pair of bins in turn, of shape (pairs × bands,).
        """
        # Separate streams, so that two models given one seed see the same sky and the same noise.
        sky, calibration, positions, shapes = np.random.default_rng(seed).spawn(4)
        galaxies = self.galaxies
        dz, m, *additive = calibration.normal(galaxies.bias_means, galaxies.bias_sigmas)
        populations = self.shells.populations(galaxies.sources, dz)

        density, shear = np.zeros(galaxies.counts.shape), np.zeros(galaxies.counts.shape, complex)
        for shell, (contrast, reduced) in enumerate(self.fields(cosmology, A_IA, sky)):
            here = populations[..., shell].T.take(galaxies.depth_class, axis=1)
            here *= np.maximum(1 + self.galaxy_bias * contrast, 0)
            density += here
            shear += here * reduced
        density = np.maximum(density, 1e-9)

        # No galaxy is made. Lensing turns random shapes into ones whose mean is the reduced
        # shear, so a pixel's sum is its count times that, plus noise that is close to Gaussian.
        counts = positions.poisson(galaxies.counts * density).astype(float)
        gain = 1 + m[:, None]
        mean = gain * shear / density + galaxies.offsets(*additive)
        variance = counts * (gain * galaxies.sigma_e) ** 2
        noise = shapes.standard_normal((*counts.shape, 2)).view(complex)[..., 0]
        sums = counts * mean + np.sqrt(variance) * noise
        return self.estimator.of_sums(counts, sums, 2 * variance + counts * np.abs(mean) ** 2)

    def fields(
        self, cosmology: Cosmology, A_IA: float, random: np.random.Generator
    ) -> Iterator[tuple[Array, ComplexArray]]:
        """Draw one sky, and yield each shell's density contrast δ and reduced shear γ/(1 − κ).

        Both have shape (pixels,), over the footprint. The shear is complex, and includes intrinsic
        alignments of amplitude `A_IA`.
        """
        matter, pixels = self.shells.matter(cosmology), self.footprint.pixels
        nside, lmax = self.footprint.nside, self.estimator.lmax
        contrasts, alms = [], []
        for contrast in lognormal.contrasts(self.shells.windows, matter.spectra, nside, random):
            contrasts.append(contrast[pixels])
            alms.append(hp.map2alm(contrast, lmax, iter=0))
        convergences = matter.lensing @ contrasts
        effective = (matter.lensing - A_IA * np.diag(matter.alignment)) @ alms * self._to_shear
        for contrast, convergence, E in zip(contrasts, convergences, effective, strict=True):
            yield contrast, self.footprint.shear(E, lmax) / (1 - convergence)
