"""What the projection needs of a model of intrinsic alignments."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ...arrays import Array
from ...cosmology.interface import Cosmology, Values
from ..limber import Lightcone, Limber
from ..tracers import Kernels


class Modes(NamedTuple):
    """Angular spectra, each of shape (pairs of bins, multipoles). B modes may be absent."""

    EE: Array
    BB: Array | None = None


class Alignments(Protocol):
    """How galaxies' own shapes follow the matter around them.

    A parameter that is not given is zero. The model's `repr` tells it from any other.
    """

    @property
    def parameters(self) -> Sequence[str]:
        """The names of all of its parameters."""

    @property
    def nonlinear(self) -> Sequence[str]:
        """The parameters that `terms` depends on. The others enter through `weights` alone."""

    def prepare(self, cosmology: Cosmology, limber: Limber, cone: Lightcone) -> Any:
        """Compute the arrays that the model needs of a cosmology, such as the growth factor."""

    def spectra(
        self, limber: Limber, cone: Lightcone, prepared: Any, kernels: Kernels, values: Values
    ) -> Modes:
        """Project the spectra of the observed shapes, lensing included."""

    def terms(
        self, limber: Limber, cone: Lightcone, prepared: Any, kernels: Kernels, values: Values
    ) -> Sequence[Modes]:
        """Split `spectra` into terms, of which the first is lensing alone, for compression."""

    def weights(self, values: Values) -> Sequence[float]:
        """Give the weight of each of `terms` in `spectra`."""
