"""The non-linear alignment model (Bridle & King 2007), and its forms with one amplitude a bin.

A galaxy's shape is F δ, with F = −A C₁ρ_crit Ω_m / D(z). The models differ in the amplitude A.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Array, vector, xp
from ...cosmology.interface import Cosmology, Values
from ..limber import Lightcone, Limber
from ..tracers import Kernels
from .interface import Modes

AMPLITUDE = 0.013877  # C₁ρ_crit
# Growth is read off the linear P at this k in 1/Mpc, inside any neutrino's free streaming.
K_GROWTH = 2.0
PIVOT = 0.3
LOG10_PIVOT_MASS = 13.5  # in solar masses / h


def growth_factor(cosmology: Cosmology, limber: Limber) -> Array:
    """Compute D(z), which is 1 today, with shape (shells,)."""
    ln_linear = cosmology.ln_power(limber.column_at(K_GROWTH), nonlinear=False)[:, 0]
    return xp.exp(0.5 * (ln_linear[1:] - ln_linear[0]))


def evolution(z: Array, pivot: float, values: Values, slope: str) -> Array:
    """Compute ((1+z) / (1+pivot))^η, where η is the parameter named `slope`, if it is given."""
    return ((1 + z) / (1 + pivot)) ** values[slope] if slope in values else np.ones_like(z)


@dataclass(frozen=True)
class _FollowingMatter:
    """Shapes that follow δ, as lensing does, so that the two kernels add."""

    prefix: str

    def amplitude(self, z: Array, values: Values) -> Array:
        """Give A, in a shape that broadcasts to (bins, shells)."""
        raise NotImplementedError

    def prepare(self, cosmology: Cosmology, limber: Limber, cone: Lightcone) -> Array:
        """Compute C₁ρ_crit Ω_m / D(z), of shape (shells,)."""
        return AMPLITUDE * cosmology.Omega_m / growth_factor(cosmology, limber)

    def spectra(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Modes:
        """Project the observed shapes."""
        shape = kernels.lensing - self.amplitude(limber.z, values) * prepared * kernels.density
        return Modes(limber.spectra(shape, shape, cone.power))


def _products(limber: Limber, cone: Lightcone, G: Array, I: Array) -> Array:  # noqa: E741
    """GG, GI, IG and II, for the kernels of lensing and of alignments."""
    return limber.spectra(xp.stack([G, G, I, I]), xp.stack([G, I, G, I]), cone.power)


@dataclass(frozen=True)
class NLA(_FollowingMatter):
    """One amplitude for all bins: A = A_IA ((1+z) / (1+pivot))^eta_IA.

    Parameters
    ----------
    prefix
        The survey's, which goes before the names of the parameters.
    pivot
        The redshift at which η has no effect.
    """

    pivot: float = PIVOT

    @property
    def parameters(self) -> list[str]:
        """The names of the amplitude and its slope in redshift."""
        return [f"{self.prefix}_A_IA", f"{self.prefix}_eta_IA"]

    @property
    def nonlinear(self) -> list[str]:
        """The name of the slope."""
        return self.parameters[1:]

    def amplitude(self, z: Array, values: Values) -> Array:
        """Give A at each of the redshifts `z`."""
        A_IA, eta_IA = self.parameters
        return values.get(A_IA, 0) * evolution(z, self.pivot, values, eta_IA)

    def terms(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Sequence[Modes]:
        """Project GG, GI + IG and II, for A_IA = −1."""
        unit = prepared * evolution(limber.z, self.pivot, values, *self.nonlinear)
        gg, gi, ig, ii = _products(limber, cone, kernels.lensing, unit * kernels.density)
        return Modes(gg), Modes(gi + ig), Modes(ii)

    def weights(self, values: Values) -> Sequence[float]:
        """Give 1, −A_IA and A_IA²."""
        amplitude = -values.get(self.parameters[0], 0)
        return 1, amplitude, amplitude * amplitude


@dataclass(frozen=True)
class PerBin(_FollowingMatter):
    """A free amplitude for each of so many `bins`: `A_IA1`, `A_IA2` …, after the `prefix`."""

    bins: int
    nonlinear = ()

    @property
    def parameters(self) -> list[str]:
        """The names of the amplitudes."""
        return [f"{self.prefix}_A_IA{number}" for number in range(1, self.bins + 1)]

    def of_bins(self, values: Values) -> Array:
        """Give each bin's amplitude, with shape (bins,)."""
        return vector(*[values.get(name, 0.0) for name in self.parameters])

    def amplitude(self, z: Array, values: Values) -> Array:
        """Give A, with shape (bins, 1)."""
        return self.of_bins(values)[:, None]

    def terms(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Sequence[Modes]:
        """Project GG, the GI of each bin's alignments and the II of each pair, for A = −1."""
        gg, gi, ig, ii = _products(limber, cone, kernels.lensing, prepared * kernels.density)
        first, second = (bins[:, None] for bins in limber.pairs)
        crossed = [gi * (second == i) + ig * (first == i) for i in range(self.bins)]
        paired = [ii * only[:, None] for only in np.eye(len(first))]
        return [Modes(term) for term in (gg, *crossed, *paired)]

    def weights(self, values: Values) -> Sequence[float]:
        """Give 1, each −A_i and each A_i A_j."""
        amplitudes, (first, second) = self.of_bins(values), np.triu_indices(self.bins)
        return 1, *-amplitudes, *(amplitudes[first] * amplitudes[second])


@dataclass(frozen=True)
class MassDependent(PerBin):
    """NLA-M (Wright et al. 2025): only red galaxies align, and more so in heavier haloes.

    In bin i, A = A_IA f_i (M_i / 10^13.5)^beta_IA. The f_i are the `red_fractions`, and the
    parameters `log10M1` … give the haloes' mean masses in solar masses / h.
    """

    red_fractions: tuple[float, ...]

    @property
    def parameters(self) -> list[str]:
        """The names of the amplitude, its slope in mass, and each bin's mass."""
        masses = (f"log10M{number}" for number in range(1, self.bins + 1))
        return [f"{self.prefix}_{name}" for name in ("A_IA", "beta_IA", *masses)]

    def of_bins(self, values: Values) -> Array:
        """Give each bin's amplitude, with shape (bins,)."""
        A_IA, beta_IA, *masses = (values.get(name, 0.0) for name in self.parameters)
        ln_ratios = np.log(10) * (vector(*masses) - LOG10_PIVOT_MASS)
        return A_IA * np.array(self.red_fractions) * xp.exp(beta_IA * ln_ratios)
