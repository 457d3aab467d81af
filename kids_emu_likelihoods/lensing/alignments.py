"""Models of intrinsic alignments. A new model is one class with the methods of `Alignments`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..arrays import Array, xp
from ..cosmology.interface import Cosmology, Grid, Values
from .limber import Lightcone, Limber
from .tracers import Kernels

AMPLITUDE = 0.013877  # C₁ρ_crit
# Growth is read off the linear P at this k in 1/Mpc, inside any neutrino's free streaming.
K_GROWTH = 2.0


class Modes(NamedTuple):
    """Angular spectra, each of shape (pairs of bins, multipoles). B modes may be absent."""

    EE: Array
    BB: Array | None = None


class Alignments(Protocol):
    """How galaxies' own shapes follow the matter around them."""

    @property
    def nonlinear(self) -> Sequence[str]:
        """The parameters that `terms` depends on. The others enter through `weights` alone."""

    def prepare(self, cosmology: Cosmology, limber: Limber) -> Array:
        """Compute what the model needs of a cosmology, such as its own spectra on the shells."""

    def spectra(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Modes:
        """Project the spectra of the observed shapes, lensing included."""

    def terms(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Sequence[Modes]:
        """Split `spectra` into terms, of which the first is lensing alone, for compression."""

    def weights(self, values: Values) -> Sequence[float]:
        """Give the weight of each of `terms` in `spectra`."""


class NLA:
    """The non-linear alignment model (Bridle & King 2007).

    A galaxy's shape is F(z) δ, with F = −A_IA C₁ρ_crit Ω_m / D(z) × ((1+z)/(1+pivot))^η.

    Parameters
    ----------
    prefix
        The survey's, which goes before `A_IA` and `eta_IA`. Either is zero if it is not given.
    pivot
        The redshift at which η has no effect.
    """

    def __init__(self, prefix: str, pivot: float = 0.3) -> None:
        self.A_IA, self.eta_IA, self.pivot = f"{prefix}_A_IA", f"{prefix}_eta_IA", pivot
        self.nonlinear = [self.eta_IA]

    def prepare(self, cosmology: Cosmology, limber: Limber) -> Array:
        """Compute C₁ρ_crit Ω_m / D(z), of shape (shells,)."""
        grid: Grid = limber.column_at(K_GROWTH)
        ln_linear = cosmology.ln_power(grid, nonlinear=False)[:, 0]
        return AMPLITUDE * cosmology.Omega_m * xp.exp(0.5 * (ln_linear[0] - ln_linear[1:]))

    def spectra(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Modes:
        """Project the observed shapes. Both parts follow δ, so their kernels add."""
        aligned = self._kernel(limber, prepared, kernels, values)
        shape = kernels.lensing - values.get(self.A_IA, 0) * aligned
        return Modes(limber.spectra(shape, shape, cone.power))

    def terms(
        self, limber: Limber, cone: Lightcone, prepared: Array, kernels: Kernels, values: Values
    ) -> Sequence[Modes]:
        """Project GG, GI + IG and II, for A_IA = −1."""
        G, I = kernels.lensing, self._kernel(limber, prepared, kernels, values)  # noqa: E741
        gg, gi, ig, ii = limber.spectra(xp.stack([G, G, I, I]), xp.stack([G, I, G, I]), cone.power)
        return Modes(gg), Modes(gi + ig), Modes(ii)

    def weights(self, values: Values) -> Sequence[float]:
        """Give 1, −A_IA and A_IA²."""
        amplitude = -values.get(self.A_IA, 0)
        return 1, amplitude, amplitude * amplitude

    def _kernel(self, limber: Limber, prepared: Array, kernels: Kernels, values: Values) -> Array:
        if self.eta_IA in values:
            prepared = prepared * ((1 + limber.z) / (1 + self.pivot)) ** values[self.eta_IA]
        return prepared * kernels.density
