"""Distances in a w0–wa universe with curvature and massive neutrinos, as CLASS has them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ..arrays import Array, is_traced, xp
from .interface import Cosmology, Grid, Values

HUBBLE_DISTANCE = 2997.92458  # Mpc/h
BOLTZMANN = 8.617343e-5  # eV/K
PHOTON_DENSITY = 4.48162725e-7  # Ω h² at 1 K
MASSLESS_NEUTRINO = 7 / 8 * (4 / 11) ** (4 / 3)

# CLASS's values for what a run leaves out.
DEFAULTS = {
    "h": 0.67810,
    "Omega_b": 0.02238280 / 0.67810**2,
    "Omega_cdm": 0.1201075 / 0.67810**2,
    "Omega_k": 0.0,
    "w0_fld": -1.0,
    "wa_fld": 0.0,
    "T_cmb": 2.7255,
    "N_ur": 3.044,
    "N_ncdm": 0,
    "m_ncdm": 0.0,
    "deg_ncdm": 1.0,
    "T_ncdm": 0.71611,
}

EARLY_TIMES = Grid(np.array([1e4]))
# CLASS starts at this scale factor, where no more than this share may be other than radiation.
FIRST_A, NOT_RADIATION = 1e-14, 1e-4

# A quadrature over momentum, for the energy of a Fermi–Dirac gas in units of that of photons.
MOMENTA, _weights = np.polynomial.laguerre.laggauss(20)
OCCUPATIONS = 15 / np.pi**4 * _weights * MOMENTA**2 / (1 + np.exp(-MOMENTA))


class Relics(NamedTuple):
    """Photons, massless neutrinos and one species of massive ones.

    `T_cmb` is in K, and `T_ncdm` in units of it. `N_ur` counts the massless neutrinos, and
    `species` the massive ones, each of which has the `mass` in eV.
    """

    T_cmb: float
    N_ur: float
    species: float
    mass: float
    T_ncdm: float

    def massive(self, a: Array) -> Array:
        """Compute the massive neutrinos' Ω h² times a⁴, at each of the scale factors `a`."""
        if not is_traced(self.species) and self.species == 0:
            return np.zeros_like(a)
        temperature = self.T_ncdm * self.T_cmb
        mass = a[:, None] * (self.mass / (BOLTZMANN * temperature))
        energy = xp.sqrt(MOMENTA**2 + mass**2) @ OCCUPATIONS
        return self.species * PHOTON_DENSITY * temperature**4 * energy

    def massless(self) -> float:
        """Compute Ω h² of the photons and massless neutrinos today."""
        return PHOTON_DENSITY * self.T_cmb**4 * (1 + MASSLESS_NEUTRINO * self.N_ur)


@dataclass(slots=True)
class Background:
    """The expansion history of one cosmology. Each `omega` is a density Ω h² today.

    Dark energy has w(a) = w0 + wa (1 − a), and makes up the rest of the critical density.
    """

    h: float
    omega_b: float
    omega_cdm: float
    omega_nu: float
    Omega_k: float
    w0: float
    wa: float
    relics: Relics

    @classmethod
    def from_params(cls, params: Values) -> "Background":
        """Build the background from CLASS's parameters, given in any of the equivalent ways.

        A parameter that is left out takes CLASS's default.
        """
        p = DEFAULTS | params  # type: ignore[operator]
        species = p["N_ncdm"] * p["deg_ncdm"]
        mass = p["mnu"] / species if "mnu" in p else p["m_ncdm"]
        relics = Relics(p["T_cmb"], p["N_ur"], species, mass, p["T_ncdm"])
        h = p["H0"] / 100 if "H0" in p else p["h"]
        omega_b = p["omega_b"] if "omega_b" in p else p["Omega_b"] * h**2
        omega_nu = relics.massive(np.ones(1))[0]
        if "Omega_m" in p:
            omega_cdm = p["Omega_m"] * h**2 - omega_b - omega_nu
        elif "omega_m" in p:
            omega_cdm = p["omega_m"] - omega_b - omega_nu
        else:
            omega_cdm = p["omega_cdm"] if "omega_cdm" in p else p["Omega_cdm"] * h**2
        wa = p["w_early"] - p["w0_fld"] if "w_early" in p else p["wa_fld"]
        return cls(h, omega_b, omega_cdm, omega_nu, p["Omega_k"], p["w0_fld"], wa, relics)

    @property
    def Omega_m(self) -> float:
        """The matter density today, massive neutrinos included."""
        return (self.omega_b + self.omega_cdm + self.omega_nu) / self.h**2

    def derived(self) -> dict[str, float]:
        """Give the densities and expansion rate under all of CLASS's names."""
        h2, Omega_m = self.h**2, self.Omega_m
        return {
            "h": self.h,
            "H0": 100 * self.h,
            "omega_b": self.omega_b,
            "Omega_b": self.omega_b / h2,
            "omega_cdm": self.omega_cdm,
            "Omega_cdm": self.omega_cdm / h2,
            "omega_m": Omega_m * h2,
            "Omega_m": Omega_m,
            "Omega_k": self.Omega_k,
            "w0_fld": self.w0,
            "wa_fld": self.wa,
            "w_early": self.w0 + self.wa,
            "m_ncdm": self.relics.mass,
            "mnu": self.relics.mass * self.relics.species,
        }

    @property
    def _dark_energy(self) -> float:
        rest = self.omega_b + self.omega_cdm + self.omega_nu + self.relics.massless()
        return self.h**2 * (1 - self.Omega_k) - rest

    def has_big_bang(self) -> bool:
        """Say whether H² stays positive all the way back to an era of radiation, as CLASS needs."""
        ln_dilution = (1 - 3 * (self.w0 + self.wa)) * np.log(FIRST_A) - 3 * self.wa
        radiation = self.relics.massless() + self.relics.massive(np.zeros(1))[0]
        early = xp.log(abs(self._dark_energy) / radiation + 1e-300) + ln_dilution
        return (self.squared_rate(EARLY_TIMES).min() > 0) & (early < np.log(NOT_RADIATION))

    def squared_rate(self, grid: Grid) -> Array:
        """Compute (H / 100 km/s/Mpc)² at the quadrature nodes that span `grid`."""
        a = quadrature(grid).a
        matter, curvature = self.omega_b + self.omega_cdm, self.Omega_k * self.h**2
        rate = (self.relics.massless() + self.relics.massive(a)) * a**-4 + matter * a**-3
        dilution = xp.exp(-3 * (1 + self.w0 + self.wa) * np.log(a) - 3 * self.wa * (1 - a))
        return rate + curvature * a**-2 + self._dark_energy * dilution

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Compute the comoving radial distance χ and c/H, in Mpc, each of shape (len(grid.z),)."""
        return quadrature(grid).distances(1 / xp.sqrt(self.squared_rate(grid)))


def angular_diameter_distance(cosmology: Cosmology, grid: Grid, values: Values) -> Array:
    """Compute D_A = f_K(χ) / (1+z) in Mpc, at the redshifts of `grid`.

    `values` holds the cosmology's `Omega_k` and `h`.
    """
    distance, Omega_k = cosmology.distances(grid)[0], values["Omega_k"]
    if is_traced(Omega_k) or Omega_k:
        distance = transverse(distance, Omega_k * (values["h"] / HUBBLE_DISTANCE) ** 2)
    return distance / (1 + grid.z)


def is_curved(cosmology: Cosmology) -> bool:
    """Say whether a cosmology has curvature, or is traced with an Ω_k that varies."""
    return is_traced(cosmology.Omega_k) or cosmology.Omega_k != 0


def transverse(chi: Array, curvature: float) -> Array:
    """Compute the transverse distance f_K(χ) in Mpc, for a `curvature` of Ω_k (H0/c)² in 1/Mpc²."""
    # sinh(x)/x is smooth in x², which changes sign with the curvature.
    x2 = curvature * chi**2
    x = xp.sqrt(xp.maximum(abs(x2), 1e-4))
    curved = xp.where(x2 > 0, xp.sinh(x), xp.sin(x)) / x
    return chi * xp.where(abs(x2) > 1e-4, curved, 1 + x2 / 6 + x2**2 / 120)


class Quadrature(NamedTuple):
    """Scale factors `a`, and the matrix from 100 km/s/Mpc / H there to χ and c/H on a grid."""

    a: Array
    matrix: Array

    def distances(self, inverse_rate: Array) -> tuple[Array, Array]:
        """Give χ and c/H in Mpc, from 100 km/s/Mpc / H at the nodes."""
        both, count = self.matrix @ inverse_rate, len(self.matrix) // 2
        return both[:count], both[count:]


@lru_cache(maxsize=64)
def quadrature(grid: Grid) -> Quadrature:
    """Build the Chebyshev quadrature of χ = ∫ c dz / H for the redshifts of `grid`."""
    # 1/H is smooth in ln(1+z), so a few Chebyshev nodes give it and its integral exactly.
    span = max(np.log1p(grid.z.max()), 0.1)
    degree = 20 + int(12 * span)
    x = chebyshev.chebpts2(degree + 1)
    a = np.exp(-span * (x + 1) / 2)
    series = np.linalg.inv(chebyshev.chebvander(x, degree))
    wanted = 2 * np.log1p(grid.z) / span - 1
    integral = chebyshev.chebint(series, lbnd=-1, scl=span / 2)
    chi = chebyshev.chebvander(wanted, degree + 1) @ integral / a * (grid.z > 0)[:, None]
    matrix = HUBBLE_DISTANCE * np.vstack([chi, chebyshev.chebvander(wanted, degree) @ series])
    return Quadrature(a, matrix)
