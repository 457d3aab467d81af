"""Distances in a w0–wa universe with curvature and massive neutrinos, as CLASS has them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ..arrays import Array
from ..numbers import exp, interpolated, row
from .interface import Grid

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


def _fermi_dirac_energy(mass: Array) -> Array:
    """The energy density of a neutrino species over that of photons at its temperature."""
    momenta, weights = np.polynomial.laguerre.laggauss(30)
    occupation = weights * momenta**2 / (1 + np.exp(-momenta))
    return 15 / np.pi**4 * np.hypot(momenta, mass[:, None]) @ occupation


# Masses in units of the temperature, close enough to interpolate linearly to 10⁻⁶.
_MASSES = np.concatenate([[0], np.geomspace(1e-3, 3e3, 5000), [1e9]])
_ENERGIES = _fermi_dirac_energy(_MASSES)


class Relics(NamedTuple):
    """Photons, massless neutrinos and one species of massive ones."""

    T_cmb: float
    N_ur: float
    species: float
    mass: float
    T_ncdm: float

    def massive(self, a: Any) -> Any:
        """The massive neutrinos' Ω h² times a⁴, at each scale factor in `a`."""
        temperature = self.T_ncdm * self.T_cmb
        energy = interpolated(a * (self.mass / (BOLTZMANN * temperature)), _MASSES, _ENERGIES)
        return self.species * PHOTON_DENSITY * temperature**4 * energy

    def massless(self) -> float:
        """Ω h² of the rest, today."""
        return PHOTON_DENSITY * self.T_cmb**4 * (1 + MASSLESS_NEUTRINO * self.N_ur)


@dataclass(slots=True)
class Background:
    """The expansion history. Densities are Ω h² today."""

    h: float
    omega_b: float
    omega_cdm: float
    omega_nu: float
    Omega_k: float
    w0: float
    wa: float
    relics: Relics

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> "Background":
        """From CLASS's parameters, given in any of the equivalent ways."""
        p = DEFAULTS | params  # type: ignore[operator]
        species = p["N_ncdm"] * p["deg_ncdm"]
        mass = p["mnu"] / species if "mnu" in p else p["m_ncdm"]
        relics = Relics(p["T_cmb"], p["N_ur"], species, mass, p["T_ncdm"])
        h = p["H0"] / 100 if "H0" in p else p["h"]
        omega_b = p["omega_b"] if "omega_b" in p else p["Omega_b"] * h**2
        omega_nu = _massive_today(relics)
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
        return (self.omega_b + self.omega_cdm + self.omega_nu) / self.h**2

    def derived(self) -> dict[str, float]:
        """The densities and expansion rate under all of CLASS's names."""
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

    def has_big_bang(self) -> Any:
        """Whether H² stays positive all the way back, to an era of radiation, as CLASS needs."""
        plain = (self.Omega_k >= 0) & (self._dark_energy >= 0) & (self.w0 + self.wa < 0)
        if plain is True:
            return True
        ln_dilution = (1 - 3 * (self.w0 + self.wa)) * np.log(FIRST_A) - 3 * self.wa
        radiation = self.relics.massless() + self.relics.massive(0.0)
        early = np.log(np.abs(self._dark_energy) / radiation + 1e-300) + ln_dilution
        expands = self.squared_rate(EARLY_TIMES).min(-1, keepdims=True) > 0
        return expands & (early < np.log(NOT_RADIATION))

    def squared_rate(self, grid: Grid) -> Array:
        """(H / 100 km/s/Mpc)² at the quadrature nodes that span `grid`."""
        nodes = quadrature(grid)
        matter, curvature = self.omega_b + self.omega_cdm, self.Omega_k * self.h**2
        radiation, dark = self.relics.massless(), self._dark_energy
        rate = row(radiation, matter, curvature).dot(nodes.dilution) + _massive(self.relics, grid)
        if type(self.w0) is type(self.wa) is float and self.w0 == -1 and self.wa == 0:
            return rate + dark
        return rate + dark * exp(row(1 + self.w0 + self.wa, self.wa).dot(nodes.dark_energy))

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """The comoving radial distance χ and the Hubble distance c/H, in Mpc."""
        return quadrature(grid).distances(self.squared_rate(grid) ** -0.5)


def angular_diameter_distance(cosmology: Any, grid: Grid, values: Mapping[str, Any]) -> Array:
    """In Mpc. `values` holds the cosmology's Ω_k and h."""
    distance, Omega_k = cosmology.distances(grid)[0], values["Omega_k"]
    if type(Omega_k) is np.ndarray or Omega_k:
        radius = HUBBLE_DISTANCE / (values["h"] * (abs(Omega_k) + 1e-30) ** 0.5)
        angle = distance / radius
        distance = radius * np.where(Omega_k > 0, np.sinh(angle), np.sin(angle))
    return distance / (1 + grid.z)


class Quadrature(NamedTuple):
    a: Array
    dilution: Array  # of radiation, matter and curvature
    dark_energy: Array  # the two terms in the logarithm of its density
    matrix: Array  # from 100 km/s/Mpc / H at the nodes to χ and c/H on the grid

    def distances(self, inverse_rate: Array) -> tuple[Array, Array]:
        both, count = inverse_rate.dot(self.matrix.T), len(self.matrix) // 2
        return both[..., :count], both[..., count:]


@lru_cache(maxsize=64)
def quadrature(grid: Grid) -> Quadrature:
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
    return Quadrature(a, a ** np.c_[[-4, -3, -2]], 3 * np.array([-np.log(a), a - 1]), matrix)


def _cached_if_fixed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Most runs fix the neutrino mass. A batch of masses cannot be a key."""
    cached = lru_cache(maxsize=8)(function)

    def call(*args: Any) -> Any:
        try:
            return cached(*args)
        except TypeError:
            return function(*args)

    return call


@_cached_if_fixed
def _massive_today(relics: Relics) -> Any:
    density = relics.massive(1.0)
    return float(density) if isinstance(density, float) else density


@_cached_if_fixed
def _massive(relics: Relics, grid: Grid) -> Array:
    nodes = quadrature(grid)
    return relics.massive(nodes.a) * nodes.dilution[0]
