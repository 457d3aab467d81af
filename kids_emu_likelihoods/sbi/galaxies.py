"""A survey's galaxies: how many there are in each pixel, where, and how well they are measured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..lensing.correlations import ARCMIN
from ..lensing.redshifts import Sources, on_one_grid
from ..support import options
from ..surveys.analytic_nz import binned_sources
from ..surveys.nz_files import read_nz
from .footprint import DEPTH_MEAN, ComplexArray, Footprint

# KiDS-1000's ten classes of depth, and the depth that stands for each.
DEPTH_EDGES = np.array([2.328, 2.566, 2.805, 3.043, 3.281, 3.519, 3.757, 3.995, 4.233])
DEPTHS = 2.209 + 0.238 * np.arange(10)
# By bin: KiDS-1000's values, and the limits on each. A slope is with respect to depth.
BIN_PROPERTIES: dict[str, tuple[list[float] | float, float, float]] = {
    "density": ([0.717425, 1.300479, 2.577931, 2.010033, 2.564117], 0, 100),
    "density_slope": ([-0.035002, -0.041813, -0.242983, -0.250177, -0.416808], -20, 20),
    "sigma_e": ([0.266639, 0.256873, 0.279306, 0.255245, 0.261484], 0, 1),
    "sigma_e_slope": ([0.001811, 0.0013, -0.000859, -0.00062, 0.002394], -0.1, 0.1),
    "z_slope": ([-0.0007, -0.0002, -0.0037, -0.0083, -0.0187], -0.1, 0.1),
    "dz_mean": (0, -0.2, 0.2),
    "dz_sigma": ([0.0106, 0.0113, 0.0118, 0.0087, 0.0097], 0, 0.1),
    "m_mean": ([-0.009, -0.011, -0.015, 0.002, 0.007], -0.2, 0.2),
    "m_sigma": ([0.019, 0.020, 0.017, 0.012, 0.010], 0, 0.2),
    "c1_mean": ([1.24e-4, 0.21e-4, 3.76e-4, 0.41e-4, -4.57e-4], -0.01, 0.01),
    "c1_sigma": ([2.09e-4, 1.40e-4, 1.12e-4, 1.29e-4, 1.29e-4], 0, 0.01),
    "c2_mean": ([1.70e-4, 5.25e-4, 6.54e-4, 8.31e-4, 6.97e-4], -0.01, 0.01),
    "c2_sigma": ([2.06e-4, 1.34e-4, 1.11e-4, 1.26e-4, 1.26e-4], 0, 0.01),
    "alpha1_mean": ([-0.0021, 0.0175, 0.0077, 0.0425, -0.0311], -1, 1),
    "alpha1_sigma": ([0.0136, 0.0095, 0.0076, 0.0113, 0.0085], 0, 1),
    "alpha2_mean": ([0.0166, 0.0045, 0.0102, 0.0475, -0.0362], -1, 1),
    "alpha2_sigma": ([0.0142, 0.0093, 0.0079, 0.0089, 0.0083], 0, 1),
}
BIASES = ("dz", "m", "c1", "c2", "alpha1", "alpha2")


@dataclass(frozen=True)
class GalaxySample:
    """A survey's source galaxies: their numbers, shape noise, n(z) and measurement biases.

    Parameters
    ----------
    counts
        The expected number of galaxies before clustering, of shape (bins, pixels).
    sigma_e
        The ellipticity dispersion per component, of shape (bins, pixels).
    depth_class
        Each pixel's class of depth, counted from 0, of shape (pixels,).
    sources
        The n(z), with a realisation for each class of depth.
    psf
        The PSF's ellipticity e1 + i e2, of shape (pixels,).
    bias_means, bias_sigmas
        The Gaussian prior of each of `BIASES`, of shape (6, bins).
    """

    counts: Array
    sigma_e: Array
    depth_class: np.ndarray
    sources: Sources
    psf: ComplexArray
    bias_means: Array
    bias_sigmas: Array

    @classmethod
    def from_options(cls, given: dict[str, Any], footprint: Footprint) -> Self:
        """Populate a footprint with the galaxies that the `survey` options in `given` describe.

        The `density`, per arcmin², and `sigma_e` are linear in depth.
        """
        tables = depth_tables(given)
        sources = (
            _read(tables, given["depth_nz_column"]) if tables else binned_sources(given["nz"])[0]
        )
        properties = {
            name: options.per_bin(name, given[name], sources.bins, low, high)
            for name, (_, low, high) in BIN_PROPERTIES.items()
        }
        if not tables:
            sources = sources.moved(np.outer(DEPTHS - DEPTH_MEAN, properties["z_slope"]))
        depth_class = DEPTH_EDGES.searchsorted(footprint.depth)
        density, sigma_e = (
            properties[name][:, None] + np.outer(properties[f"{name}_slope"], DEPTHS[depth_class])
            for name in ("density", "sigma_e")
        )
        if density.min() <= 0 or sigma_e.min() < 0:
            raise InputError("`density` or `sigma_e` reaches zero at some depth. Lower its slope.")
        galaxies = cls(
            density * footprint.mask * footprint.pixel_area / ARCMIN**2,
            sigma_e,
            depth_class,
            sources,
            footprint.psf,
            *(
                np.array([properties[f"{name}_{end}"] for name in BIASES])
                for end in ("mean", "sigma")
            ),
        )
        model = options.choice("model", given["model"], ("anisotropic", "isotropic"))
        return galaxies if model == "anisotropic" else galaxies._isotropic(footprint.mask)

    @property
    def mean_sources(self) -> Sources:
        """Each bin's n(z), averaged over the survey's galaxies."""
        classes = len(self.sources.density)
        shares = [np.bincount(self.depth_class, row, classes) for row in self.counts]
        return Sources(self.sources.z, np.einsum("bc,cbz->bz", shares, self.sources.density))

    @property
    def mean_sigma_e(self) -> Array:
        """The rms of `sigma_e` over each bin's galaxies, of shape (bins,)."""
        return np.sqrt(np.average(self.sigma_e**2, axis=1, weights=self.counts))

    def offsets(self, c1: Array, c2: Array, alpha1: Array, alpha2: Array) -> ComplexArray:
        """Compute the spurious ellipticity e_k = c_k + α_k e_k^PSF of the additive and PSF biases.

        Each argument has shape (bins,). The result is e1 + i e2, of shape (bins, pixels).
        """
        first, second = np.outer(alpha1, self.psf.real), np.outer(alpha2, self.psf.imag)
        return first + c1[:, None] + 1j * (second + c2[:, None])

    def _isotropic(self, mask: Array) -> Self:
        """Spread the same galaxies evenly under the mask, with no PSF ellipticity."""
        return type(self)(
            np.outer(self.counts.sum(axis=1), mask / mask.sum()),
            self.mean_sigma_e[:, None] + 0 * mask,
            0 * self.depth_class,
            Sources(self.sources.z, self.mean_sources.density[None]),
            0 * self.psf,
            self.bias_means,
            self.bias_sigmas,
        )


def depth_tables(given: dict[str, Any]) -> list[list[Path]]:
    """List the n(z) files that the `depth_nz` pattern names, by class of depth and then bin.

    The list is empty if `given` has no pattern.
    """
    if not (pattern := given["depth_nz"]):
        if given["depth_nz_column"]:
            raise InputError("`depth_nz_column` describes `depth_nz`. Give that too, or remove it.")
        return []

    def path(depth: int, number: int) -> Path:
        return Path(pattern.replace("{depth}", str(depth)).replace("{bin}", str(number)))

    if "{depth}" not in pattern or "{bin}" not in pattern:
        raise InputError("`depth_nz` needs {depth} and {bin} in its name.")
    if early := [file for file in (path(0, 1), path(1, 0)) if file.exists()]:
        raise InputError(f"{early[0]} would be left out. Number depths and bins from 1.")
    bins = next(number for number in range(1, 100) if not path(1, number + 1).exists())
    return [[path(d + 1, b + 1) for b in range(bins)] for d in range(len(DEPTHS))]


def _read(tables: list[list[Path]], column: str | None) -> Sources:
    each = [read_nz(f, column, 1, option="depth_nz_column").mean for row in tables for f in row]
    z, density = on_one_grid([(one.z, one.density[0]) for one in each])
    return Sources(z, density.reshape(len(tables), -1, len(z)))
