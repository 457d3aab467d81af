"""The three terms of the NLA model's spectra, for an n(z) that belongs to no survey."""

from collections.abc import Callable

from ..arrays import Array, xp
from ..cosmology.interface import Cosmology
from .alignments import NLA
from .limber import Limber
from .multipoles import Multipoles
from .redshifts import Sources
from .tracers import Shear


def nla_terms(
    sources: Sources, multipoles: Multipoles, refinement: int = 1
) -> Callable[[Cosmology], Array]:
    """Build the pure function from a cosmology to GG, GI and II.

    Its result has the shape (3, pairs of bins, multipole nodes), and the observed spectrum is
    GG − A_IA GI + A_IA² II. The arguments are those of `Limber`.
    """
    limber = Limber(sources, multipoles, refinement)
    tracer, nla = Shear(sources, limber), NLA("")

    def terms(cosmology: Cosmology) -> Array:
        cone = limber.lightcone(cosmology)
        prepared = nla.prepare(cosmology, limber, cone)
        found = nla.terms(limber, cone, prepared, tracer.kernels(cone), {})
        return xp.stack([term.EE for term in found])

    return terms
