"""The maps of a survey's mask, depth and PSF: the user's, or simulated."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import healpy as hp
import numpy as np
from ducc0 import healpix, sht
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import InputError
from ..support import options
from ..surveys.simulated import WHOLE_SKY
from ..surveys.text_tables import require_readable

ComplexArray = NDArray[np.complex128]  # a spin-2 field, or harmonic coefficients

MAPS = ("mask", "depth", "psf")
POINTING_NSIDE = 64  # its pixels are about a square degree, as KiDS's exposures are
DEPTH_MEAN, DEPTH_SCATTER = 3.1, 0.6
PSF_SCATTER = 0.02
HOLES = 0.03  # the fraction of pointings that a simulated mask lacks
DEEPEST = 13  # KiDS-1000's last class of depth ends here


@dataclass(frozen=True)
class Footprint:
    """The HEALPix pixels that a survey covers, and its observing conditions in each.

    Parameters
    ----------
    pixels
        Their indices in ring order. This and the other arrays have shape (pixels,).
    mask
        The fraction of each pixel that is observed.
    depth
        KiDS's measure of depth, which is about 3.1.
    psf
        The PSF's ellipticity, e1 + i e2.
    """

    nside: int
    pixels: np.ndarray
    mask: Array
    depth: Array
    psf: ComplexArray

    @classmethod
    def from_options(cls, given: dict[str, Any]) -> Self:
        """Read the `mask`, `depth` and `psf` maps that `given` names, and simulate the others.

        `given` also has the maps' `nside`, and the `area` of a simulated mask in deg².
        """
        nside = options.integer("nside", given["nside"], 8, 2048)
        if not hp.isnsideok(nside, nest=True):
            raise InputError(f"`nside` must be a power of 2, not {nside}.")
        maps = _simulated(nside, options.number("area", given["area"], 100, WHOLE_SKY))
        maps |= _read_all({name: Path(given[name]) for name in MAPS if given[name]}, nside)
        mask = np.nan_to_num(maps["mask"][0])
        if not (mask.any() and 0 <= mask.min() <= mask.max() <= 1):
            raise InputError(
                f"The mask {given['mask']} is empty, or is not from 0 to 1. Give the share of "
                "each pixel that the survey sees."
            )
        pixels = np.flatnonzero(mask)
        for name in ("depth", "psf"):
            if not np.isfinite(maps[name][:, pixels]).all():
                raise InputError(
                    f"{given[name]} has no value in some of the mask. Fill or mask those."
                )
        depth, (e1, e2) = maps["depth"][0, pixels], maps["psf"][:, pixels]
        if given["depth"] and not 0 < depth.min() <= depth.max() < DEEPEST:
            raise InputError(
                f"{given['depth']} runs from {depth.min():.3g} to {depth.max():.3g} in the mask. "
                f"Give KiDS's figure of depth, which is about {DEPTH_MEAN} and below {DEEPEST}."
            )
        if np.hypot(e1, e2).max() >= 1:
            raise InputError(f"{given['psf']} reaches beyond 1. Give ellipticities as fractions.")
        return cls(nside, pixels, mask[pixels], depth, e1 + 1j * e2)

    @property
    def pixel_area(self) -> float:
        """The solid angle of one pixel, in sr."""
        return hp.nside2pixarea(self.nside)

    def shear(self, E: ComplexArray, lmax: int) -> ComplexArray:
        """Synthesise γ1 + i γ2, of shape (pixels,), from E-mode a_ℓm in healpy's order."""
        maps = sht.synthesis(alm=E[None], lmax=lmax, spin=2, mode="GRAD_ONLY", **self._rings)
        return maps[0, self.pixels] + 1j * maps[1, self.pixels]

    def e_modes(self, field: ComplexArray, lmax: int) -> ComplexArray:
        """Compute the E-mode a_ℓm, in healpy's order, of a spin-2 field of shape (pixels,).

        The field is taken as zero outside the footprint.
        """
        maps = self.on_the_sky(np.array([field.real, field.imag]))
        sums = sht.adjoint_synthesis(map=maps, lmax=lmax, spin=2, mode="GRAD_ONLY", **self._rings)
        return self.pixel_area * sums[0]

    @cached_property
    def _rings(self) -> dict[str, np.ndarray]:
        """The HEALPix rings that the survey touches. healpy would transform the whole sky."""
        rings = healpix.Healpix_Base(self.nside, "RING").sht_info()
        touched = np.unique(
            rings["ringstart"].searchsorted(self.pixels.astype(np.uint64), "right") - 1
        )
        return {name: values[touched] for name, values in rings.items()}

    def on_the_sky(self, values: Array) -> Array:
        """Pad values of shape (..., pixels) with zeros, to full maps of shape (..., 12 nside²)."""
        maps = np.zeros((*values.shape[:-1], hp.nside2npix(self.nside)))
        maps[..., self.pixels] = values
        return maps


def _read_all(files: dict[str, Path], nside: int) -> dict[str, Array]:
    read = {name: _read(name, file, nside) for name, file in files.items()}
    frames = {frame: files[name] for name, (_, frame) in read.items() if frame}
    if len(frames) > 1:
        listed = " and ".join(f"{file} has COORDSYS {frame}" for frame, file in frames.items())
        raise InputError(f"{listed}. Rotate the maps to one frame, with healpy.Rotator.")
    return {name: maps for name, (maps, _) in read.items()}


def _read(name: str, file: Path, nside: int) -> tuple[Array, str]:
    """The maps, and the letter of their frame if the file names one."""
    fields = (0, 1) if name == "psf" else (0,)
    require_readable(file, 4 * 10**9)
    try:
        values, header = hp.read_map(file, field=fields, dtype=float, h=True)
    except (OSError, ValueError, IndexError, KeyError) as error:
        raise InputError(
            f"{file} is not a HEALPix file with {len(fields)} map(s) of the {name} ({error})."
        ) from None
    maps = np.atleast_2d(values)
    if (own := hp.get_nside(maps)) != nside:
        raise InputError(
            f"{file} has nside {own}, and the simulation has {nside}. Bring every map to the "
            "same resolution, for example with healpy.ud_grade, and set `nside` to it."
        )
    frame = dict(header).get("COORDSYS", "").upper()
    frame = "C" if frame.startswith(("Q", "EQ")) else frame[:1]  # equatorial has three names
    return np.where(hp.mask_bad(maps), np.nan, maps), frame if frame in {"C", "E", "G"} else ""


def _simulated(nside: int, area: float) -> dict[str, Array]:
    """A patch on the equator, three times as long as wide, of exposures that differ."""
    random, own = np.random.default_rng(0), min(nside, POINTING_NSIDE)
    lon, lat = hp.pix2ang(own, np.arange(hp.nside2npix(own)), lonlat=True)
    seen = random.random(len(lon)) > HOLES
    distance = np.where(seen, np.maximum(abs(lon - 180) / 3, abs(lat)), np.inf)
    mask = np.zeros(len(lon))
    mask[np.argsort(distance, kind="stable")[: round(len(lon) * area / WHOLE_SKY)]] = 1
    depth = random.normal(DEPTH_MEAN, DEPTH_SCATTER, len(lon))
    psf = random.normal(0, PSF_SCATTER, (2, len(lon)))
    maps = {"mask": mask, "depth": depth, "psf": psf}
    return {name: np.atleast_2d(hp.ud_grade(values, nside)) for name, values in maps.items()}
