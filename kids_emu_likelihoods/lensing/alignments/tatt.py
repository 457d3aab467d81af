"""Tidal alignment and tidal torquing, TATT (Blazek et al. 2019).

A galaxy's shape is c₁ s + c_δ δs + c₂ s², for the tidal field s. With F = C₁ρ_crit Ω_m and
x = (1+z) / (1+pivot),

    c₁ = −A_IA F x^eta_IA / D,    c_δ = b_TA c₁,    c₂ = 5 A2_IA F x^eta2_IA / D².

The terms in s alone are those of NLA. The others are the one-loop spectra of today's linear P,
times D⁴, and have B modes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ...arrays import Array, vector, xp
from ...cosmology.interface import Cosmology, Grid, Values, resampling
from ..limber import Lightcone, Limber
from ..tracers import Kernels
from .interface import Modes
from .loops import Loops, OneLoop
from .nla import AMPLITUDE, NLA, PIVOT, evolution, growth_factor

K_RANGE = (1e-3, 300)  # of the loops, in 1/Mpc


class Tides(NamedTuple):
    """What TATT needs of a cosmology."""

    strength: Array  # F / D, of shape (shells,)
    growth: Array
    loops: Array  # today's, at k = (ℓ+½)/χ, of shape (8, rows of the table of P, multipoles)


@dataclass(frozen=True)
class TATT:
    """The TATT model, whose parameters follow the survey's `prefix`.

    `pivot` is the redshift at which the two slopes have no effect.
    """

    prefix: str
    pivot: float = PIVOT

    @property
    def parameters(self) -> list[str]:
        """The names of the two amplitudes, the bias, and the amplitudes' slopes in redshift."""
        return [f"{self.prefix}_{name}" for name in ("A_IA", "A2_IA", "b_TA", "eta_IA", "eta2_IA")]

    @property
    def nonlinear(self) -> list[str]:
        """The names of the slopes."""
        return self.parameters[3:]

    def prepare(self, cosmology: Cosmology, limber: Limber, cone: Lightcone) -> Tides:
        """Compute the growth, and the one-loop spectra along the light cone."""
        one_loop, today = _one_loop()
        loops = one_loop(xp.exp(cosmology.ln_power(today, nonlinear=False)[0]))
        growth = growth_factor(cosmology, limber)
        along = limber.on_rows((loops @ _to_table(limber))[:, None], cone.row_distances)
        return Tides(AMPLITUDE * cosmology.Omega_m / growth, growth, along)

    def spectra(
        self, limber: Limber, cone: Lightcone, prepared: Tides, kernels: Kernels, values: Values
    ) -> Modes:
        """Project the E and B modes of the observed shapes."""
        nla = NLA(self.prefix, self.pivot).spectra(limber, cone, prepared.strength, kernels, values)
        EE, BB = self._loop_terms(limber, prepared, kernels, values)
        weights = vector(*self.weights(values)[3:])
        return Modes(nla.EE + xp.tensordot(weights, EE, 1), xp.tensordot(weights[-3:], BB, 1))

    def terms(
        self, limber: Limber, cone: Lightcone, prepared: Tides, kernels: Kernels, values: Values
    ) -> Sequence[Modes]:
        """Project NLA's three terms, and then seven of one loop."""
        nla = NLA(self.prefix, self.pivot).terms(limber, cone, prepared.strength, kernels, values)
        EE, BB = self._loop_terms(limber, prepared, kernels, values)
        return [*nla, *map(Modes, EE[:-3]), *map(Modes, EE[-3:], BB)]

    def weights(self, values: Values) -> Sequence[float]:
        """Give the weight of each term, as a product of the amplitudes of s, δs and s²."""
        A_IA, A2_IA, b_TA = (values.get(name, 0) for name in self.parameters[:3])
        a, b, c = -A_IA, -A_IA * b_TA, A2_IA
        return 1, a, a * a, b, c, a * b, a * c, b * b, c * c, b * c

    def _loop_terms(
        self, limber: Limber, tides: Tides, kernels: Kernels, values: Values
    ) -> tuple[Array, Array]:
        """The E modes of the last seven terms, and the B modes of the last three."""
        first, second = (evolution(limber.z, self.pivot, values, eta) for eta in self.nonlinear)
        lensed = kernels.lensing
        aligned = tides.strength * first * kernels.density
        torqued = 5 * tides.strength / tides.growth * second * kernels.density

        def paired(one: Array, other: Array) -> Array:
            return limber.row_weights(one * tides.growth**4, other)

        def crossed(one: Array, other: Array) -> Array:
            return paired(one, other) + paired(other, one)

        loops = Loops(*tides.loops)
        both_aligned, both_torqued = paired(aligned, aligned), paired(torqued, torqued)
        mixed = crossed(aligned, torqued)
        EE = [
            crossed(lensed, aligned) @ loops.matter_weighted,
            crossed(lensed, torqued) @ loops.matter_torque,
            2 * both_aligned @ loops.matter_weighted,
            mixed @ loops.matter_torque,
            both_aligned @ loops.weighted_EE,
            both_torqued @ loops.torque_EE,
            mixed @ loops.mixed_EE,
        ]
        BB = [
            both_aligned @ loops.weighted_BB,
            both_torqued @ loops.torque_BB,
            mixed @ loops.mixed_BB,
        ]
        return xp.stack(EE), xp.stack(BB)


@cache
def _one_loop() -> tuple[OneLoop, Grid]:
    one_loop = OneLoop(*K_RANGE)
    return one_loop, Grid(np.zeros(1), one_loop.k_in, tolerance=1e-4)


@lru_cache(maxsize=16)
def _to_table(limber: Limber) -> Array:
    """The matrix from a loop's own wavenumbers to those of the table of P."""
    table = limber.power_grid
    return _one_loop()[0].interpolation(table.k) @ resampling(table, table)[1]
