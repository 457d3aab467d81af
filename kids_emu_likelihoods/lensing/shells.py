"""The redshift shells that the line-of-sight integrals sum over, chosen from n(z)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..cosmology.background import DEFAULTS, Background
from ..cosmology.interface import Grid
from .redshifts import Sources

WIDTH = 0.025
# The share of any bin's lensing weight that may lie beyond the last shell with power.
NEGLECTED = 2e-5
# Room for shifted sources.
MARGIN = 0.3


@dataclass(frozen=True)
class Shells:
    """Redshift shells that hold every source. Only the first `with_power` of them need P(k,z)."""

    edges: Array
    with_power: int

    @classmethod
    def around(cls, sources: Sources, refinement: int = 1) -> "Shells":
        """Choose shells of one width through the bulk of `sources`, and wider in their tails.

        `refinement` is how many times finer than usual they are.
        """
        z = np.arange(0, sources.z[-1] + MARGIN, 0.002)
        beyond = sources.mean.fraction_beyond(z, np.zeros(sources.bins))
        low, high = ([np.interp(-share, -row, z) for row in beyond] for share in (0.8, 0.2))
        width = min(WIDTH, np.min(np.subtract(high, low)) / 8) / refinement
        edges, last = [0.0], z[(beyond > 1e-7).any(axis=0)][-1] + MARGIN
        while edges[-1] < last:
            edges.append(edges[-1] + width * (1 + 6 * max(edges[-1] - max(high), 0)))
        z_max = _reach(z, beyond, NEGLECTED / refinement)
        return cls(np.array(edges), int(np.searchsorted(edges, z_max)))

    @property
    def centres(self) -> Array:
        """The redshift in the middle of each shell."""
        return (self.edges[1:] + self.edges[:-1]) / 2


def _reach(z: Array, beyond: Array, neglected: float) -> float:
    """The redshift below which all but `neglected` of the lensing weight lies.

    Alignments are weaker, but a narrow bin has all of its own beyond its lenses.
    """
    chi, depth = Background.from_params(DEFAULTS).distances(Grid(z[1:]))
    far = np.cumsum((-np.diff(beyond) / chi)[:, ::-1], axis=1)[:, ::-1]
    lensing = np.cumsum((beyond[:, :-1] - chi * far) ** 2 * depth, axis=1)
    alignment = np.cumsum((np.diff(beyond) / chi) ** 2 / depth, axis=1)
    needed = lensing < (1 - neglected) * lensing[:, -1:]
    needed |= alignment < (1 - 50 * neglected) * alignment[:, -1:]
    return float(z[1:][needed.any(axis=0)][-1])
